#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Which process, thread, unit, container and pod the samples are of.
# shellcheck disable=SC2016,SC2153,SC2154 # the scripts are for other shells and jq; bats sets stderr

load helpers
load reports

ID=3f2a9c41d07be8556a1c0de94b7f12e3a8d6c5b40918273645fedcba01234567
POD=7d1e4c52-0b9a-4f36-8e21-c5a7f3d90b14

# processes FILTER [OPREPORT_ARGUMENT...]: what the jq FILTER makes of the list of processes.
processes() {
	opreport --processes --format=json "${@:2}" | jq -rc ".processes | $1"
}

# All that the session's files hold, unpacked, and its log.
stored() {
	python3 "$TOP/tests/cli/read_store.py" --payloads "${1:-oprofile_data}/samples/current" | tr -d '\0'
	find "${1:-oprofile_data}" -type f -exec cat {} + | tr -d '\0'
}

make_server_session() {
	make_session <<-END
		flags 131
		app /bin/store-check
		started_as store
		comm main
		cgroup /system.slice/store.service
		pid 700
		uid 54321
		started 1767225000
		40 /bin/store-check!main;/bin/store-check!serve
		comm io
		10 /bin/store-check!main;/lib/libc.so!read
		close
		time 1767225700
		10 /bin/store-check!main;/lib/libc.so!read
		app /bin/gzip
		started_as \x00
		comm gzip
		cgroup /kubepods/pod$POD/$ID
		started 1767225690
		25 /bin/gzip!main
		started 1767225695
		9 /bin/gzip!main
		pid 0
		6 /bin/gzip!main
	END
}

@test "a process has one row across segments, a reused pid has two, and the rest is summed" {
	make_server_session
	TZ=UTC assert_report --processes <<-END
		60 60.0000 700 54321 2025-12-31T23:50:00+0000 store store-check store.service - -
		25 25.0000 700 54321 2026-01-01T00:01:30+0000 gzip gzip - ${ID:0:12} $POD
		9 9.0000 700 54321 2026-01-01T00:01:35+0000 gzip gzip - ${ID:0:12} $POD
		6 6.0000 others - - gzip gzip - - -
	END
	assert_equal "$(processes 'map([.pid, .start_ms, .container, .value[0]])[2:]')" \
		"[[700,1767225695000,\"$ID\",9],[null,null,null,6]]"
	assert_report --threads <<-END
		40 40.0000 gzip gzip gzip
		40 40.0000 main store store-check
		20 20.0000 io store store-check
	END
	assert_equal "$(opreport --threads --format=json | jq -c '.threads[2] | [.name, .app, .value]')" \
		'["io","/bin/store-check",[20]]'
}

@test "the lists obey every selection, and refuse what they cannot obey" {
	make_server_session
	for pair in lib-image:libc.so=20 --focus=serve=40 --include-symbols=read=20 comm:io=20 store=60 \
		app:store=60 /bin/store=60 image:sto?e=60 unit:store=60 unit:system.slice=60 until:@1767225650=50 \
		image-exclude:store=25,9,6 container:3f2a9c41=25,9,6 pod:$POD=25,9,6 tgid:700=60,25,9; do
		assert_equal "$pair $(processes 'map(.value[0]) | join(",")' "${pair%=*}")" "$pair ${pair##*=}"
	done
	assert_equal "$(report --processes --threshold=10 -r | cut -d' ' -f1 | xargs)" '25 60'
	refuses "'docker ps'" opreport container:web
	refuses "'opreport --processes'" opreport tgid:701
	refuses 'cannot go with' opreport --processes --threads
	refuses 'cannot go with' opreport --processes --format=folded
	refuses '--sort' opreport --threads --sort=symbol
	refuses 'cannot compare' opreport --processes --format=json '{' '}' '{' '}'
}

@test "where libraries are not separated, a link's name selects what the file's name does" {
	make_session <<-END
		flags 128
		app /bin/store-check
		started_as store
		4 /bin/store-check!serve
		2 /lib/libc.so!read
		started_as \x00
		1 /bin/store-check!check
	END
	assert_equal "$(for word in store image:store app:store store-check; do
		stat_of samples $word
	done | xargs)" '4 4 6 5'
}

@test "a static pod is selected by its hash, and the UID of its mirror gets that advice" {
	make_session <<-END
		cgroup /kubepods.slice/kubepods-pod${ID:0:32}.slice/cri-containerd-$ID.scope
		5 /bin/etcd!main
	END
	assert_equal "$(stat_of samples "pod:${ID:0:32}")" 5
	refuses kubernetes.io/config.hash opreport pod:$POD
}

@test "odd bytes in the name of a process, its thread, its unit and its arguments stay text" {
	odd='a\x0a"\xff\x1b[2J'
	make_session <<-END
		flags 387
		started_as 1$odd
		comm 2$odd
		cgroup /system.slice/3$odd.service
		pid 700
		command_line 4$odd
		5 /app!main
	END
	assert_equal "$(report --processes | cut -d' ' -f6-)" "1$odd app 3$odd.service 4$odd"
	assert_equal "$(report --threads)" "5 100.000 2$odd 1$odd app"
	assert_equal "$(processes '.[0] | [.started_as, .unit, .command_line] | join(" ")')" \
		"1$odd 3$odd.service 4$odd"
	assert_equal "$(opreport --threads --format=json | jq -r '.threads[0].name')" "2$odd"
}

@test "odd bytes in the name of a process that is left running are escaped once" {
	ln -s "$(command -v sleep)" $'a\n\e'
	operf sh -c '"./$0" 60 >/dev/null 2>&1 & echo $! >left
		while grep -qx sh /proc/$!/comm; do :; done' $'a\n\e' 2>said 3>&-
	kill "$(<left)"
	assert_contains "$(<said)" 'still running: a\x0a\x1b;'
}

@test "a session of an older release has its units, and says that it lacks processes" {
	session=session:$TOP/tests/cli/released/1.0
	assert_equal "$(stat_of samples "$session" unit:web host:web1 since:@1767225650)" 8
	assert_equal "$(processes '[(map(.value[0]) | add), (map(.uid) | unique)]' "$session" 2>warnings)" '[80,[null]]'
	assert_contains "$(<warnings)" 'an older release'
}

@test "busy processes are kept with their pid, user and start, and short ones are summed" {
	need_root
	compile split
	# Each must outlast a period, or the perf source would sample none.
	echo '#include "stacks/spin.h"
		int main(void) { FOR_MS(3); }' | gcc -I"$TOP/tests/programs" -x c -o short -
	prepare_user
	before=$(date +%s%3N)
	operf --commit-interval=1h bash -c 'for ((i = 0; i < 200; i++)); do ./short; done
		./split 500 & echo $! >first
		setpriv --reuid 65534 ./split 1000 & echo $! >second
		wait' >/dev/null
	assert_equal "$(processes 'map([.pid, .user])[:2]' split)" "[[$(<second),\"nobody\"],[$(<first),\"root\"]]"
	assert_between "$(processes '.[0].start_ms')" "$before" "$(date +%s%3N)"
	assert_between "$(processes 'map(select(.pid)) | length' app:short)" 0 10
	assert_equal "$(processes 'map(.value[0]) | add')" "$(stat_of samples)"
	assert_equal "$(stat_of samples tgid:"$(<first)" app:split)" "$(processes '.[1].value[0]' split)"
}

@test "on the bpf source, a process that has ended before the daemon sees it has its user" {
	need_bpf
	compile split
	prepare_user
	operf --source=bpf "$ROOM_FOR_NOTES" bash -c 'kill -STOP "$(<oprofile_data/lock)"
		setpriv --euid 65534 ./split 40; ./split 40
		kill -CONT "$(<oprofile_data/lock)"' >/dev/null
	assert_equal "$(processes 'sort_by(.start_ms) | map(.user)' app:split)" '["nobody","root"]'
}

@test "an exec keeps the pid and the start, and a reused pid does not" {
	need_root
	compile split
	compile as_pid
	operf bash -c 'bash -c "echo \$\$ >pid; for ((i = 0; i < 60000; i++)); do :; done; exec ./split 200"
		./as_pid "$(<pid)" ./split 200' >/dev/null
	assert_equal "$(processes 'sort_by(.start_ms, .name) | map(select(.pid)) |
		[map(.name), .[0].start_ms == .[1].start_ms, .[1].start_ms < .[2].start_ms]' tgid:"$(<pid)" \
		image-exclude:as_pid)" '[["bash","split","split"],true,true]'
}

@test "a program is selected by the link that it was launched through, however long its name" {
	compile split
	ln -s split server
	ln -s split a-name-too-long-for-the-kernel-1
	ln -s split a-name-too-long-for-the-kernel-2
	operf sh -c './server 200 2; ./split 100; for name in a-name*; do ./$name 400; done' >/dev/null
	rm server a-name*
	assert_equal "$(processes 'map(select(.pid).started_as) | sort' split)" \
		'[null,"a-name-too-long-for-the-kernel-1","a-name-too-long-for-the-kernel-2","server"]'
	for name in server a-name-too-long-for-the-kernel-2; do
		assert_equal "$(processes 'map(.started_as) | unique' $name)" "[\"$name\"]"
	done
}

@test "a server that was running, and has set its title, is known by its link and its start" {
	need_root
	compile retitled
	ln -s retitled server
	before=$(date +%s%3N)
	background ./server
	pid=$!
	wait_for grep -q title "/proc/$pid/comm"
	after=$(date +%s%3N)
	operf --pid $pid --duration=500ms
	operf --pid $pid --duration=500ms --append
	assert_equal "$(processes 'map([.pid, .name, .started_as])' app:server)" "[[$pid,\"title\",\"server\"]]"
	assert_between "$(processes '.[0].start_ms')" $((before - 20)) "$after"
	refuses 'no samples' opreport app:title
}

@test "arguments reach the disk only with --command-lines" {
	compile split
	operf ./split 200 1 hunter2 >/dev/null
	assert_lacks "$(stored)" hunter2
	assert_equal "$(opreport --format=json | jq -r .command)" ./split
	operf sh -c './split 100 1 hunter2 -XX:+PreserveFramePointer' >/dev/null
	assert_equal "$(opreport --format=json | jq -r .command)" 'sh -XX:+PreserveFramePointer'
	operf --command-lines sh -c './split 400 1 $0 "$(seq -s "" 5000)"' $'hunter2\e' >/dev/null
	assert_contains "$(stored)" hunter2
	assert_contains "$(report --processes split)" './split 400 1 hunter2\x1b 123456'
	assert_matches "$(processes '.[0].command_line' split)" '^.{4000,4100}\.\.\.$'
}

@test "opcontrol keeps --command-lines in daemonrc, until it is undone" {
	compile split
	use_session --command-lines
	assert_contains "$(<~/.oprofile/daemonrc)" COMMAND_LINES=1
	opcontrol --start
	./split 400 1 kept-word >/dev/null
	opcontrol --shutdown
	opcontrol --no-command-lines --start
	./split 400 1 hunter2 >/dev/null
	opcontrol --shutdown
	assert_equal "$(processes 'map(select(.pid).command_line) | sort' --session-dir="$SESSION" app:split)" \
		'[null,"./split 400 1 kept-word"]'
	assert_lacks "$(stored "$SESSION")" hunter2
}

@test "others who may read a session get all of it but the command lines" {
	need_root
	make_session <<-END
		flags 387
		pid 700
		command_line app hunter2
		5 /app!main
	END
	assert_contains "$(report --processes)" 'app hunter2'
	run --separate-stderr as_user opreport --processes -n
	assert_matches "$output" '^5 .* 700 .* app$'
	assert_contains "$stderr" 'command lines cannot be read'
	as_user oparchive -o archive
	assert_equal "$(stat_of samples archive:archive) $(stat_of partial archive:archive)" '5 0'
}

@test "a command line that hangs its reader costs no sample, and no other command line" {
	not_under_sanitizers "they must be the first library"
	compile split
	compile hang_cmdline -shared -fPIC
	cp split stuck
	LD_PRELOAD=$PWD/hang_cmdline operf --command-lines sh -c './stuck 400; ./split 400' >/dev/null
	[ -e hung ]
	assert_equal "$(processes 'map(select(.pid) | [.name, .command_line]) | sort' stuck split)" \
		'[["split","./split 400"],["stuck",null]]'
	assert_at_least "$(stat_of samples stuck)" 200
	assert_equal "$(stat_of lost_overflow)" 0
}
