#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Which code ran: files that change, move or hide, and generated code.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load stacks

# named FUNCTION FILE [FLAG...]
named() {
	compile stacks/named -DNAME="$1" -o "$2" "${@:3}"
}

libraries() {
	named in_a liba.so -shared -fPIC
	named in_b libb.so -shared -fPIC -DFRAME=100
	compile stacks/loads
}

# attach PID: records in the background, with operf's pid in $OPERF.
attach() {
	background operf --pid="$1" 2>attach.err
	OPERF=$!
	wait_for grep -q started attach.err
}

@test "a program that was replaced or deleted before attaching keeps its own names" {
	named new_fn new
	for change in 'cp new new.tmp && mv new.tmp program' 'rm program'; do
		named old_fn program
		background ./program 100000
		victim=$!
		wait_for grep -q program "/proc/$victim/comm"
		eval "$change"
		attach $victim
		sleep 0.3
		kill -INT $OPERF && wait $OPERF
		kill $victim
		opreport --format=folded >folded
		assert_all '_fn$' "$MAIN;run;old_fn$"
	done
}

@test "two builds that take turns at one path are two images" {
	named old_fn program
	named new_fn new
	record sh -c "./program $(time_for 400); mv new program; ./program $(time_for 1200); rm program"
	assert_near "$(share_of ';run;new_fn' --focus=_fn)" 75 6
	assert_equal "$(opreport -l | awk '/_fn$/ { print $3 }' | sort -u | grep -c '^program@')" 2
}

@test "each mount namespace has its own file at a path, and so has a chroot" {
	need_root
	named on_host program
	named in_a a
	named in_b b
	mkdir jail
	named in_jail jail/program -static
	# shellcheck disable=SC2016
	record sh -c 'for p in a b; do unshare -m sh -c "mount --bind $p program && ./program $0"; done
		chroot jail /program "$0"' "$(time_for 800)"
	for name in in_a in_b in_jail; do
		assert_near "$(share_of ";main;run;$name" --focus='^run$')" 33 6
	done
	assert_lacks "$(<folded)" on_host
}

@test "a library that takes another's address has its own names and rules" {
	libraries
	turn=(./liba.so "$(time_for 200)" ./libb.so "$(time_for 600)")
	record ./loads once "${turn[@]}" "${turn[@]}" >addresses
	assert_equal "$(sort -u addresses | wc -l)" 1
	assert_all ';in_[ab]$' "$MAIN;run_each;run;in_[ab]$"
	assert_near "$(share_of ';in_b' --focus='^in_')" 75 6
}

@test "threads that outlive their leader have names and stacks" {
	libraries
	record ./loads orphan ./liba.so 100 </dev/null
	assert_all ';in_a$' '^loads;[^[]+;worker;run_each;run;in_a$'
	mkfifo go
	exec 5<>go
	./loads orphan ./liba.so 300 <go 3>&- &
	STARTED+=" $!"
	wait_for ended $!
	attach $!
	echo >&5
	wait $OPERF
	opreport --format=folded >folded
	assert_all ';in_a$' '^loads;[^[]+;worker;run_each;run;in_a$'
}

@test "an exec at the same addresses changes the names" {
	named in_a a -no-pie
	named in_b b -no-pie
	record ./a "$(time_for 600)" ./b "$(time_for 1200)"
	assert_all ';in_' '^(a;.*;in_a|b;.*;in_b)$'
	assert_near "$(share_of '^b;')" 67 6
}

# bats test_tags=native
@test "2,000 short processes of a binary that is then deleted have names, stacks and their time" {
	not_under_sanitizers "it takes long"
	named brief program
	TIMEFORMAT='%U %S'
	export TIMEFORMAT
	FREQUENCY=997 record bash -c 'time (seq 2000 | xargs -P 2 -I{} ./program 4) 2>cpu; rm program'
	assert_all ';brief$' "$MAIN;run;brief$"
	assert_between "$(share_of truncated)" 0 1
	assert_near "$(awk -v n="$(stat_of samples)" '{ print n / 9.97 / ($1 + $2) }' cpu)" 90 20
}

@test "children that change CPU between fork, exec and dlopen are never unmapped" {
	libraries
	FREQUENCY=997 record ./loads hop ./liba.so "$(time_for 40)" ./libb.so "$(time_for 120)" >/dev/null
	assert_all ';in_[ab]$' "$MAIN;run_each;run;in_[ab]$"
	assert_near "$(share_of ';in_b' --focus='^in_')" 75 8
	assert_lacks "$(<folded)" '[unknown]'
}

@test "a perf map is found by the inner pid, follows reuse, and outlives its process" {
	need_root
	compile stacks/jit
	record unshare -mpf sh -c "mount -t tmpfs none /tmp && exec /proc/self/fd/5" 5<jit >/dev/null
	assert_all ';(first|second)$' ';(main|\[truncated\]);(first|second)$'
	assert_near "$(share_of ';main;first$' comm:5)" 35 12
	assert_near "$(share_of ';main;second$' comm:5)" 55 12
	assert_lacks "$(<folded)" ';tor'
}

@test "a perf map that another user owns is not believed" {
	need_root
	compile stacks/jit
	# shellcheck disable=SC2016
	record sh -c 'install -o 65534 /dev/null /tmp/perf-$$.map; exec ./jit' >path
	rm "$(<path)"
	assert_lacks "$(<folded)" ';main;first'
	assert_at_least "$(share_of '^jit;_start;.*;main;\[jit\]' comm:jit)" 80
	assert_contains "$(<warnings)" "$(<path): it belongs to user 65534"
}

# bats test_tags=native
@test "node's functions are named from a perf map and from a jitdump, which has their code" {
	script='function churn(x) { for (let i = 0; i < 1e5; i++) x = (x * 31 + i) | 0; return x; }
		const start = process.cpuUsage(), time = Math.max(7e5, 4 * (start.user + start.system));
		for (let x = 0; process.cpuUsage(start).user < time;) x = churn(x)
		console.log(process.pid)'
	record --no-runtimes node --perf-basic-prof -e "$script" >pid
	rm "/tmp/perf-$(<pid).map"
	assert_at_least "$(share_of '^node;[^[].*node::Start.*;[^;]*(churn|eval)[^;]*$')" 50
	record --no-runtimes node --perf-prof -e "$script" >pid
	rm jit-*.dump
	assert_at_least "$(share_of '^node;[^[].*node::Start.*;[^;]*(churn|eval)[^;]*$')" 50
	assert_matches "$(opannotate -a -t 20)" '^ +[0-9]+ +[0-9.]+ : *[0-9a-f]+:.(imul|add|lea|cmp|mov|shl|sub)'
}

# bats test_tags=native
@test "Java's methods are named from the map that it writes as it exits" {
	javac -d . "$TOP/tests/programs/stacks/Hot.java"
	# shellcheck disable=SC2016
	FREQUENCY=997 record sh -c 'echo $$ >pid; exec java -XX:+PreserveFramePointer \
		-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit Hot' >/dev/null
	rm "/tmp/perf-$(<pid).map"
	assert_at_least "$(share_of '^java;[^[].*JavaMain;.*Hot\.(churn|main)\(' --native)" 50
	# The methods that were read from the process take the place of those names.
	assert_at_least "$(share_of ';Hot\.main(;|$)')" 50
	assert_equal "$(stacks_of 'Hot\.main.*Hot\.main|Hot\.[a-z]+\(|;Interpreter(;|$)')" ''
}

# bats test_tags=native
@test "a Rust generic is one demangled frame, in either mangling" {
	for flags in -Copt-level=2 -Csymbol-mangling-version=v0; do
		/usr/bin/rustc -Copt-level=2 "$flags" "$TOP/tests/programs/stacks/generic.rs"
		record ./generic >/dev/null
		assert_all 'churn' '^generic;_start;.*;generic::main;generic::churn(::<\[u64\\x3b 4\]>)?(;.*)?$'
	done
	assert_contains "$(opreport -l)" 'generic::churn::<[u64; 4]>'
}

@test "a program whose tables are corrupt loses only its own names" {
	named intact good
	named broken bad
	# The section headers, which the loader never reads.
	printf '\xff\xff\xff\xff\xff\xff\xff\x7f' | dd of=bad bs=1 seek=40 conv=notrunc status=none
	record sh -c "./good $(time_for 1200); ./bad $(time_for 1200)"
	assert_all ';intact$' "$MAIN;run;intact$"
	assert_near "$(share_of '^bad;.*;bad\+0x' --focus='^(intact|bad\+0x.*)$')" 50 8
	assert_equal "$(grep -c /bad warnings)" 1
}

@test "a program that claims a hundred million symbols loses only its own names, and no memory" {
	named intact good
	named broken bad
	table=$(readelf -h bad | awk '/Start of section headers/ { print $5 }')
	index=$(readelf -SW bad | sed -n 's/^ *\[ *\([0-9]*\)\] \.symtab .*/\1/p')
	# The section's size becomes 3 GB, and the file has them, as a hole.
	printf '\0\0\0\xc0' | dd of=bad bs=1 seek=$((table + 64 * index + 32)) conv=notrunc status=none
	truncate -s 4G bad
	use_session --start
	./good 100
	./bad 100
	opcontrol --dump
	[ -n "${OPROF_SANITIZED-}" ] ||
		assert_between "$(awk '/^RssAnon/ { print $2 }' "/proc/$(<session/lock)/status")" 1 62500
	run --separate-stderr -0 opreport --session-dir=session --format=folded comm:good,bad
	assert_matches "$output" '^good;_start;.*;main;run;intact '
	assert_matches "$output" '^bad;bad\+0x.*;bad\+0x[0-9a-f]+ '
	assert_equal "$(grep -c /bad <<<"$stderr")" 1
}

@test "an enormous perf map costs its names and one warning, and the stacks stay" {
	compile stacks/jit
	# shellcheck disable=SC2016
	record sh -c 'truncate -s 1T /tmp/perf-$$.map; exec ./jit append' >path
	rm "$(<path)"
	assert_lacks "$(<folded)" ';main;first'
	assert_at_least "$(share_of '^jit;_start;.*;main;\[jit\]' comm:jit)" 80
	assert_equal "$(grep -c "$(<path): it is larger than" warnings)" 1
}

@test "a program that is not running has no file held open, and has its names when it runs again" {
	named first_build program
	named second_build new
	use_session --start
	closed() {
		[ -z "$(find "/proc/$(<session/lock)/fd" -lname "$PWD/program*")" ]
	}
	for change in : 'cat new >program'; do
		./program 100
		opcontrol --dump
		run ! closed
		wait_for closed
		eval "$change"
	done
	./program 100
	opcontrol --shutdown
	assert_near "$(share_of '^program;_start;.*;run;first_build' --session-dir=session --focus=_build)" 67 15
	assert_near "$(share_of '^program;_start;.*;run;second_build' --session-dir=session --focus=_build)" 33 15
}
