# SPDX-License-Identifier: GPL-2.0-or-later
# For the files named arm64-*, whose tests run on the host and boot the arm64 guest. They build
# nothing: scripts/test has made "all tools guest-programs" for both architectures.
# shellcheck source=tests/cli/helpers.bash
. "$(dirname "${BASH_SOURCE[0]}")/../cli/helpers.bash"

# in_arm64 [OPTION...] -- COMMAND...: the options are those of scripts/vm.
in_arm64() {
	"$TOP/scripts/vm" --arch arm64 --no-build --timeout 7200 "$@" 3>&-
}

# passes_in_arm64 [OPTION...] -- BATS_ARGUMENT...: runs those tests there, but for the ones tagged
# x86 or native. Paths start at the top of the checkout. It fails unless some ran and none was skipped.
passes_in_arm64() {
	local options=() log=$BATS_TEST_TMPDIR/guest.tap

	while [ "$1" != -- ]; do
		options+=("$1")
		shift
	done
	(cd "$TOP" && in_arm64 "${options[@]}" -- env LC_ALL=C bats --tap --timing \
		--filter-tags '!x86,!native' "${@:2}") 2>&1 | tee "$log" | sed -u 's/^/# /' >&3
	[ "${PIPESTATUS[0]}" = 0 ] || fail "$(grep -av '^ok ' "$log")" || return
	assert_matches "$(<"$log")" '^ok 1 ' && assert_equal "$(grep -ai '^ok .*# skip' "$log")" ''
}

# arm64_dir small|large|tools: prints the directory of that root, or of the cross compilers.
arm64_dir() {
	"$TOP/scripts/guest/root" "$1"
}

# cross_compile NAME [FLAG...]: as "compile", for arm64 and with signed return addresses.
cross_compile() {
	local prefix

	prefix=$(arm64_dir tools)/bin/aarch64-linux-gnu || return
	CC=$prefix-gcc CXX=$prefix-g++ compile "$1" -mbranch-protection=standard "${@:2}"
}
