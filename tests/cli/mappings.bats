#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# What was mapped when a sample was taken: lost notes, overwritten files, and code in odd places.
# This runs alone, since its floods of mappings can cost any recording on the bpf source its notes.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load stacks

# has_stack REGEX: whether the running daemon has recorded one. It leaves them all in ./folded.
has_stack() {
	opcontrol --dump && opreport --session-dir=session --format=folded >folded 2>warnings &&
		grep -qE "$1" folded
}

# record_attached COMMAND...: records it from when it has printed a line.
record_attached() {
	rm -f said
	background "$@" >said
	wait_for test -s said
	local victim=$!

	background operf --pid=$victim 2>operf.err
	wait_for grep -q started operf.err
	wait_for eval "opcontrol --session-dir=oprofile_data --dump &&
		[ \"\$(stat_of samples 2>/dev/null)\" -ge 100 ] 2>/dev/null"
	kill $victim
	wait $! || true
	opreport --format=folded >folded 2>warnings
}

# assert_followed CALLERS LEAF: LEAF has complete stacks, and no code is taken for something else.
assert_followed() {
	assert_all ";$2\$" "$MAIN;$1;$2\$"
	assert_equal "$(stacks_of '\[jit\]|copy-of-text|/(bundle|launcher)$')" ""
}

# bundle FILE...: puts them 64 KB apart into ./bundle, after 64 KB of something else.
bundle() {
	yes filler | head -c 64K >bundle
	for file; do
		cat "$file" >>bundle
		truncate -s %64K bundle
	done
}

payload() {
	compile mappings/payload -DNAME="$1" -o "$1.so" -shared -fPIC -nostdlib -e enter "${@:2}"
}

@test "after lost notes, older samples do not get the names of what is mapped now" {
	compile stacks/named -DNAME=in_a -o liba.so -shared -fPIC
	compile stacks/named -DNAME=in_b -o libb.so -shared -fPIC
	compile mappings/swaps
	mkfifo go
	exec 4<>go
	background sh -c 'exec taskset -c 0 ./swaps ./liba.so ./libb.so <go >said'
	victim=$!
	wait_for grep -q swaps "/proc/$victim/comm"
	opcontrol --session-dir="$PWD/session" --pid=$victim --frequency=97 --stack-size=4096 \
		--note-table-size=1536 --start
	kill -STOP "$(<session/lock)"
	echo >&4
	wait_for test -s said
	kill -CONT "$(<session/lock)"
	wait_for has_stack ';second;run;in_b'
	assert_all ';in_b$' "$MAIN;second;run;in_b$"
	assert_equal "$(stacks_of ';first;(.*;)?(run|in_b)(;|$)')" ""
	assert_at_least "$(stat_of truncated_notes_lost --session-dir=session)" 10
	# The program itself cannot have changed, so its own samples are kept whole.
	assert_all ';spin$' "$MAIN;spin$"
}

@test "a program that is written over lends no names to its predecessor" {
	# The first pair has one build ID, since only their symbols differ.
	for flags in '' -DFRAME=100 -Wl,--build-id=none; do
		compile stacks/named -g0 -DNAME=in_a -o a ${flags/*FRAME*/}
		compile stacks/named -g0 -DNAME=in_b -o b $flags
		touch -r a b
		ln -sf program run_a
		ln -sf program run_b
		record sh -c 'for i in 1 2 3 4 5 6 7 8; do
			cp -p a program; ./run_a 10; cp -p b program; ./run_b 10; done; ./run_b 300'
		assert_all ';in_b$' '^run_b;'
		assert_equal "$(stacks_of '^run_b;.*in_a')" ""
	done
}

@test "samples from before a file was written over say so" {
	compile stacks/named -DNAME=in_a -o a
	compile stacks/named -DNAME=in_b -o b -DFRAME=100
	use_session --frequency=97 "$ROOM_FOR_NOTES" --start
	kill -STOP "$(<session/lock)"
	cp -p a program
	./program 200
	cp -p b program
	kill -CONT "$(<session/lock)"
	has_stack '^program;\[truncated\]'
	assert_equal "$(stacks_of 'in_[ab]')" ""
	assert_contains "$(<warnings)" "it was written over"
}

@test "text that is copied to other memory keeps its names and its stacks" {
	compile mappings/moves_text
	for HOW in mprotect mremap slow file; do
		export HOW
		record ./moves_text 200 >/dev/null
		assert_followed run moved
	done
}

@test "text that was copied before attaching keeps its names and its stacks" {
	compile mappings/moves_text -no-pie
	compile mappings/moves_text -shared -fPIC -o moves.so
	compile stacks/loads
	for HOW in mremap file; do
		export HOW
		record_attached ./moves_text 100000
		assert_followed run moved
	done
	record_attached ./loads once ./moves.so 100000
	assert_followed 'run_each;run' moved
}

@test "node's text and builtins have names on large pages" {
	node=(node --no-opt --no-sparkplug --use-largepages=on -e 'console.log();
		for (let t = Date.now(); Date.now() - t < process.argv[1];)
			JSON.parse(JSON.stringify([...Array(1000).keys()]))')
	record "${node[@]}" 500 >/dev/null
	assert_between "$(share_of '\[jit\]$')" 0 5
	assert_at_least "$(share_of ';(Builtins_|v8::internal::Json)')" 20
	record_attached "${node[@]}" 100000
	assert_between "$(share_of '\[jit\]$')" 0 5
	assert_at_least "$(share_of ';(Builtins_|v8::internal::Json)')" 20
}

@test "other code in the place of text does not get its names" {
	compile mappings/moves_text -DOTHER=other
	for HOW in mprotect slow; do
		export HOW
		record_attached ./moves_text 100000
		assert_at_least "$(share_of '\[jit\]')" 70
		use_session --start
		background ./moves_text 100000 >/dev/null
		wait_for has_stack '\[jit\] [0-9]{3}'
		kill $!
		opcontrol --shutdown
		assert_equal "$(stacks_of ';moved$')" ""
		rm -r session
	done
}

@test "nor does other code that is first seen from the kernel" {
	need_root
	compile mappings/moves_text -DOTHER=faults
	use_session --start
	HOW=slow background ./moves_text 100000 >/dev/null
	wait_for has_stack '^moves_text;.*(moved|\[jit\]);[^;]*_\[k\]'
	assert_equal "$(stacks_of ';moved(;|$)')" ""
}

@test "each ELF file inside a larger file has its own names, stacks and lines" {
	compile mappings/launcher
	payload in_a
	payload in_b -Wl,--build-id=none,-z,noseparate-code
	bundle in_a.so in_b.so
	record ./launcher bundle 200 65536 131072
	assert_followed enter in_a
	assert_followed enter in_b
	oparchive -o archive
	for place in session:current "archive:$PWD/archive"; do
		run --separate-stderr opreport -l -g "$place"
		assert_matches "$output" 'payload.c:[0-9]+ +bundle#0x10000 +in_a$'
		assert_matches "$output" 'payload.c:[0-9]+ +bundle#0x20000 +in_b$'
		assert_matches "$(opannotate --assembly -i in_a "$place")" '^ +[0-9]+ +[0-9.]+ +:.*(sub|jne)'
		rm -f bundle
	done
}

@test "a payload behind its launcher is not named from the launcher" {
	compile mappings/launcher
	payload in_a
	truncate -s %4096 launcher
	offset=$(stat -c %s launcher)
	cat in_a.so >>launcher
	record ./launcher launcher 200 "$offset"
	assert_followed enter in_a
}

@test "the daemon's memory does not grow with dead mappings, or with forks" {
	not_under_sanitizers "they keep freed memory"
	compile mappings/churn
	use_session --frequency=97 --start
	./churn 30000 100
	./churn 30000 100 keep
	opcontrol --dump
	assert_between "$(awk '/^RssAnon/ { print $2 }' "/proc/$(<session/lock)/status")" 1 20000
}

@test "a budget that notes alone exceed is reported" {
	compile mappings/churn
	compile split
	use_session --frequency=97 --max-overhead=0.01 --start
	background sh -c 'while [ ! -e enough ]; do ./churn 20000 0; ./split 20; done >/dev/null'
	wait_for grep -q 'max-overhead=0.01 cannot be met' session/samples/oprofiled.log
	touch enough
	wait $!
	run -0 opcontrol --shutdown
	assert_contains "$output" "--max-overhead could not be met"
	assert_contains "$(<session/samples/oprofiled.log)" "following forks, mappings"
	assert_at_least "$(stat_of over_budget_ns --session-dir=session)" 2e9
	run --separate-stderr opreport --session-dir=session
	assert_contains "$stderr" "--max-overhead could not be met"
}
