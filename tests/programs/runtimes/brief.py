# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: brief.py script|workers|private|wakes|naps|crowd|execs [NUMBER]

Work that is over before the daemon's usual pass, and waits of all lengths.
"""
import os
import resource
import select
import sys
import time

PR_SET_DUMPABLE = 4


def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        for _ in range(1000):
            pass


def script(seconds=0.04):
    spin(seconds)


def workers(seconds=0.02):
    """Their function exists only in them."""
    for _ in range(15):
        if not os.fork():
            exec(f"def worker(): spin({seconds})\nworker()")
            os._exit(0)
        os.wait()


def private():
    """Two workers are born without the permission to dump their core."""
    import ctypes
    ctypes.CDLL(None).prctl(PR_SET_DUMPABLE, 0, 0, 0, 0)
    for _ in range(2):
        if not os.fork():
            spin(0.1)
            os._exit(0)
        os.wait()


def wakes():
    """Sleeps until the FIFO "line" has one, and exits right after its work if that is empty.

    The nap comes first. While the daemon is stopped only 128 switches get a stack, and other
    programs may preempt the work more often than that. A short nap may be over before it begins.
    """
    fifo = os.open("line", os.O_RDWR)
    print("ready", flush=True)
    stays = os.read(fifo, 100).strip()
    if stays:
        time.sleep(0.1)
    spin(0.06)
    if stays:
        print("done", flush=True)
        os.read(fifo, 100)
    os._exit(0)


def long_nap():
    time.sleep(0.002)


def short_nap():
    select.select([], [], [], 0.000001)


def naps():
    for _ in range(300):
        short_nap()
        long_nap()


def crowd(seconds):
    """Twenty processes keep making functions with long names."""
    for _ in range(20):
        if os.fork():
            continue
        end, n = time.monotonic() + seconds, 0
        while time.monotonic() < end:
            names = [f"f{os.getpid()}_{n}_{i}_" + "x" * 900 for i in range(100)]
            calls = [name + "()" for name in names[1:]] + ["spin(0.01)"]
            exec("".join(f"def {name}(): {call}\n" for name, call in zip(names, calls)) +
                 names[0] + "()", {"spin": spin})
            n += 1
        os._exit(0)
    for _ in range(20):
        os.wait()


def execs(times):
    """So many arguments keep each exec busy for milliseconds after it has mapped the program."""
    spin(0.1)
    resource.setrlimit(resource.RLIMIT_STACK, (64 << 20, 64 << 20))
    if times:
        os.execv(sys.executable, [sys.executable, *sys.argv[:2], str(times - 1)] + [""] * 600000)


globals()[sys.argv[1]](*map(float, sys.argv[2:3]))
