# SPDX-License-Identifier: GPL-2.0-or-later
"""What every benchmark needs: running and timing commands, medians, and tables."""
import argparse
import importlib
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]


@dataclass
class Run:
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    status: int
    stdout: str
    stderr: str


@dataclass
class Bench:
    source: Path  # the checkout
    build: Path  # first on PATH
    scratch: Path  # the working directory of every command
    rounds: int

    def run(self, command: Command, check: bool = True,
            env: Mapping[str, str] | None = None) -> Run:
        """Runs a command to its end. GNU time reports the peak, which Python's own would hide."""
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err, \
                tempfile.NamedTemporaryFile("r") as peak:
            start = time.perf_counter()
            child = subprocess.Popen(["/usr/bin/time", "-f", "%M", "-o", peak.name, *command],
                                     cwd=self.scratch, env={**os.environ, **(env or {})},
                                     stdin=subprocess.DEVNULL, stdout=out, stderr=err)
            _, status, usage = os.wait4(child.pid, 0)
            seconds = time.perf_counter() - start
            child.returncode = os.waitstatus_to_exitcode(status)
            out.seek(0)
            err.seek(0)
            run = Run(seconds, usage.ru_utime + usage.ru_stime,
                      int(peak.read().split()[-1]) * 1024, child.returncode,
                      out.read().decode(errors="replace"), err.read().decode(errors="replace"))
        if check and run.status:
            raise RuntimeError(f"{' '.join(map(str, command))} failed: {run.stderr.strip()}")
        return run

    def stats(self, session_dir: str | Path) -> dict[str, int]:
        """The numbers of opreport --stats."""
        text = self.run(["opreport", "--stats", f"--session-dir={session_dir}"]).stdout
        pairs = (line.split(" ", 1) for line in text.splitlines())
        return {name: int(value) for name, value in pairs if value.isdigit()}

    @staticmethod
    def table(title: str, head: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
        """Prints Markdown, aligned for reading."""
        widths = [max(len(row[i]) for row in [head, *rows]) for i in range(len(head))]
        print(f"\n### {title}\n")
        for row in [head, ["-" * width for width in widths], *rows]:
            print("| " + " | ".join(c.ljust(w) for c, w in zip(row, widths)) + " |", flush=True)


def spread(values: Sequence[float], scale: float = 1, digits: int = 1) -> str:
    """The median, and the range in brackets."""
    low, middle, high = (v * scale for v in (min(values), statistics.median(values), max(values)))
    return f"{middle:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"


def ratio(above: Sequence[float], below: Sequence[float]) -> float:
    """Of the medians."""
    return statistics.median(above) / statistics.median(below)


def main() -> None:
    here = Path(__file__).resolve().parent
    known = sorted(path.stem for path in here.glob("*.py") if "\ndef run(" in path.read_text())
    parser = argparse.ArgumentParser("scripts/bench", description="Measures oprof beside perf.")
    parser.add_argument("build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--quick", action="store_true", help="one round, and short runs")
    parser.add_argument("--rounds", type=int, default=5, help="of each measurement (5)")
    parser.add_argument("names", nargs="*", metavar="NAME", help="of " + ", ".join(known))
    arguments = parser.parse_intermixed_args()
    for name in set(arguments.names) - set(known):
        parser.error(f"no benchmark '{name}'; there are " + ", ".join(known))
    for name in arguments.names or known:
        with tempfile.TemporaryDirectory(prefix="oprof-bench-", dir="/var/tmp") as scratch:
            rounds = 1 if arguments.quick else arguments.rounds
            importlib.import_module(name).run(Bench(here.parents[1], arguments.build, Path(scratch), rounds))


if __name__ == "__main__":
    main()
