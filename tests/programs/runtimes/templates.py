# SPDX-License-Identifier: GPL-2.0-or-later
"""Usage: templates.py ROUNDS

Compiles, runs and frees code that differs only in the middle of its path, and in what it calls.
The paths have characters of each width in turn.
"""
import random
import sys


def spin():
    for _ in range(60000):
        pass


def one():
    spin()


def two():
    spin()


def render(top, name):
    scope = {"one": one, "two": two}
    path = f"/{top}/{name}/of/each/template.py"
    exec(compile(f"def body():\n    {name}()\nbody()", path, "exec"), scope)
    scope.clear()


random.seed(1)
for top in "a", "é", "測", "𝒳":
    for _ in range(int(sys.argv[1]) // 2):
        render(top * 30, random.choice(["one", "two"]))
