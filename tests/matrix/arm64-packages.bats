# SPDX-License-Identifier: GPL-2.0-or-later
# A native build on arm64, from the tarball to an installed package.

load arm64

build_and_record() {
	set -e
	ln -s /usr/lib/database /var/lib/dpkg
	cd /tmp
	tar -xzf "$OLDPWD"/oprof-*.tar.gz
	(cd oprof-* && DEB_BUILD_OPTIONS='nocheck noopt' dpkg-buildpackage -b -uc -us >../log 2>&1) ||
		{ tail -n 30 log && false; }
	dpkg-deb -f oprof_*.deb Architecture Depends
	dpkg-deb -x oprof_*.deb root
	PATH=$PWD/root/usr/bin:/usr/bin:/bin
	operf --frequency=250 xz -c /usr/bin/bash >/dev/null
	opreport --stats
	opannotate --hot
}

@test "the packages build on arm64, and their commands record and annotate" {
	shared=$(mktemp -d /var/tmp/oprof-packages.XXXXXX)
	flock "$OPROF_BUILD" make -s -C "$OPROF_BUILD" dist
	mv "$OPROF_BUILD"/oprof-*.tar.gz "$shared"
	cd "$shared"
	run in_guest arm64 --root builder -- bash -c "$(declare -f build_and_record); build_and_record"
	rm -r "$shared"
	[ "$status" = 0 ] || fail "$output"
	assert_matches "$output" '^Architecture: arm64$'
	assert_matches "$output" '^Depends: .*libbpf1.*libdw1'
	assert_matches "$output" '^source +bpf$'
	assert_matches "$output" '^stacks_complete +[1-9][0-9]+$'
	assert_matches "$output" $':\t(ldr|cmp|add)'
}
