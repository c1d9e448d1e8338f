// SPDX-License-Identifier: GPL-2.0-or-later
/* The stubs of the PLT, as the linkers of each machine write them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libop/arch/elf.h"
#include "libop/base/cleanup.h"

#define A64_ADRP "\x10\x01\x00\x90"
#define A64_LOAD "\x11\x0e\x40\xf9"
#define A64_ADD "\x10\x62\x00\x91"
#define A64_BRANCH "\x20\x02\x1f\xd6"
#define A64_NOP "\x1f\x20\x03\xd5"

static void plt_stubs_are_decoded(void **state)
{
	enum {
		AT = 0x1000,
		GOT = 0x4000
	};
	static const struct {
		uint16_t machine;
		const char code[OP_PLT_STUB_MAX + 1];
		unsigned int kind, size;
		uint64_t target;
	} cases[] = {
		/* jmp *0x100(%rip); push $3 */
		{ EM_X86_64, "\xff\x25\0\1\0\0\x68\3", OP_PLT_SLOT, 16, AT + 0x106 },
		/* jmp *-0x10(%rip); xchg %ax,%ax */
		{ EM_X86_64, "\xff\x25\xf0\xff\xff\xff\x66\x90", OP_PLT_SLOT, 8, AT - 0xa },
		/* endbr64; bnd jmp *0x100(%rip) */
		{ EM_X86_64, "\xf3\x0f\x1e\xfa\xf2\xff\x25\0\1", OP_PLT_SLOT, 16, AT + 0x10b },
		/* endbr64; mov $3,%r11d; jmp *0x100(%rip) */
		{ EM_X86_64, "\xf3\x0f\x1e\xfa\x41\xbb\3\0\0\0\xff\x25\0\1", OP_PLT_SLOT, 16,
		  AT + 0x110 },
		/* endbr64; push $3 */
		{ EM_X86_64, "\xf3\x0f\x1e\xfa\x68\3", OP_PLT_INDEX, 16, 3 },
		/* The header: push 0x100(%rip); jmp *0x100(%rip) */
		{ EM_X86_64, "\xff\x35\0\1\0\0\xff\x25\0\1", OP_PLT_UNKNOWN, 16, 0 },
		/* jmp *0x80000100 */
		{ EM_386, "\xff\x25\0\1\0\x80", OP_PLT_SLOT, 16, 0x80000100 },
		/* jmp *-8(%ebx); xchg %ax,%ax */
		{ EM_386, "\xff\xa3\xf8\xff\xff\xff\x66\x90", OP_PLT_SLOT, 8, GOT - 8 },
		/* endbr32; push $24 */
		{ EM_386, "\xf3\x0f\x1e\xfb\x68\x18", OP_PLT_INDEX, 16, 3 },
		/* adrp x16, 0x21000; ldr x17, [x16, #24]; add x16, x16, #24; br x17 */
		{ EM_AARCH64, A64_ADRP A64_LOAD A64_ADD A64_BRANCH, OP_PLT_SLOT, 16, 0x21018 },
		{ EM_AARCH64, A64_ADRP A64_LOAD A64_BRANCH A64_ADRP, OP_PLT_SLOT, 12, 0x21018 },
		{ EM_AARCH64, A64_ADRP A64_LOAD A64_ADD A64_BRANCH A64_NOP A64_NOP, OP_PLT_SLOT, 24,
		  0x21018 },
		/* The same after "bti c", and with autia1716. */
		{ EM_AARCH64,
		  "\x5f\x24\x03\xd5" A64_ADRP A64_LOAD A64_ADD "\x9f\x21\x03\xd5" A64_BRANCH,
		  OP_PLT_SLOT, 24, 0x21018 },
		/* adrp x16, 0 */
		{ EM_AARCH64, "\xf0\xff\xff\xf0" A64_LOAD A64_BRANCH, OP_PLT_SLOT, 12, 0x18 },
		/* The header: stp x16, x30, [sp, #-16]! */
		{ EM_AARCH64, "\xf0\x7b\xbf\xa9" A64_ADRP A64_LOAD A64_BRANCH, OP_PLT_UNKNOWN, 4,
		  0 },
		{ EM_AARCH64, A64_ADRP A64_LOAD A64_ADD A64_NOP, OP_PLT_UNKNOWN, 4, 0 },
		/* add ip, pc, #0x100000; add ip, ip, #0x2000; ldr pc, [ip, #0x34]! */
		{ EM_ARM, "\x01\xc6\x8f\xe2\x02\xca\x8c\xe2\x34\xf0\xbc\xe5", OP_PLT_SLOT, 12,
		  AT + 8 + 0x102034 },
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		struct op_plt_stub stub =
			op_elf_arch_of(cases[i].machine)
				->decode_stub(cases[i].machine, (const uint8_t *)cases[i].code,
					      OP_PLT_STUB_MAX, AT, GOT);

		assert_int_equal(stub.kind, cases[i].kind);
		assert_int_equal(stub.size, cases[i].size);
		assert_int_equal(stub.target, cases[i].target);
	}
	assert_null(op_elf_arch_of(EM_VAX));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(plt_stubs_are_decoded),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
