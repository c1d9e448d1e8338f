# SPDX-License-Identifier: GPL-2.0-or-later
# These run scripts/demo as an ordinary user whom the kernel does not let record.
# One kernel is enough.
# shellcheck disable=SC2154 # bats sets stderr.

load helpers

PARANOID=/proc/sys/kernel/perf_event_paranoid

# The guest sees the host's sudo, whose files must belong to root, so it gets copies of its own.
setup_file() {
	local path

	for path in /usr/bin/sudo /usr/libexec/sudo /etc/sudo.conf; do
		cp -r "$path" "$BATS_FILE_TMPDIR/${path//\//_}"
		mount --bind "$BATS_FILE_TMPDIR/${path//\//_}" "$path"
	done
	chmod 4755 /usr/bin/sudo
	install -m 440 /dev/null "$BATS_FILE_TMPDIR/sudoers"
	mount --bind "$BATS_FILE_TMPDIR/sudoers" /etc/sudoers
}

teardown_file() {
	umount /usr/bin/sudo /usr/libexec/sudo /etc/sudo.conf /etc/sudoers
}

setup() {
	common_setup
	LEVEL=$(<$PARANOID)
	echo 3 >$PARANOID
	prebuilt split
	# The checkout may be closed to others.
	mkdir scripts
	cp "$TOP"/scripts/{demo,lib.bash} scripts/
	let_sudo_run ALL
}

teardown() {
	echo "$LEVEL" >$PARANOID
	guest_teardown
}

# let_sudo_run COMMANDS: sets what the user may run through sudo.
let_sudo_run() {
	printf '%s\n' 'Defaults !fqdn, !authenticate, !pam_acct_mgmt, !pam_session, use_pty' \
		"#$NOBODY ALL=(ALL) $1" >/etc/sudoers
}

# demo [VARIABLE=VALUE...] -- COMMAND...: runs the demo as the user.
demo() {
	as_user env -u OPROF_BUILD OPROF_BIN="$BATS_RUN_TMPDIR/bin" "${@/#--/scripts/demo}"
}

settings() {
	sysctl -a --pattern '^dev.oprofile|perf_event_(paranoid|max_stack|mlock)|kptr_restrict'
}

@test "at level 3 the demo records through sudo, changes no setting, and leaves the user's files" {
	use_source module
	before=$(settings)
	assert_contains "$before" dev.oprofile
	run -0 demo -- sh -c 'id -u >uid; ./split 1000'
	assert_contains "$output" 'Recording through sudo: kernel.perf_event_paranoid is 3'
	assert_matches "$output" ' split +half$'
	assert_equal "$(settings)" "$before"
	assert_equal "$(<uid)" "$NOBODY"
	assert_equal "$(find . ! -user "$NOBODY" -path './build*')" ''
	assert_contains "$(as_user opreport --session-dir=build/demo/session -l)" three_tenths
	as_user rm -r build
}

@test "at level 4 too, and a demo that is interrupted leaves no daemon and no file of root's" {
	echo 4 >$PARANOID
	# shellcheck disable=SC2016 # The parent is the demo.
	run -143 demo -- sh -c 'kill $PPID'
	assert_contains "$output" 'Recording through sudo: kernel.perf_event_paranoid is 4'
	assert_contains "$output" 'Profiler running.'
	run -1 pgrep -x -r RSD oprofiled
	as_user rm -r build
}

@test "without the use of sudo the demo gives one error, whose cure works" {
	cure='sysctl kernel.perf_event_paranoid=2'
	mkdir few
	ln -s /usr/bin/{dirname,readlink} few/
	refuses "there is no sudo; as root, run '$cure'" demo PATH="$PWD/few" -- ./split 300
	let_sudo_run '!ALL'
	run -1 demo -- ./split 300
	assert_contains "$output" "sudo refused; as root, run '$cure'"
	refuses "$cure" as_user operf ./split 300

	$cure
	run -0 demo -- ./split 1000
	assert_lacks "$output" sudo
	assert_matches "$output" ' split +half$'
	as_user operf ./split 1000
	assert_contains "$(as_user opreport -l)" three_tenths
}
