# SPDX-License-Identifier: GPL-2.0-or-later
# For tests that start with "load helpers". Each runs in an empty directory of its own, with its
# own HOME. A file that defines setup or teardown calls common_setup or common_teardown.
# shellcheck disable=SC2154 # bats sets status, output and stderr

bats_require_minimum_version 1.5.0

TOP=$(cd -P "${BASH_SOURCE[0]%/*}/../.." && pwd)
# The commands under test are those of OPROF_BUILD, or of an installed OPROF_BIN.
export TOP OPROF_BUILD=${OPROF_BUILD:-$TOP/build}
PATH=${OPROF_BIN:-$OPROF_BUILD}:$PATH
# Every machine samples by the timer, also one with hardware counters.
export LIBPFM_FORCE_PMU=timer LC_ALL=C.UTF-8
unset XDG_STATE_HOME XDG_CACHE_HOME DEBUGINFOD_URLS NOTIFY_SOCKET OPROF_FLEET SUDO_UID
NOBODY=65534
# On the bpf source, the notes of all the machine's processes pile up while a daemon is stopped.
# shellcheck disable=SC2034
ROOM_FOR_NOTES=--note-table-size=262144
# Under emulation, polling as fast as on the host would keep a CPU busy.
[ -n "${OPROF_KERNEL-}" ] && POLL_SECONDS=0.2 || POLL_SECONDS=0.02

# bats notes the call stack before each command, in case that one fails. This takes longer than
# many commands do, so it is noted only after a failure.
trace_failures_only() {
	trap - DEBUG
	trap 'bats_debug_trap "$BASH_SOURCE"; bats_debug_trap "$BASH_SOURCE"; bats_error_trap' ERR
}

common_setup() {
	trace_failures_only
	umask 022
	export HOME=$BATS_TEST_TMPDIR/home
	mkdir -p "$HOME" "$BATS_TEST_TMPDIR/work"
	cd "$BATS_TEST_TMPDIR/work" || return
}

# A workload would outlive a recorder that is killed, and spin on through later tests.
kill_tree() {
	local child

	kill -STOP "$1" || return
	for child in $(pgrep -P "$1"); do
		kill_tree "$child" || true
	done
	kill -KILL "$1"
}

# Ends what "background" started, and the daemons of sessions under the test's directory.
common_teardown() {
	local lock pid

	while read -r lock; do
		pid=$(<"$lock")
		if grep -qsx oprofiled "/proc/$pid/comm" && ! flock -n "$lock" true; then
			kill -KILL "$pid" || true
		fi
	done < <(find "$BATS_TEST_TMPDIR" -maxdepth 6 -name lock -type f 2>/dev/null)
	for pid in $(jobs -p); do
		[[ " ${STARTED-} " != *" $pid "* ]] || { kill_tree "$pid" && wait "$pid"; } 2>/dev/null ||
			true
	done
}

setup() {
	common_setup
}

teardown() {
	common_teardown
}

fail() {
	printf '%s\n' "$@" >&2
	return 1
}

# compile NAME [FLAG...]: builds ./NAME from tests/programs/NAME.c or .cc, without frame pointers.
# A later "-o FILE" names another output, and CC or CXX another compiler.
compile() {
	local source=$TOP/tests/programs/$1.c compiler=${CC:-gcc} signing=()

	[ "$HOSTTYPE" != aarch64 ] || signing=(-mbranch-protection=standard)
	[ -e "$source" ] || source=${source}c compiler=${CXX:-g++}
	"$compiler" -O2 -g -fomit-frame-pointer -D_GNU_SOURCE -pthread "${signing[@]}" -o "${1##*/}" \
		"$source" "${@:2}"
}

# background COMMAND...: its pid is in $!, and it ends with the test.
background() {
	"$@" 3>&- &
	STARTED+=" $!"
}

# wait_for COMMAND...: until it succeeds, for at most a minute.
wait_for() {
	local deadline=$((SECONDS + 60))

	until "$@"; do
		[ $SECONDS -lt $deadline ] || fail "gave up waiting for: $*" || return
		sleep "$POLL_SECONDS"
	done
}

# Whether process $1 has ended; it need not have been reaped.
ended() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# Points opcontrol at ./session, which is $SESSION, and at the test's own processes alone.
use_session() {
	SESSION=$PWD/session
	opcontrol --session-dir="$SESSION" --pid=$BASHPID "$@"
}

# Opens the test's directory to an ordinary user, and sets AS_USER to the words that run a
# command as that user.
prepare_user() {
	local bin=$BATS_RUN_TMPDIR/bin from

	AS_USER=(env)
	[ "$EUID" = 0 ] || return 0
	chmod a+x "$BATS_RUN_TMPDIR" "$BATS_TEST_TMPDIR" "${BATS_TEST_TMPDIR%/*}"
	mkdir -p "$BATS_TEST_TMPDIR/user"
	chown $NOBODY:$NOBODY "$BATS_TEST_TMPDIR"/{user,work}
	# The checkout may be closed to others.
	if [ ! -d "$bin" ]; then
		from=${OPROF_BIN:-$OPROF_BUILD}
		mkdir -m 755 "$bin"
		find "$from" -maxdepth 1 -type f -executable -name 'o[pc]*' -exec cp -t "$bin" {} +
	fi
	AS_USER=(setpriv --reuid "$NOBODY" --regid "$NOBODY" --clear-groups env
		HOME="$BATS_TEST_TMPDIR/user" PATH="$bin:/usr/local/bin:/usr/bin:/bin")
}

# as_user COMMAND...: as "nobody" if the tests run as root, with a home of its own.
as_user() {
	prepare_user && "${AS_USER[@]}" "$@"
}

# These are the reasons to skip that scripts/test expects.
need_root() {
	[ "$EUID" = 0 ] || skip "needs root"
}

# CI builds with BPF, so it does not expect the second reason.
need_bpf() {
	need_root
	! grep -qs 'undef OP_HAVE_BPF' "$OPROF_BUILD/config.h" || skip "built without BPF"
}

# The stock kernels of Debian and Ubuntu deny perf events to ordinary users.
need_user_recording() {
	[ "$(</proc/sys/kernel/perf_event_paranoid)" -le 2 ] || skip "only root may record"
}

# not_under_sanitizers WHY
not_under_sanitizers() {
	[ -z "${OPROF_SANITIZED-}" ] || skip "not under sanitizers: $1"
}

# stat_of NAME [OPREPORT_ARGUMENT...]: one value of "opreport --stats".
stat_of() {
	opreport --stats "${@:2}" | awk -v name="$1" '$1 == name { print $2; n++ } END { exit !n }'
}

# assert_none_lost [OPREPORT_ARGUMENT...]: only the BPF source counts the ticks that never came, as
# while another test updates a BPF map. Those are no fault of the daemon's.
assert_none_lost() {
	local missed=0

	[ "$(stat_of source "$@")" != bpf ] || missed=$(stat_of lost_other "$@")
	assert_equal "$(stat_of lost "$@")" "$missed" || return
	# Only an emulated CPU stalls for much of its time.
	[ -n "${OPROF_KERNEL-}" ] || assert_between "$missed" 0 $(($(stat_of samples "$@") / 20 + 20))
}

# folded_names [OPREPORT_ARGUMENT...]: folded stacks, in which no frame has a file without a line.
folded_names() {
	local text

	text=$(opreport --format=folded "$@") && sed -E 's/ \([^;()]*[^;()0-9:][0-9]*\)(;| [0-9]+$)/\1/g' <<<"$text"
}

# share_of REGEX [OPREPORT_ARGUMENT...]: the percentage of samples whose folded stack, without
# its count, matches the extended REGEX.
share_of() {
	folded_names "${@:2}" | REGEX=$1 awk '{
		count = $NF; all += count; sub(/ [0-9]+$/, "")
		if ($0 ~ ENVIRON["REGEX"]) some += count
	} END { if (!all) exit 1; printf "%.2f\n", 100 * some / all }'
}

# assert_between VALUE LOW HIGH
assert_between() {
	# Starting awk is slow under emulation, and a whole number that passes does not need it.
	[[ "$1 $2 $3 " =~ ^(-?(0|[1-9][0-9]{0,17})\ ){3}$ ]] && (($1 >= $2 && $1 <= $3)) && return
	awk -v v="$1" -v low="$2" -v high="$3" \
		'BEGIN { exit !(v ~ /^-?[0-9.]+$/ && v >= low && v <= high) }' ||
		fail "'$1' is not between $2 and $3"
}

# assert_near VALUE EXPECTED TOLERANCE
assert_near() {
	local bounds

	bounds=$(awk "BEGIN { print $2 - $3, $2 + $3 }") &&
		assert_between "$1" "${bounds% *}" "${bounds#* }"
}

# assert_at_least VALUE LOW
assert_at_least() {
	assert_between "$1" "$2" 999999999999999999
}

assert_equal() {
	[ "$1" = "$2" ] || fail "got:" "$1" "expected:" "$2"
}

# assert_contains TEXT PART
assert_contains() {
	[[ $1 == *"$2"* ]] || fail "'$2' is not in:" "$1"
}

assert_lacks() {
	[[ $1 != *"$2"* ]] || fail "'$2' is in:" "$1"
}

# assert_matches TEXT REGEX: some line matches the extended REGEX.
assert_matches() {
	grep -aqE -- "$2" <<<"$1" || fail "no line matches '$2' in:" "$1"
}

# refuses PART COMMAND...: COMMAND exits 1 with one line on stderr, which holds PART and a cure.
refuses() {
	run --separate-stderr "${@:2}"
	[ "$status" = 1 ] || fail "exit status $status from: ${*:2}" "$output" "$stderr" || return
	[[ $stderr != *$'\n'* && $stderr == *'; '* ]] ||
		fail "not one line with a cure:" "$stderr" || return
	assert_contains "$stderr" "$1"
}
