# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: damaged.py garbage|cycle|fault|FILE|lines:FILE SECONDS

Spins in a frame whose link to its caller leads to random pointers, to itself, to a page that
userfaultfd never supplies, or into a mapping of FILE. With "lines:", its code object's table of
lines is in FILE instead. It needs CPython 3.11 or later on x86-64.
"""
import ctypes
import gc
import mmap
import os
import random
import sys
import time

WORD = ctypes.c_uint64
SYS_USERFAULTFD, UFFDIO_API, UFFDIO_REGISTER = 323, 0xC018AA3F, 0xC020AA00
libc = ctypes.CDLL(None)
libc.mmap.restype = ctypes.c_void_p


def mapped(size, flags=mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS, fd=-1):
    return libc.mmap(None, WORD(size), mmap.PROT_READ | mmap.PROT_WRITE, flags, fd, WORD(0))


def garbage():
    size = 1 << 20
    start = mapped(size)
    random.seed(1)
    (WORD * (size // 8)).from_address(start)[:] = [
        start + random.randrange(size // 256 - 1) * 256 for _ in range(size // 8)]
    return start


def fault():
    start, fd = mapped(4096), libc.syscall(SYS_USERFAULTFD, 0)
    assert libc.ioctl(fd, WORD(UFFDIO_API), (WORD * 3)(0xAA)) == 0
    assert libc.ioctl(fd, WORD(UFFDIO_REGISTER), (WORD * 4)(start, 4096, 1)) == 0
    return start


def in_file(path):
    return mapped(4096, mmap.MAP_PRIVATE, os.open(path, os.O_RDONLY))


def interpreter_frame(frame):
    return WORD.from_address(id(frame) + 24).value


def damaged(target, seconds, of_lines):
    own, caller = interpreter_frame(sys._getframe()), interpreter_frame(sys._getframe(1))
    words = (WORD * 10).from_address(own)
    old = caller
    if of_lines:
        words, old = (WORD * 24).from_address(id(damaged.__code__)), id(damaged.__code__.co_linetable)
    end = time.process_time() + seconds
    words[list(words).index(old)] = target or own
    while time.process_time() < end:
        for _ in range(100000):
            pass
        # This waits for any reader that is stuck in the process's memory.
        libc.munmap(WORD(mapped(4096)), WORD(4096))
    os._exit(0)


gc.disable()
of_lines, _, kind = sys.argv[1].rpartition(":")
makers = {"garbage": garbage, "cycle": lambda: 0, "fault": fault}
damaged(makers[kind]() if kind in makers else in_file(kind), float(sys.argv[2]), of_lines)
