#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# Compressed sections give the same answers as plain ones, in every format.

load helpers

# describe FILE ADDRESS
describe() {
	"$OPROF_BUILD/tests/tools/symbolize" "$1" <<<"$2"
}

@test "a module's DWARF is relocated however it is compressed" {
	compile stacks/inlined -c -fno-reorder-functions -o plain.ko
	address=$(nm plain.ko | awk '$3 == "outer" { print $1 }')
	assert_matches "$(describe plain.ko "$address")" '\| outer inlined\.cc:[0-9]+$'
	for format in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$format plain.ko $format.ko
		assert_equal "$(describe $format.ko "$address")" "$(describe plain.ko "$address")"
	done
}

@test "a stripped function has its bounds from .debug_frame however that is compressed" {
	seq -f 'int f%g(int n) { return n + 1; }' 50 >many.c
	gcc -g -fno-asynchronous-unwind-tables -fvisibility=hidden -shared -o plain many.c
	read -r address size < <(nm -S plain | awk '$4 == "f7" { print $1, $2 }')
	objcopy --strip-all --keep-section=.debug_frame plain
	for format in zlib zlib-gnu zstd; do
		objcopy --compress-debug-sections=$format plain $format
		assert_matches "$(readelf -SW $format)" '\.zdebug_frame|\.debug_frame .* C '
		assert_equal "$(describe $format "$address")" "$(printf '%x %x ?' "0x$address" "0x$size")"
	done
}
