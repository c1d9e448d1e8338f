#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Sessions in OProfile's formats, written by old_file.py.

load helpers
load reports

CURRENT=oprofile_data/samples/current
TIMER=TIMER.0.0.all.all.all

setup() {
	common_setup
	gcc -O0 -g -o prog -x c - <<<$'void leaf(void) {}\nint main(void) { leaf(); }'
	OWN="$CURRENT/{root}$PWD/prog/{dep}/{root}$PWD/prog"
	# In a position-independent program, the code's addresses are its offsets.
	LEAF=0x$(nm prog | awk '$3 == "leaf" { print $1 }')
	MAIN=0x$(nm prog | awk '$3 == "main" { print $1 }')
}

old_file() {
	python3 "$TOP/tests/cli/old_file.py" "$@"
}

@test "every format, word size and byte order gives the same report" {
	local version abi

	for version in 0x11 0x12 0x13; do
		for abi in x86_64 i386 ppc64 ppc; do
			old_file "$OWN/$TIMER" version=$version abi=$abi mtime="$(stat -c %Y prog)" \
				"$LEAF:4000000000" "$MAIN:2000000000" "$LEAF:2000000000"
			assert_report -l <<-'END'
				6000000000 75.0000 leaf
				2000000000 25.0000 main
			END
			assert_equal "$version $abi: $(<warnings)" "$version $abi: "
		done
	done
	assert_equal "$(opreport | head -n 2)" \
		$'CPU: CPU with timer interrupt, speed 1500 MHz (estimated)\nProfiling through timer interrupt'
}

@test "pairs make a call graph, but a view of stacks or times says what is missing" {
	old_file "$OWN/$TIMER" "$LEAF:5"
	old_file "$OWN/{cg}/{root}$PWD/prog/$TIMER" "$MAIN>$LEAF:5"
	assert_report -c -i leaf <<-'END'
		5 100.000 main
		5 100.000 leaf
		5 100.000 leaf [self]
	END
	refuses "caller-callee pairs" opreport --format=folded
	refuses "no times" opreport since:-1h
	assert_matches "$(report --sessions)" '^current - [^ ]+ 5 0 [^ ]+ oprofile -$'
}

@test "a bad file is named and skipped, and the rest is reported as partial" {
	old_file "$OWN/$TIMER" "$LEAF:5"
	head -c 1000 "$OWN/$TIMER" >"$OWN/CUT.1.0.all.all.all"
	old_file "$OWN/NEWER.1.0.all.all.all" version=0x14 "$LEAF:1"
	cp prog "$OWN/FOREIGN.1.0.all.all.all"
	mkfifo "$OWN/PIPE.1.0.all.all.all"
	touch "$OWN/notes.txt"
	assert_report -l <<<'5 100.000 leaf'
	for name in CUT.1 NEWER.1 FOREIGN.1 PIPE.1 notes.txt; do
		assert_matches "$(<warnings)" "partial: skipped .*/$name"
	done
	assert_equal "$(stat_of partial)" 1
}

@test "samples outside every symbol, a changed binary and losses are warned of" {
	old_file "$OWN/$TIMER" mtime=1 "$LEAF:5" 0x10:3
	mkdir -p $CURRENT/stats/cpu0
	echo 2 >$CURRENT/stats/cpu0/sample_lost_overflow
	assert_report <<<'8 100.000 prog'
	assert_report -l <<<'5 100.000 leaf'
	assert_contains "$(<warnings)" "3 samples (some in $PWD/prog) are outside every symbol"
	assert_contains "$(<warnings)" "another modification time"
	assert_contains "$(<warnings)" "2 samples (20.0%) were lost"
}

@test "anonymous code is shown by its range, or by name where a .jo file has one" {
	local anon="$CURRENT/{root}$PWD/prog/{dep}/{anon:anon}"

	old_file "$anon/812.0x1000.0x2000/$TIMER" anon=0x1000 "$((LEAF - 0x1000)):2"
	assert_matches "$(report)" '^2 100.000 anon \(tgid:812 range:0x1000-0x2000\)$'
	cp prog "$anon/812.jo"
	assert_report -l <<<'2 100.000 812.jo leaf'
}

@test "a module is found through --image-path, with its offsets from .text" {
	mkdir -p modules/fs
	gcc -c -O0 -o modules/fs/demo.ko -x c - <<<'void first(void) {} void second(void) {}'
	old_file "$CURRENT/{kern}/demo/{dep}/{kern}/demo/$TIMER" kernel=1 \
		"0x$(nm modules/fs/demo.ko | awk '$3 == "second" { print $1 }'):3"
	assert_report -l <<<'3 100.000 /demo'
	assert_report -l -p modules <<<'3 100.000 second'
}

@test "opimport gives every layout this machine's, with each key in its bucket" {
	for version in 0x11 0x13; do
		old_file native version=$version kernel=1 mtime=77 anon=0x1000 "$LEAF:5" "0x500>$MAIN:7"
		refuses --force opimport -o out native
		for abi in i386 ppc64 ppc; do
			old_file foreign version=$version abi=$abi kernel=1 mtime=77 anon=0x1000 "$LEAF:5" "0x500>$MAIN:7"
			opimport -o out foreign
			# All but the 128 buckets, which old_file.py leaves empty.
			cmp <(head -c -512 out) <(head -c -512 native)
			bucket=$(((LEAF ^ LEAF >> 8) % 128))
			assert_equal "$(tail -c 512 out | od -An -tu4 -j $((4 * bucket)) -N 4 | xargs)" 1
		done
	done
	printf 'sizeof_struct_opd_header 72\r\nlittle_endian 0\r\n' >abi
	opimport -a abi -o out foreign
	refuses 'does not describe' opimport -a abi -f -o out native
	refuses 'not a sample file' opimport -o out prog
}

@test "the exports work on them too" {
	old_file "$OWN/$TIMER" "$LEAF:5" "$MAIN:2"
	old_file "$OWN/{cg}/{root}$PWD/prog/$TIMER" "$MAIN>$LEAF:5"
	assert_equal "$(opreport --format=json | jq -c '[.events[0].total, .functions[.pairs[0].caller].name]')" \
		'[7,"main"]'
	assert_matches "$(opreport --format=callgrind)" '^calls=5 '
	opreport --format=pprof | gzip -t
	assert_contains "$(opreport --format=html)" '"leaf"'
}

@test "a session that can be listed but not searched is a warning, and is not shown as empty" {
	local dir

	old_file "$OWN/$TIMER" "$LEAF:5"
	for dir in "$CURRENT" "$CURRENT/{root}"; do
		chmod 444 "$dir"
		as_user opreport --sessions >listed 2>warnings
		chmod 755 "$dir"
		assert_matches "$(<warnings)" 'warning: .*cannot list .*: Permission denied'
		assert_equal "$(tail -n +2 listed)" ""
	done
	assert_matches "$(as_user opreport --sessions)" 'current .* oprofile'
}

@test "pprof's addresses are the binary's own, though the session has only offsets" {
	gcc -O0 -no-pie -o prog -x c - <<<$'void leaf(void) {}\nint main(void) { leaf(); }'
	LEAF=$(printf %x "0x$(nm prog | awk '$3 == "leaf" { print $1 }')")
	old_file "$OWN/$TIMER" mtime="$(stat -c %Y prog)" "$((0x$LEAF - 0x400000)):7"
	opreport --format=pprof -o pprof
	assert_matches "$(GOCACHE=$OPROF_BUILD/programs/cache go tool pprof -disasm=leaf prog pprof)" \
		"^ +7 +7 +$LEAF: "
}

@test "a session of an x86 processor takes no names from a file for another architecture" {
	clang --target=aarch64-linux-gnu -nostdlib -shared -fuse-ld=lld -o prog -xc - <<<'void leaf(void) {}'
	old_file "$OWN/$TIMER" cpu=32 mtime="$(stat -c %Y prog)" \
		"$(("0x$(readelf -SW prog | sed -En 's/.* \.text +PROGBITS +[0-9a-f]+ ([0-9a-f]+).*/\1/p')")):5"
	assert_lacks "$(report -l)" leaf
	assert_contains "$(<warnings)" 'prog is for another architecture'
}
