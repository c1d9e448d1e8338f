#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The main job from the tarball, and from the Debian packages, each installed outside the checkout.

load ../cli/helpers

setup_file() {
	export TARBALL=$BATS_FILE_TMPDIR/oprof.tar.gz
	flock "$OPROF_BUILD" make -s -C "$OPROF_BUILD" dist
	mv "$OPROF_BUILD"/oprof-*.tar.gz "$TARBALL"
	"$TOP/scripts/guest/kernel" 6.1 >"$BATS_FILE_TMPDIR/kernel"
}

# through_ccache COMMAND...: for a build under the test's directory. scripts/test names the cache.
through_ccache() {
	PATH=/usr/lib/ccache:$PATH CCACHE_BASEDIR=$BATS_TEST_TMPDIR "$@"
}

# main_job BINDIR
main_job() {
	local PATH=$1:/usr/bin:/bin source=bpf

	[ "$EUID" = 0 ] || source=perf
	compile split
	use_session --start
	./split 300
	opcontrol --shutdown
	assert_equal "$(stat_of source --session-dir=session)" $source
	assert_near "$(share_of ';main;work;half' --session-dir=session comm:split)" 50 8
	opreport --session-dir=session --format=html -o page.html
	assert_contains "$(<page.html)" three_tenths
	assert_contains "$(opannotate --session-dir=session -a -i half)" '<half>:'
}

# A program names each library that it loads, whether at its start or later.
assert_needs_no_binutils() {
	assert_equal "$(grep -aoE 'lib(opcodes|bfd|sframe)[-.0-9a-z]*\.so' "$@")" ''
}

@test "the tarball has every file of the project" {
	# shellcheck source=scripts/lib.bash
	missing=$(comm -23 <(. "$TOP/scripts/lib.bash" && project_files) \
		<(tar -tzf "$TARBALL" | cut -d / -f 2- | LC_ALL=C sort))
	assert_equal "$(grep -v '^\.ci/\|\.gitignore$' <<<"$missing")" ''
}

# The packages are built with Debian's own layout of headers and libraries. So this has Fedora's,
# where libopcodes.so is a linker script and demangle.h has no folder.
@test "the tarball builds apart from its sources, as on Fedora, installs, works, and uninstalls" {
	tar -xzf "$TARBALL"
	chmod -R a-w oprof-*
	cp -rs /usr/include include
	mv include/libiberty/* include
	mkdir lib build
	echo "INPUT ( $(gcc -print-file-name=libopcodes.a) -lbfd )" >lib/libopcodes.so
	flags="-nostdinc -isystem $(gcc -print-file-name=include)"
	flags+=" -isystem $PWD/include/$(gcc -print-multiarch) -isystem $PWD/include"
	(cd build && sh ../oprof-*/configure -q --prefix="$PWD/../prefix" CFLAGS=-O0 CPPFLAGS="$flags" \
		LDFLAGS="-L$PWD/../lib" && through_ccache make -s install)
	assert_contains "$(<build/config.h)" 'OP_DEMANGLE_H <demangle.h>'
	assert_needs_no_binutils prefix/bin/opannotate prefix/bin/opreport
	main_job "$PWD/prefix/bin"
	make -s -C build uninstall distclean
	assert_equal "$(find prefix build ! -type d)" ''
	chmod -R u+w oprof-*
}

@test "the packages build without lintian errors, work, and leave the service off" {
	tar -xzf "$TARBALL"
	DEB_BUILD_OPTIONS='nocheck noopt' through_ccache env -C oprof-*/ dpkg-buildpackage -b -uc -us -J1 \
		>log 2>&1 || fail "$(tail -n 30 log)"
	lintian --allow-root --fail-on error ./*.changes
	dpkg-deb -R oprof_*.deb root
	dpkg-deb -x oprof-dkms_*.deb root
	main_job "$PWD/root/usr/bin"
	assert_needs_no_binutils root/usr/bin/*
	assert_contains "$(dpkg-deb -f oprof_*.deb Built-Using)" \
		"binutils (= $(dpkg-query -W -f '${source:Version}' binutils-dev))"
	assert_lacks "$(dpkg-deb -f oprof_*.deb Depends)" binutils
	assert_contains "$(<root/DEBIAN/postinst)" 'addgroup --quiet --system oprofile'
	assert_lacks "$(<root/DEBIAN/postinst)" 'was-enabled defaults to true'
	for unit in oprof.service oprof-send.service; do
		installed=$(find root -name $unit)
		sed "s|/usr/bin/|$PWD/root&|; /^Documentation/d" "$installed" >$unit
		assert_equal "$(systemd-analyze verify ./$unit 2>&1 | grep oprof)" ''
	done
	make -s -C "$(cat "$BATS_FILE_TMPDIR/kernel")/build" M="$(echo "$PWD"/root/usr/src/oprof-*)" \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules
}
