#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: hold_back.py operf ARGUMENT...

Becomes operf, and stops what that records for as long as the daemon is behind. A late daemon gives
[unknown] for code that is new to it, so a test that needs names would else measure the machine.
A daemon that keeps up is not helped, and neither is one that the test has stopped.
"""
import contextlib
import glob
import os
import re
import select
import signal
import socket
import sys
import time
from collections.abc import Iterator

# The program runs this long between two requests, and as long again before an answer is late.
SLICE_SECONDS = float(os.environ.get("HOLD_BACK_SECONDS", "0.004"))
# The collecting thread answers this by itself, between two passes.
REQUEST = b"target"


def proc_text(path: str) -> str:
    with contextlib.suppress(OSError), open(path, encoding="latin-1") as file:
        return file.read()
    return ""


def family(pid: int, daemon: int) -> Iterator[int]:
    if pid == daemon:
        return
    yield pid
    for path in glob.glob(f"/proc/{pid}/task/*/children"):
        for child in proc_text(path).split():
            yield from family(int(child), daemon)


def send_to_all(pids: list[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


def is_readable(file: socket.socket | int, seconds: float = SLICE_SECONDS) -> bool:
    return bool(select.select([file], [], [], seconds)[0])


def is_stopped(pid: int) -> bool:
    return "\nState:\tT" in proc_text(f"/proc/{pid}/status")


def await_answer(control: socket.socket, operf: int, attached: list[int]) -> None:
    if is_readable(control):
        return
    # The ID is the first field of the credentials.
    daemon = control.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED)
    if is_stopped(daemon):
        return
    held = [pid for root in [operf, *attached] for pid in family(root, daemon) if pid != operf]
    send_to_all(held, signal.SIGSTOP)
    while not is_readable(control) and not is_stopped(daemon):
        pass
    send_to_all(held, signal.SIGCONT)


def follow_daemon(operf: int, attached: list[int]) -> None:
    with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as control:
        control.connect("oprofile_data/control")
        while control.send(REQUEST):
            while not is_readable(control, 0):
                await_answer(control, operf, attached)
            control.recv(8192)
            time.sleep(SLICE_SECONDS)


def main() -> None:
    operf = os.getpid()
    ended = os.pidfd_open(operf)
    attached = [int(pid) for pid in re.findall(r"--pid[= ](\d+)", " ".join(sys.argv))]
    # The second fork keeps this process out of operf's family.
    if os.fork():
        os.wait()
        for number in signal.SIGPIPE, signal.SIGXFSZ:
            signal.signal(number, signal.SIG_DFL)
        os.execvp(sys.argv[1], sys.argv[1:])
    if os.fork():
        os._exit(0)
    with contextlib.suppress(PermissionError):
        os.setpriority(os.PRIO_PROCESS, 0, -15)
    while not is_readable(ended):
        with contextlib.suppress(ConnectionError, FileNotFoundError):
            follow_daemon(operf, attached)


main()
