# SPDX-License-Identifier: GPL-2.0-or-later
"""Computes under more frames than a sample has words for."""
import sys
import time


def spin():
    end = time.thread_time() + 0.5
    while time.thread_time() < end:
        for _ in range(2000):
            pass


def recurse(depth):
    return recurse(depth - 1) if depth else spin()


sys.setrecursionlimit(3000)
recurse(2000)
