#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""old_file.py PATH [SETTING=VALUE...] KEY:COUNT...: writes a sample file as OProfile did.

A key of a call-graph file is CALLER>CALLEE. The settings are those of DEFAULTS.
"""
import struct
import sys
from pathlib import Path

DEFAULTS = {"version": "0x13", "abi": "x86_64", "cpu": "4", "kernel": "0", "mtime": "0",
            "anon": "0"}

# The fields from the speed on, by ABI: before 1.0, and from then on.
TAILS = {
    "x86_64": ("<", "4xdQIIQQQI4x", "4xdQI4xQQ"),
    "i386": ("<", "dIIIQQQI", "dQIQQ"),
    "ppc64": (">", "4xdQIIQQQI4x", "4xdQI4xQQ"),
    "ppc": (">", "4xdIII4xQQQI4x", "4xdQI4xQQ"),
}


def header(settings: dict[str, str]) -> bytes:
    order, old, new = TAILS[settings["abi"]]
    version, cpu, kernel, mtime, anon = (
        int(settings[name], 0) for name in ("version", "cpu", "kernel", "mtime", "anon"))
    fixed = b"DAE\n" + struct.pack(order + "6I", version, cpu, 0, 0, 0, kernel)
    if version >= 0x13:
        return fixed + struct.pack(order + new, 1500.0, mtime, 0, anon, 0)
    return fixed + struct.pack(order + old, 1500.0, mtime, 0, 0, 0, anon, 0, 0)


def body(order: str, counts: list[str]) -> bytes:
    size = 128
    nodes = bytes(16)
    for item in counts:
        keys, count = item.split(":")
        caller, _, key = keys.rpartition(">")
        nodes += struct.pack(order + "QII", int(caller or "0", 0) << 32 | int(key, 0),
                             int(count), 0)
    return struct.pack(order + "II24x", size, len(counts) + 1) + nodes.ljust(20 * size, b"\0")


def main() -> None:
    path, words = Path(sys.argv[1]), sys.argv[2:]
    settings = DEFAULTS | dict(word.split("=") for word in words if "=" in word)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(header(settings) +
                     body(TAILS[settings["abi"]][0], [word for word in words if "=" not in word]))


main()
