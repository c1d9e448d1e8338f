# SPDX-License-Identifier: GPL-2.0-or-later
"""Mixed real work that goes on for as long as it is wanted, and a recorder's CPU time during it."""
import shlex
import subprocess
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from harness import Bench
from runtimes import write_java
from workloads import commands

Shell = subprocess.Popen[bytes]


def cpu_ns(pid: int) -> int:
    """Of all of a process's threads, even those that have ended. This is its clock's ID in Linux."""
    return time.clock_gettime_ns(~pid << 3 | 2)


@contextmanager
def waiting_mix(bench: Bench, seconds: int, cpus: Iterable[int], jvm: bool) -> Iterator[Shell]:
    """
    A shell that waits for a line. Then each CPU runs g++, Python and short processes in turn. With
    `jvm`, they share the time with one JVM that keeps compiling.
    """
    work = "; ".join(shlex.join(map(str, command)) for command in commands(bench).values())
    listed = [str(cpu) for cpu in cpus]
    jobs = "".join(f'timeout {seconds} taskset -c {cpu} sh -c "$0" & ' for cpu in listed)
    if jvm:
        write_java(bench)
        jobs += f'timeout {seconds} taskset -c {",".join(listed)} java "$1" classes java/*.java; '
    with subprocess.Popen(["sh", "-c", f"read go; {jobs} wait", f"while :; do {work}; done",
                           bench.source / "tests/workloads/Recompile.java"],
                          cwd=bench.scratch, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as shell:
        yield shell


def go(shell: Shell) -> None:
    assert shell.stdin
    shell.stdin.write(b"\n")
    shell.stdin.flush()


def share_of_cpu(pid: int, seconds: float) -> float:
    """The share of one CPU that the process takes in the next seconds."""
    start, before = time.perf_counter_ns(), cpu_ns(pid)
    time.sleep(seconds)
    return (cpu_ns(pid) - before) / (time.perf_counter_ns() - start)


@contextmanager
def daemon_on(bench: Bench, pid: int, session: str, hz: int) -> Iterator[int]:
    """A daemon like the service's, but for one process and its children. Yields the daemon's ID."""
    directory = bench.scratch / session
    env = {"HOME": str(bench.scratch)}
    bench.run(["opcontrol", "--start", f"--session-dir={directory}", f"--pid={pid}", f"--frequency={hz}"],
              env=env)
    try:
        yield int((directory / "lock").read_text())
    finally:
        bench.run(["opcontrol", "--shutdown"], env=env)
