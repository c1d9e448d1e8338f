# SPDX-License-Identifier: GPL-2.0-or-later
"""Arming a thousand probes, in an emulated guest. There this file is run as a program."""
import os
import sys
import tempfile
from pathlib import Path

from harness import Bench

N = 1000
PERF_PROBES = 50


def in_guest(bench: Bench) -> None:
    rows = []
    bench.run(["modprobe", "oprofile"])
    for source in "module", "perf":
        start = ["opcontrol", "--start", f"--source={source}", "--frequency=10", "--probe-count"]
        seconds = bench.run([*start, f"--probe={bench.scratch}/many:f_*"]).seconds
        bench.run(["./many"])
        removal = bench.run(["opcontrol", "--shutdown"]).seconds
        hit = len(bench.run(["opreport", "--probes", "-n"]).stdout.splitlines())
        bench.run(["opcontrol", "--reset"])
        rows.append([f"opcontrol --start, source {source}", str(hit), f"{seconds:.1f}", f"{removal:.1f}"])
    seconds = sum(bench.run(["perf", "probe", "-q", "-x", "./many", f"f_{i}"]).seconds
                  for i in range(PERF_PROBES))
    rows.append([f"perf probe, one at a time; scaled from {PERF_PROBES}", str(N),
                 f"{seconds * N / PERF_PROBES:.0f}", "-"])
    bench.table("Arming probes, emulated", ["", "Probes", "Arming, s", "Removing, s"], rows)


def run(bench: Bench) -> None:
    (bench.scratch / "many.c").write_text(
        "".join(f"void f_{i}(void) {{}}\n" for i in range(N)) +
        "int main(void) {" + "".join(f"f_{i}();" for i in range(N)) + "}\n")
    bench.run(["gcc", "-o", "many", "many.c"])
    print(bench.run([bench.source / "scripts/vm", "--no-build", "--", "python3", "-B", __file__],
                    env={"OPROF_BUILD": str(bench.build)}).stdout, end="")


if __name__ == "__main__":
    guest = Bench(Path(sys.path[0]).parents[1], Path(os.environ["OPROF_BUILD"]), Path(tempfile.mkdtemp()), 1)
    guest.run(["cp", Path("many").resolve(), "."])
    in_guest(guest)
