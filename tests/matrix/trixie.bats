# SPDX-License-Identifier: GPL-2.0-or-later

export RELEASE=trixie
load helpers

@test "on a bare Debian 13, the demo works and then the tests pass" {
	demo_then_tests
}

@test "on a bare Debian 13, both work in the other order, and after packages are added" {
	tests_then_demo_then_more_packages
}
