#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The checks that keep the code's layout: each must fail on the fault that it is there for.
# bats file_tags=long:san

load helpers

copy_source() {
	cp -r "$TOP"/{libop,daemon,utils,module} .
}

# add_fault FILE LINE MESSAGE: adds LINE to FILE, for which scripts/layers must print MESSAGE.
add_fault() {
	echo "$2" >>"$1"
	MESSAGES+=("$3")
}

assert_just_those_faults() {
	local message

	run -1 "$TOP/scripts/layers" .
	for message in "${MESSAGES[@]}"; do
		assert_contains "$output" "$message"
	done
	assert_equal "${#lines[@]}" "${#MESSAGES[@]}"
}

@test "an include against the layers is refused" {
	copy_source
	"$TOP/scripts/layers" .
	add_fault daemon/main.c '#include "utils/common/cli.h"' 'daemon/ may not include utils/common/cli.h'
	add_fault libop/event/spec.c '#include <libop/control/packet.h>' 'may not include libop/control/'
	add_fault libop/base/map.c '#include "../elf/elf.h"' 'may not include libop/elf/elf.h'
	add_fault daemon/loop.c '#include "module/run.h"' 'may not include module/run.h'
	touch libop/arch/x86/new.h
	add_fault libop/unwind/unwind.c '#include "libop/arch/x86/new.h"' 'may not include libop/arch/x86/'
	mkdir libop/new
	add_fault libop/new/new.c '' 'libop/new/ has no place among the layers'
	assert_just_those_faults
}

@test "a circle in the driver, a type's name used twice and an unchecked error are refused" {
	copy_source
	add_fault module/buffer.c '#include "device.h"' 'form a circle'
	add_fault daemon/loop.c 'struct op_map {' 'has a type op_map too'
	add_fault daemon/log.h 'struct op_error *op_new(void);' 'op_new() needs op_must_check'
	add_fault daemon/log.c 'static struct op_error *own(void)' 'own() needs op_must_check'
	assert_just_those_faults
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
