# SPDX-License-Identifier: GPL-2.0-or-later
# What the scripts share: where things are, and the ways to build.

top=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
build=$(readlink -m "${OPROF_BUILD:-$top/build}")
sanitize='-O1 -g -fno-omit-frame-pointer -fsanitize=address,undefined -fno-sanitize-recover=all'

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# Shows a command's output only if it fails.
quietly() {
	local output

	output=$("$@" 2>&1) && return
	tail -n 60 <<<"$output" >&2
	return 1
}

# configure_in DIR [ARGUMENT...]
configure_in() {
	[ -x "$top/configure" ] || quietly env -C "$top" ./autogen.sh || return
	mkdir -p "$1"
	[ -e "$1/Makefile" ] || quietly env -C "$1" "$top/configure" "${@:2}"
}

# make_in DIR [ARGUMENT...]
make_in() {
	quietly flock "$1" make -s -j"$(nproc)" -C "$@"
}

# Each takes make's arguments.
build_plain() {
	configure_in "$build" && make_in "$build" "$@"
}

build_sanitized() {
	configure_in "$build-san" CC=clang CFLAGS="$sanitize" && make_in "$build-san" "$@"
}

build_for_races() {
	configure_in "$build-tsan" CC=clang CFLAGS='-O1 -g -fsanitize=thread' &&
		make_in "$build-tsan" "$@"
}

build_for_fuzzing() {
	configure_in "$build-fuzz" CC=clang CFLAGS="$sanitize -fsanitize=fuzzer-no-link" &&
		make_in "$build-fuzz" "$@"
}

# make_value DIR TEXT: TEXT with the variables of that build's Makefile expanded.
make_value() {
	make -s --no-print-directory -C "$1" -o Makefile --eval="op-value: ; @echo $2" op-value
}

# link_fuzzer DIR NAME: builds DIR/fuzz/NAME from tests/fuzz/NAME.c and the libraries in DIR.
link_fuzzer() {
	local flags libraries

	# shellcheck disable=SC2016 # for make to expand
	{
		read -ra flags < <(make_value "$1" '$(COMPILE) -Wno-missing-prototypes -Werror')
		read -ra libraries < <(make_value "$1" '$(AM_LDFLAGS) $(UNIT_LIBS)')
	}
	mkdir -p "$1/fuzz"
	quietly env -C "$1" "${flags[@]}" -fsanitize=fuzzer -o "fuzz/$2" "$top/tests/fuzz/$2.c" \
		"${libraries[@]}"
}

# The project's files, relative to the top. A tarball has no git to ask.
project_files() {
	(cd "$top" && find . \( -name .git -o -path './build*' -o -name 'autom4te.cache' \
		-o -name node_modules -o -name __pycache__ -o -name corpus -o -name released -o -name oprofile_data \
		-o -name .mypy_cache \) -prune -o -type f ! -name '*~' ! -path ./configure -printf '%P\n' |
		LC_ALL=C sort)
}
