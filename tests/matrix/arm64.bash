# SPDX-License-Identifier: GPL-2.0-or-later
# For the files named arm64-*, whose tests boot the arm64 guest.
# shellcheck source=tests/matrix/guest.bash
. "$(dirname "${BASH_SOURCE[0]}")/guest.bash"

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
