# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: dead_mount.py DIR

Mounts a FUSE file system on DIR in which any name is a file of one page. It never answers a read,
and makes the file DIR.read when one comes.
"""
import ctypes
import errno
import os
import struct
import sys

LOOKUP, FORGET, GETATTR, OPEN, READ, INIT, INTERRUPT = 1, 2, 3, 14, 15, 26, 36


def attributes(node):
    mode = 0o040755 if node == 1 else 0o100644
    return struct.pack("6Q10I", node, 4096, 8, 0, 0, 0, 0, 0, 0, mode, 1, 0, 0, 0, 4096, 0)


fd = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={fd},rootmode=40000,user_id=0,group_id=0"
assert ctypes.CDLL(None).mount(b"dead", sys.argv[1].encode(), b"fuse", 0, options.encode()) == 0
while True:
    _, opcode, unique, node = struct.unpack_from("IIQQ", os.read(fd, 1 << 20))
    if opcode == READ:
        open(sys.argv[1] + ".read", "w").close()
    if opcode in (READ, FORGET, INTERRUPT):
        continue
    reply = {INIT: struct.pack("4I2HI", 7, 22, 0, 0, 0, 0, 4096),
             LOOKUP: struct.pack("4Q2I", 2, 0, 3600, 3600, 0, 0) + attributes(2),
             GETATTR: struct.pack("Q2I", 3600, 0, 0) + attributes(node),
             OPEN: bytes(16)}.get(opcode, b"")
    os.write(fd, struct.pack("IiQ", 16 + len(reply), 0 if reply else -errno.ENOSYS, unique) + reply)
