// SPDX-License-Identifier: GPL-2.0-or-later
/* The unwind rules that are derived from x86 instructions, and so what is assumed of Zydis. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "libop/arch/unwind.h"
#include "libop/base/cleanup.h"

#define CODE(word, text) load(word, text, sizeof(text) - 1)

enum {
	START = 64,
	NO_RULE = -1
};

static uint8_t file[256];
static struct op_code_window code;
static struct op_rule rule;

static size_t read_file(void *data, uint64_t offset, void *to, size_t size)
{
	if (offset >= sizeof(file))
		return 0;
	size = op_min(size, sizeof(file) - offset);
	memcpy(to, file + offset, size);
	return size;
}

/* Puts the code at START, between breakpoints. Returns the offset of its end. */
static uint64_t load(unsigned int word, const char *bytes, size_t size)
{
	memset(file, 0xcc, sizeof(file));
	memcpy(file + START, bytes, size);
	op_code_window_init(&code, (struct op_file_reader){ .read = read_file }, word);
	return START + size;
}

/* How far above the stack pointer the CFA is, at the first instruction. */
#define CFA(word, text) (CODE(word, text), cfa_offset())

static int32_t cfa_offset(void)
{
	if (!op_arch_rule_from_return(&code, OP_ALL_CODE, START, true, &rule))
		return NO_RULE;
	assert_int_equal(rule.base, OP_REG_SP);
	return rule.offset;
}

static void an_epilogue_gives_the_cfa_and_the_saved_registers(void **state)
{
	/* add $0x18, %rsp; pop %rbx; pop %rbp; ret */
	assert_int_equal(CFA(8, "\x48\x83\xc4\x18\x5b\x5d\xc3"), 48);
	assert_int_equal(rule.saved[0], 2);
	assert_int_equal(rule.saved[1], 3);
	/* lea -8(%esp), %esp; sub $-0x80, %esp; popf; ret $4 */
	assert_int_equal(CFA(4, "\x8d\x64\x24\xf8\x83\xec\x80\x9d\xc2\x04\0"), 128);
	/* push %rbp; xor %ebp, %ebp; pop %rbp; ret */
	assert_int_equal(CFA(8, "\x55\x31\xed\x5d\xc3"), 8);
	assert_int_equal(rule.saved[0], 0);
}

static void a_path_that_ends_in_a_trap_gives_way_to_a_branch(void **state)
{
	/* je 1f; ud2; 1: pop %rbx; jmp *0(%rip) */
	assert_int_equal(CFA(8, "\x74\x02\x0f\x0b\x5b\xff\x25\0\0\0\0"), 16);
	/* Each of hlt, in, lret and pusha, before a ret. */
	assert_int_equal(CFA(8, "\xf4\xc3"), NO_RULE);
	assert_int_equal(CFA(8, "\xec\xc3"), NO_RULE);
	assert_int_equal(CFA(8, "\xcb\xc3"), NO_RULE);
	assert_int_equal(CFA(4, "\x60\xc3"), NO_RULE);
	/* A system call returns: syscall, then int $0x80, then sysenter. */
	assert_int_equal(CFA(8, "\x0f\x05\xc3"), 8);
	assert_int_equal(CFA(4, "\xcd\x80\xc3"), 4);
	assert_int_equal(CFA(4, "\x0f\x34\xc3"), 4);
}

static void only_real_writes_lose_the_stack_or_frame_pointer(void **state)
{
	/* and $-16, %rsp, then xchg %rbp, %rax, then kmovb %k1, %ebp */
	assert_int_equal(CFA(8, "\x48\x83\xe4\xf0\xc3"), NO_RULE);
	assert_int_equal(CFA(8, "\x48\x87\xe8\xc3"), NO_RULE);
	assert_int_equal(CFA(8, "\xc5\xf9\x93\xe9\xc3"), NO_RULE);
	/* %ah and %k4 have the number of %rsp: mov $1, %ah, then kmovb %k4, %r11d */
	assert_int_equal(CFA(8, "\xb4\x01\xc3"), 8);
	assert_int_equal(CFA(8, "\xc5\x79\x93\xdc\xc3"), 8);
	/* An XOP instruction starts with the opcode of a pop: vprotd $14, %xmm4, %xmm5 */
	assert_int_equal(CFA(8, "\x8f\xe8\x78\xc2\xec\x0e\xc3"), 8);
}

static enum op_code_evidence evidence(void)
{
	return op_arch_rule_from_exit(&code, OP_ALL_CODE, START, true, &rule);
}

static void a_return_address_is_followed_when_the_code_moves_it(void **state)
{
	/* pop %rcx; add %rbx, %rsp; push %rcx; ret */
	assert_int_equal(CFA(8, "\x59\x48\x01\xdc\x51\xc3"), 8);
	/* sub $8, %rsp; push 8(%rsp); ret */
	assert_int_equal(CFA(8, "\x48\x83\xec\x08\xff\x74\x24\x08\xc3"), 8);
	/* Once it is in a register, no rule holds, nor the frame pointer: push %rcx; ret */
	CODE(8, "\x51\xc3");
	assert_int_equal(evidence(), OP_CODE_FRAMELESS);
}

static void a_frame_may_be_unlinked_without_a_pop(void **state)
{
	/* mov (%rbp), %rbp; add $0x40, %rsp; jmp *%rcx */
	CODE(8, "\x48\x8b\x6d\0\x48\x83\xc4\x40\xff\xe1");
	assert_int_equal(evidence(), OP_CODE_LEAVE);
	assert_int_equal(rule.base, OP_REG_BP);
	assert_int_equal(rule.offset, 16);
}

static void a_branch_out_of_the_function_is_not_followed(void **state)
{
	/* je 1f; jmp *%rax; and in the next function 1: pop %rbx; ret */
	struct op_code_range function = { START, START + 4, .is_function = true };

	CODE(8, "\x74\x02\xff\xe0\x5b\xc3");
	assert_int_equal(op_arch_rule_from_exit(&code, function, START, true, &rule),
			 OP_CODE_TAIL_JUMP);
	assert_int_equal(rule.offset, 8);
}

static void a_prologue_gives_a_rule_by_the_frame_pointer(void **state)
{
	/* push %rbp; mov %rsp, %rbp; push %rbx; call *%rax */
	assert_true(op_arch_rule_from_prologue(
		&code, OP_ALL_CODE, CODE(8, "\x55\x48\x89\xe5\x53\xff\xd0"), false, &rule));
	assert_int_equal(rule.base, OP_REG_BP);
	assert_int_equal(rule.offset, 16);
	assert_int_equal(rule.saved[0], 2);
	assert_int_equal(rule.saved[1], 3);
}

static void a_function_does_not_take_the_frame_of_one_that_never_returns(void **state)
{
	/* Twice: push %rbp; mov %rsp, %rbp; call *%rax */
	CODE(8, "\x55\x48\x89\xe5\xff\xd0\x55\x48\x89\xe5\xff\xd0");
	for (int pushed = 0; pushed <= 1; pushed++) {
		assert_true(op_arch_rule_from_prologue(&code, OP_ALL_CODE, START + 6 + pushed, true,
						       &rule));
		assert_int_equal(rule.base, OP_REG_SP);
		assert_int_equal(rule.offset, 8 + 8 * pushed);
	}
}

static uint64_t target;

static bool follows_call(uint64_t offset)
{
	return op_arch_call_before(&code, offset, &target) != OP_CALL_NONE;
}

static void a_return_address_follows_a_near_call_of_any_length(void **state)
{
	assert_true(follows_call(CODE(8, "\xe8\1\2\3\4")));
	assert_int_equal(target, START + 5 + 0x04030201);
	assert_true(follows_call(CODE(8, "\x41\xff\xd4")));
	assert_true(follows_call(CODE(8, "\xff\x50\x08")));
	assert_true(follows_call(CODE(8, "\xff\x54\x24\x08")));
	assert_true(follows_call(CODE(4, "\xff\x15\1\2\3\4")));
	assert_true(follows_call(CODE(8, "\xff\x14\xc5\1\2\3\4")));
	/* A jump, a far call, and a call that ends one byte earlier. */
	assert_false(follows_call(CODE(8, "\xff\xe0")));
	assert_false(follows_call(CODE(8, "\xff\x18")));
	assert_false(follows_call(CODE(8, "\xff\xd0\x90")));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_epilogue_gives_the_cfa_and_the_saved_registers),
		cmocka_unit_test(a_path_that_ends_in_a_trap_gives_way_to_a_branch),
		cmocka_unit_test(only_real_writes_lose_the_stack_or_frame_pointer),
		cmocka_unit_test(a_return_address_is_followed_when_the_code_moves_it),
		cmocka_unit_test(a_frame_may_be_unlinked_without_a_pop),
		cmocka_unit_test(a_branch_out_of_the_function_is_not_followed),
		cmocka_unit_test(a_prologue_gives_a_rule_by_the_frame_pointer),
		cmocka_unit_test(a_function_does_not_take_the_frame_of_one_that_never_returns),
		cmocka_unit_test(a_return_address_follows_a_near_call_of_any_length),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
