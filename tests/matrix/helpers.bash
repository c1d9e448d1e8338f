# SPDX-License-Identifier: GPL-2.0-or-later
# These tests run scripts/demo and scripts/test as a newcomer would, on a Debian that has nothing
# but its required packages. A file sets RELEASE, and each of its tests gets a fresh chroot of it.
# shellcheck source=tests/cli/helpers.bash
. "$(dirname "${BASH_SOURCE[0]}")/../cli/helpers.bash"

# Prints the chroot's sources.list, which names the mirrors that this machine uses.
apt_sources() (
	# shellcheck source=scripts/lib.bash
	. "$TOP/scripts/lib.bash"
	mirror=$(debian_mirror) || die "apt knows no mirror of Debian; run 'apt-get update'"
	echo "deb $mirror $RELEASE main"
	! mirror=$(debian_mirror Debian-Security) || echo "deb $mirror $RELEASE-security main"
)

# Prints the settings with which this machine's apt reaches its mirrors, such as a proxy.
apt_settings() {
	apt-config dump Acquire::http Acquire::https Acquire::Check-Valid-Until Acquire::Check-Date
}

setup() {
	need_root
	common_setup
	apt_sources >sources.list
	apt_settings >apt.conf
	ROOT=$(mktemp -d "/var/tmp/oprof-$RELEASE.XXXXXX")
	chmod 755 "$ROOT"
	unshare --mount --propagation private mmdebstrap --quiet --mode=root --variant=minbase \
		--aptopt=apt.conf --dpkgopt=force-unsafe-io "$RELEASE" "$ROOT" sources.list
	cp /etc/hosts "$ROOT/etc/"
	mkdir "$ROOT/root/oprof"
	git -C "$TOP" ls-files -z --cached --others --exclude-standard |
		tar -C "$TOP" -c --null --files-from=- --ignore-failed-read |
		tar -C "$ROOT/root/oprof" -x --no-same-owner
	# The log outlives the chroot, and can be followed while the test runs.
	LOG=$OPROF_BUILD/test-logs/matrix-$RELEASE-$BATS_TEST_NUMBER.out
	mkdir -p "${LOG%/*}"
	: >"$LOG"
}

# The mounts were all in private namespaces. Even so, rm is told to stay out of any that it meets.
teardown() {
	[ -n "${ROOT-}" ] || return 0
	[ ! -d "$ROOT/root/oprof/build/test-logs" ] || cp -rT "$ROOT/root/oprof/build/test-logs" "${LOG%.out}"
	rm -rf --one-file-system "$ROOT"
}

# inside COMMAND...: runs COMMAND in the chroot's checkout, and leaves what it printed in ./out.
inside() {
	"$TOP/tests/matrix/enter" "$ROOT" env -C /root/oprof "$@" 2>&1 </dev/null 3>&- |
		tee -a "$LOG" >out
	[ "${PIPESTATUS[0]}" = 0 ] || fail "'$*' failed; see $LOG" "$(tail -n 100 out)"
}

assert_demo_works() {
	inside scripts/demo
	assert_matches "$(<out)" '^ *[0-9]+ +[0-9.]+ cc1plus$'
	assert_matches "$(<out)" '^  toplev::main'
	assert_contains "$(<"$ROOT/root/oprof/build/demo/report.html")" toplev::main
}

# assert_tests_pass [STAGE...]
assert_tests_pass() {
	inside scripts/test "$@"
	assert_matches "$(tail -n 1 out)" '^[1-9][0-9]* passed, 0 failed$'
}

configured_at() {
	stat -c %y "$ROOT/root/oprof/build/config.status"
}

demo_then_tests() {
	local stages

	read -ra stages <<<"${OPROF_MATRIX_STAGES-}"
	assert_demo_works
	assert_tests_pass "${stages[@]}"
}

# The stage "unit" is short, yet it builds and links every test program.
tests_then_demo_then_more_packages() {
	local before

	assert_tests_pass unit
	before=$(configured_at)
	assert_demo_works
	assert_equal "$(configured_at)" "$before"

	inside scripts/deps kernel
	assert_matches "$(<out)" '^Installing '
	assert_demo_works
	[ "$(configured_at)" != "$before" ] || fail "the build was not configured again"
	assert_tests_pass unit
}
