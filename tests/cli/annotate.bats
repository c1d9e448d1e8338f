#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# opannotate, oparchive and opgprof on our own sessions, and the programs that read our reports.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load stacks

# The counts in the margin, added up.
margin_sum() {
	awk '/^ *[0-9]+ +[0-9.e-]+ :/ { n += $1 } END { print n + 0 }'
}

samples_of() {
	opreport -l "${@:2}" 2>/dev/null | awk -v name="$1" '$NF == name { print $1 }'
}

# The bpf source may lose a tick to a busy machine, and that warning would precede each refusal.
own_copy() {
	export OPROF_SOURCE=perf
	mkdir src
	cp "$TOP"/tests/programs/stacks/inlined.{cc,h} src
	touch -d yesterday src/*
	g++ -O2 -g -o inlined "$PWD/src/inlined.cc"
	record ./inlined
}

@test "instructions are objdump's, and their counts add up to opreport's, at either word size" {
	for bits in -m64 -m32; do
		compile split $bits
		record ./split 100 >/dev/null
		opannotate -a -i half >ours
		assert_equal "$(margin_sum <ours)" "$(samples_of half)"
		opannotate -a -i half --objdump-params=-w >theirs
		diff <(grep -v '^ \*' ours) <(grep -v '^ \*' theirs)
	done
	assert_contains "$(opannotate -a -i half --objdump-params='-M intel')" 'DWORD PTR'
	run ! opannotate -a -i half --objdump-params=';touch ran'
	[ ! -e ran ]
}

@test "inlined code is credited to its own lines, alone and among instructions" {
	own_copy
	assert_at_least "$(opannotate -s -i outer | awk '/\/\* hot/ { print $2 }')" 95
	assert_equal "$(opannotate -s -i outer | margin_sum)" "$(samples_of outer)"
	assert_matches "$(opannotate -sa -i outer)" '^ +:.*/\* hot \*/'
	opannotate -s -o out -i outer
	assert_equal "$(grep -n '/\* hot' "out$PWD/src/inlined.h" | cut -d: -f1)" 9
	refuses 'source file itself' opannotate -s -o / -i outer
}

@test "a line that starts several functions has one comment, with their total" {
	cat >twice.cc <<-'EOF'
		template <int N> __attribute__((noinline)) void f() { for (volatile int i = 0; i < N; i = i + 1); }
		__attribute__((noinline)) void alone() { for (volatile int i = 0; i < 10000000; i = i + 1); }
		int main() { f<40000000>(); f<10000000>(); alone(); }
	EOF
	g++ -O1 -g -o twice twice.cc
	record ./twice
	large=$(samples_of 'f<40000000>()') small=$(samples_of 'f<10000000>()')
	share='[ 0-9]{2}\.[0-9]{4}'
	both=$(printf '/\* void f<40000000>\(\) %6d %s, void f<10000000>\(\) %6d %s, total: %6d %s \*/' \
		"$large" "$share" "$small" "$share" $((large + small)) "$share")
	run -0 opannotate -s
	assert_matches "$output" "i \+ 1\); \} $both\$"
	assert_matches "$output" "\} /\* alone\(\) total: +$(samples_of 'alone()') $share \*/\$"
}

@test "--hot shows the hot loop alone, in colour only on a terminal" {
	compile split
	record ./split 200 >/dev/null
	# The processor decides how a loop's samples spread over its instructions, so the hottest
	# instruction is not always in the hottest function.
	most=$(opannotate -a | awk '/^ *[0-9]+ +[0-9.e-]+ :/ && $1 > n { n = $1 } END { print n }')
	run -0 opannotate -a --hot=1
	assert_matches "$output" "^ *$most +[0-9.]+ :"
	assert_matches "$(grep -oE '<[a-z_]+>:' <<<"$output" | xargs)" '^<(half|three_tenths|fifth)>:$'
	assert_contains "$output" 'loop back to'
	assert_between "${#lines[@]}" 20 45
	assert_lacks "$output" $'\e'
	assert_contains "$(TERM=xterm script -qc 'opannotate --hot' /dev/null)" $'\e[1;31m'
	assert_lacks "$(TERM=xterm NO_COLOR=1 script -qc 'opannotate --hot' /dev/null)" $'\e['
}

@test "--hot shows the source line of a loop that lies deep in that line's code" {
	echo 'volatile long a, b; int main() { a = b = a = b = a = b = a = b = 1; while (++a < 1e8); }' >long.c
	gcc -O1 -g -o long long.c
	record ./long
	assert_contains "$(opannotate --hot=1)" 'while (++a < 1e8);'
}

@test "counts never stand beside the wrong code, and what is missing says what to do" {
	own_copy
	touch -d tomorrow src/inlined.h
	run --separate-stderr -0 opannotate -s -i outer
	assert_contains "$stderr" 'inlined.h is newer'
	mv src moved
	run --separate-stderr -0 opannotate -s -i outer
	assert_contains "$stderr" --search-dirs
	assert_contains "$(opannotate -s -i outer -d moved -b "$PWD/src" 2>&1)" '/* hot */'
	g++ -O1 -o inlined moved/inlined.cc
	refuses 'inlined has been rebuilt' opannotate -a -i outer
	refuses 'inlined has been rebuilt' opannotate -s -i outer
	record ./inlined
	refuses 'no debug information' opannotate -s -i outer
	refuses --search-dirs opannotate -s -b /src
}

@test "the vDSO is annotated" {
	compile stacks/shapes
	record ./shapes read_clock
	assert_equal "$(opannotate -a --objdump-params=-w 'lib-image:\[vdso\]' | margin_sum)" \
		"$(stat_of samples 'lib-image:\[vdso\]')"
}

@test "an archive reads the same when all that it came from is gone" {
	own_copy
	objcopy --only-keep-debug inlined inlined.debug
	objcopy --strip-debug --add-gnu-debuglink=inlined.debug inlined
	chmod u+s inlined
	before=$(opreport -lg --inline; opannotate -a -i outer | grep -v 'file format\|Command')
	oparchive -o archive
	oparchive -o archive
	[ ! -u "archive$PWD/inlined" ]
	mv archive moved
	rm -r inlined inlined.debug oprofile_data
	assert_equal "$(opreport -lg --inline archive:moved
		opannotate -a -i outer archive:moved | grep -v 'file format\|Command')" "$before"
	refuses 'come from' oparchive -o / archive:moved
	refuses 'cannot create' oparchive -o /dev/null/a archive:moved
	refuses --output-directory oparchive archive:moved
}

@test "gprof, op2calltree and xmllint read what we write" {
	for bits in -m64 -m32; do
		compile split $bits
		record ./split 300 >/dev/null
		opgprof ./split
		assert_equal "$(gprof -bp split | awk '$NF == "half" { print $3 + 0 }')" "$(samples_of half)"
	done
	assert_matches "$(gprof -bq split)" '^ .* [0-9]+/[0-9]+ +half '
	opreport -gdf | op2calltree >/dev/null
	assert_matches "$(cat oprof.out.*)" '^fn=.*three_tenths'
	for options in -X -Xd -Xdg -Xc; do
		opreport $options | xmllint --noout -
	done
}

@test "gprof gets counts past the 65,535 that a bin holds" {
	"$OPROF_BUILD/tests/tools/make_session" oprofile_data/samples/current <<<'200000 /app!main'
	opgprof
	assert_equal "$(python3 -c '
import struct
data, at, total = open("gmon.out", "rb").read(), 20, 0
while at < len(data):
    n, = struct.unpack_from("<I", data, at + 17)
    total += sum(struct.unpack_from(f"<{n}H", data, at + 41))
    at += 41 + 2 * n
print(total)')" 200000
}
