# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: judge_python.py stops SEEN_JSON | churn

Reads "opreport --format=folded -g -f" of stops.py or of churn.py, and prints how many stops or
samples were right and how many were wrong. Each wrong one goes to stderr.
"""
import json
import re
import sys

FRAME = re.compile(r"(.*) \((.*?(?:\.py|>))(?::(\d+))?\)")


def stacks():
    for line in sys.stdin:
        stack, count = line.rsplit(" ", 1)
        frames = [FRAME.fullmatch(frame) or frame for frame in stack.split(";")]
        yield [[f, "", None] if isinstance(f, str) else [f[1], f[2], int(f[3] or 0) or None]
               for f in frames if not isinstance(f, str) or f == "[unknown]"], int(count)


def judge_stops():
    with open(sys.argv[2]) as file:
        seen = json.load(file)
    verdicts = {}
    for frames, _ in stacks():
        if frames and frames[-1][0] in seen and ["[unknown]", "", None] not in frames:
            name = frames[-1][0]
            expected = [[*frame[:2], frame[2] or None] for frame in seen[name]]
            verdicts[name] = verdicts.get(name, True) and frames[:-2] == expected
            if frames[:-2] != expected:
                print(name, frames, expected, sep="\n", file=sys.stderr)
    return sum(verdicts.values()), len(verdicts) - sum(verdicts.values())


def is_possible(frames):
    """Whether the frames from run() on are calls that the program makes."""
    made = [frame for frame in frames if re.fullmatch(r"made_\d+\.py", frame[1])]
    if not made or made[0][0] == "<module>" or ["[unknown]", "", None] in frames:
        return None
    n = made[0][1][5:-3]
    calls = [(name, line) for name, file, line in made if file == f"made_{n}.py"]
    callers = {f"to_{n}": [(f"from_{n}", 7), (f"from_{n}", 9), (f"by_{n}", 5)],
               f"by_{n}": [(f"from_{n}", 8)]}
    first = frames.index(made[0])
    return (len(calls) == len(made) and calls[0][0] == f"from_{n}" and first > 0 and
            frames[first - 1][0] == "run" and
            all(caller in callers.get(callee[0], []) for caller, callee in zip(calls, calls[1:])))


def judge_churn():
    totals = {True: 0, False: 0, None: 0}
    for frames, count in stacks():
        totals[is_possible(frames)] += count
        if is_possible(frames) is False:
            print(frames, file=sys.stderr)
    return totals[True], totals[False]


print(*{"stops": judge_stops, "churn": judge_churn}[sys.argv[1]]())
