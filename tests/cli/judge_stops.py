# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: opreport --format=folded -g | judge_stops.py BACKTRACES [--bare]

Compares the callers of stop() in a profile of stops.rb or stops.php with the backtraces that the
program printed. Prints how many different ones it printed, the percentage of them that the profile
has, and the percentage of samples that have one of them. With --bare, as for Ruby before 3.4, the
backtraces name no classes.
"""
import re
import sys
from collections import Counter

PLACE = re.compile(r"(.*?)(?: \(([^ ]*):(\d+)\))?")
QUALIFIER = re.compile(r"[A-Z][\w:]*[#.]")
# What is in neither language has an address, a C file, or a name that only C would have.
IN_LANGUAGE = re.compile(r"\.(rb|php)\b|^<internal:")
C_METHOD = re.compile(r"[A-Z][\w:]*([#.]|::).*|array_map|usort|iterator_to_array|preg_replace_callback")

Frame = tuple[str, str]


def parse(stack: str) -> list[Frame]:
    """Each frame's name, and its file and line if those are the program's own."""
    frames = []
    for text in stack.split(";"):
        match = PLACE.fullmatch(text)
        assert match
        name, file, line = match.groups("")
        if IN_LANGUAGE.search(file) or C_METHOD.fullmatch(name) or name == "[unknown]":
            frames.append((name, f"{file}:{line}" if file else ""))
    return frames


def is_clause(frame: Frame) -> bool:
    return frame[0].startswith(("rescue in ", "ensure in "))


def expected(stack: str) -> list[Frame]:
    """Before 3.4, Ruby has a frame for a clause, and a profile gives its line to the method."""
    frames: list[Frame] = []
    for frame in parse(stack):
        frames.append((frames.pop()[0], frame[1]) if is_clause(frame) else frame)
    return frames


def agrees(ours: list[Frame], theirs: list[Frame]) -> bool:
    """Ruby gives a method in C its caller's place, and since 4.0 also one of its own in Ruby."""
    return len(ours) == len(theirs) and all(
        a[0] == b[0] and (a[1] == b[1] or not a[1] or a[1].startswith("<internal:"))
        for a, b in zip(ours, theirs))


def main() -> None:
    with open(sys.argv[1]) as file:
        stops = [expected(line) for line in set(file.read().splitlines())]
    samples: Counter[tuple[Frame, ...]] = Counter()
    for line in sys.stdin:
        stack, count = line.rsplit(" ", 1)
        callers, found, _ = re.sub(r";(App\\|Object#)stop \(", "\0", stack).partition("\0")
        if found:
            samples[tuple(parse(callers))] += int(count)
    seen, right = set(), 0
    for frames, n in samples.items():
        ours = [(QUALIFIER.sub("", name) if "--bare" in sys.argv else name, place)
                for name, place in frames]
        matches = {i for i, theirs in enumerate(stops) if agrees(ours, theirs)}
        seen |= matches
        right += n * bool(matches)
        if not matches:
            print(n, "samples have no such backtrace:", *ours, file=sys.stderr)
    print(len(stops), 100 * len(seen) / len(stops), 100 * right / samples.total())


main()
