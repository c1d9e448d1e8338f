#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Debian's own programs, sampled by cycles in the arm64 guest, on OPROF_SOURCE or the driver.

load ../../cli/helpers
load ../../cli/stacks

# is_complete COMMAND...
is_complete() {
	record "$@" >/dev/null
	echo "# $1, $(stat_of source): $(opreport --stats | awk '/^(stacks|truncated)_/ && $2' | xargs)" >&3
	assert_matches "$(opreport)" '^Counted (CPU_C|cycles)'
	assert_at_least "$(stat_of samples)" 1000
	assert_between "$(share_of '\[truncated\]')" 0 1
}

@test "python3" {
	is_complete python3 -c 'import json, re, time, zlib
rows = [{"id": i, "name": f"row-{i}"} for i in range(2000)]
while time.process_time() < 6:
    text = json.dumps(rows)
    json.loads(text), re.findall(r"row-(\d+)", text), zlib.compress(text.encode())'
}

@test "xz" {
	head -c 3M /usr/bin/python3 >input
	is_complete xz -T2 --block-size=1MiB -c input
}

@test "sqlite3" {
	is_complete sqlite3 rows.db "create table t as with recursive n(i) as
		(values(1) union all select i + 1 from n where i < 120000) select i, hex(randomblob(8)) s from n;
		create index by_s on t(s); select count(*), avg(a.i) from t a join t b using (s) group by a.i % 97"
}
