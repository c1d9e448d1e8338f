#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Names, lines and inlined calls from wherever the debug information is.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load stacks

HOT='inlined\.h:9'

assert_inlined() {
	assert_at_least "$(share_of ';main;outer;middle(\(\))?;inner(\(\))?$' --inline "$@")" 70
	assert_matches "$(opreport -dg "$@")" "^  [0-9a-f]+ .* $HOT"
}

@test "a debug file is found beside, in .debug and by build ID, and a decoy never is" {
	for id in --build-id --build-id=none; do
		rm -rf .debug tree
		compile stacks/named -DNAME=decoy -Wl,$id -o other
		compile stacks/named -DNAME=hidden -Wl,$id -o program
		objcopy --only-keep-debug program program.debug
		objcopy --strip-all --add-gnu-debuglink=program.debug program
		mv program.debug kept
		record ./program 50
		assert_contains "$(<warnings)" 'no name'
		objcopy --only-keep-debug other program.debug
		assert_lacks "$(opreport -lg 2>&1)" decoy
		mkdir .debug
		cp kept .debug/program.debug
		assert_matches "$(opreport -lg)" ' named\.c:[0-9]+ .* hidden$'
		mv .debug/program.debug .
		assert_matches "$(opreport -lg)" ' named\.c:[0-9]+ .* hidden$'
		rm program.debug
		hex=$(readelf -n program | awk '/Build ID/ { print $3 }')
		[ -n "$hex" ] || continue
		install -D kept "tree/.build-id/${hex:0:2}/${hex:2}.debug"
		assert_matches "$(opreport -lg -p tree)" ' named\.c:[0-9]+ .* hidden$'
	done
}

@test "MiniDebugInfo is merged with the exported names, and a corrupt one only warns" {
	compile stacks/named -DNAME=hidden -rdynamic -o program
	objcopy -S --keep-symbol=hidden --only-keep-debug program all
	objcopy -S --keep-symbol=hidden all mini
	xz mini
	objcopy -S --add-section .gnu_debugdata=mini.xz program good
	record ./good 50
	assert_all ';hidden$' ';main;run;hidden$'
	truncate -s -40 mini.xz
	objcopy -S --add-section .gnu_debugdata=mini.xz program bad
	record ./bad 50
	assert_at_least "$(share_of ';main;run;bad\+0x')" 80
	assert_contains "$(cat operf.err warnings)" /bad
}

@test "DWARF 4 and 5, plain or compressed, give the same lines and inlined calls" {
	for version in 4 5; do
		for packing in none zlib zstd; do
			compile stacks/inlined -gdwarf-$version
			objcopy --compress-debug-sections=$packing inlined
			record ./inlined
			assert_inlined
		done
	done
	CXX=clang++ compile stacks/inlined
	record ./inlined
	assert_inlined
}

@test "dwz's shared file is used, and its loss costs the inlined names and one warning" {
	compile stacks/inlined
	compile stacks/inlined -O1 -o twin
	dwz -m "$PWD/shared.debug" inlined twin
	record ./inlined
	assert_inlined
	oparchive -o archive 2>/dev/null
	rm shared.debug
	assert_inlined archive:archive
	run --separate-stderr -0 opreport -l --inline
	assert_matches "$output" ' outer$'
	assert_equal "$(grep -c shared.debug <<<"$stderr")" 1
}

@test "debuginfod gives names, lines and source, and only when it is asked for" {
	mkdir served src
	cp "$TOP"/tests/programs/stacks/inlined.{cc,h} src
	g++ -O2 -g -o served/inlined "$PWD/src/inlined.cc"
	strip -o inlined served/inlined
	record ./inlined
	port=$(python3 -c 'import socket; s = socket.socket(); s.bind(("127.0.0.1", 0)); print(s.getsockname()[1])')
	background debuginfod -d :memory: -p "$port" -F served 2>/dev/null
	assert_lacks "$(opreport -l 2>/dev/null)" outer
	export DEBUGINFOD_URLS=http://127.0.0.1:$port no_proxy=127.0.0.1 DEBUGINFOD_CACHE_PATH=$PWD/cache
	served() {
		rm -rf cache && debuginfod-find source inlined "$PWD/src/inlined.h" >/dev/null 2>&1
	}
	wait_for served
	assert_inlined
	rm -r src
	assert_matches "$(opannotate -s 2>/dev/null)" '^ +[0-9]+ +[0-9.]+ :.*/\* hot \*/'
}

@test "a debuginfod that never answers shows progress on a terminal, and is given up" {
	compile stacks/inlined -s
	record ./inlined
	background python3 -uc 'import socket, time
s = socket.create_server(("127.0.0.1", 0)); print(s.getsockname()[1]); time.sleep(600)' >port
	wait_for test -s port
	port=$(<port)
	export DEBUGINFOD_URLS=http://127.0.0.1:$port no_proxy=127.0.0.1
	export DEBUGINFOD_CACHE_PATH=$PWD/cache DEBUGINFOD_TIMEOUT=3
	run -0 script -qec 'opreport -l' /dev/null
	assert_contains "$output" $'\ropreport: downloading debug file of inlined\e[K'
	assert_contains "$output" $'\r\e[Kopreport: warning: debuginfod took too long'
	assert_contains "$output" inlined+0x
}

@test "a debug file that is cut short costs its image's lines, and no more" {
	compile stacks/inlined
	objcopy --only-keep-debug inlined inlined.debug
	objcopy --strip-debug --add-gnu-debuglink=inlined.debug inlined
	record ./inlined
	cp inlined.debug whole
	for percent in 5 30 60 95; do
		head -c $(($(stat -c %s whole) * percent / 100)) whole >inlined.debug
		run --separate-stderr -0 opreport -lg --inline
		assert_matches "$output" 'no location information.* outer$'
		assert_between "$(grep -c inlined.debug <<<"$stderr")" 0 1
	done
}
