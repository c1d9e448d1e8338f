# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: tiny_calls.py SECONDS

Functions of under a microsecond. Each calls only those that end in its own letter, and only the
letter z calls zlib, so any other call in a profile is impossible.
"""
import sys
import time
import zlib


def inner_a(): return 1
def inner_b(): return 2
def inner_z(): return zlib.crc32(b"0123456789" * 20)
def middle_a(): return inner_a()
def middle_b(): return inner_b()
def middle_z(): return inner_z()
def outer_a(): return middle_a()
def outer_b(): return middle_b()
def outer_z(): return middle_z()


def main():
    end = time.process_time() + float(sys.argv[1])
    while time.process_time() < end:
        for _ in range(1000):
            outer_a()
            outer_b()
            outer_z()


main()
