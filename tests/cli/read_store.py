# SPDX-License-Identifier: GPL-2.0-or-later
"""A second reader of sessions, written from doc/store.md alone. Prints folded stacks."""
import collections
import ctypes
import struct
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

xxhash = ctypes.CDLL("libxxhash.so.0").XXH3_64bits_withSeed
xxhash.restype = ctypes.c_uint64
xxhash.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64]
zstd = ctypes.CDLL("libzstd.so.1")


class Cursor:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def __bool__(self) -> bool:
        return self.at < len(self.data)

    def uint(self) -> int:
        value = shift = 0
        while True:
            byte = self.data[self.at]
            self.at += 1
            value |= (byte & 127) << shift
            shift += 7
            if byte < 128:
                return value

    def sint(self) -> int:
        value = self.uint()
        return (value >> 1) ^ -(value & 1)

    def string(self) -> str:
        start, self.at = self.at, self.data.index(0, self.at) + 1
        return self.data[start:self.at - 1].decode(errors="replace")

    def column(self) -> "Cursor":
        size = self.uint()
        self.at += size
        return Cursor(self.data[self.at - size:self.at])

    def fields(self) -> dict[int, int | str]:
        return {key // 2: self.column().string() if key & 1 else self.uint()
                for key in iter(self.uint, 0)}


def blocks(path: Path) -> Iterator[tuple[int, Cursor]]:
    data, at = path.read_bytes(), 8
    assert data[:5] == b"OPRF\1" and data[6:8] == bytes(255 - byte for byte in data[4:6])
    while at < len(data):
        kind, codec, size, checksum, check = struct.unpack_from("<BBIII", data, at)
        payload = data[at + 14:at + 14 + size]
        assert check == xxhash(data[at:at + 10], 10, at) & 0xffffffff
        assert checksum == xxhash(payload, size, 0) & 0xffffffff
        if codec:
            plain = ctypes.create_string_buffer(zstd.ZSTD_getFrameContentSize(payload, size))
            assert zstd.ZSTD_decompress(plain, len(plain), payload, size) == len(plain)
            payload = plain.raw
        at += 14 + size
        yield kind, Cursor(payload)


def read_tree(path: Path) -> list[tuple[int | None, tuple[int, int]]]:
    sites: list[tuple[int, int]] = []
    nodes: list[tuple[int | None, tuple[int, int]]] = []
    for _, block in blocks(path) if path.exists() else []:
        assert (block.uint(), block.uint()) == (len(sites), len(nodes))
        image, offset, length, parent, site = (block.column() for _ in range(5))
        last = 0
        while length:
            for back in [parent.uint()] + [1] * length.uint():
                if not (number := site.uint()):
                    last += offset.sint()
                    sites.append((image.uint(), last))
                nodes.append((len(nodes) - back if back else None, sites[number - 1]))
    return nodes


@dataclass(eq=False)
class Image:
    loads: list[tuple[int, int, int]]  # file offset, link-time address, size
    fields: dict[int, int | str]
    functions: list[tuple[range, str]] = field(default_factory=list)
    sources: dict[int, str] = field(default_factory=dict)  # "FILE:FIRST LINE", by start

    def name_at(self, offset: int) -> str:
        name = next((name for bounds, name in self.functions if offset in bounds), "?")
        line = offset % 2**24
        source = self.sources.get(offset - line)
        return f"{name} ({source}:{line})" if source else name


Frame = tuple[Image, int]


def read_segment(segment: Path) -> Iterator[tuple[dict[int, int | str], list[Frame], int]]:
    """Each row's context, its frames from the outermost on, and its count."""
    contexts: list[dict[int, int | str]] = []
    images: dict[int, Image] = {}
    rows, promised = [], 0
    for kind, block in blocks(segment / "commit"):
        promised += [block.uint() for _ in range(4)][3] if kind == 2 else 0
    for kind, block in blocks(segment / "contexts"):
        if kind == 3:
            assert block.uint() == len(contexts)
            column = block.column()
            while column:
                contexts.append(column.fields())
    for path in (segment / "images").iterdir():
        for kind, block in blocks(path):
            image = block.uint()
            if kind == 5:
                block.column()
                loads = [(block.uint(), block.uint(), block.uint()) for _ in range(block.uint())]
                images[image] = Image(loads, block.fields())
            elif kind == 6:
                starts, sizes, names = (block.column() for _ in range(3))
                sources = [block.column() for _ in range(2) if images[image].fields.get(1) == 8]
                end = 0
                while starts:
                    start = end + starts.sint()
                    end = start + sizes.uint()
                    images[image].functions.append((range(start, end), names.string()))
                    if sources:
                        images[image].sources[start] = f"{sources[0].string()}:{sources[1].uint()}"
            elif kind == 7:
                for _ in range(5):
                    block.uint()
                _, who, callers, offsets, counts = (block.column() for _ in range(5))
                context = caller = offset = 0
                while counts:
                    context, caller = context + who.sint(), caller + callers.sint()
                    offset += offsets.sint()
                    rows.append((context, caller, (image, offset), counts.uint()))
    assert promised == sum(row[3] for row in rows)

    nodes = read_tree(segment / "stacks")
    for context, caller, leaf, count in rows:
        stack, node = [leaf], caller - 1 if caller else None
        while node is not None:
            node, site = nodes[node]
            stack.insert(0, site)
        yield contexts[context], [(images[image], offset) for image, offset in stack], count


def read_session(session: Path) -> Iterator[tuple[dict[int, int | str], list[Frame], int]]:
    for segment in session.glob("[0-9]*-*Z"):
        yield from read_segment(segment)


def main() -> None:
    session = Path(sys.argv[-1])
    if sys.argv[1] == "--payloads":
        for path in filter(Path.is_file, session.rglob("*")):
            sys.stdout.buffer.writelines(block.data for _, block in blocks(path))
        return
    totals: collections.Counter[str] = collections.Counter()
    for context, frames, count in read_session(session):
        totals[";".join([str(context[2]), *(image.name_at(at) for image, at in frames)])] += count
    for stack, count in totals.items():
        print(stack, count)


if __name__ == "__main__":
    main()
