# SPDX-License-Identifier: GPL-2.0-or-later
"""folding.py SEED...: checks the reports of random sessions that hold a runtime's frames.

Each stack is drawn as it should be shown, and stored with the frames that should be folded away.
Even seeds have whole samples, and odd ones weights that must be rounded.
"""

import json
import os
import random
import shutil
import subprocess
import sys
from collections import Counter
from fractions import Fraction

import read_reports as read
from agreement import near, project, same

PYTHON = "/bin/python"
HOST = f"{PYTHON}!_PyEval_EvalFrameDefault"
DISPATCH = [f"{PYTHON}!{name}" for name in ("", "_PyEval_Vector", "PyObject_Vectorcall.cold")]
WORK = [f"{PYTHON}!list_sort", "/lib/libz.so!deflate"]
FILES = ["/srv/a/util.py", "/srv/b/util.py", "/srv/app.py"]
VIEWS = [[], ["-l"], ["-d"], ["-c"], ["--tree"], ["--children"], ["--xml", "-c"], ["--timeline"],
         ["--format=folded"], ["--format=callgrind"]]


def draw_stack(rng, run):
    """Returns the stored frames, and the (file, name) of those that are shown."""
    stored = [f"{PYTHON}!main"]
    shown = [(PYTHON, "main")]

    def native(frame):
        stored.append(frame)
        shown.append(tuple(frame.split("!")))

    for _ in range(rng.choice([0, 1, 1, 2, 3])):
        for _ in range(rng.randint(1, 3)):
            file, name = rng.choice(FILES), rng.choice(["<module>", "run", "Parser.parse"])
            stored.append(f"[python]#0%{run}!{name}@{file}@{run}@{rng.randint(5, 7)}")
            shown.append((file, name))
        stored += [HOST, *rng.sample(DISPATCH, rng.randint(0, 2))]
        if rng.random() < 0.4:
            native(rng.choice(WORK))
    if len(shown) == 1:
        native(HOST)
    if rng.random() < 0.2:
        native("vmlinux!asm_exc_page_fault")
    return stored, tuple(shown)


def store(name, event, samples):
    script = [f"event {event}", f"app {PYTHON}", "comm python"]
    for i, (weight, stored, _) in enumerate(samples):
        script += [f"weight {weight}", "1 " + ";".join(stored)] + ["close"] * (i % 100 == 99)
    subprocess.run([os.environ["OPROF_BUILD"] + "/tests/tools/make_session",
                    f"{name}/samples/current"],
                   input="\n".join(script) + "\n", text=True, check=True)


def sums(stacks):
    own, total = Counter(), Counter()
    for stack, value in stacks.items():
        own[stack[-1]] += value
        total.update(dict.fromkeys(stack, value))
    return own, total


def by_name(values):
    result = Counter()
    for (_, name), value in values.items():
        result[name] += value
    return result


def column(rows, value):
    result = Counter()
    for row in rows:
        assert (row["image_"], row["symbol_"]) not in result, f"{row} has two rows"
        result[row["image_"], row["symbol_"]] = value(row)
    return result


def check_views(stacks):
    own, total = sums(stacks)
    names = Counter()
    for stack, value in stacks.items():
        names["python", tuple(name for _, name in stack)] += value
    for view in "-l", "-c", "-d":
        same(view, column(read.read_table([view]), lambda row: int(row["samples"])), own)
    same("lines", column(read.read_table(["-d"]),
                         lambda row: sum(int(at[1]) for at in row["under"])), own)
    same("--children", column(read.read_table(["--children"]), lambda row: int(row["total"])), total)
    same("--tree", read.read_tree(["--tree"]), stacks)
    same("folded", read.read_folded(["-f"]),
         {("python", tuple(f"{name} ({file})" if file in FILES else name for file, name in stack)): value
          for stack, value in stacks.items()})
    same("pprof", project(read.read_pprof([]), lambda f: f.name), names)
    xml = Counter()
    for row in read.read_xml(["-d"]):
        xml[row["symbol_"]] += int(row["samples"])
    same("--xml", xml, by_name(own))
    same("the page", Counter((name, *rest) for _, name, *rest in read.read_page([])[0]),
         Counter((f[1], own[f], total[f]) for f in +total))

    places, costs, calls = read.read_callgrind([])
    key = {n: (file if image == "[python]" else image, name)
           for n, (image, file, name) in places.items()}
    arcs = Counter()
    for stack, value in stacks.items():
        arcs.update(dict.fromkeys(zip(stack, stack[1:], strict=False), value))
    same("callgrind", Counter({key[n]: cost for n, cost in costs.items()}), own)
    same("callgrind's calls",
         Counter({(key[a], key[b]): n for a in calls for b, n in calls[a].items()}), arcs)


def check(seed):
    rng = random.Random(seed)
    event = "1 CYCLES 0 0 997" if seed % 2 else "0 TIMER 0 1000"
    samples = [(int(10 ** rng.uniform(2, 5)) if seed % 2 else 1000, *draw_stack(rng, 1 + i // 200))
               for i in range(400)]
    for name in "oprofile_data", "plain":
        shutil.rmtree(name, ignore_errors=True)
    store("oprofile_data", event, samples)

    data = json.loads(read.opreport("--format=json"))
    functions = [(f.get("file", f["image"]), f["name"]) for f in data["functions"]]
    stacks, exact = Counter(), Counter()
    for stack in data["stacks"]:
        stacks[tuple(functions[i] for i in stack["frames"])] += stack["value"][0]
    for weight, _, shown in samples:
        exact[shown] += Fraction(weight, data["events"][0]["period"])
    limit = 4 if seed % 2 else 0.001
    near("a stack", stacks, exact, limit)
    near("self", sums(stacks)[0], sums(exact)[0], limit)
    check_views(stacks)
    if seed % 2:
        return

    store("plain", event, [(weight, [f for f in stored if not f.startswith("[python]")], None)
                           for weight, stored, _ in samples])
    for view in VIEWS:
        # XML quotes the command line.
        found, wanted = ([line for line in read.lines(*view, word) if word not in line]
                         for word in ("--native", "--session-dir=plain"))
        assert found == wanted, f"--native differs in {view}"
    same("--native in JSON", read.read_json(["--native"])[2],
         read.read_json(["--session-dir=plain"])[2])


for argument in sys.argv[1:]:
    print("seed", argument, flush=True)
    check(int(argument))
