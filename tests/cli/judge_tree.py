#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: judge_tree.py <STEPS

Judges what tests/judge/arch/arm64_functions printed for tree.js or Tree.java. Prints how many of
the tree's functions were seen, the percentage of the stacks that are marked, and the number that
are wrong. Those go to the standard error.
"""
import re
import sys

GAPS = ("[unknown]", "[truncated]")
OF_TREE = re.compile(r"(?:Tree\.)?(main|f[a-f]{0,2})")


def is_possible(frames: list[str]) -> bool:
    """A gap may stand for any functions, but those around it must still be in order."""
    last: str | None = None
    after_gap = False
    for frame in frames:
        if frame in GAPS:
            after_gap = True
        elif match := OF_TREE.fullmatch(frame):
            name = match[1].removeprefix("main")
            if last is not None and (name == last or not name.startswith(last)):
                return False
            if not after_gap and len(name) != (0 if last is None else len(last) + 1):
                return False
            last, after_gap = name, False
    return last is not None or after_gap


def main() -> None:
    seen: set[str] = set()
    steps = marked = wrong = 0
    for line in sys.stdin:
        frames = line.rstrip("\n").split(";")[1:]
        seen.update(filter(OF_TREE.fullmatch, frames))
        steps += 1
        marked += any(gap in frames for gap in GAPS)
        if not is_possible(frames):
            wrong += 1
            sys.stderr.write(line)
    print(len(seen), f"{100 * marked / steps:.2f}", wrong)


main()
