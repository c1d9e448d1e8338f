# SPDX-License-Identifier: GPL-2.0-or-later
"""The reports that need a binary, beside perf's; and a large page in the browser."""
import random
import re
import subprocess
import sys
import time

from harness import Bench, Command, ratio, spread
from workloads import commands

PERF: Command = ["perf", "record", "-q", "-N", "-o", "perf.data", "-e", "cpu-clock", "-F", "997"]
STACKS = 100_000


def race(bench: Bench, title: str, ours: Command, theirs: Command) -> list[str]:
    times = [(bench.run(ours).seconds, bench.run(theirs).seconds) for _ in range(bench.rounds)]
    mine, other = zip(*times)
    return [title, spread(mine, 1e3, 0), spread(other, 1e3, 0), f"{ratio(other, mine):.0f}x"]


def annotation(bench: Bench) -> list[str]:
    bench.run(["operf", *commands(bench)["compiler"]])
    bench.run([*PERF, "--", *commands(bench)["compiler"]])
    name = re.search(r"bitmap_set_bit.*", bench.run(["opreport", "-l"]).stdout)
    assert name
    return race(bench, "Annotating a function of cc1plus",
                ["opannotate", "-a", "-i", name[0].replace(",", "\\,")],
                ["perf", "annotate", "-i", "perf.data", "--stdio", "-s", "bitmap_set_bit"])


def inlines(bench: Bench) -> list[str]:
    bench.run(["g++", "-O2", "-g", "-o", "large", bench.source / "tests/programs/stacks/containers.cc"])
    bench.run(["operf", "timeout", "2", "./large"], check=False)
    bench.run([*PERF, "--call-graph", "dwarf", "--", "timeout", "2", "./large"], check=False)
    return race(bench, "Lines and inlined calls of a C++ program", ["opreport", "-l", "-g", "--inline"],
                ["perf", "report", "-i", "perf.data", "--stdio", "--inline"])


def page(bench: Bench) -> None:
    sys.path.append(str(bench.source / "tests/cli"))
    from browser import Browser

    rng = random.Random(1)
    stacks: set[str] = set()
    while len(stacks) < STACKS:
        stacks.add(";".join(f"/app!f{depth}_{int(rng.paretovariate(1.5)) % 200}"
                            for depth in range(rng.randint(10, 40))))
    subprocess.run([bench.build / "tests/tools/make_session", "many/samples/current"], check=True,
                   cwd=bench.scratch, input="".join(f"1 {stack}\n" for stack in stacks).encode())
    bench.run(["opreport", "--session-dir=many", "--format=html", "-o", "many.html"])
    bench.run(["operf", *commands(bench)["compiler"]])
    bench.run(["opreport", "--format=html", "-o", "compiler.html"])
    draws, zooms = [], []
    painted = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
    with Browser() as browser:
        for _ in range(bench.rounds):
            start = time.perf_counter()
            browser.open(bench.scratch / "many.html")
            browser.value(painted)
            draws.append(time.perf_counter() - start)
            box = browser.box("#flame")
            start = time.perf_counter()
            browser.drag((box["x"] + 20, box["y"] + 60), (box["x"] + 20, box["y"] + 60))
            browser.value(painted)
            zooms.append(time.perf_counter() - start)
            assert "zoom=" in browser.value("location.hash")
    bench.table("The HTML report", ["The compiler's page, KB", "100,000 stacks: drawn, ms", "Zoomed, ms"],
                [[f"{(bench.scratch / 'compiler.html').stat().st_size / 1e3:.0f}",
                  spread(draws, 1e3, 0), spread(zooms, 1e3, 0)]])


def run(bench: Bench) -> None:
    bench.table("Reports that read the binary", ["", "oprof, ms", "perf, ms", "Sooner"],
                [annotation(bench), inlines(bench)])
    page(bench)
