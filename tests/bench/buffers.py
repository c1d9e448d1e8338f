# SPDX-License-Identifier: GPL-2.0-or-later
"""The memory of the kernel's buffers, from the code with which each source chooses their sizes."""
from harness import Bench


def run(bench: Bench) -> None:
    rows = []
    for cpus, hz in (2, 997), (64, 97), (256, 97):
        output = bench.run([bench.build / "tests/bench/buffers", str(cpus), str(hz)]).stdout
        sizes = dict(line.split() for line in output.splitlines())
        rows.append([str(cpus), str(hz), *(f"{int(size) / 1e6:.0f}" for size in sizes.values())])
    bench.table("Buffers, MB", ["CPUs", "Hz", *sizes], rows)
