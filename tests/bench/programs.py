# SPDX-License-Identifier: GPL-2.0-or-later
"""The share of complete stacks on the distribution's own programs, and why the rest are not."""
import os
from collections.abc import Iterable, Sequence

from harness import Bench

POSTGRES = """PATH=$(echo /usr/lib/postgresql/*/bin):$PATH
initdb -A trust db && pg_ctl -w -D db -l log -o "-k $PWD -h ''" start &&
pgbench -h "$PWD" -i postgres && pgbench -h "$PWD" -c 4 -T 3 postgres; pg_ctl -w -D db stop"""
SQL = ("create table t as with recursive c(x) as (select 1 union all select x + 1 from c limit 700000) "
       "select x, hex(randomblob(8)) y from c; create index i on t(y); select count(distinct y) from t")
PROGRAMS = {
    "xz, two threads": "head -c 12000000 $(g++ -print-prog-name=cc1plus) | xz -T2 -3",
    "sqlite3": f"/usr/bin/sqlite3 :memory: '{SQL}'",
    "perl": "perl -e 'for (1..6e5) { $h{$_ x 3} = join \",\", split //, $_ } @k = sort keys %h'",
    "openssl": "/usr/bin/openssl speed -seconds 1 -bytes 8192 rsa2048 ecdsap256 sha256 aes-128-cbc",
    "PostgreSQL under pgbench": '$AS_USER sh -c "$POSTGRES"',
    "clang": "clang++ -O2 -c -o /dev/null $SOURCE/tests/workloads/compile.cc",
    "ripgrep, in Rust": "for i in 1 2 3; do /usr/bin/rg -ic '\\w+_[a-z]+\\(.*int' /usr/include; done",
    "rustc": "/usr/bin/rustc -O $SOURCE/tests/programs/stacks/generic.rs && ./generic",
    "the Go compiler": "GOCACHE=$(mktemp -dp $PWD) go build -a -o /dev/null $SOURCE/tests/programs/probed.go",
}


def prepare(bench: Bench) -> dict[str, str]:
    """Makes the directory "work" for the programs, and returns their environment."""
    bench.scratch.chmod(0o755)
    (bench.scratch / "work").mkdir()
    (bench.scratch / "work").chmod(0o777)
    return {"SOURCE": str(bench.source), "POSTGRES": POSTGRES,
            "AS_USER": "" if os.geteuid() else "setpriv --reuid nobody --regid nogroup --clear-groups"}


def completeness(bench: Bench, title: str, names: Iterable[str], options: Sequence[str] = ()) -> None:
    env = prepare(bench)
    rows = []
    for name in names:
        bench.run(["operf", *options, "sh", "-c", f"cd work; ({PROGRAMS[name]}) >/dev/null"], env=env)
        stats = bench.stats("oprofile_data")
        reasons = [f"{key.removeprefix('truncated_')} {n}" for key, n in stats.items()
                   if key.startswith("truncated_") and n]
        rows.append([name, str(stats["samples"]), f"{100 * stats['stacks_complete'] / stats['samples']:.2f}",
                     ", ".join(reasons)])
    bench.table(title, ["", "Samples", "Complete, %", "The rest"], rows)


def run(bench: Bench) -> None:
    completeness(bench, "Debian's programs", PROGRAMS)
