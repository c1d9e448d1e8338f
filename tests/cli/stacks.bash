# SPDX-License-Identifier: GPL-2.0-or-later
# For tests of stacks. A guest runs those without the tag "native", on OPROF_SOURCE or the driver.

if [ -n "${OPROF_KERNEL-}" ]; then
	[ "${OPROF_SOURCE:-module}" != module ] || modprobe oprofile
	FREQUENCY=500
	# The arm64 guest has a cycle counter, which is then the default event. Its interrupts are so
	# slow there that the kernel would lower their rate.
	if [ "$HOSTTYPE" = aarch64 ]; then
		unset LIBPFM_FORCE_PMU
		echo 0 >/proc/sys/kernel/perf_cpu_time_max_percent
	fi
fi

# record COMMAND...: leaves its folded stacks in ./folded. See paced.bash for HOLD_BACK.
record() {
	${HOLD_BACK:+"$HOLD_BACK"} operf --frequency="${FREQUENCY:-4000}" "$@" 2>operf.err ||
		fail "$*: status $?" "$(<operf.err)" || return
	folded_names >folded 2>warnings
}

# time_for SAMPLES: the milliseconds of CPU time that give that many. A share needs as many in a guest.
time_for() {
	echo $(($1 * 1000 / ${FREQUENCY:-4000}))
}

# stacks_of PART: the folded stacks that match an extended regex, without counts or kernel frames.
stacks_of() {
	sed -E 's/ [0-9]+$//; s/;[^;]*_\[k\]//g' folded | grep -E -- "$1" | sort -u
}

# assert_all PART WHOLE: some stack matches PART, and each one that does matches WHOLE.
assert_all() {
	local stacks wrong

	stacks=$(stacks_of "$1")
	[ -n "$stacks" ] || fail "no stack matches '$1' in:" "$(head -c 3000 folded)" || return
	wrong=$(grep -vE -- "$2" <<<"$stacks") || return 0
	fail "these do not match '$2':" "${wrong:0:3000}"
}

# Where a complete stack of a C program starts; its C library may have no names.
# shellcheck disable=SC2034
MAIN='^[^;]+;_start;([^;]+;){2}main'
