// SPDX-License-Identifier: GPL-2.0-or-later
/* The unwind rules that are derived from A64 instructions: by hand, and against libc's FDEs. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <stdio.h>

#include "libop/arch/unwind.h"
#include "libop/base/cleanup.h"
#include "libop/elf/eh_frame.h"
#include "libop/unwind/cfi.h"

/* Assembles the text, and makes it the code in question. */
#define CODE(text)                                                                          \
	do {                                                                                \
		__asm__(".pushsection .rodata\n .balign 4\n .fill 32, 4, 0\n 8: " text "\n" \
			"9: .fill 128, 4, 0\n .popsection\n"                                \
			"adrp %0, 8b\n add %0, %0, :lo12:8b\n add %1, %0, 9b - 8b"          \
			: "=r"(function.start), "=r"(function.end));                        \
		op_code_window_init(&code, (struct op_file_reader){ .read = read_own }, 8); \
	} while (0)

static struct op_code_range function = { .is_function = true };
static struct op_code_window code;
static struct op_rule rule;

static size_t read_own(void *data, uint64_t address, void *to, size_t size)
{
	memset(to, 0, size);
	for (size_t i = 0; i < size; i++)
		if (op_code_range_has(function, address + i))
			((uint8_t *)to)[i] = *(const uint8_t *)(address + i);
	return size;
}

static uint64_t at(unsigned int index)
{
	return function.start + 4 * index;
}

static enum op_code_evidence by_exit(unsigned int index, bool interrupted)
{
	return op_arch_rule_from_exit(&code, function, at(index), interrupted, &rule);
}

/* The slots are in words below the CFA. */
#define assert_rule(reg, distance, fp_slot, link_slot)                   \
	do {                                                             \
		assert_int_equal(rule.base, reg);                        \
		assert_int_equal(rule.offset, distance);                 \
		assert_int_equal(rule.saved[0], fp_slot);                \
		assert_int_equal(op_rule_return_slot(&rule), link_slot); \
	} while (0)

static void every_instruction_of_a_signed_frame_has_its_rule(void **state)
{
	static const int offsets[] = { 0, 0, 48, 48, 48, 0, 0 };

	CODE("paciasp\n stp x29, x30, [sp, -48]!\n mov x29, sp\n blr x0\n"
	     "ldp x29, x30, [sp], 48\n autiasp\n ret");
	for (unsigned int i = 0; i < OP_ARRAY_SIZE(offsets); i++) {
		assert_int_equal(by_exit(i, true), OP_CODE_RETURN);
		assert_rule(OP_REG_SP, offsets[i], offsets[i] ? 6 : 0, offsets[i] ? 5 : 0);
	}
	assert_true(op_arch_rule_from_entry(&code, function, at(4), &rule));
	assert_rule(OP_REG_FP, 48, 6, 5);
}

static void a_large_frame_is_measured_through_its_constant(void **state)
{
	CODE("mov x12, 0x2340\n movk x12, 1, lsl 16\n sub sp, sp, x12\n str x30, [sp]\n blr x0\n"
	     "brk 0");
	assert_int_equal(by_exit(5, false), OP_CODE_NOTHING);
	assert_true(op_arch_rule_from_prologue(&code, function, at(5), false, &rule));
	assert_rule(OP_REG_SP, 0x12340, 0, 0x12340 / 8);
}

static void a_call_that_never_returns_does_not_borrow_the_next_function(void **state)
{
	CODE("stp x29, x30, [sp, -16]!\n blr x0\n"
	     "stp x29, x30, [sp, -32]!\n blr x1\n ldp x29, x30, [sp], 32\n ret");
	assert_int_equal(by_exit(1, true), OP_CODE_NOTHING);
	assert_int_equal(by_exit(2, false), OP_CODE_NOTHING);
	/* Nor does code without a frame take that of a path through such a call. */
	CODE("cbz x0, 1f\n stp x29, x30, [sp, -16]!\n blr x0\n 1: ret");
	assert_true(op_arch_rule_from_entry(&code, function, at(3), &rule));
	assert_rule(OP_REG_SP, 0, 0, 0);
}

static void stubs_have_no_frame_but_what_lazy_binding_pushes(void **state)
{
	CODE("bti c\n adrp x16, .\n ldr x17, [x16]\n add x16, x16, 8\n autia1716\n br x17");
	for (unsigned int i = 0; i < 6; i++) {
		assert_int_equal(by_exit(i, true), OP_CODE_RETURN);
		assert_rule(OP_REG_SP, 0, 0, 0);
	}
	CODE("stp x16, x30, [sp, -16]!\n adrp x16, .\n ldr x17, [x16]\n add x16, x16, 8\n br x17");
	for (unsigned int i = 0; i < 5; i++) {
		assert_int_equal(by_exit(i, true), OP_CODE_RETURN);
		assert_rule(OP_REG_SP, i ? 16 : 0, 0, 0);
	}
}

static void a_jump_through_a_register_is_a_tail_call_only_after_a_pop(void **state)
{
	CODE("ldp x29, x30, [sp], 16\n mov x16, x1\n br x16");
	assert_int_equal(by_exit(0, true), OP_CODE_RETURN);
	assert_int_equal(by_exit(2, true), OP_CODE_RETURN);
	CODE("ldr x1, [x0]\n br x1");
	assert_int_equal(by_exit(0, true), OP_CODE_TAIL_JUMP);
	assert_int_equal(by_exit(0, false), OP_CODE_NOTHING);
	/* A compiler may use the link register for any value. */
	CODE("ldr x30, [sp, 24]\n br x1");
	assert_int_equal(by_exit(0, true), OP_CODE_NOTHING);
}

static void code_that_drops_its_arguments_leaves_the_stack_pointer_loose(void **state)
{
	CODE("mov sp, x29\n ldp x29, x30, [sp], 16\n add sp, sp, x1, lsl 3\n ret");
	assert_int_equal(by_exit(0, false), OP_CODE_LEAVE);
	assert_int_equal(rule.kind, OP_RULE_LOOSE);
	assert_rule(OP_REG_FP, 16, 2, 1);
}

static void a_leap_begins_when_it_replaces_what_the_rule_reads(void **state)
{
	const struct op_rule frameless = op_rule_without_frame(8);

	CODE("ldp x19, x20, [x0]\n ldp x29, x4, [x0, 80]\n eor x30, x4, x3\n ldr x5, [x0, 104]\n"
	     "mov sp, x5\n br x30");
	for (unsigned int i = 0; i < 6; i++)
		assert_int_equal(op_arch_is_leaping(&code, function, at(i), &frameless), i >= 2);
	/* The end of a variable-length array's scope is no leap. */
	CODE("ldr x0, [x29, 24]\n mov sp, x0\n mov sp, x29\n ldp x29, x30, [sp], 32\n ret");
	assert_false(op_arch_is_leaping(&code, function, at(2), &frameless));
}

/* Whether two rules find the same caller. One may rest on the frame pointer and the other not. */
static bool agree(const struct op_rule *told, const struct op_rule *derived)
{
	unsigned int a = op_rule_return_slot(told), b = op_rule_return_slot(derived);

	return (told->base != derived->base || told->offset == derived->offset) &&
	       (a == b || !a || !b);
}

struct tally {
	uint64_t sites, derived[2], wrong[2];
};

static void compare(struct tally *t, int way, uint64_t offset, const struct op_rule *told)
{
	t->derived[way]++;
	if (!agree(told, &rule) && t->wrong[way]++ < 20)
		print_message("%#" PRIx64 " by %s: r%d%+d, slot %d, but told r%d%+d, slot %d\n",
			      offset, way ? "entry" : "exit", rule.base, rule.offset, rule.saved[1],
			      told->base, told->offset, told->saved[1]);
}

static void check_site(struct tally *t, struct op_cfi *cfi, struct op_fdes *fdes, uint64_t offset)
{
	struct op_rule_draft told, first;
	struct op_fde fde;

	if (!op_fdes_find(fdes, offset, &fde))
		return;
	op_cfi_rule(cfi, &fde, fde.start, &first);
	op_cfi_rule(cfi, &fde, offset, &told);
	/* Nothing runs the padding after a jump, so its FDE may say anything. */
	if (told.rule.kind != OP_RULE_PLAIN || !op_rule_is_without_frame(&first.rule, 8) ||
	    !memcmp(op_code_window_at(&code, offset), "\x1f\x20\x03\xd5", 4))
		return;
	function = (struct op_code_range){ fde.start, fde.start + fde.size, .is_function = true };
	t->sites++;
	if (op_arch_rule_from_return(&code, OP_ALL_CODE, offset, true, &rule))
		compare(t, 0, offset, &told.rule);
	if (op_arch_rule_from_entry(&code, function, offset, &rule) && rule.kind == OP_RULE_PLAIN)
		compare(t, 1, offset, &told.rule);
}

/* $RULES_OF may name another library, whose addresses are its offsets, to check at each word. */
static void the_instructions_of_libc_agree_with_its_fdes(void **state)
{
	const char *other = getenv("RULES_OF");
	struct op_cfi *cfi = op_cfi_create(8);
	struct tally t = { 0 };
	struct op_elf elf;
	Dl_info libc;

	assert_true(dladdr(dlsym(RTLD_NEXT, "printf"), &libc));
	assert_true(op_elf_open(&elf, other ?: libc.dli_fname));
	op_code_window_init(&code, op_fd_reader(elf.fd), 8);

	struct op_fdes *fdes = op_fdes_open(&elf, code.file);
	const struct op_span text = op_elf_section(&elf, ".text")->span;

	for (uint64_t i = 0; i < text.size; i += other ? 4 : 4 * 37)
		check_site(&t, cfi, fdes, text.offset + i);
	print_message("%" PRIu64 " sites, %" PRIu64 " by exit, %" PRIu64 " by entry\n", t.sites,
		      t.derived[0], t.derived[1]);
	assert_true(t.sites > 1000);
	for (int way = 0; way < 2; way++) {
		assert_int_equal(t.wrong[way], 0);
		assert_true(t.derived[way] > t.sites * 85 / 100);
	}
	op_fdes_close(fdes);
	op_elf_close(&elf);
	op_cfi_destroy(cfi);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_instruction_of_a_signed_frame_has_its_rule),
		cmocka_unit_test(a_large_frame_is_measured_through_its_constant),
		cmocka_unit_test(a_call_that_never_returns_does_not_borrow_the_next_function),
		cmocka_unit_test(stubs_have_no_frame_but_what_lazy_binding_pushes),
		cmocka_unit_test(a_jump_through_a_register_is_a_tail_call_only_after_a_pop),
		cmocka_unit_test(code_that_drops_its_arguments_leaves_the_stack_pointer_loose),
		cmocka_unit_test(a_leap_begins_when_it_replaces_what_the_rule_reads),
		cmocka_unit_test(the_instructions_of_libc_agree_with_its_fdes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
