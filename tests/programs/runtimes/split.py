# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: split.py SECONDS [READY_FILE]

Two callers share one short function's time 1:3.
"""
import sys
import time


def work(n):
    total = 0
    for i in range(n): total += i * i  # HOT
    return total


def one():
    return work(50)  # ONE


def three():
    return work(50)  # THREE


def main():
    end = time.process_time() + float(sys.argv[1])
    if len(sys.argv) > 2:
        open(sys.argv[2], "w").close()
    while time.process_time() < end:
        for _ in range(100):
            one()
            three()
            three()
            three()


main()
