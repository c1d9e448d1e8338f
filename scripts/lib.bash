# SPDX-License-Identifier: GPL-2.0-or-later
# The scripts share this file, which says where things are and how each kind of build is made.

top=$(dirname "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")")
build=$(readlink -m "${OPROF_BUILD:-$top/build}")
# shellcheck disable=SC2034 # The scripts use these.
cache=$(readlink -m "${OPROF_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/oprof}")
# shellcheck disable=SC2034
host_arch=${HOSTTYPE/x86_64/x86} host_arch=${host_arch/aarch64/arm64}
generated='' shared_under=''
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

# Prints a checksum of all that decides what configure finds: the place of the sources, its own
# inputs, the installed packages, and the arguments given here.
configure_checksum() {
	{
		printf '%s\n' "$top" "$@"
		cat "$top/configure.ac" "$top"/m4/*.m4
		! command -v dpkg-query || dpkg-query -W -f '${db:Status-Status} ${Package} ${Version}\n'
	} | sha256sum
}

# Makes ./configure, unless this script has done so already.
generate() {
	[ -z "$generated" ] || return 0
	quietly flock "$top/autogen.sh" sh "$top/autogen.sh" || return
	# Autoconf leaves an unchanged script with its old time.
	[ "$top/configure" -nt "$top/configure.ac" ] || touch "$top/configure"
	generated=yes
}

# configure_in DIR [ARGUMENT...]: configures DIR, unless nothing has changed since the last time.
configure_in() (
	checksum=$(configure_checksum "${@:2}")
	mkdir -p "$1" && cd "$1" && exec 9<. && flock 9 || exit
	shift
	if [ -e Makefile ] && [ "$top/configure" -nt "$top/configure.ac" ] &&
		grep -qsxF "$checksum" configured; then
		exit 0
	fi
	# A directory that was configured by hand keeps its options.
	[ $# -gt 0 ] || [ ! -x config.status ] || eval "set -- $(./config.status --config)"
	# Make cannot tell that a compiler or a library is another one, and its lists of
	# dependencies may name sources that have moved.
	rm -f configured
	find . \( -name '*.o' -o -name '*.Po' \) -delete
	generate && quietly "$top/configure" "$@" && echo "$checksum" >configured
)

# share_objects DIR: has make_in compile through ccache, which takes the paths under DIR as
# relative. So a new checkout compiles only what no other has, wherever it is.
share_objects() {
	export CCACHE_DIR=$cache/ccache CCACHE_MAXSIZE=2G CCACHE_BASEDIR=$1
	# A miss would otherwise cost a second run of the preprocessor.
	export CCACHE_DEPEND=1
	shared_under=$1
}

# make_in DIR [ARGUMENT...]
make_in() {
	# shellcheck disable=SC2016 # Make expands the variable.
	[ -z "$shared_under" ] ||
		set -- "$@" CC="ccache $(make_value "$1" '$(CC)') -fdebug-prefix-map=$shared_under=."
	quietly flock "$1" make -s -j"$(nproc)" -C "$@"
}

# Each of these configures and builds a directory of its own, and takes make's arguments.
build_plain() {
	configure_in "$build" && make_in "$build" "$@"
}

build_sanitized() {
	configure_in "$build-san" CC=clang CFLAGS="$sanitize" && make_in "$build-san" "$@"
}

build_for_races() {
	configure_in "$build-tsan" CC=clang CFLAGS='-O0 -g -fsanitize=thread' &&
		make_in "$build-tsan" "$@"
}

build_for_fuzzing() {
	configure_in "$build-fuzz" CC=clang CFLAGS="$sanitize -fsanitize=fuzzer-no-link" &&
		make_in "$build-fuzz" "$@"
}

configure_for_arm64() {
	local tools

	tools=$("$top/scripts/guest/root" tools) || return
	PATH=$tools/bin:$PATH configure_in "$build-arm64" --host=aarch64-linux-gnu \
		CC="$tools/bin/aarch64-linux-gnu-gcc" CFLAGS='-O2 -g -mbranch-protection=standard' \
		PKG_CONFIG="$tools/bin/aarch64-linux-gnu-pkg-config"
}

build_for_arm64() {
	configure_for_arm64 && make_in "$build-arm64" "$@"
}

# kbuild DIR [ARGUMENT...]: runs make in the tree of a kernel that scripts/guest/kernel prepared.
kbuild() {
	local make=make

	[ ! -x "$1/make" ] || make=$1/make
	env -u MAKEFLAGS "$make" -C "$1/build" "${@:2}"
}

# make_value DIR TEXT: prints TEXT with the variables of that build's Makefile expanded.
make_value() {
	make -s --no-print-directory -C "$1" -o Makefile --eval="op-value: ; @echo $2" op-value
}

# link_fuzzer DIR NAME: builds DIR/fuzz/NAME from tests/fuzz/NAME.c and the libraries in DIR.
link_fuzzer() {
	local compiler libraries

	# shellcheck disable=SC2016 # Make expands the variables.
	{
		read -ra compiler < <(make_value "$1" '$(COMPILE) -Wno-missing-prototypes -Werror')
		read -ra libraries < <(make_value "$1" '$(AM_LDFLAGS) $(UNIT_LIBS)')
	}
	mkdir -p "$1/fuzz"
	quietly env -C "$1" "${compiler[@]}" -fsanitize=fuzzer -o "fuzz/$2" "$top/tests/fuzz/$2.c" \
		"${libraries[@]}"
}

# debian_mirror [LABEL]: prints the address from which this machine's apt takes Debian's archive,
# or the archive with that label, such as Debian-Security. It fails if apt has no list from there.
debian_mirror() {
	# shellcheck disable=SC2016 # apt expands the field.
	apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' "Label: ${1:-Debian}" |
		sed -n 1p | grep .
}

# Lists the project's files, relative to the top. It does not ask git, which a tarball lacks.
project_files() {
	(cd "$top" && find . \( -name .git -o -path './build*' -o -name 'autom4te.cache' \
		-o -name node_modules -o -name __pycache__ -o -name corpus -o -name released -o -name oprofile_data \
		-o -name .mypy_cache \) -prune -o -type f ! -name '*~' ! -path ./configure -printf '%P\n' |
		LC_ALL=C sort)
}
