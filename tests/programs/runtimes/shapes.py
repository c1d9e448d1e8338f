# SPDX-License-Identifier: GPL-2.0-or-later
"""Spends about the same CPU time in each of several kinds of call."""
import asyncio
import os
import sys
import threading
import time
import zlib

NOISE = os.urandom(1 << 16)


def spin(seconds=0.15):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(2000):
            pass


def produce():
    yield spin()


def consume():
    for _ in produce():
        pass


async def inner():
    await asyncio.sleep(0)
    spin()


async def outer():
    await inner()


def key(item):
    return spin()


def sort():
    sorted([1], key=key)


def compress():
    end = time.thread_time() + 0.15
    while time.thread_time() < end:
        zlib.compress(NOISE)


class Größe:
    def __init__(self):
        self.測る()

    def 測る(self):
        spin()


def recurse(depth):
    return recurse(depth - 1) if depth else spin()


def worker():
    spin()


def nap():
    time.sleep(0.3)


consume()
asyncio.run(outer())
sort()
Größe()
recurse(600)
thread = threading.Thread(target=compress)
thread.start()
thread.join()
if not os.fork():
    worker()
    os._exit(0)
os.wait()
nap()
