# SPDX-License-Identifier: GPL-2.0-or-later
"""agreement.py KIND SEED...: checks that all reports of a random session give the same figures.

The JSON report is compared with the exact weights that were stored. Every other view and format is
then compared with the JSON report, as far as it tells functions apart.
"""

import os
import random
import shutil
import subprocess
import sys
from collections import Counter, namedtuple
from fractions import Fraction
from itertools import pairwise

import read_reports as read

START, MINUTE = 1767225600, "2026-01-01T00:00"
SECONDS = 20
APPS = ["/one/app", "/two/app", "/bin/other"]
NAMES = ["main", "work", "step"]
WAITS = ("[sleep]", "[runnable]")
TIMER, CYCLES, OFF_CPU = "0 TIMER 0 {period}", "1 CYCLES 0 0 997", "3 OFF_CPU 0 0"

# The events of each kind of session, and the words that select them.
KINDS = {
    "rates": ([TIMER], []),
    "cycles": ([CYCLES], []),
    "waits": ([TIMER, OFF_CPU], ["event:OFF_CPU"]),
    "wall": ([TIMER, OFF_CPU], ["--wall"]),
}

# "copy" is the boot of a kernel or the process of generated code, and "twin" tells apart static
# functions of one name. Only the first of these leaves a function the same.
Frame = namedtuple("Frame", "image build copy name twin")
Sample = namedtuple("Sample", "second app thread event count weight mark truncated frames")


def draw_stack(rng, app):
    build = rng.choice([1, 2]) if app == APPS[0] else 3
    images = [(app, build, 0), (app, build, 0), ("/lib/libx.so", 4, 0), ("/opt/libx.so", 4, 0),
              ("[jit]", 0, 10 * APPS.index(app) + rng.choice([1, 2])),
              ("vmlinux", 5, rng.choice([1, 2]))]
    return tuple(Frame(*rng.choice(images), rng.choice(NAMES), rng.choice([0, 0, 1]))
                 for _ in range(rng.randint(1, 6)))


def draw_samples(rng, events, n):
    """Most weights are far below the mean. A wait that passes a second goes on in the next."""
    for _ in range(n):
        app, event, second = rng.choice(APPS), rng.randrange(len(events)), rng.randrange(SECONDS)
        sample = Sample(second, app, rng.choice(["app", "worker"]), event, rng.randint(1, 3),
                        int(10 ** rng.uniform(2, 7)), None, rng.random() < 0.1, draw_stack(rng, app))
        if events[event] != OFF_CPU:
            yield sample
            continue
        sample = sample._replace(mark=rng.choice(WAITS), count=1)
        yield sample
        for later in range(second + 1, min(second + rng.choice([1, 1, 6]), SECONDS)):
            yield sample._replace(second=later, count=0, weight=10**9)


def store(samples, events, seconds, period):
    """Adds a recording of these seconds to the session, with a segment for each second."""
    script = ["event " + event.format(period=period) for event in events]
    for second in seconds:
        script.append(f"time {START + second}")
        for s in (s for s in samples if s.second == second):
            script += [f"app {s.app}", f"comm {s.thread}", f"use {s.event}", f"weight {s.weight}",
                       f"tag {WAITS.index(s.mark) if s.mark else 0}",
                       f"end {3 if s.truncated else 1}", f"within {s.weight % 3}",
                       f"{s.count} " + ";".join(f"{f.image}#{f.build}%{f.copy}!{f.name}%{f.twin}"
                                                for f in s.frames)]
        script.append("close" if second % 2 else "commit")
    subprocess.run([os.environ["OPROF_BUILD"] + "/tests/tools/make_session",
                    "oprofile_data/samples/current"],
                   input="\n".join(script) + "\n", text=True, check=True)


def weight_of(sample):
    return sample.weight * max(sample.count, 1)


def true_stacks(samples, unit):
    """Functions are as in read_json(), but with the twin's number for an address."""
    stacks = Counter()
    for s in samples:
        stack = [read.Function("[jit]", None, f.name, 0, s.app) if f.image == "[jit]" else
                 read.Function(f.image, f"{f.build:02x}" * 8, f.name, f.twin, None)
                 for f in s.frames]
        marks = [read.Function("[none]", None, name, 0, None) for name in ("[truncated]", s.mark)]
        stack = marks[:s.truncated] + stack + (marks[1:] if s.mark else [])
        stacks[s.thread, tuple(stack)] += Fraction(weight_of(s), unit)
    return stacks


def by_twin(function):
    """make_session puts the twin's number in bits 28 and up of the address."""
    return function._replace(address=function.address >> 28)


def project(stacks, key, threads=True):
    result = Counter()
    for (thread, stack), value in stacks.items():
        frames = tuple(map(key, stack))
        result[(thread, frames) if threads else frames] += value
    return result


def figures(stacks, key=lambda function: function, marks=True):
    """Returns each function's self and total. Without "marks", a wait is its last function's own."""
    own, total = Counter(), Counter()
    for (_, stack), value in stacks.items():
        own[key(stack[-2] if not marks and stack[-1].name in WAITS else stack[-1])] += value
        total.update(dict.fromkeys(map(key, stack), value))
    return own, total


def same(what, found, wanted):
    wrong = {key: (found[key], wanted[key]) for key in {*found, *wanted} if found[key] != wanted[key]}
    assert not wrong, f"{what} (found, wanted): {wrong}"


def near(what, found, wanted, limit):
    wrong = {key: (found[key], float(wanted[key])) for key in {*found, *wanted}
             if abs(found[key] - wanted[key]) >= limit}
    assert not wrong, f"{what} (found, exact): {wrong}"


class Session:
    def __init__(self, kind, seed):
        self.rng = random.Random(seed)
        events, self.words = KINDS[kind]
        samples = list(draw_samples(self.rng, events, 400 if seed % 2 else 30))
        shutil.rmtree("oprofile_data", ignore_errors=True)
        store(samples, events, range(SECONDS // 2), 1_000_000)
        store(samples, events, range(SECONDS // 2, SECONDS), 4_000_000)
        self.samples = [s for s in samples if kind != "waits" or s.mark]
        mean = sum(map(weight_of, samples)) // sum(s.count for s in samples)
        self.unit = {"rates": 1_000_000, "cycles": mean}.get(kind, 1000)
        # Wall time is two events, and each is rounded.
        self.error = 2 if kind == "wall" else 1
        self.data, self.functions, self.stacks = read.read_json(self.words)
        builds = {(f.image, f.build) for s in samples for f in s.frames}
        self.rebuilt = {(APPS[0], 1), (APPS[0], 2)} <= builds

    def image(self, function):
        shared = self.rebuilt and function.image == APPS[0]
        return f"{function.image}@{function.build[:8]}" if shared else function.image

    def check_exact(self, words, samples):
        """Returns each function's own figure."""
        stacks = project(read.read_json(words)[2], by_twin)
        exact = true_stacks(samples, self.unit)
        near("self", figures(stacks, marks=False)[0], figures(exact, marks=False)[0], self.error)
        # These are sums of several rounded figures, whose errors mostly cancel.
        near("a stack", stacks, exact, 3 * self.error)
        near("total", figures(stacks)[1], figures(exact)[1], 6 * self.error)
        assert abs(stacks.total() - exact.total()) <= self.error / 2
        return figures(stacks, marks=False)[0]

    def check_json(self):
        for name, wanted in zip(("self", "total"), figures(self.stacks), strict=True):
            found = zip(self.functions, self.data["functions"], strict=True)
            same(f"JSON's {name}", Counter({key: f[name][0] for key, f in found}), wanted)
        assert self.data["events"][0]["total"] == self.stacks.total()

    def check_tables(self):
        def key(function):
            return self.image(function), function.name, function.address, function.app

        def sums(rows, value):
            found, listed = Counter(), set()
            for row in rows:
                jit = row["image_"] == "[jit]"
                function = (row["image_"], row["symbol_"], 0 if jit else int(row["vma"], 16),
                            row["app_"] if jit else None)
                assert (function, row["app_"]) not in listed, f"{function} has two rows"
                listed.add((function, row["app_"]))
                found[function] += value(row)
            return found

        def own(row):
            return int(row["samples"])

        leaves, total = figures(self.stacks, key, marks=False)
        innermost = figures(self.stacks, key)[0]
        details = read.read_table(["-d", *self.words])
        children = read.read_table(["--children", *self.words])
        same("-l", sums(read.read_table(["-l", *self.words]), own), leaves)
        same("-d", sums(details, own), leaves)
        same("addresses", sums(details, lambda row: sum(int(at[1]) for at in row["under"])), leaves)
        same("--children", sums(children, own), leaves)
        same("--children's total", sums(children, lambda row: int(row["total"])), total)
        same("-c", sums(read.read_table(["-c", *self.words]), own), innermost)
        same("--xml", sums(read.read_xml(["-l", *self.words]), own), leaves)
        same("--xml -d", sums(read.read_xml(["-d", *self.words]), own), leaves)
        same("--xml -c", sums(read.read_xml(["-c", *self.words]), own), innermost)

    def check_stacks(self):
        paths = project(self.stacks, lambda f: (self.image(f), f.name), threads=False)
        same("--tree", read.read_tree(["--tree", *self.words]), paths)
        same("--invert", read.read_tree(["--invert", *self.words]),
             Counter({path[::-1]: value for path, value in paths.items()}))
        same("folded", read.read_folded(self.words), project(self.stacks, lambda f: f.name))
        same("pprof", project(read.read_pprof(self.words), by_twin), project(self.stacks, by_twin))

    def check_callgrind(self):
        """A function is known by its object, its name, its cost and the costs of its calls."""
        def described(functions, name, costs, calls):
            return Counter((name(f), costs[f], *sorted((name(to), n) for to, n in calls(f) if n))
                           for f in functions if costs[f] or any(n for _, n in calls(f)))

        places, costs, calls = read.read_callgrind(self.words)
        assert len({place[1:] for place in places.values()}) == len(places), \
            "callgrind_annotate would merge two functions"
        arcs = Counter()
        for (_, stack), value in self.stacks.items():
            arcs.update(dict.fromkeys(pairwise(stack), value))
        same("callgrind",
             described(places, lambda f: places[f][::2], costs, lambda f: calls[f].items()),
             described(self.functions, lambda f: (self.image(f), f.name), figures(self.stacks)[0],
                       lambda f: [(to, n) for (source, to), n in arcs.items() if source == f]))

    def check_page_and_programs(self):
        rows, page_apps = read.read_page(self.words)
        own, total = figures(self.stacks, marks=False)
        same("the page", Counter((os.path.basename(image), *rest) for image, *rest in rows),
             Counter((os.path.basename(self.image(f)), f.name, own[f], total[f]) for f in +total))
        apps, exact, timeline = read.read_summary(self.words), Counter(), Counter()
        for sample in self.samples:
            exact[sample.app] += Fraction(weight_of(sample), self.unit)
        for (_, app), value in read.read_timeline(self.words).items():
            timeline[app] += value
        near("the summary", apps, exact, 6 * self.error)
        same("--timeline", timeline, apps)
        same("the page's programs", Counter(page_apps), apps)

    def check_stretches(self):
        whole, parts = self.check_exact(self.words, self.samples), Counter()
        seconds = sorted({s.second for s in self.samples})
        cuts = [0, *sorted(self.rng.sample(seconds[1:], 2)), SECONDS]
        for since, until in pairwise(cuts):
            times = [f"since:{MINUTE}:{since:02}Z", f"until:{MINUTE}:{until:02}Z"]
            parts += self.check_exact(self.words + times,
                                      [s for s in self.samples if since <= s.second < until])
        near("the sum of the stretches", parts, whole, len(cuts) * self.error)

    def check_filters(self):
        parts = Counter()
        for thread in {s.thread for s in self.samples}:
            parts += read.read_json([*self.words, f"comm:{thread}"])[2]
        same("the sum of the threads", parts, self.stacks)


def main(kind, *seeds):
    for seed in seeds:
        print("seed", seed, flush=True)
        session = Session(kind, int(seed))
        session.check_json()
        session.check_stretches()
        session.check_filters()
        session.check_tables()
        session.check_stacks()
        session.check_callgrind()
        session.check_page_and_programs()


if __name__ == "__main__":
    main(*sys.argv[1:])
