#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: opreport --format=folded -g -f | judge_node.py [STOPS]

With the output of judge.js, prints how many of its stops were sampled, and fails unless each
sample has the callers that V8 gave. Without, prints how many samples of churn.js had a call, and
fails on one that the program cannot make.
"""
import json
import re
import sys

Frame = tuple[str, str, int]


def script_frames(line: str) -> list[Frame]:
    """Returns the frames of JavaScript in a folded stack, outermost first."""
    frames = []
    for text in line.rsplit(" ", 1)[0].split(";"):
        match = re.fullmatch(r"(.*) \((node:[^:]*|.*\.js)(?::(\d+))?\)", text)
        if match:
            frames.append((match[1], match[2], int(match[3] or 0)))
    return frames


def agree(ours: Frame, theirs: Frame) -> bool:
    """V8 takes a method's class from its receiver, and node renames some of its functions."""
    names = [re.split(r"[. ]", name or "<anonymous>")[-1] for name in (ours[0], theirs[0])]
    is_named = names[0] == names[1] or ours[1].startswith("node:")
    return is_named and ours[1] == theirs[1] and ours[2] in (0, theirs[2])


def judge_stops(path: str) -> int:
    with open(path, encoding="utf-8") as file:
        stops = {stop["name"]: stop["callers"][::-1] for stop in map(json.loads, file)}
    seen = set()
    for line in sys.stdin:
        match = re.search(r";(stop\d+) \([^;]*;judge ", line)
        if not match or "[unknown]" in line[:match.start()]:
            continue
        ours, theirs = script_frames(line[:match.start()] + " 1"), stops[match[1]]
        if len(ours) != len(theirs) or not all(map(agree, ours, theirs)):
            sys.exit(f"{match[1]} has\n{ours}\nand V8 says\n{theirs}")
        # Code that was gone before it was read has no lines. That is not wrong, but does not count.
        if all(line_number for _, _, line_number in ours):
            seen.add(match[1])
    return len(seen)


def judge_churn() -> int:
    calls = 0
    for line in sys.stdin:
        made = [frame for frame in script_frames(line) if re.fullmatch(r"[abc]\d+", frame[0])]
        if not made:
            continue
        n = made[0][0][1:]
        possible = [(f"a{n}", f"{n}.js", 4), (f"b{n}", f"{n}.js", 3), (f"c{n}", f"{n}.js", 2)]
        found = [(name, file.rsplit("/")[-1], at or 4 - "abc".index(name[0]))
                 for name, file, at in made]
        if "[unknown]" in line or "[truncated]" in line:
            is_possible = found == [frame for frame in possible if frame in found]
        else:
            is_possible = found == possible[:len(found)]
        if not is_possible:
            sys.exit(f"impossible: {found} in {line}")
        calls += int(line.rsplit(" ", 1)[1]) * (len(made) > 1)
    return calls


if __name__ == "__main__":
    print(judge_stops(sys.argv[1]) if len(sys.argv) > 1 else judge_churn())
