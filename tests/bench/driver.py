# SPDX-License-Identifier: GPL-2.0-or-later
"""The two sources side by side, in one emulated guest. There this file is run as a program."""
import os
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from cost import HZ, measure
from harness import Bench, ratio, spread
from programs import completeness

SOURCES = ("module", "perf")
SLOTS, SLOT_BYTES = 65536, 64


def buffer_bytes(bench: Bench, source: str) -> float:
    """Fills one CPU's buffer while the daemon is stopped, and counts the samples that fitted."""
    session = bench.scratch / f"full-{source}"
    program = ["taskset", "1", "sh", "-c", "read go && exec ./stolen 40 200 3"]
    with subprocess.Popen(program, cwd=bench.scratch, stdin=subprocess.PIPE,
                          stdout=subprocess.DEVNULL) as child:
        bench.run(["opcontrol", "--start", f"--session-dir={session}", f"--source={source}",
                   f"--pid={child.pid}", f"--buffer-size={SLOTS}", f"--frequency={HZ}"])
        daemon = int((session / "lock").read_text())
        os.kill(daemon, signal.SIGSTOP)
        child.communicate(b"\n")
    os.kill(daemon, signal.SIGCONT)
    bench.run(["opcontrol", "--shutdown"])
    stats = bench.stats(session)
    if not stats["lost"]:
        raise RuntimeError(f"the buffer of source {source} did not fill")
    return SLOTS * SLOT_BYTES / stats["samples"]


def in_guest(bench: Bench) -> None:
    bench.run(["modprobe", "oprofile"])
    bench.run(["gcc", "-O2", "-o", "stolen", bench.source / "tests/workloads/stolen.c"])
    runs = defaultdict(list)
    for _ in range(bench.rounds):
        for source in SOURCES:
            runs[source].append(measure(bench, ["operf", f"--source={source}", f"--frequency={HZ}"]))
    totals = {source: [sum(run) for run in runs[source]] for source in SOURCES}
    bench.table(f"Both sources, emulated (QEMU without KVM, Linux {os.environ['OPROF_KERNEL']}; "
                "stolen 40 200, 4 kHz)",
                ["Source", "Buffer bytes a sample", "Pause, µs", "Daemon, µs", "Against perf source"],
                [[source, f"{buffer_bytes(bench, source):.0f}",
                  *(spread([run[i] for run in runs[source]], 1e-3) for i in (0, 1)),
                  f"{ratio(totals[source], totals['perf']):.2f}x"] for source in SOURCES])
    completeness(bench, "The deepest stacks, on the driver", ["clang", "rustc"],
                 ["--source=module", "--frequency=97"])


def run(bench: Bench) -> None:
    print(bench.run([bench.source / "scripts/vm", "--no-build", "--", "python3", "-B", __file__,
                     str(bench.rounds)], env={"OPROF_BUILD": str(bench.build)}).stdout, end="")


if __name__ == "__main__":
    in_guest(Bench(Path(__file__).resolve().parents[2], Path(os.environ["OPROF_BUILD"]),
                   Path(tempfile.mkdtemp()), int(sys.argv[1])))
