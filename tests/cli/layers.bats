#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The checks that keep the code's layout: each must fail on the fault that it is there for.

load helpers

copy_source() {
	cp -r "$TOP"/{libop,daemon,utils,module} .
}

# refused FILE LINE MESSAGE: scripts/layers fails with MESSAGE once LINE is added to FILE.
refused() {
	touch "$1"
	cp "$1" before
	echo "$2" >>"$1"
	run "$TOP/scripts/layers" .
	mv before "$1"
	assert_equal "$status" 1
	assert_contains "$output" "$3"
}

@test "an include against the layers is refused" {
	copy_source
	"$TOP/scripts/layers" .
	refused daemon/main.c '#include "utils/common/cli.h"' 'daemon/ may not include utils/common/cli.h'
	refused libop/event/spec.c '#include <libop/control/packet.h>' 'may not include libop/control/'
	refused libop/base/map.c '#include "../elf/elf.h"' 'may not include libop/elf/elf.h'
	refused daemon/loop.c '#include "module/run.h"' 'may not include module/run.h'
	touch libop/arch/x86/new.h
	refused libop/unwind/unwind.c '#include "libop/arch/x86/new.h"' 'may not include libop/arch/x86/'
	mkdir libop/new
	refused libop/new/new.c '' 'libop/new/ has no place among the layers'
}

@test "a circle in the driver, a type's name used twice and an unchecked error are refused" {
	copy_source
	refused module/buffer.c '#include "device.h"' 'form a circle'
	refused daemon/loop.c 'struct op_map {' 'has a type op_map too'
	refused daemon/log.h 'struct op_error *op_new(void);' 'op_new() needs op_must_check'
	refused daemon/log.c 'static struct op_error *own(void)' 'own() needs op_must_check'
}

@test "a register or an instruction outside an arch folder is refused" {
	copy_source
	for word in OP_REG_AX OP_REG_X19 ZYDIS_MNEMONIC_RET op_a64_decode __aarch64__ rbp x30 tpidr_el0 paciasp; do
		echo "/* $word */"
	done >>libop/unwind/walk.c
	echo '__asm__ volatile("nop");' >>libop/unwind/walk.c
	echo '/* rbp, x30 */' | tee -a libop/runtime/v8/arch/x86.c >>module/buffer.c
	run "$TOP/scripts/layers" .
	assert_equal "$status" 1
	assert_equal "$(grep -c '^libop/unwind/walk.c:.*only a folder named arch may name' <<<"$output")" 10
	assert_equal "${#lines[@]}" 10
}

@test "dropping an error does not compile" {
	# shellcheck disable=SC2016 source=scripts/lib.bash # the variable is make's
	read -ra compile < <(. "$TOP/scripts/lib.bash" && make_value "$OPROF_BUILD" '$(COMPILE)')
	# with_statement STATEMENT
	with_statement() {
		printf '#include "libop/base/file.h"\n#include "libop/base/ids.h"\n%s\n' \
			"void f(struct op_ids *ids); void f(struct op_ids *ids) { $1; }" >f.c
		env -C "$OPROF_BUILD" "${compile[@]}" -c "$PWD/f.c" -o "$PWD/f.o"
	}
	for call in 'op_make_parent("a/b")' 'op_vec_push(ids, 1)' 'op_vec_resize(ids, 1)'; do
		with_statement "op_ignore_error($call)"
		run with_statement "$call"
		assert_equal "$status" 1
		assert_contains "$output" unused-result
	done
}
