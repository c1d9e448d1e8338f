#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# opimport --session-dir: perf.data, pprof files and folded stacks.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load reports

# perf_record FILE [ARGUMENT...]: without perf's cache, which would find a binary that is gone.
perf_record() {
	perf record -q -N --no-bpf-event -e cpu-clock -F 999 -o "$@" >"$1.out"
}

import() {
	opimport --session-dir=oprofile_data "$@"
}

# Prints the samples in each function of ./split, by perf and then by us.
by_perf() {
	perf report -i "$1" --stdio -n --no-children -g none --sort=sym --dsos=split 2>/dev/null |
		awk '$3 == "[.]" && $4 ~ /^(half|fifth)$/ { print $4, $2 }' | sort
}

by_us() {
	opreport -l -n | awk '$NF ~ /^(half|fifth)$/ { print $NF, $1 }' | sort
}

@test "a perf.data of each kind has perf's counts, and stacks at least as complete" {
	for file in pointers piped flat dwarf packed; do
		case $file in
		pointers) compile split -fno-omit-frame-pointer && perf_record $file -g ./split 60 ;;
		piped) perf record -q -N --no-bpf-event -e cpu-clock -g -o - sh -c './split 60 >/dev/null; :' >$file ;;
		flat) compile split && perf_record $file ./split 60 ;;
		dwarf) perf_record $file --call-graph dwarf ./split 60 ;;
		packed) perf_record $file -z --call-graph dwarf ./split 60 ;;
		esac
		import $file
		all=$(perf script -i $file -G -F tid | wc -l)
		assert_equal "$(stat_of samples) $(stat_of source)" "$all perf.data"
		assert_equal "$(by_us)" "$(by_perf $file)"
		assert_equal "$(by_us | wc -l)" 2
		under_main=$(opreport --children -n | awk '$NF == "main" { n = $1 } END { print n + 0 }')
		assert_at_least "$under_main" "$(perf script -i $file -F ip,sym --no-inline | grep -c ' main$')"
		case $file in
		dwarf | packed) assert_at_least "$(share_of ';_start;.*;main;')" 90 ;;
		pointers) assert_at_least "$(stat_of truncated_frame_pointers)" $((all / 2)) ;;
		esac
	done
	assert_contains "$(opannotate -s)" 'SPINNER(half, 1)'
	assert_contains "$(opreport --processes)" split
}

@test "the kernel's names, events and threads of a perf.data are kept" {
	need_root
	compile turns
	perf_record data -e page-faults/period=1/ -g sh -c './turns; dd if=/dev/zero of=/dev/null count=99999 2>&1'
	import --separate-thread data
	for event in TIMER:cpu-clock page-faults/period=1/:page-faults; do
		assert_equal "$(stat_of samples "event:${event%:*}")" \
			"$(perf script -i data -G -F event | grep -c "${event#*:}")"
	done
	assert_equal "$(opreport -l -n --merge=all event:TIMER | awk '$NF == "vfs_read" { print $1 }')" \
		"$(perf script -i data -G -F event,ip,sym | grep -c 'cpu-clock.* vfs_read$' | grep -v '^0$')"
	assert_matches "$(opreport --format=folded --merge=all event:TIMER)" '^dd;.*;vfs_read_\[k\]'
	assert_matches "$(opreport --format=folded --merge=all event:TIMER)" '^worker;.*first'
	tid=$(perf script -i data -G -F comm,tid | awk '$1 == "worker" { print $2; exit }')
	assert_at_least "$(stat_of samples event:TIMER "tid:$tid")" 50
}

@test "a binary of another build lends no name, and --image-path finds the right one" {
	compile split
	perf_record listed --call-graph dwarf ./split 60
	perf_record unlisted -B --call-graph dwarf ./split 60
	import unlisted
	assert_equal "$(by_us | wc -l)" 2
	mkdir kept
	mv split kept
	compile split -O1
	for file in listed unlisted; do
		import $file
		assert_equal "$(by_us)" ''
		assert_matches "$(opreport -l 2>&1)" 'split \([0-9.]+%: .*the import'
	done
	import --image-path=kept listed
	assert_at_least "$(share_of ';main;.*half')" 20
}

@test "generated code in a perf.data is named from its perf map" {
	perf_record data -g node --perf-basic-prof -e '
		function hot() { let n = 0; for (let i = 0; i < 3e8; i++) n ^= i; return n; }
		hot(); console.log(process.pid);'
	import data
	rm "/tmp/perf-$(<data.out).map"
	assert_at_least "$(share_of 'hot [^;]*$')" 20
}

@test "what Go's runtime wrote has the totals of go tool pprof" {
	cat >main.go <<-'END'
		package main

		import ("crypto/sha256"; "os"; "runtime"; "runtime/pprof"; "time")

		var kept [][]byte

		func main() {
			cpu, _ := os.Create("cpu.pprof")
			pprof.StartCPUProfile(cpu)
			for start := time.Now(); time.Since(start) < 500*time.Millisecond; {
				block := make([]byte, 1<<20)
				sha256.Sum256(block)
				kept = append(kept[:len(kept)%20], block)
			}
			pprof.StopCPUProfile()
			runtime.GC()
			heap, _ := os.Create("heap.pprof")
			pprof.WriteHeapProfile(heap)
		}
	END
	export GOCACHE=$OPROF_BUILD/programs/cache
	go build -o main main.go
	./main
	top() {
		go tool pprof -top -nodefraction=0 -symbolize=none "$@" |
			awk 'rows { print $6, $1 + 0, $4 + 0 } $1 == "flat" { rows = 1 }' | sort
	}
	ours() {
		opreport --children -n "$@" | awk '{ print $NF, $3, $1 }' | sort
	}
	import cpu.pprof
	assert_equal "$(ours)" "$(top -sample_index=samples cpu.pprof)"
	assert_equal "$(stat_of frequency) $(stat_of source)" '100 pprof'
	import heap.pprof
	assert_equal "$(ours event:ALLOC_SPACE)" "$(top -unit=B -sample_index=alloc_space heap.pprof)"
	assert_contains "$(ours event:ALLOC_SPACE)" main.main
	go tool pprof -proto -symbolize=none -diff_base=cpu.pprof cpu.pprof >difference
	refuses negative import difference
}

@test "our own exports come back as they left" {
	two_functions made 6000 3000
	opreport --format=folded -o made.folded session:made
	opreport --format=pprof -o made.pprof session:made
	for file in made.folded made.pprof; do
		import $file
		assert_equal "$(opreport --format=folded)" "$(<made.folded)"
	done
	assert_matches "$(opreport '{' session:made '}' '{' '}')" ' walk$'
}

@test "folded stacks are read as editors and other tools leave them" {
	printf 'main;a b (x.py:3);c<d, e> 7\nmain;line 12 5\nmain;vfs_read_[k] 3\n' >clean
	import clean
	assert_equal "$(opreport --format=folded | sort)" "$(sort clean)"
	printf '\xef\xbb\xbf# interval: 10\r\n\r\nmain;a b (x.py:3);c<d, e>\t4 \r\n  \r\nmain;line 12  5.0\r\n' >saved
	printf 'main;unused 0\rmain;vfs_read_[k]; 3\nmain;a b (x.py:3);c<d, e> 3' >>saved
	gzip -k saved
	for file in saved saved.gz; do
		import $file
		assert_equal "$(opreport --format=folded 2>&1 | sort)" "$(sort clean)"
	done
	refuses 'only the names' opannotate -a
	refuses 'only the names' opannotate -s
	assert_contains "$(import <(:) 2>&1)" 'not a regular file'
	echo 'main 2.6' >fractions
	assert_contains "$(import fractions 2>&1)" rounded
	assert_equal "$(stat_of samples)" 3
	echo "$(seq -s ';' -f f%g 9000) 1" >deep
	import deep
	assert_equal "$(stat_of truncated_depth)" 1
}

@test "a file that is cut short or foreign is refused by name, and the session stays" {
	compile split
	perf_record data -g ./split 20
	two_functions current 6000 3000
	opreport --format=pprof -o packed
	zcat <packed >plain
	for file in data packed plain; do
		size=$(stat -c %s $file)
		for length in 20 $((size / 2)) $((size - 1)); do
			head -c $length $file >short
			refuses 'cannot import short: ' import short
			assert_contains "$stderr" 'cut short'
		done
	done
	printf 'a;b 1\na;c 2\na;' >short
	refuses 'short: it is cut short in line 3' import short
	printf 'a;b 1\noops\na;c 2\n' >bad
	refuses 'bad: line 2' import bad
	printf 'a;b 1 2\na;c 2 3\n' >two
	refuses 'two: each of its lines has two counts' import two
	printf 'a 4611686018427387904\n' >huge
	refuses 'huge: its values' import huge
	iconv -t UTF-16 bad >wide
	refuses 'wide: it is text in UTF-16' import wide
	: >empty
	refuses 'empty: it is empty' import empty
	refuses 'split: it is in no format' import split
	refuses 'split.c: it is text, but no folded stacks' import "$TOP/tests/programs/split.c"
	refuses 'no perf.data' import --separate-thread packed
	refuses 'do not mix' import --force data
	assert_equal "$(ls -A oprofile_data/samples) $(stat_of samples)" 'current 10000'
}
