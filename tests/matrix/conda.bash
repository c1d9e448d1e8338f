# SPDX-License-Identifier: GPL-2.0-or-later
# For tests of runtimes that are newer than Debian's, which micromamba takes from conda-forge.
# shellcheck source=tests/cli/helpers.bash
. "$(dirname "${BASH_SOURCE[0]}")/../cli/helpers.bash"

# conda_env NAME SPEC...: prints the prefix of an environment, which is kept for later runs.
conda_env() {
	local prefix=$OPROF_BUILD/conda/$1

	if [ ! -e "$prefix/complete" ]; then
		command -v micromamba >/dev/null || fail "install micromamba, and put it in PATH" || return
		rm -rf "$prefix"
		micromamba create -q -y -p "$prefix" -c conda-forge "${@:2}" >&2 || return
		touch "$prefix/complete"
	fi
	echo "$prefix"
}
