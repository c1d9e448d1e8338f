# SPDX-License-Identifier: GPL-2.0-or-later
"""False frames at scale: every pair of frames in Debian's programs against its call instruction."""
import collections
import os
import sys
from pathlib import Path

from harness import Bench
from programs import PROGRAMS, prepare

sys.path.append(str(Path(__file__).resolve().parents[1] / "cli"))
from judge_calls import VERDICTS, Judge

SAMPLES = 1_000_000
FREQUENCY = 9973
JUDGED = {
    "Python": "/usr/bin/python3 $SOURCE/tests/workloads/interpret.py",
    "node": "node $SOURCE/tests/workloads/interpret.js",
    "git": "rm -rf repo; git init -q repo && cd repo && cp -r /usr/include/linux /usr/include/c++ . && "
           "git add . && git -c user.name=a -c user.email=a@example.org commit -qm all && "
           "git gc -q --aggressive && git grep -c struct && git log -p",
    "g++": "g++ -O2 -c -o /dev/null $SOURCE/tests/workloads/compile.cc",
    "C++ that throws and jumps":
        "[ -e leaps ] || g++ -O2 -o leaps $SOURCE/tests/programs/stacks/leaps.cc; "
        "for way in throw longjmp swapcontext signal; do ./leaps $way 1000; done",
    **{name: command for name, command in PROGRAMS.items() if "Go" not in name},
}


def run(bench: Bench) -> None:
    env = prepare(bench)
    os.environ["BRANCH_CACHE"] = str(bench.build / "branches")
    share = SAMPLES // len(JUDGED) + 1 if bench.rounds > 1 else 1
    total: collections.Counter[str] = collections.Counter()
    rows = []

    def add_row(name: str, counts: collections.Counter[str]) -> None:
        rows.append([name, str(counts["samples"]), f"{100 * counts['complete'] / counts['samples']:.2f}",
                     *(str(counts[key]) for key in ["pairs", *VERDICTS])])

    for name, command in JUDGED.items():
        judge = Judge()
        while judge.counts["samples"] < share:
            bench.run(["operf", f"--frequency={FREQUENCY}", "sh", "-c",
                       f"cd work; rm -rf db; ({command}) >/dev/null"], env=env)
            judge.read(bench.scratch / "oprofile_data/samples/current")
        for pair, count in judge.false_pairs.items():
            print(f"false, {count} times: {pair}", flush=True)
        add_row(name, judge.counts)
        total += judge.counts
    add_row("all", total)
    bench.table("Callers and callees, against the code",
                ["", "Samples", "Complete, %", "Pairs", *(v.replace("_", " ").capitalize() for v in VERDICTS)],
                rows)
