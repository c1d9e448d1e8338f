#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Trees, comparisons, exports and optop.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load reports

teardown() {
	[ ! -S tmux.socket ] || tmux -S tmux.socket kill-server || true
	common_teardown
}

pprof() {
	GOCACHE=$OPROF_BUILD/programs/cache go tool pprof -symbolize=none "$@"
}

@test "trees and inclusive figures count a stack once" {
	two_functions current 6000 3000
	assert_report --tree <<-'END'
		10000 100.00% - main [app]
		7000 70.00% 60.00% parse [app]
		1000 10.00% - read [libc.so]
		1000 10.00% 10.00% vfs_read [vmlinux]
		3000 30.00% - walk [app]
		3000 30.00% 30.00% walk [app]
	END
	assert_report --tree --invert -t 20 <<-'END'
		6000 60.00% 60.00% parse [app]
		6000 60.00% - main [app]
		3000 30.00% 30.00% walk [app]
		3000 30.00% - walk [app]
		3000 30.00% - main [app]
	END
	assert_report --children -t 20 <<-'END'
		10000 100.000 0 0 main
		7000 70.0000 6000 60.0000 parse
		3000 30.0000 3000 30.0000 walk
	END
}

@test "every format gives the same totals, to the programs that read it" {
	compile split
	operf ./split 300 >/dev/null
	for filter in --ignore=none --ignore=fifth; do
		all=$(stat_of samples $filter)
		half=$(opreport -l $filter | awk '$NF == "half" { print $1 }')
		for format in json pprof callgrind; do
			opreport --format=$format -o $format $filter
		done
		assert_equal "$(jq -c '[.version, .events[0].total, ([.stacks[].value[0]] | add),
			([.functions[].self[0]] | add), (.functions[] | select(.name == "half").self[0])]' json)" \
			"[1,$all,$all,$all,$half]"
		assert_contains "$(pprof -top pprof)" "of $all total"
		assert_equal "$(pprof -top pprof | awk '$NF == "half" { print $1 }')" "$half"
		assert_matches "$(callgrind_annotate callgrind | tr -d ,)" "^ *$all .*PROGRAM TOTALS"
		assert_matches "$(callgrind_annotate callgrind | tr -d ,)" "^ *$half .*split.c:half"
		assert_equal "$(opreport --format=folded $filter | awk '{ n += $NF } END { print n }')" "$all"
	done
	raw=$(pprof -raw pprof)
	assert_contains "$raw" "$PWD/split $(readelf -n split | awk '/Build ID/ { print $3 }')"
	assert_matches "$raw" 'half .*split\.c:30(:0)? s=30'
	assert_contains "$raw" 'thread:[split]'
	assert_contains "$raw" "Time: $(date +%Y-)"
}

@test "a comparison matches rebuilt functions, and tells a regression from noise" {
	two_functions old 6000 3000 '#1'
	two_functions same 6040 2960 '#2'
	two_functions slow 6000 6000 '#3'
	two_functions fast 1000 3000 '#4'
	two_functions longer 12000 6000 '#5'
	assert_report --format=folded '{' session:old '}' '{' session:slow '}' <<-'END'
		app;main;parse 6000 6000
		app;main;parse;read;vfs_read_[k] 1000 1000
		app;main;walk;walk 3000 6000
	END
	two_functions shifted 5000 4000 '#6'
	assert_report --format=folded --mark-noise '{' session:old '}' '{' session:shifted '}' <<-'END'
		app;main;parse 6000 5000
		app;main;parse;read;vfs_read_[k];[noise] 1000 1000
		app;main;walk;walk 3000 4000
	END
	walk='.functions[] | select(.name == "walk") | [.old_self[0], .self[0], .self_is_noise[0]]'
	assert_equal "$(opreport --format=json '{' session:old '}' '{' session:slow '}' | jq -c "$walk")" \
		'[3000,6000,false]'
	assert_equal "$(opreport --format=json '{' session:old '}' '{' session:same '}' | jq -c "$walk")" \
		'[3000,2960,true]'
	assert_matches "$(opreport '{' session:old '}' '{' session:same '}')" '-1\.3333~ .* walk$'
	run --separate-stderr -2 opreport --fail-above=10 '{' session:old '}' '{' session:slow '}'
	assert_contains "$stderr" 'walk went from 30.0% to 46.2%'
	opreport --fail-above=20 '{' session:old '}' '{' session:slow '}'
	run --separate-stderr -0 opreport --fail-above=0 '{' session:old '}' '{' session:same '}'
	assert_equal "$stderr" ''
	opreport --fail-above=5 '{' session:old '}' '{' session:fast '}'
	run --separate-stderr -0 opreport --fail-above=5 '{' session:old '}' '{' session:longer '}'
	assert_contains "$stderr" 'TIMER grew by 90% in all'
	refuses comparison opreport --format=folded --mark-noise session:old
	refuses comparison opreport --fail-above=5 session:old
	refuses percentage opreport --fail-above=much '{' session:old '}' '{' session:slow '}'
}

@test "names are text in every format" {
	make_session <<-'END'
		comm a)\x20b\x0a\x1b[31m\xe2\x82
		9 /a\xff!main;/a\xff!</script>"'\&<T>\x01\x1b[2J
		3 /a\xfe!main;/a\xfe!(1)\x20x
	END
	for view in -l --tree --invert --children -c --timeline --format={xml,folded,json,html,callgrind}; do
		opreport "$view" >out 2>&1
		iconv -f utf-8 -t utf-8 out >/dev/null
		run ! grep -P '[\x00-\x08\x0b-\x1f]' out
	done
	assert_equal "$(opreport --format=json | jq -r '[.functions[].image] | unique | length')" 2
	name='</script>"'\''\&<T>\x01\x1b[2J'
	assert_contains "$(opreport --format=json | jq -r '.functions[].name')" "$name"
	opreport --format=callgrind -o callgrind
	assert_contains "$(callgrind_annotate callgrind)" ':(1) x'
	opreport --format=pprof -o pprof
	assert_contains "$(pprof -raw pprof)" "$name"
}

@test "a closed pipe ends a report quietly" {
	seq 20000 | sed 's|.*|1 /app!main;/app!f&|' | make_session
	for view in -l --format={folded,json,html}; do
		opreport "$view" 2>errors | head -n 1 >/dev/null
		assert_equal "$(<errors)" ''
	done
}

screen_has() {
	tmux -S tmux.socket capture-pane -p >screen && grep -qE -- "$1" screen
}

screen_lacks() {
	tmux -S tmux.socket capture-pane -p >screen && ! grep -qE -- "$1" screen
}

keys() {
	tmux -S tmux.socket send-keys "$@"
}

# A screen is drawn from the top in many writes, so it is whole only once its last line has moved.
resize_to() {
	tmux -S tmux.socket resize-window -x "$1" -y "$2"
	wait_for eval 'screen_has "q quit" && tail -n 1 screen | grep -q quit'
}

@test "optop shows a command live, with callers, a filter, a pause and a new size" {
	compile split
	mkdir tmp
	TMPDIR=$PWD/tmp tmux -S tmux.socket new-session -d -x 100 -y 20 \
		'optop -d 200ms ./split 100000; echo "status $?"; sleep 100' 3>&-
	wait_for screen_has '[0-9]% +split +three_tenths$'
	wait_for screen_has '[0-9]% +split +fifth$'
	keys / fifth Enter
	wait_for screen_has 'filter: fifth$'
	wait_for screen_lacks half
	keys Enter
	wait_for screen_has '^Callers of fifth'
	wait_for screen_has ' work$'
	keys a
	wait_for screen_has '100.00% +/.*/split$'
	keys f p
	wait_for screen_has paused
	resize_to 100 22
	cp screen still
	sleep 0.6
	screen_has paused
	diff still screen
	resize_to 120 8
	keys q
	wait_for screen_has 'status 0'
	assert_equal "$(ls tmp)" ''
}

@test "optop prints plain text into a pipe, from the running daemon or its own" {
	compile split
	refuses 'no daemon' optop --session-dir=nowhere
	use_session --start
	background ./split 100000
	run -0 optop -n 2 -d 300ms
	assert_matches "$output" '% +split +half$'
	assert_lacks "$output" $'\e'
	opcontrol --shutdown
	assert_matches "$(optop -n 1 -d 400ms --pid=$!)" '% +split +half$'
	run -7 optop sh -c 'exit 7'
}

@test "ocount's interval is a duration, and a bare number is milliseconds" {
	local interval

	# A timestamp has tenths unless the interval is a whole number of seconds.
	for interval in 100 100ms 0.1s 1s100ms; do
		run -0 ocount -b -e PAGE_FAULTS -i "$interval" true
		assert_matches "$output" '^timestamp,[0-9]+\.[0-9]$'
	done
	for interval in 1000 1s 1m 1s:2; do
		run -0 ocount -b -e PAGE_FAULTS -i "$interval" true
		assert_matches "$output" '^timestamp,[0-9]+$'
	done
	for interval in 99 99ms 0.05s 30d 1x 1s:0; do
		refuses 'bad --time-interval' ocount -i "$interval" true
	done
}

@test "trees and inclusive figures compare, with the old value and the new" {
	two_functions old 6000 3000 '#1'
	two_functions current 6000 6000 '#2'
	assert_report --tree -t 20 '{' session:old '}' '{' '}' <<-'END'
		13000 100.00% - 10000 100.00% - +0.00~ main [app]
		7000 53.85% 46.15% 7000 70.00% 60.00% -16.15 parse [app]
		6000 46.15% - 3000 30.00% - +16.15 walk [app]
		6000 46.15% 46.15% 3000 30.00% 30.00% +16.15 walk [app]
	END
	assert_contains "$(report --invert '{' session:old '}' '{' '}')" \
		'6000 46.15% 46.15% 6000 60.00% 60.00% -13.85 parse [app]'
	assert_report --children '{' session:old '}' '{' '}' <<-'END'
		13000 100.000 10000 100.000 0~ 0 0 0 app main
		7000 53.8462 7000 70.0000 -23.0769 6000 46.1538 6000 app parse
		6000 46.1538 3000 30.0000 +53.8462 6000 46.1538 3000 app walk
		1000 7.6923 1000 10.0000 -23.0769 1000 7.6923 1000 vmlinux vfs_read
		1000 7.6923 1000 10.0000 -23.0769 0 0 0 libc.so read
	END
}

@test "the gate on the total fails a program that is slower throughout, but not noise" {
	make_session old <<<'1000 /app!main;/app!work'
	make_session slow <<<'3000 /app!main;/app!work'
	make_session same <<<'1030 /app!main;/app!work'
	opreport --fail-above=1 '{' session:old '}' '{' session:slow '}'
	run --separate-stderr -2 opreport --fail-total-above=10 '{' session:old '}' '{' session:slow '}'
	assert_matches "$stderr" 'TIMER.* 200(\.0)?%'
	opreport --fail-total-above=250 '{' session:old '}' '{' session:slow '}'
	opreport --fail-total-above=0 '{' session:old '}' '{' session:same '}'
	opreport --fail-total-above=0 '{' session:slow '}' '{' session:old '}'
	refuses comparison opreport --fail-total-above=5 session:old
}

@test "hidden frames give their time to the innermost one that is left" {
	two_functions current 6000 3000
	assert_report --format=folded --hide=kernel <<-'END'
		app;main;parse 6000
		app;main;parse;read 1000
		app;main;walk;walk 3000
	END
	assert_report -l --hide=libraries <<-'END'
		7000 70.0000 parse
		3000 30.0000 walk
	END
	make_session thread <<<'5 vmlinux!kthread;vmlinux!work'
	assert_report --format=folded --hide=kernel session:thread <<<'app;[hidden] 5'
	refuses kernel opreport --hide=everything
}

@test "with the libraries hidden, a wait shows at the program's own line and call" {
	cat >nap.c <<-'END'
		#include <unistd.h>
		int main(void)
		{
			usleep(300000);
			return 0;
		}
	END
	gcc -O1 -g -o nap nap.c
	operf --off-cpu ./nap
	assert_matches "$(opreport -l -n --hide=libraries event:OFF_CPU | head -n 1)" ' main$'
	assert_matches "$(opannotate -s --hide=libraries event:OFF_CPU)" '^ *[23][0-9]{5} .*usleep\(300000'
	assert_matches "$(opannotate -a --hide=libraries event:OFF_CPU)" '^ *[23][0-9]{5} .*<usleep'
}

@test "a file whose name promises another format gets a hint" {
	two_functions current 6000 3000
	run --separate-stderr -0 opreport -o x.html
	assert_contains "$stderr" --format=html
	assert_equal "$(<x.html)" "$(opreport)"
	run --separate-stderr -0 opreport --format=text -o x.html
	assert_equal "$stderr" ''
}

@test "an archive in one file reads as its directory does, and leaves nothing behind" {
	compile split
	operf ./split 100 >/dev/null
	mkdir tmp
	export TMPDIR=$PWD/tmp
	oparchive -o directory
	for file in run.tar 'a:b c.tar.gz' run.tar.xz; do
		oparchive --output-file="$file"
	done
	rm -r split oprofile_data
	for file in run.tar 'a:b c.tar.gz' run.tar.xz; do
		assert_equal "$(opreport -lg archive:"$file")" "$(opreport -lg archive:directory)"
	done
	assert_contains "$(opannotate -a archive:run.tar)" '<half>'
	assert_matches "$(opreport '{' archive:run.tar '}' '{' archive:run.tar.xz '}')" ' half$'
	head -c 3000 run.tar.xz >short.tar.xz
	tar cf other.tar tmp
	refuses 'cannot read the archive short.tar.xz' opreport archive:short.tar.xz
	refuses 'holds no session' opreport archive:other.tar
	refuses 'leave one out' oparchive -o again --output-file=again.tar archive:directory
	assert_equal "$(ls tmp)" ''
	assert_contains "$(oparchive -o looks.tar.gz archive:run.tar 2>&1)" --output-file
}

@test "the Firefox Profiler's format has each thread's samples at their times" {
	make_session <<-'END'
		flags 7
		time 1000000000
		tgid 10
		tid 10
		3 /app!main;/app!parse
		time 1000000002
		tid 11
		comm worker
		5 /app!start;/app!walk;vmlinux!vfs_read
	END
	assert_equal "$(opreport --format=firefox | jq -c '.meta.startTime, (.threads[] |
		[.name, .tid, (.samples.weight | add), (.samples.time | map(. / 1000 | floor) | unique),
		.stringArray[.funcTable.name[.frameTable.func[.stackTable.frame[.samples.stack[0]]]]]])')" \
		'1000000000000
["app",10,3,[0],"parse"]
["worker",11,5,[2],"vfs_read"]'
}

@test "a timeline from summaries is that from the samples, and summaries may be damaged or gone" {
	for hour in 0 1 2 3; do
		printf '%s\n' "time $((1000000800 + hour * 3600))" 'app /one' "$((hour + 1))0 /one!main" commit \
			"time $((1000000900 + hour * 3600))" 'app /two' '7 /two!main;/two!work' close
	done | make_session
	summaries=(oprofile_data/samples/current/*/summary)
	assert_equal ${#summaries[@]} 4
	whole=$(opreport --timeline --interval=1m)
	part=$(opreport --timeline --interval=1m since:@1000000850 until:@1000008050)
	assert_equal "$(grep -c ' one$' <<<"$whole") $(grep -c ' two$' <<<"$part")" '4 2'
	# With its samples away, a segment can have been read only from its summary.
	mv "${summaries[1]%/*}/images" aside
	assert_equal "$(opreport --timeline --interval=1m 2>&1)" "$whole"
	mv aside "${summaries[1]%/*}/images"
	truncate -s -3 "${summaries[1]}"
	rm "${summaries[2]}"
	assert_equal "$(opreport --timeline --interval=1m 2>&1)" "$whole"
	rm "${summaries[@]::2}" "${summaries[3]}"
	assert_equal "$(opreport --timeline --interval=1m since:@1000000850 until:@1000008050)" "$part"
}
