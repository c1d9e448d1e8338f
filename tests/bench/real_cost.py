# SPDX-License-Identifier: GPL-2.0-or-later
"""What a sample costs on real programs: against the first release, and against perf once warm."""
import os
import shutil
import signal
import statistics
import subprocess
import time
from pathlib import Path

from cost import RECORDERS, measure
from harness import Bench, Command, ratio, spread
from mix import daemon_on, go, share_of_cpu, waiting_mix
from workloads import commands

FIRST_RELEASE = "e6cd93b"
HZ = 997


def build_first_release(bench: Bench) -> Path:
    """It has only the perf source. The build is kept for the next run."""
    tree = bench.build / "first-release"
    if not (tree / "built").exists():
        shutil.rmtree(tree, ignore_errors=True)
        tree.mkdir()
        bench.run(["git", "-C", bench.source, "archive", "-o", tree / "source.tar", FIRST_RELEASE])
        bench.run(["sh", "-c", 'cd "$0" && tar xf source.tar && ./autogen.sh && ./configure && '
                   'make -j"$(nproc)" operf oprofiled && touch built', tree])
    return tree


def programs(bench: Bench) -> dict[str, Command]:
    bench.run(["sh", "-c", "git init -q repo && cd repo && cp -r /usr/include/linux /usr/include/c++ . && "
               "git add . && git -c user.name=a -c user.email=a@example.org commit -qm all"])
    compiler = commands(bench)["compiler"]
    return {"g++": compiler, "clang": ["clang++", *compiler[1:]],
            "git gc": ["git", "-C", "repo", "gc", "-q", "--aggressive"]}


def against_first_release(bench: Bench) -> None:
    recorders: dict[str, Command] = {FIRST_RELEASE: [build_first_release(bench) / "operf"],
                                     "bpf": ["operf", "--source=bpf"], "perf": ["operf", "--source=perf"]}
    rows = []
    for name, program in programs(bench).items():
        costs: dict[str, list[float]] = {recorder: [] for recorder in recorders}
        # The first round fills the caches of the kernel's symbols and types, and is left out.
        for _ in range(1 + bench.rounds):
            for recorder, command in recorders.items():
                bench.run([*command, f"--frequency={HZ}", *program])
                stats = bench.stats("oprofile_data")
                costs[recorder].append(stats["daemon_cpu_ns"] / stats["samples"])
        rows.append([name, *(spread(values[1:], 1e-3) for values in costs.values()),
                     *(f"{ratio(costs[source][1:], costs[FIRST_RELEASE][1:]):.2f}x" for source in ("bpf", "perf"))])
    bench.table(f"The daemon's CPU time for a sample at {HZ} Hz, start-up included",
                ["", *(f"{recorder}, µs" for recorder in recorders), "bpf against it", "perf against it"], rows)


def warm_recorder_ns(bench: Bench, seconds: int, ours: bool) -> float:
    """For each tick of the second half of the time. One CPU is left to the recorder."""
    with waiting_mix(bench, seconds + 1, sorted(os.sched_getaffinity(0))[:1], jvm=False) as shell:
        def second_half(pid: int) -> float:
            go(shell)
            time.sleep(seconds / 2)
            share = share_of_cpu(pid, seconds / 2)
            shell.wait()
            return share * 1e9 / HZ

        if ours:
            with daemon_on(bench, shell.pid, "warm", HZ) as daemon:
                return second_half(daemon)
        with subprocess.Popen(["perf", "record", "-q", "-N", "-o", "perf.data", "-e", "cpu-clock", "-g",
                               "-F", str(HZ), "-p", str(shell.pid)], cwd=bench.scratch) as perf:
            time.sleep(1)
            try:
                return second_half(perf.pid)
            finally:
                perf.send_signal(signal.SIGINT)


def against_perf(bench: Bench) -> None:
    """A real program's pause is lost in its noise, so that of `stolen` stands for it."""
    bench.run(["gcc", "-O2", "-o", "stolen", bench.source / "tests/workloads/stolen.c"])
    costs = {}
    for name in "oprof", "perf -g":
        pause = statistics.median(measure(bench, RECORDERS[name])[0] for _ in range(bench.rounds))
        costs[name] = pause, warm_recorder_ns(bench, 90 if bench.rounds > 1 else 20, name == "oprof")
    bench.table(f"A sample of g++, Python and short processes at {HZ} Hz, once warm",
                ["", "Pause, µs", "Recorder, µs", "Against perf -g"],
                [[name, *(f"{ns / 1e3:.1f}" for ns in parts), f"{sum(parts) / sum(costs['perf -g']):.2f}x"]
                 for name, parts in costs.items()])


def run(bench: Bench) -> None:
    against_first_release(bench)
    against_perf(bench)
