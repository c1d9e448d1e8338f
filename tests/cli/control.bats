#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# opcontrol, operf, ocount and ophelp as commands.
# shellcheck disable=SC2154,SC2016 # bats sets stderr; the quoted commands are for other shells

load helpers

@test "operf passes on the exit status, and writes a profile whenever the command ran" {
	run -0 operf true
	run -7 operf sh -c 'exit 7'
	run -139 operf sh -c 'ulimit -c 0; i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done; kill -SEGV $$'
	assert_matches "${lines[-1]}" '^operf: [0-9]+ samples, .* [0-9]+ lost; next: opreport -l$'
	assert_none_lost
	before=$(stat_of samples)
	assert_at_least "$before" 5
	run -127 operf ./missing
	assert_equal "$(stat_of samples)" "$before"
}

@test "a user whom operf tells to run as root can do so in the same directory" {
	need_root
	compile split
	refuses 'run as root' as_user operf --probe=./split:half ./split 1
	[ ! -e oprofile_data ]
	run -0 env SUDO_UID="$NOBODY" operf ./split 100
	assert_matches "${lines[-1]}" 'next: sudo opreport -l$'
	run -0 env SUDO_UID=0 operf ./split 100
	assert_matches "${lines[-1]}" 'next: opreport -l$'
}

@test "operf says what to do when root and a user record in one place, and keeps their profiles" {
	need_root
	need_user_recording
	compile split
	as_user operf ./split 100
	refuses 'give --session-dir=DIR' operf true
	refuses 'run as root' as_user operf --probe=./split:half ./split 1
	assert_at_least "$(stat_of samples)" 1
	[ -e oprofile_data/samples/operf.log ]
	rm -r oprofile_data
	operf ./split 100
	refuses 'give --session-dir=DIR' as_user operf true
	assert_at_least "$(stat_of samples)" 1
}

@test "a program that the kernel hides from its user runs, with a warning that says why" {
	need_root
	need_user_recording
	install -m 4755 /bin/true privileged
	install -m 711 /bin/true unreadable
	install -m 755 /bin/true plain
	assert_contains "$(as_user operf ./privileged 2>&1)" 'since it gains privileges; run this command itself as root'
	assert_contains "$(as_user operf ./unreadable 2>&1)" 'since you may not read it'
	assert_lacks "$(as_user operf ./plain 2>&1)" hides
}

@test "the command gets the caller's descriptors, signal mask and input, and nothing else" {
	look='grep "^Sig[BI]" /proc/self/status; ls /proc/self/fd; cat'
	assert_equal "$(echo in | operf sh -c "$look" 2>/dev/null 7</dev/null)" \
		"$(echo in | sh -c "$look" 2>/dev/null 7</dev/null)"
}

@test "a signal to operf flushes the profile, and spares an attached process" {
	compile split
	background ./split 100000
	target=$!
	for signal in INT TERM HUP; do
		for what in "--pid=$target" './split 100000'; do
			rm -rf oprofile_data said
			# shellcheck disable=SC2086
			background env --default-signal operf $what 2>said
			wait_for grep -qs started said
			sleep 0.3
			kill -$signal $!
			wait $! || [[ $what == ./* ]]
			assert_at_least "$(stat_of samples)" 5
			assert_equal "$(stat_of partial)" 0
		done
		kill -0 $target
	done
}

@test "a failed start is one line with a cure, and leaves data and settings as they were" {
	compile split
	use_session --start
	./split 100
	opcontrol --shutdown
	state() {
		cat ~/.oprofile/daemonrc && stat_of samples --session-dir=session
	}
	before=$(state)
	refuses NO_SUCH opcontrol --start --event=NO_SUCH:100000
	refuses LLC_MISSES opcontrol --start --event=LLC_MISSES:100000
	refuses 'no process' opcontrol --start --pid=4194303
	refuses /dev/null/a opcontrol --start --session-dir=/dev/null/a
	refuses bogus opcontrol --separate=bogus
	refuses --stop opcontrol --start --stop
	assert_equal "$(state)" "$before"
	refuses 'no samples' opreport --session-dir=nowhere
}

@test "a second daemon is refused, and a stale lock is cleared" {
	use_session --start
	refuses "$(<session/lock)" operf -d session true
	daemon=$(<session/lock)
	kill -KILL "$daemon"
	wait_for ended "$daemon"
	run --separate-stderr -0 opcontrol --start
	assert_contains "$stderr" "$daemon"
	assert_matches "$(opcontrol --status)" '^Daemon running: pid [0-9]+$'
	opcontrol --stop
	assert_matches "$(opcontrol --status)" '^Daemon paused'
	opcontrol --shutdown
	refuses 'no daemon' opcontrol --dump
	opcontrol --shutdown
}

@test "another user cannot connect to the control socket, and is turned away if its mode lets them" {
	need_root
	use_session --start
	# The directories are open, so only the socket's own guards can refuse.
	chmod 755 session
	as_user test -S session/control
	refuses 'Permission denied' as_user opcontrol --session-dir="$SESSION" --stop
	assert_contains "$stderr" 'cannot reach the daemon'
	chmod 666 session/control
	for request in --stop --dump --reset --shutdown; do
		refuses 'this daemon belongs to another user' as_user opcontrol --session-dir="$SESSION" $request
	done
	assert_matches "$(opcontrol --status)" '^Daemon running'
	opcontrol --shutdown
}

@test "options, settings and specifications read durations alike" {
	compile split
	operf ./split 100
	for duration in 1h30m 1.5hours 1.5h '1 hour 30 min'; do
		assert_equal "$(opreport --timeline --interval="$duration")" "$(opreport --timeline --interval=5400)"
		assert_equal "$(stat_of samples "since:-$duration")" "$(stat_of samples)"
		# It is neither before nor after the moment 5400 seconds ago.
		refuses 'is not after' opreport "since:-$duration" until:-5400s
		refuses 'is not after' opreport since:-5400s "until:-$duration"
		use_session --retain="$duration"
		assert_matches "$(<~/.oprofile/daemonrc)" '^RETAIN=90m$'
	done
	for duration in 1h30 1M15d 99999999999999999999h; do
		refuses "bad value '$duration'" opreport --timeline --interval=$duration
		refuses "'-$duration' is not a time" opreport since:-$duration
		refuses "bad value '$duration'" opcontrol --retain=$duration
	done
}

@test "an edited daemonrc means the same as a clean one, and a bad value names its line" {
	use_session --separate=thread,lib --callgraph=20 --frequency=500 --probe=libc:read
	clean=$(opcontrol --status)
	assert_contains "$clean" 'Call-graph depth: 20'
	{ printf '\xef\xbb\xbf# mine\r\n\r\n'; sed -E "s/^([^=]+)='?([^']*)'?/  \1 = \"\2\"  # why\r/" ~/.oprofile/daemonrc; } >edited
	cp edited ~/.oprofile/daemonrc
	assert_equal "$(opcontrol --status)" "$clean"
	echo 'CALLGRAPH=deep' >>~/.oprofile/daemonrc
	refuses "daemonrc, line $(wc -l <~/.oprofile/daemonrc)" opcontrol --start
}

@test "what others can write, or have planted, is refused" {
	mkdir -m 777 open
	refuses open operf -d open true
	mkdir planted elsewhere
	ln -s "$PWD/elsewhere" planted/samples
	refuses samples operf -d planted true
	assert_equal "$(ls elsewhere)" ''
	use_session
	chmod o+w ~/.oprofile/daemonrc
	refuses daemonrc opcontrol --start
}

@test "as a service, the daemon stays in the foreground and says when it is recording" {
	/usr/bin/python3 - <<-'END'
		import os, socket, subprocess
		manager = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
		manager.bind("notify")
		manager.settimeout(60)
		daemon = subprocess.Popen(["oprofiled", "--session-dir=session", f"--pid={os.getpid()}", "--retain=7d"],
		                          env=os.environ | {"NOTIFY_SOCKET": os.path.abspath("notify")})
		assert manager.recv(99) == b"READY=1"
		assert int(open("session/lock").read()) == daemon.pid
		daemon.terminate()
		assert manager.recv(99) == b"STOPPING=1"
		assert daemon.wait() == 0
	END
}

@test "an ordinary user runs the main job, and is told the way round what is not allowed" {
	need_user_recording
	compile split
	as_user sh -ec 'opcontrol --setup --no-vmlinux --pid=$$; opcontrol --start; ./split 300
		opcontrol --dump; opreport --format=folded >folded; opcontrol --shutdown'
	assert_matches "$(<folded)" '^split;_start;.*;main;work;half [0-9]{3}$'
	refuses root as_user operf --pid=1
}

@test "cycles fall back to the timer with one notice, and a dear rate is warned of" {
	run --separate-stderr -0 operf -e CPU_CLK_UNHALTED:3000000 true
	assert_equal "$(grep -c timer <<<"$stderr")" 1
	run --separate-stderr -0 operf --frequency=50000 true
	assert_matches "$stderr" 'warning: .*% of'
}

@test "hardware events are encoded as the processor's manual has them" {
	assert_equal "$(ophelp -c skl CPU_CLK_UNHALTED INST_RETIRED LONGEST_LAT_CACHE | xargs)" '60 192 46'
	assert_equal "$(ophelp -c skl -u LONGEST_LAT_CACHE:100000:MISS)" 65
	assert_equal "$(ophelp -c amd64_fam17h_zen2 CYCLES_NOT_IN_HALT)" 118
	assert_equal "$(ophelp -c skl -e CPU_CLK_UNHALTED:100000 INST_RETIRED:100000:0:0:1 2>/dev/null)" '0 1 '
	refuses LLC_MISSES ophelp -c skl -e LLC_MISSES:1
	ophelp -X | xmllint --noout -
	ophelp -c skl -X | xmllint --noout -
	assert_contains "$(ophelp)" 'oprofile: available events for CPU type'
}

@test "ocount counts a command's events, and passes on its status" {
	run -3 ocount -b -e PAGE_FAULTS -f counts /usr/bin/python3 -c 'import mmap, sys
memory = mmap.mmap(-1, 20000 * 4096)
for page in range(20000): memory[page * 4096] = 1
sys.exit(3)'
	assert_between "$(awk -F , '/PAGE_FAULTS/ { print $2 }' counts)" 20000 25000
	assert_contains "$(ocount true)" 'Events were actively counted for'
}

@test "ophelp lists what a probe would match, through the program's own libraries" {
	compile stacks/stub -DLIBRARY -shared -fPIC -o libempty.so
	compile stacks/stub -L. -lempty -Wl,-rpath,'$ORIGIN'
	compile probed
	assert_equal "$(ophelp --probes='libempty:e*' --probe-app=./stub)" "$PWD/libempty.so:empty"
	assert_equal "$(ophelp --probes='./probed:shop::order')" "$PWD/probed:shop::order(int)"
	assert_equal "$(ophelp --probes='./probed:from_*' | wc -l)" 2
	refuses libempty ophelp --probes=libempty:empty
	refuses 'start of an instruction' ophelp --probes=./probed:tick+1
}

@test "every command has help, a version, a manual page with all its options, and completion" {
	# shellcheck source=/dev/null
	. /usr/share/bash-completion/bash_completion && . "$TOP/completions/oprof"
	for command in ocount op{annotate,archive,control,erf,gprof,help,import,report,rofiled,top}; do
		assert_matches "$($command --version)" "^$command: oprofile [0-9]"
		complete -p "$command" >/dev/null
		manual=$(sed 's/\\-/-/g' "$TOP/doc/$command.1")
		[[ $manual != *'BR opreport (1)'* ]] || manual+=$(sed 's/\\-/-/g' "$TOP/doc/opreport.1")
		[[ $manual != *'BR opcontrol (1)'* ]] || manual+=$(sed 's/\\-/-/g' "$TOP/doc/opcontrol.1")
		for option in $($command --help 2>&1 | grep -oP '^ +(-., )?\K--(?!no-|help|usage)[a-z-]+'); do
			[[ $manual == *$option* ]] || fail "$command.1 lacks $option"
		done
	done
}
