# SPDX-License-Identifier: GPL-2.0-or-later
"""A generated stream of records through the real collector: ten times more of each thing alone."""
import shutil

from harness import Bench, ratio, spread

BASE = {"cpus": 2, "samples": 400_000, "stacks": 10_000, "processes": 4_000, "binaries": 400,
        "mappings": 10_000}


def mappings(bench: Bench) -> None:
    """The cost of mappings alone: generated ones that stay, and those of a real program that go."""
    def replayed(n: int) -> float:
        session = bench.scratch / "mapped"
        shutil.rmtree(session, ignore_errors=True)
        session.mkdir(mode=0o700)
        output = bench.run([bench.build / "tests/bench/replay", session, *["1"] * 5, str(n)]).stdout
        return float(output.split()[0])

    def recorded(n: int) -> float:
        bench.run(["operf", "--session-dir=churned", "--frequency=1", "./churn", str(n), "0"])
        return bench.stats("churned")["daemon_cpu_ns"] / 1e9

    bench.run(["cc", "-O2", "-o", "churn", bench.source / "tests/programs/mappings/churn.c"])
    rows = []
    for name, cost in {"kept, generated": replayed, "unmapped at once, recorded": recorded}.items():
        few, many = zip(*((cost(10_000), cost(100_000)) for _ in range(bench.rounds)))
        rows.append([name, spread(few, 1000), spread(many, 1000), f"{ratio(many, few):.1f}"])
    bench.table("The daemon's CPU time for mappings", ["", "10,000, ms", "100,000, ms", "Ratio"], rows)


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
    mappings(bench)
