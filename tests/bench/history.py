# SPDX-License-Identifier: GPL-2.0-or-later
"""Leaving it on at 97 Hz: the cost, a day's bytes, and a report out of a week."""
import datetime
import os
import subprocess
import time
from collections.abc import Iterable

from cost import HZ, measure
from harness import Bench, ratio, spread
from mix import daemon_on, go, share_of_cpu, waiting_mix
from workloads import tree_bytes

DAY = 86400
RATE = 97


def record(bench: Bench, session: str, seconds: int, cpus: Iterable[int]) -> dict[str, int]:
    """The three workloads in turn on each of these CPUs."""
    with waiting_mix(bench, seconds, cpus, jvm=False) as shell, daemon_on(bench, shell.pid, session, RATE):
        go(shell)
        shell.wait()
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


def busy_share(bench: Bench, seconds: int, jvm: bool) -> float:
    """The daemon's share of one CPU in the second half of the time."""
    with waiting_mix(bench, seconds + 1, os.sched_getaffinity(0), jvm) as shell, \
            daemon_on(bench, shell.pid, f"busy-{jvm}", RATE) as daemon:
        go(shell)
        time.sleep(seconds / 2)
        share = share_of_cpu(daemon, seconds / 2)
        shell.wait()
    return share


def idle_share(bench: Bench, seconds: int) -> float:
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as idle, \
            daemon_on(bench, idle.pid, "idle", RATE) as daemon:
        time.sleep(1)
        return share_of_cpu(daemon, seconds)


def whole_cost(bench: Bench, seconds: int) -> None:
    """The daemon's CPU time, and a pause as long as that of `stolen` at every tick of a busy CPU."""
    n_cpus = len(os.sched_getaffinity(0))
    bench.run(["gcc", "-O2", "-o", "stolen", bench.source / "tests/workloads/stolen.c"])
    pauses = 100 * measure(bench, ["operf", f"--frequency={HZ}"])[0] * RATE / 1e9
    cases = [("g++, Python and short processes", busy_share(bench, seconds, False), pauses),
             ("the same, and a JVM that compiles", busy_share(bench, seconds, True), pauses),
             ("idle", idle_share(bench, seconds // 6), 0.0)]
    bench.table(f"Left on at {RATE} Hz: % of the machine", ["", "Daemon", "Pauses", "Together"],
                [[name, *(f"{part:.3f}" for part in (100 * share / n_cpus, paused, 100 * share / n_cpus + paused))]
                 for name, share, paused in cases])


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
    whole_cost(bench, 240 if bench.rounds > 1 else 30)
    day(bench, 1800 if bench.rounds > 1 else 60)
    week(bench)
