#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later

load ../cli/helpers

@test "make distcheck passes" {
	"$TOP/configure" -q
	make -s -j"$(nproc)" distcheck
}
