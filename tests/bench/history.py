# SPDX-License-Identifier: GPL-2.0-or-later
"""Leaving it on at 97 Hz: the cost, a day's bytes, and a report out of a week."""
import datetime
import shlex
import time

from harness import Bench, ratio, spread
from workloads import commands, tree_bytes

DAY = 86400


def record(bench: Bench, seconds: int) -> None:
    """The three workloads in turn, on one CPU."""
    work = "; ".join(shlex.join(map(str, command)) for command in commands(bench).values())
    start = time.monotonic()
    bench.run(["operf", "--frequency=97", "timeout", str(seconds), "taskset", "-c", "0", "sh", "-c",
               f"while :; do {work}; done >/dev/null"], check=False)
    elapsed, stats = time.monotonic() - start, bench.stats("oprofile_data")
    session = bench.scratch / "oprofile_data/samples/current"
    blocks = sum(path.stat().st_blocks * 512 for path in session.rglob("*"))
    bench.table(f"{seconds} s of mixed work on one CPU, at 97 Hz",
                ["Samples", "Lost", "Daemon, % of a CPU", "A day, MB", "A day on the disk, MB"],
                [[str(stats["samples"]), str(stats["lost"]), f"{stats['daemon_cpu_ns'] / elapsed / 1e7:.2f}",
                  f"{tree_bytes(session) * DAY / elapsed / 1e6:.0f}", f"{blocks * DAY / elapsed / 1e6:.0f}"]])


def week(bench: Bench) -> None:
    times: dict[str, list[float]] = {"alone": [], "week": []}
    windows = {}
    for name, copies in ("alone", 1), ("week", 7 * 144):
        (bench.scratch / name / "samples").mkdir(parents=True)
        bench.run([bench.build / "tests/bench/history", "oprofile_data/samples/current",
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
    record(bench, 900 if bench.rounds > 1 else 60)
    week(bench)
