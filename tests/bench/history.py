# SPDX-License-Identifier: GPL-2.0-or-later
"""Leaving it on at 97 Hz: the cost, a day's bytes, and a report out of a week."""
import datetime
import os
import shlex
import subprocess
from collections.abc import Iterable

from cost import HZ, measure
from harness import Bench, ratio, spread
from workloads import commands, tree_bytes

DAY = 86400
RATE = 97


def record(bench: Bench, session: str, seconds: int, cpus: Iterable[int]) -> dict[str, int]:
    """The three workloads in turn on each of these CPUs, under a daemon like the service's."""
    work = "; ".join(shlex.join(map(str, command)) for command in commands(bench).values())
    loops = "".join(f"timeout {seconds} taskset -c {cpu} sh -c \"$0\" & " for cpu in cpus)
    with subprocess.Popen(["sh", "-c", f"read go; {loops} wait", f"while :; do {work}; done"],
                          stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as child:
        bench.run(["opcontrol", "--start", f"--session-dir={bench.scratch / session}",
                   f"--pid={child.pid}", f"--frequency={RATE}"], env={"HOME": str(bench.scratch)})
        child.communicate(b"\n")
    bench.run(["opcontrol", "--shutdown"], env={"HOME": str(bench.scratch)})
    return bench.stats(session)


def day(bench: Bench, seconds: int) -> None:
    """Timers of single tasks miss those that are shorter than a period, and a CPU's would not."""
    stats = record(bench, "day", seconds, sorted(os.sched_getaffinity(0))[:1])
    session = bench.scratch / "day/samples/current"
    blocks = sum(path.stat().st_blocks * 512 for path in session.rglob("*"))
    scale = DAY / seconds / 1e6
    bench.table(f"{seconds} s of mixed work on one CPU, at {RATE} Hz",
                ["Samples", "Lost", "A day, MB", "On the disk, MB", "Were every tick a sample, MB"],
                [[str(stats["samples"]), str(stats["lost"]), f"{tree_bytes(session) * scale:.0f}",
                  f"{blocks * scale:.0f}", f"{blocks * scale * RATE * seconds / stats['samples']:.0f}"]])


def whole_cost(bench: Bench, seconds: int) -> None:
    """The daemon's CPU time, and a pause as long as that of `stolen` at every tick."""
    cpus = os.sched_getaffinity(0)
    bench.run(["gcc", "-O2", "-o", "stolen", bench.source / "tests/workloads/stolen.c"])
    pauses = 100 * measure(bench, ["operf", f"--frequency={HZ}"])[0] * RATE / 1e9
    stats = record(bench, "busy", seconds, cpus)
    daemon = 100 * stats["daemon_cpu_ns"] / 1e9 / seconds / len(cpus)
    bench.table(f"{seconds} s of mixed work on every CPU, at {RATE} Hz: % of the machine",
                ["Lost", "Daemon", "Pauses", "Together"],
                [[str(stats["lost"]), f"{daemon:.2f}", f"{pauses:.2f}", f"{daemon + pauses:.2f}"]])


def week(bench: Bench) -> None:
    times: dict[str, list[float]] = {"alone": [], "week": []}
    windows = {}
    for name, copies in ("alone", 1), ("week", 7 * 144):
        (bench.scratch / name / "samples").mkdir(parents=True)
        bench.run([bench.build / "tests/bench/history", "day/samples/current",
                   f"{name}/samples/current", str(copies)])
        middle = sorted((bench.scratch / name / "samples/current").iterdir())[copies // 2]
        start = datetime.datetime.strptime(middle.name.split("-")[1], "%Y%m%dT%H%M%S%z")
        windows[name] = [f"since:{start.isoformat()}",
                         f"until:{(start + datetime.timedelta(minutes=10)).isoformat()}"]
    for _ in range(3 * bench.rounds):
        reports = {name: bench.run(["opreport", "-l", f"--session-dir={name}", *window])
                   for name, window in windows.items()}
        if reports["alone"].stdout != reports["week"].stdout:
            raise RuntimeError("the two reports differ")
        for name, report in reports.items():
            times[name].append(report.seconds)
    bench.table("A report on ten minutes", ["Alone, ms", "Out of a week, ms", "Ratio"],
                [[spread(times["alone"], 1e3), spread(times["week"], 1e3),
                  f"{ratio(times['week'], times['alone']):.2f}x"]])


def run(bench: Bench) -> None:
    whole_cost(bench, 180 if bench.rounds > 1 else 30)
    day(bench, 900 if bench.rounds > 1 else 60)
    week(bench)
