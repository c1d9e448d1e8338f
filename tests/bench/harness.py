# SPDX-License-Identifier: GPL-2.0-or-later
"""What every benchmark needs: running and timing commands, medians, and tables."""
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
