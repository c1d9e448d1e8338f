# SPDX-License-Identifier: GPL-2.0-or-later
# Debian 12's libdw cannot read a .dwp.

load conda

@test "the tests of split DWARF pass on a libdw that reads a .dwp" {
	prefix=$(conda_env elfutils 'elfutils>=0.191')
	mkdir lib
	cp -a "$prefix"/lib/lib{dw,elf}{-0*.so,.so.1} lib
	export LD_LIBRARY_PATH=$PWD/lib
	assert_contains "$(ldd "$(command -v opreport)")" "$PWD/lib/libdw.so.1"
	bats --tap "$TOP/tests/cli/split-dwarf.bats"
}
