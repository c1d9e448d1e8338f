# SPDX-License-Identifier: GPL-2.0-or-later
# For tests that run on the host and boot a guest. They build nothing: scripts/test has made
# "all tools guest-programs" for both architectures.
# shellcheck source=tests/cli/helpers.bash
. "$(dirname "${BASH_SOURCE[0]}")/../cli/helpers.bash"

# Each test gets a HOME of its own, where it would fetch or build every kernel and root again.
export OPROF_CACHE=${OPROF_CACHE:-$HOME/.cache/oprof}

# in_guest ARCH [OPTION...] -- COMMAND...: the options are those of scripts/vm.
in_guest() {
	"$TOP/scripts/vm" --arch "$1" --no-build --timeout 7200 "${@:2}" 3>&-
}

# passes_in ARCH [OPTION...] -- BATS_ARGUMENT...: runs those tests there, but for the ones tagged
# native or with the other architecture. Paths start at the top of the checkout. It fails unless
# some ran and none was skipped.
passes_in() {
	local options=() log=$BATS_TEST_TMPDIR/guest.tap other=x86

	[ "$1" != x86 ] || other=arm64
	while [ "$1" != -- ]; do
		options+=("$1")
		shift
	done
	(cd "$TOP" && in_guest "${options[@]}" -- env LC_ALL=C bats --tap --timing \
		--filter-tags "!$other,!native" "${@:2}") 2>&1 | tee "$log" | sed -u 's/^/# /' >&3
	[ "${PIPESTATUS[0]}" = 0 ] || fail "$(grep -av '^ok ' "$log")" || return
	assert_matches "$(<"$log")" '^ok 1 ' && assert_equal "$(grep -ai '^ok .*# skip' "$log")" ''
}
