# SPDX-License-Identifier: GPL-2.0-or-later
"""Looking at a week of history: the timeline, the server, and the page of a day."""
import json
import subprocess
import time
import urllib.request
from collections import defaultdict

from harness import Bench, ratio, spread
from history import record
from workloads import tree_bytes

HOUR = "-l on an hour"
SEGMENTS = {"hour": 6, "day": 144, "week": 7 * 144}


def fetch(url: str) -> float:
    start = time.perf_counter()
    with urllib.request.urlopen(url) as response:
        answer = response.read()
    seconds = time.perf_counter() - start
    if "failure" in json.loads(answer):
        raise RuntimeError(answer.decode())
    return seconds


def run(bench: Bench) -> None:
    record(bench, "real", 600 if bench.rounds > 1 else 60, [0])
    for name, copies in SEGMENTS.items():
        (bench.scratch / name / "samples").mkdir(parents=True)
        bench.run([bench.build / "tests/bench/history", "real/samples/current",
                   f"{name}/samples/current", str(copies)])
    # The formats before 1.5 differ only in having no summaries.
    bench.run(["cp", "-al", "week", "old"])
    for summary in (bench.scratch / "old").rglob("summary"):
        summary.unlink()

    times: dict[str, list[float]] = defaultdict(list)
    peaks: dict[str, int] = defaultdict(int)

    def report(title: str, session: str, *words: str) -> str:
        result = bench.run(["opreport", f"--session-dir={session}", *words])
        times[title].append(result.seconds)
        peaks[title] = max(peaks[title], result.peak_bytes)
        return result.stdout

    with subprocess.Popen(["opreport", "--session-dir=week", "--serve"], cwd=bench.scratch,
                          stdout=subprocess.PIPE, text=True) as server:
        try:
            url = server.stdout.readline().strip() if server.stdout else ""
            for turn in range(3 * bench.rounds):
                since = int(time.time() - (1 + turn % 16) * 9.3 * 3600) * 1000
                report(HOUR, "hour", "-l")
                timeline = report("--timeline on the week", "week", "--timeline")
                times["The served overview of the week"].append(fetch(url + "overview"))
                times["The served graph of ten minutes"].append(
                    fetch(f"{url}profile?since={since}&until={since + 600000}"))
        finally:
            server.terminate()
    if report("--timeline on the week, without summaries", "old", "--timeline") != timeline:
        raise RuntimeError("the summaries give another timeline")
    report("The page of a day", "day", "--format=html", "-o", "day.html")
    bench.table(f"A week of {tree_bytes(bench.scratch / 'week') / 1e6:.0f} MB; the page of a day has "
                f"{(bench.scratch / 'day.html').stat().st_size / 1e6:.1f} MB",
                ["", "Time, ms", f"Against {HOUR}", "Memory, MB"],
                [[title, spread(seconds, 1e3, 0), f"{ratio(seconds, times[HOUR]):.2f}x",
                  f"{peaks[title] / 1e6:.1f}" if peaks[title] else ""] for title, seconds in times.items()])
