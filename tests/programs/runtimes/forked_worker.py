# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: forked_worker.py READY_FILE GO_FIFO

Once GO_FIFO can be opened, forks a worker that computes, sleeps, and calls getpgrp() 30 times.
"""
import os
import sys
import time


def compute() -> None:
    while time.process_time() < 1.5:
        sum(range(2000))


def nap() -> None:
    time.sleep(0.02)


def ask() -> None:
    os.getpgrp()


def worker() -> None:
    compute()
    for _ in range(30):
        nap()
        ask()


open(sys.argv[1], "w").close()
open(sys.argv[2]).close()
if os.fork():
    os.wait()
else:
    worker()
