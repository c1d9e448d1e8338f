# SPDX-License-Identifier: GPL-2.0-or-later
"""The bpf source beside the perf source: what the target pays, what others pay, and what is seen."""
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

from cost import HZ, measure
from harness import Bench, Command, ratio, spread

SOURCES = ("bpf", "perf")
ROUND_TRIPS = 200000
# At a multiple of the scheduler's rate, a task that shares a CPU is not due its share of ticks.
PRIME_HZ = 3989
PING_PONG: Command = ["taskset", "1", "perf", "bench", "sched", "pipe", "-l", str(ROUND_TRIPS)]
TIMED = "TIMEFORMAT='cpu %3U %3S'; time "


def switch_ns(bench: Bench, recorder: Command) -> float:
    found = re.search(r"([\d.]+) usecs/op", bench.run([*recorder, *PING_PONG]).stdout)
    assert found
    return float(found[1]) * 1000 / 2


def cpu_seconds(stderr: str) -> float:
    found = re.search(r"^cpu (\S+) (\S+)$", stderr, re.M)
    assert found
    return float(found[1]) + float(found[2])


def pauses(bench: Bench) -> None:
    runs = defaultdict(list)
    for _ in range(bench.rounds):
        for source in SOURCES:
            runs[source].append(measure(bench, ["operf", f"--source={source}", f"--frequency={HZ}"]))
    pause = {source: [run[0] for run in runs[source]] for source in SOURCES}
    bench.table("A sample on each source (stolen 40 200, 4 kHz)",
                ["Source", "Pause, µs", "Against perf source", "Daemon, µs"],
                [[source, spread(pause[source], 1e-3), f"{ratio(pause[source], pause['perf']):.2f}x",
                  spread([run[1] for run in runs[source]], 1e-3)] for source in SOURCES])


@contextmanager
def profiling_another(bench: Bench, *options: str) -> Iterator[None]:
    with subprocess.Popen(["operf", "--source=bpf", *options, "sh", "-c", "echo; read _"],
                          cwd=bench.scratch, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.DEVNULL) as child:
        assert child.stdout
        child.stdout.readline()
        yield
        child.communicate(b"\n")


def bystanders(bench: Bench) -> None:
    short_lived: Command = ["sh", bench.source / "tests/workloads/pipelines.sh"]
    tick: list[float] = []
    switch: dict[bool, list[float]] = defaultdict(list)
    start: dict[bool, list[float]] = defaultdict(list)
    for _ in range(bench.rounds):
        with profiling_another(bench, f"--frequency={HZ}"):
            tick.append(float(bench.run(["./stolen", "40", "200", "2"]).stdout.split()[1]))
        switch[False].append(switch_ns(bench, []))
        start[False].append(bench.run(short_lived).cpu_seconds)
        with profiling_another(bench, "--frequency=1"):
            switch[True].append(switch_ns(bench, []))
            start[True].append(bench.run(short_lived).cpu_seconds)
    bench.table("What a task outside the bpf source's target pays",
                ["For", "Alone", "Beside the profiler", "Ratio"],
                [["a tick, µs", "", spread(tick, 1e-3), ""],
                 ["a context switch, ns", spread(switch[False], 1, 0), spread(switch[True], 1, 0),
                  f"{ratio(switch[True], switch[False]):.2f}x"],
                 ["2,400 short processes, s", spread(start[False], 1, 2), spread(start[True], 1, 2),
                  f"{ratio(start[True], start[False]):.2f}x"]])


def ping_pong(bench: Bench) -> None:
    recorders: dict[str, Command] = {"none": []}
    recorders |= {source: ["operf", f"--source={source}", "--frequency=97", "--off-cpu"]
                  for source in SOURCES}
    runs = defaultdict(list)
    for _ in range(bench.rounds):
        for name, recorder in recorders.items():
            runs[name].append(switch_ns(bench, recorder))
    bench.table("A ping-pong on one CPU, under --off-cpu", ["Source", "A switch, ns", "Against none"],
                [[name, spread(runs[name], 1, 0), f"{ratio(runs[name], runs['none']):.2f}x"]
                 for name in recorders])


def coverage(bench: Bench) -> None:
    command = f"{TIMED}sh {bench.source / 'tests/workloads/pipelines.sh'}"
    rows = []
    for hz in 997, 97:
        shares = defaultdict(list)
        for _ in range(bench.rounds):
            for source in SOURCES:
                run = bench.run(["operf", f"--source={source}", f"--frequency={hz}", "bash", "-c", command])
                samples = re.search(r"(\d+) samples?,", run.stderr)
                assert samples
                shares[source].append(int(samples[1]) / hz / cpu_seconds(run.stderr))
        rows.append([str(hz), *(spread(shares[source], 100) for source in SOURCES)])
    bench.table("Samples against CPU time on the short-lived workload, %", ["Hz", *SOURCES], rows)


def accounting(bench: Bench) -> None:
    bench.run(["gcc", "-O2", "-o", "bpf_busy", bench.source / "tests/programs/bpf_busy.c"])
    work = "./stolen 40 200 4 >/dev/null"
    stop = "kill -{} $(cat oprofile_data/lock)".format
    cases: dict[str, tuple[list[str], str]] = {
        "the daemon stopped for 4 s": ([], f"{stop('STOP')}; {TIMED}{work}; {stop('CONT')}"),
        "other BPF code in the target": ([], f"{TIMED}./bpf_busy 4000"),
        "other BPF code outside it, on its CPU": (["taskset", "1", "./bpf_busy", "60000"],
                                                  f"{TIMED}taskset 1 {work}"),
    }
    rows = []
    for name, (rival, command) in cases.items():
        shares, lost = [], []
        for _ in range(bench.rounds):
            with subprocess.Popen(rival or ["true"], cwd=bench.scratch) as other:
                run = bench.run(["operf", "--source=bpf", f"--frequency={PRIME_HZ}",
                                 "bash", "-c", command])
                other.kill()
            stats = bench.stats("oprofile_data")
            due = cpu_seconds(run.stderr) * PRIME_HZ
            shares.append((stats["samples"] + stats["lost"]) / due)
            lost.append(stats["lost"] / due)
        rows.append([name, spread(lost, 100), spread(shares, 100, 2)])
    bench.table("Against the ticks that the CPU time makes due, %", ["With", "Lost", "Kept plus lost"], rows)


def run(bench: Bench) -> None:
    bench.run(["gcc", "-O2", "-o", "stolen", bench.source / "tests/workloads/stolen.c"])
    for table in pauses, bystanders, ping_pong, coverage, accounting:
        table(bench)
