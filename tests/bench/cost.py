# SPDX-License-Identifier: GPL-2.0-or-later
"""What one sample costs: the program's pause, and the recorder's CPU time."""
import os
import re
import subprocess
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from harness import Bench, Command, ratio, spread

HZ = 4000
PERF: Command = ["perf", "record", "-q", "-N", "-o", "perf.data", "-e", "cpu-clock", "-F", str(HZ)]
RECORDERS: dict[str, Command] = {
    "oprof": ["operf", f"--frequency={HZ}"],
    "perf -g": [*PERF, "-g", "--"],
    "perf dwarf,65528": [*PERF, "-m", "2048", "--call-graph", "dwarf,65528", "--"],
    "oprof --no-callgraph": ["operf", f"--frequency={HZ}", "--no-callgraph"],
    "perf flat": [*PERF, "--"],
}


def of_threads(pid: int, name: str) -> Iterator[list[str]]:
    """The words of that file of each thread. The daemon has some that last only a moment."""
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(FileNotFoundError, ProcessLookupError):
            yield (task / name).read_text().split()


def family(pid: int) -> list[int]:
    children = [int(child) for words in of_threads(pid, "children") for child in words]
    return [pid, *(member for child in children for member in family(child))]


def recorder_ns(pid: int) -> int:
    """Of every thread of the recorder, and of none of the program."""
    return sum(int(words[0]) for member in family(pid)
               if Path(f"/proc/{member}/comm").read_text() != "stolen\n"
               for words in of_threads(member, "schedstat"))


def measure(bench: Bench, recorder: Command) -> tuple[float, float]:
    """The recorder's time is taken in mid-run, so starting and ending are left out for both."""
    with subprocess.Popen([*recorder, "./stolen", "40", "200", "4"], cwd=bench.scratch, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as child:
        while not any(Path(f"/proc/{pid}/comm").read_text() == "stolen\n" for pid in family(child.pid)):
            time.sleep(0.02)
        time.sleep(1.1)
        start, before = time.perf_counter(), recorder_ns(child.pid)
        time.sleep(2.5)
        used, seconds = recorder_ns(child.pid) - before, time.perf_counter() - start
        pause = float(child.communicate()[0].split()[1])
    return pause, used / (seconds * HZ)


def sample_cost(bench: Bench) -> None:
    bench.run(["gcc", "-O2", "-o", "stolen", bench.source / "tests/workloads/stolen.c"])
    runs = defaultdict(list)
    for _ in range(bench.rounds):
        for name, recorder in RECORDERS.items():
            runs[name].append(measure(bench, recorder))
    totals = {name: [sum(run) for run in results] for name, results in runs.items()}
    bench.table("The cost of a sample (stolen 40 200, 4 kHz)",
                ["", "Pause, µs", "Recorder, µs", "Together, µs", "Against"],
                [[name, spread([run[0] for run in results], 1e-3), spread([run[1] for run in results], 1e-3),
                  spread(totals[name], 1e-3),
                  f"{ratio(totals[name], totals[base]):.2f}x {base}"]
                 for name, results in runs.items()
                 for base in ["perf flat" if "flat" in name or "no-" in name else "perf -g"]])


def start_up(bench: Bench) -> None:
    ours, theirs = [], []
    for _ in range(3 * bench.rounds):
        ours.append(bench.run(["operf", "true"]).seconds)
        theirs.append(bench.run(["perf", "record", "-q", "-o", "perf.data", "true"]).seconds)
    bench.table("Profiling `true`", ["operf, ms", "perf record, ms", "Sooner"],
                [[spread(ours, 1e3), spread(theirs, 1e3, 0), f"{ratio(theirs, ours):.0f}x"]])


def losses(bench: Bench) -> None:
    busy = f"for i in $(seq {len(os.sched_getaffinity(0))}); do ./stolen 40 200 3 & done; wait"
    rows = []
    for hz in (10000, 25000):
        runs, theirs = [], 0
        for _ in range(bench.rounds):
            bench.run(["perf", "record", "-q", "-N", "-o", "perf.data", "-e", "cpu-clock", "-F", str(hz),
                       "--", "sh", "-c", busy])
            counts = re.findall(r"LOST_SAMPLES events: +(\d+)$",
                                bench.run(["perf", "report", "-i", "perf.data", "--stats"]).stdout, re.M)
            theirs += sum(map(int, counts))
            bench.run(["operf", f"--frequency={hz}", "sh", "-c", busy])
            runs.append(bench.stats("oprofile_data"))
        rows.append([str(hz), *(str(sum(run.get(key, 0) for run in runs))
                                for key in ("samples", "stacks_complete", "lost_overflow", "lost_backlog",
                                            "lost_other")), str(theirs)])
    bench.table("Stacks at high rates, every CPU busy",
                ["Hz", "Samples", "Complete", "Lost: overflow", "backlog", "other", "perf flat lost"], rows)


def run(bench: Bench) -> None:
    sample_cost(bench)
    start_up(bench)
    losses(bench)
