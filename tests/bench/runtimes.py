# SPDX-License-Identifier: GPL-2.0-or-later
"""Debian's programs in each language: how complete their stacks are, and what reading them costs."""
import json
import re
import shlex
import shutil
import statistics

from harness import Bench, spread

PROGRAMS = {
    "mypy": "mypy --cache-dir=/dev/null -m json",
    "tabnanny": "/usr/bin/python3 -m tabnanny /usr/lib/python3.*/[a-e]*.py",
    "javac": "javac -d classes java/*.java",
    "eslint": "NODE_PATH=/usr/share/nodejs eslint --no-eslintrc --no-inline-config --env es2020,node "
              "--rule 'indent: 1' --quiet -f unix js",
    "rdoc": "rm -rf html; rdoc -q -o html /usr/lib/ruby/3.*/{net,optparse.rb}",
    "composer": "COMPOSER_ALLOW_SUPERUSER=1 bash -c 'for _ in 1 2 3 4 5; do composer -q dump-autoload; done'",
}
# At ten times the usual rate the pauses stand out from the noise.
HIGH_HZ = 9973


def write_java(bench: Bench) -> None:
    (bench.scratch / "java").mkdir(exist_ok=True)
    for i in range(300):
        (bench.scratch / f"java/C{i}.java").write_text(f"""
            import java.util.*;
            import java.util.stream.*;
            class C{i} {{
                Map<Integer, List<String>> group(List<String> words) {{
                    return words.stream().filter(w -> w.length() > {i}).map(String::trim)
                        .collect(Collectors.groupingBy(w -> w.hashCode() % 7));
                }}
            }}""")


def prepare(bench: Bench) -> None:
    (bench.scratch / "composer.json").write_text(json.dumps({"autoload": {"classmap": ["/usr/share/php"]}}))
    shutil.copytree("/usr/share/nodejs/eslint/lib", bench.scratch / "js")
    write_java(bench)


def timed(bench: Bench, command: str, *options: str) -> tuple[float, float, dict[str, int]]:
    """The command's own wall and CPU time, and the session's statistics."""
    script = f"TIMEFORMAT='times %3R %3U %3S'; time bash -c {shlex.quote(command)} >/dev/null"
    found = re.search(r"^times (\S+) (\S+) (\S+)$",
                      bench.run(["operf", *options, "bash", "-c", script]).stderr, re.M)
    assert found
    return float(found[1]), float(found[2]) + float(found[3]), bench.stats("oprofile_data")


def run(bench: Bench) -> None:
    prepare(bench)
    rows = []
    for name, command in PROGRAMS.items():
        walls, pauses, daemons, plain_daemons = [], [], [], []
        totals = dict.fromkeys(("samples", "stacks_complete", "runtime_stacks", "runtime_unknown"), 0)
        for i in range(bench.rounds):
            # Each side goes first in turn.
            sides = [(), ("--no-runtimes",)][::-1 if i % 2 else 1]
            usual = {side: timed(bench, command, "--frequency=997", *side) for side in sides}
            high = {side: timed(bench, command, f"--frequency={HIGH_HZ}", *side) for side in sides}
            (wall, _, stats), (plain_wall, _, plain) = usual[()], usual["--no-runtimes",]
            walls.append(wall / plain_wall)
            pauses.append((high[()][1] / high["--no-runtimes",][1] - 1) * 997 / HIGH_HZ)
            daemons.append(stats["daemon_cpu_ns"] / stats["samples"])
            plain_daemons.append(plain["daemon_cpu_ns"] / plain["samples"])
            for key in totals:
                totals[key] += stats[key]
        rows.append([name, str(totals["samples"] // bench.rounds),
                     f"{100 * totals['stacks_complete'] / totals['samples']:.2f}",
                     f"{100 * totals['runtime_unknown'] / totals['runtime_stacks']:.2f}",
                     spread(walls, 1, 2), spread(pauses, 100),
                     f"{statistics.median(daemons) / 1000:.0f}",
                     f"{statistics.median(plain_daemons) / 1000:.0f}"])
    bench.table("Runtimes at 997 Hz, against --no-runtimes",
                ["Program", "Samples", "Complete, %", "With an unknown frame, %", "Wall time",
                 "Longer pauses, %", "Daemon, µs", "Without, µs"], rows)
