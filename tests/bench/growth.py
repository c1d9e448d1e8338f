# SPDX-License-Identifier: GPL-2.0-or-later
"""A generated stream of records through the real collector: ten times more of each thing alone."""
import shutil
from collections.abc import Callable

from harness import Bench, ratio, spread

BASE = {"cpus": 2, "samples": 400_000, "stacks": 10_000, "processes": 4_000, "binaries": 400,
        "mappings": 10_000}


def tenfold(bench: Bench) -> None:
    """Things that have a cost of their own. What one alone costs, such as the start-up, is taken off."""
    workloads = bench.source / "tests/workloads"

    def replayed(n: int) -> float:
        session = bench.scratch / "mapped"
        shutil.rmtree(session, ignore_errors=True)
        session.mkdir(mode=0o700)
        output = bench.run([bench.build / "tests/bench/replay", session, *["1"] * 5, str(n)]).stdout
        return float(output.split()[0])

    def recorded(*words: str) -> float:
        bench.run(["operf", "--session-dir=recorded", *words])
        return bench.stats("recorded")["daemon_cpu_ns"] / 1e9

    def reported(n: int) -> float:
        session = bench.scratch / f"segments-{n}"
        if not session.exists():
            (session / "samples").mkdir(parents=True)
            bench.run([bench.build / "tests/bench/history", "python/samples/current",
                       session / "samples/current", str(n)])
        return bench.run(["opreport", "-l", f"--session-dir={session}"]).cpu_seconds

    bench.run(["cc", "-O2", "-o", "churn", bench.source / "tests/programs/mappings/churn.c"])
    bench.run(["cc", "-O2", "-pthread", "-o", "crowd", workloads / "crowd.c"])
    bench.run(["operf", "--session-dir=python", "/usr/bin/python3", workloads / "interpret.py"])
    cases: dict[str, tuple[int, Callable[[int], float]]] = {
        "the daemon: mappings that stay, generated": (10_000, replayed),
        "the daemon: mappings that are unmapped at once":
            (10_000, lambda n: recorded("--frequency=1", "./churn", str(n), "0")),
        "the daemon: live threads": (1_000, lambda n: recorded("--separate=thread", "./crowd", str(n))),
        "the daemon: Python's functions":
            (2_000, lambda n: recorded("/usr/bin/python3", str(workloads / "functions.py"), str(n))),
        "opreport -l: segments": (100, reported),
    }
    rows = []
    for name, (n, cost) in cases.items():
        runs = [(cost(1), cost(n), cost(10 * n)) for _ in range(bench.rounds)]
        few, many = ([run[i] - run[0] for run in runs] for i in (1, 2))
        rows.append([name, f"{n:,}", spread(few, 1000), spread(many, 1000), f"{ratio(many, few):.1f}"])
    bench.table("CPU time for ten times as many", ["", "How many", "So many, ms", "Ten times, ms", "Ratio"], rows)


def run(bench: Bench) -> None:
    replay, session = bench.build / "tests/bench/replay", bench.scratch / "replayed"
    session.mkdir(mode=0o700)
    bench.run(["strip", "--strip-debug", "-o", session / "0", replay])
    for number in range(1, 10 * BASE["binaries"]):
        shutil.copy(session / "0", session / str(number))
    cases = {"base": BASE, "256 CPUs": BASE | {"cpus": 256}}
    cases |= {f"10x {name}": BASE | {name: 10 * BASE[name]} for name in list(BASE)[1:]}
    rows = []
    for name, case in cases.items():
        shutil.rmtree(session / "samples", ignore_errors=True)
        recording = bench.run([replay, session, *map(str, case.values())])
        collecting, counting, samples, complete = map(float, recording.stdout.split())
        if not samples == complete == case["samples"]:
            raise RuntimeError(f"{name}: {samples:.0f} samples, {complete:.0f} complete")
        report = bench.run(["opreport", f"--session-dir={session}", "--format=folded", "-o", "/dev/null"])
        rows.append([name, f"{collecting:.2f}", f"{counting:.2f}",
                     f"{samples / max(collecting, counting):,.0f}", f"{recording.peak_bytes / 1e6:.0f}",
                     f"{report.seconds:.2f}", f"{report.peak_bytes / 1e6:.0f}"])
    bench.table("Growth from " + ", ".join(f"{n:,} {name}" for name, n in BASE.items()),
                ["", "Collecting, s", "Counting, s", "Samples a second", "Daemon, MB", "Report, s",
                 "Report, MB"], rows)
    tenfold(bench)
