# SPDX-License-Identifier: GPL-2.0-or-later
# Takes Debian's packages without installing them, and keeps what is made of them in OPROF_CACHE.

# shellcheck source=scripts/lib.bash
. "$(dirname "${BASH_SOURCE[0]}")/../lib.bash"

# use_debian SUITE ARCH...: points apt at that release on this machine's mirror, as if nothing were
# installed. Its state is in ./apt, so the machine's own apt does not change.
use_debian() {
	local mirror security architectures

	mirror=$(debian_mirror) || die "apt knows no mirror of Debian; run 'apt-get update'"
	security=$(debian_mirror Debian-Security) || security=$mirror-security
	architectures=$(IFS=, && echo "${*:2}")
	mkdir -p apt/{lists/partial,archives/partial,none}
	touch apt/status
	echo "deb $mirror $1 main" >apt/sources.list
	[ "$1" = sid ] || echo "deb $security $1-security main" >>apt/sources.list
	cat >apt/config <<-END
		Dir::Etc::SourceList "$PWD/apt/sources.list";
		Dir::Etc::SourceParts "$PWD/apt/none";
		Dir::Etc::PreferencesParts "$PWD/apt/none";
		Dir::State::Lists "$PWD/apt/lists";
		Dir::State::status "$PWD/apt/status";
		Dir::Cache "$PWD/apt";
		APT::Architecture "$2";
		APT::Architectures "$architectures";
		APT::Install-Recommends "false";
		Acquire::Languages "none";
	END
	export APT_CONFIG=$PWD/apt/config
	apt-get update --error-on=any
}

# Unpacks the packages that have been downloaded into the directory $1, where /usr is merged.
extract() {
	local name deb

	for name in bin sbin lib lib64; do
		mkdir -p "$1/usr/$name"
		ln -sfn "usr/$name" "$1/$name"
	done
	for deb in ./*.deb; do
		dpkg-deb --fsys-tarfile "$deb" | tar -x -C "$1" --keep-directory-symlink --no-same-owner \
			--exclude=./usr/share/{doc,info,locale,man}
		rm "$deb"
	done
}

# unpack DIR PACKAGE...: unpacks just these.
unpack() {
	apt-get download "${@:2}"
	extract "$1"
}

# unpack_closure DIR PACKAGE...: unpacks these and all that they depend on, after use_debian.
unpack_closure() {
	local link target up

	apt-get install -y --download-only -o Dir::Cache::Archives="$PWD/apt/archives" "${@:2}"
	mv apt/archives/*.deb .
	extract "$1"
	# Seen from outside, a link with an absolute target would lead to the host's file.
	find "$1" -type l -lname '/*' -printf '%P\t%l\n' | while IFS=$'\t' read -r link target; do
		up=${link//[^\/]/}
		ln -sfn "${up//\//../}${target#/}" "$1/$link"
	done
}

# write_wrapper FILE COMMAND...: makes a script that runs COMMAND with its own arguments added.
write_wrapper() {
	printf '#!/bin/sh\nexec %s"$@"\n' "$(printf '%q ' "${@:2}")" >"$1"
	chmod +x "$1"
}

# prepare NAME COMMAND...: runs COMMAND, once, in an empty directory of the cache, and prints that.
prepare() {
	mkdir -p "$cache"
	dir=$cache/$1
	exec 9>"$dir.lock"
	flock 9
	if [ ! -e "$dir/ready" ]; then
		[ ! -t 2 ] || echo "Preparing $dir" >&2
		rm -rf "$dir"
		mkdir "$dir"
		trap 'tail -n 15 "$dir.log" >&2; echo "cannot prepare $dir; see $dir.log" >&2' EXIT
		(
			unset MAKEFLAGS MAKELEVEL CC CFLAGS
			cd "$dir" || exit
			"${@:2}"
			rm -rf apt
			touch ready
		) >"$dir.log" 2>&1
		trap - EXIT
	fi
	echo "$dir"
}
