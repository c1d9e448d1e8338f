# SPDX-License-Identifier: GPL-2.0-or-later
# What reports must show of a fleet, on any version of its server. Call new_tables first.

check_real_program() {
	cat >app.py <<-'END'
		import json, threading, time, zlib
		def work():
		    for _ in range(8):
		        json.loads(json.dumps([dict(a=i) for i in range(3000)]))
		        sorted(range(9000), key=lambda x: -x)
		        sorted(range(9000), key=lambda x: x % 7)
		        zlib.compress(bytes(range(256)) * 900)
		        time.sleep(0.011)
		threads = [threading.Thread(target=work) for _ in range(2)]
		[thread.start() for thread in threads]
	END
	operf --separate-thread --command-lines "$@" /usr/bin/python3 app.py
	send --command-lines
	assert_all_same session:current
	assert_contains "$(opreport --fleet="$FLEET" --format=folded)" ';work (app.py'
}

# Hosts that differ in rate, architecture, build and boot, and in their Python's line numbers.
make_unlike_hosts() {
	history a a 3
	make_session b <<-'END'
		host b
		event 0 TIMER 0 10309278
		machine 183
		time 1767225630
		7 /app#02!main;/app#02!parse
		3 /app#02!main;/lib/libc.so#03!read;vmlinux#04%boot!vfs_read
		app /usr/bin/python3
		cgroup /system.slice/web.service
		pid 70
		name web
		5 /usr/bin/python3!main;[python]#1%2!f1@/a.py@3@5;/usr/bin/python3!_PyEval_EvalFrameDefault;/usr/bin/python3!list_sort
	END
	send --session=a --label=version=41 --label=zone=east
	send --session=b --label=version=42 --label=zone=east
}

check_unlike_hosts() {
	make_unlike_hosts
	assert_all_same session:a,b
	assert_same session:a,b -l app:python3
	assert_same session:a,b -l unit:web since:@1767225610
	assert_same session:a,b --by=unit
	# A sample of b lasts 10.309278 of those of a.
	assert_equal "$(report --fleet="$FLEET" --by=label:version | cut -d ' ' -f 1,3 | xargs)" '999 41 155 42'
	assert_equal "$(report --fleet="$FLEET" -l '{' label:version=41 '}' '{' label:version=42 '}')" \
		"$(report -l '{' session:a '}' '{' session:b '}')"
	assert_equal "$(report --fleet="$FLEET" -l host:b)" "$(report -l session:b)"
}

# At one rate the server sums by function, and across hosts and cgroups.
check_like_hosts() {
	history a a 3
	history b b 2 900 'cgroup /system.slice/other.service'
	send --session=a
	send --session=b
	assert_all_same session:a,b
	for words in 'since:@1767225603 until:@1767226230' since:@1767226207 comm:worker lib-image:vmlinux unit:other; do
		for view in -l --timeline --format=folded --stats; do
			# shellcheck disable=SC2086
			assert_same session:a,b $view $words
		done
	done
	assert_same session:a,b --timeline --interval=2m since:@1767225603
	# As under --max-overhead, some samples now stand for several periods.
	make_session b <<<$'host b\nweight 4000000\n3 /app!main;/app!thinned'
	send --session=b
	assert_same session:a,b -l
}

check_released_list() {
	mkdir -p oprofile_data/samples
	cp -r "$TOP/tests/cli/released/1.6" oprofile_data/samples/current
	send
	assert_equal "$(report --fleet="$FLEET" --hosts | cut -d ' ' -f 4-6)" '5 339 339'
}

check_expiry() {
	history old a 2 86400
	make_session new <<<"time $(date +%s)"$'\n5 /app!main;/app!step0;/app!parse'
	send --session=old
	send --session=new
	assert_equal "$(opsend --to="$FLEET" --expire=30d)" 'Dropped 2 days.'
	assert_same session:new --format=folded
	assert_equal "$(sql 'SELECT count() FROM stacks')" 1
	assert_equal "$(sql 'SELECT count() FROM functions')" 3
	assert_equal "$(opsend --to="$FLEET" --expire=30d)" 'Dropped 0 days.'
}

# Runs each statement of the manual's examples, which must find something.
check_examples() {
	make_session <<<"time $(($(date +%s) - 60))"$'\nlost_disk 1\n5 /app!main;/app!parse'
	send --label=version=42
	awk '/^```sql/ { on = 1; n++; next } /^```/ { on = 0 } on { print >("example" n ".sql") }' "$TOP/doc/fleet-schema.md"
	for example in example*.sql; do
		sql "$(<"$example")" >"${example%.sql}.out"
	done
	assert_equal "$(cut -f 1,2,3 example1.out)" $'parse\t/app\t0.005'
	assert_equal "$(cut -f 2,3 example2.out)" $'/app\t0.005'
	assert_equal "$(cut -f 1,3,4 example3.out)" $'here\t5\t1'
	assert_equal "$(<example4.out)" $'42\t0.005'
}

# Cycles with a period that varies, and a counter that was multiplexed on one of the hosts.
check_counters() {
	make_session a <<-END
		host a
		flags 512
		event 1 CPU_CLK_UNHALTED 0 0 1000
		event 1 INST_RETIRED 2000000 2000000
		time 1767225600
		weight 3000000
		cpu_ns 1000000
		70 /app!main;/app!parse
		times 100000000 100000000 0
		time 1767225700
		weight 1000000
		cpu_ns 900000
		30 /app!main;/app!walk
		use 1
		weight 4000000
		cpu_ns 0
		11 /app!main;/app!parse
		times 100000000 50000000 0
	END
	make_session b <<-END
		host b
		flags 512
		event 1 CPU_CLK_UNHALTED 0 0 1000
		event 1 INST_RETIRED 2000000 2000000
		time 1767225650
		weight 2500000
		cpu_ns 1100000
		13 /app!main;/app!walk
		times 15000000 15000000 5000000
		use 1
		weight 0
		cpu_ns 0
		7 /app!main;/app!walk
		times 15000000 15000000 0
	END
	send --session=a
	send --session=b
	assert_all_same session:a,b
	assert_same session:a,b -l since:@1767225640
	assert_same session:a,b --timeline event:INST_RETIRED
	assert_equal "$(opreport --fleet="$FLEET" --format=json 2>/dev/null | jq -c '[.events[] | [.scaled, .absent_ms]]')" \
		'[[false,5],[true,0]]'
}

# pad_commits N ENTRIES: adds N commits without samples, each of which claims to have ENTRIES.
pad_commits() {
	FLEET+='&insert_distributed_sync=1' sql "INSERT INTO commits (day, host_id, minute, id, precedence, source, start_ns, end_ns, first_ns, entries)
		SELECT day, host_id, minute, arrayJoin(range($1)), precedence, source, start_ns, end_ns, first_ns, $2
		FROM (SELECT * FROM commits ORDER BY host_id, end_ns LIMIT 1)"
	assert_at_least "$(sql 'SELECT count() FROM commits')" "$1"
}

# A reader takes other paths when the fleet is large.
check_large_fleet() {
	local host

	for host in a b c d e; do
		history $host $host 1
		send --session=$host
	done
	pad_commits 100001 50
	assert_same session:a,b,c,d,e --timeline
	assert_same session:a,b,c,d,e --timeline --interval=2s since:@1767225603
	opreport --fleet="$FLEET" --format=firefox >merged 2>warnings
	assert_contains "$(<warnings)" 'too many samples to keep the hosts apart'
	assert_equal "$(jq '[.threads[].samples | .weight // [range(.length) | 1] | add] | add' merged)" $((5 * 333))
	opreport --fleet="$FLEET" --format=html host:a,b,c,d >apart 2>warnings
	assert_lacks "$(<warnings)" 'hosts apart'
}

# The second copy of a live segment is unfinished too, and the third is whole.
check_growing_copies() {
	local samples

	history whole a 1
	for samples in 111 222; do
		rm -rf oprofile_data/samples/current
		cp -r oprofile_data/samples/{whole,current}
		cut_back_to $samples
		send
		assert_equal "$(stat_of samples --fleet="$FLEET") $(stat_of partial --fleet="$FLEET")" "$samples 1"
	done
	cp -r oprofile_data/samples/whole/* oprofile_data/samples/current
	send
	assert_same session:whole --stats
}
