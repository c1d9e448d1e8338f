# SPDX-License-Identifier: GPL-2.0-or-later
"""Real programs under oprof and under perf: complete stacks, bytes stored, the first report."""
import re
import shutil
import statistics
from collections import defaultdict
from pathlib import Path

from harness import Bench, Command, ratio, spread

DWARF = "perf dwarf,65528"
PERF_MODES: dict[str, list[str]] = {
    "perf flat": [], "perf -g": ["-g"], "perf dwarf,8192": ["--call-graph", "dwarf,8192"],
    DWARF: ["--call-graph", "dwarf,65528"]}
OUTERMOST = re.compile(r"(_start|_?_?clone3?|_dl_start_user|ret_from_fork\w*)$")
Figures = dict[str, list[float]]


def commands(bench: Bench) -> dict[str, Command]:
    here = bench.source / "tests/workloads"
    return {"compiler": ["g++", "-O2", "-c", "-o", "/dev/null", here / "compile.cc"],
            "interpreter": ["/usr/bin/python3", here / "interpret.py"],
            "short-lived": ["sh", here / "pipelines.sh"]}


def tree_bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())


def perf_complete(bench: Bench) -> float:
    """Generous to perf: an unnamed outermost frame counts if it is in the loader, or calls libc's start."""
    text = bench.run(["perf", "script", "--no-inline", "--max-stack=1024", "-F", "ip,sym,dso"], check=False).stdout
    stacks = [stack.splitlines() for stack in text.split("\n\n") if stack.strip()]
    complete = sum(bool(OUTERMOST.search(stack[-1].split(" (")[0])) or
                   any("__libc_start_main" in frame or "_dl_start" in frame for frame in stack[-3:])
                   for stack in stacks)
    return 100 * complete / max(len(stacks), 1)


def with_oprof(bench: Bench, command: Command, figures: Figures) -> None:
    shutil.rmtree(bench.scratch / "oprofile_data", ignore_errors=True)
    bench.run(["operf", *command])
    stats = bench.stats("oprofile_data")
    report = bench.run(["opreport", "--format=folded"])
    figures["complete"].append(100 * stats["stacks_complete"] / stats["samples"])
    figures["bytes"].append(tree_bytes(bench.scratch / "oprofile_data/samples/current"))
    figures["seconds"].append(report.seconds)
    figures["peak"].append(report.peak_bytes)
    figures["flat"].append(bench.run(["opreport", "-l"]).seconds)
    figures["cost"].append(stats["daemon_cpu_ns"] / stats["samples"])
    figures["lost"].append(stats["lost"])


def with_perf(bench: Bench, mode: list[str], command: Command, figures: Figures) -> None:
    bench.run(["perf", "record", "-q", "-N", "-e", "cpu-clock", "-F", "997", "-m", "2048", *mode, "--", *command])
    report = bench.run(["perf", "report", "--stdio", "--no-inline", "--no-children", "-g", "folded"], check=False)
    figures["complete"].append(perf_complete(bench) if mode else 0)
    figures["bytes"].append((bench.scratch / "perf.data").stat().st_size)
    figures["seconds"].append(report.seconds)
    figures["peak"].append(report.peak_bytes)
    (bench.scratch / "perf.data").unlink()


def run(bench: Bench) -> None:
    summary = []
    for name, command in commands(bench).items():
        results: dict[str, Figures] = defaultdict(lambda: defaultdict(list))
        for _ in range(bench.rounds):
            with_oprof(bench, command, results["oprof"])
            for tool, mode in PERF_MODES.items():
                with_perf(bench, mode, command, results[tool])
        bench.table(f"The {name} workload at 997 Hz",
                    ["", "Complete stacks, %", "Stored, KB", "First report, ms", "Its memory, MB"],
                    [[tool, spread(f["complete"]), spread(f["bytes"], 1e-3, 0),
                      spread(f["seconds"], 1e3, 0), spread(f["peak"], 1e-6)]
                     for tool, f in results.items()])
        ours, theirs = results["oprof"], results[DWARF]
        summary.append([name, f"1/{ratio(theirs['bytes'], ours['bytes']):.0f}",
                        f"{ratio(ours['bytes'], results['perf flat']['bytes']):.2f}x",
                        f"{ratio(theirs['seconds'], ours['seconds']):.0f}x",
                        f"{ratio(theirs['seconds'], ours['flat']):.0f}x",
                        f"1/{ratio(theirs['peak'], ours['peak']):.0f}",
                        f"{statistics.median(ours['cost']) / 1e3:.0f}", f"{sum(ours['lost']):.0f}"])
    bench.table(f"oprof against {DWARF}",
                ["Workload", "Bytes", "Bytes to perf flat", "Stacks sooner", "-l sooner",
                 "Report memory", "Daemon µs a sample", "Lost"], summary)
