// SPDX-License-Identifier: GPL-2.0-or-later
/* The evaluator of DWARF expressions, and its reads from the copy of a stack. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dwarf.h>

#include "libop/unwind/expression.h"

enum {
	SP = 0x7ff000,
	OLD = 0x1234, /* what the frame pointer holds before a program runs */
};

#define OP(name) { .atom = DW_OP_##name }
#define OP_WITH(name, n) { .atom = DW_OP_##name, .number = (n) }
#define NUMBER(n) OP_WITH(consts, n)
#define STACK_AT(n) { .atom = DW_OP_bregx, .reg = OP_REG_SP, .number = (n) }
#define SET_CFA { .atom = OP_STEP_SET_CFA }
#define SET(to) { .atom = OP_STEP_SET, .reg = (to) }
#define LOAD(to) { .atom = OP_STEP_LOAD, .reg = (to) }
#define RUN(...) run((const struct op_step[]){ __VA_ARGS__, { .atom = OP_STEP_STOP } })
#define EXPECT_VALUE(value, ...)                                                    \
	do {                                                                        \
		assert_int_equal(RUN(__VA_ARGS__, SET(OP_REG_FP)), OP_END_NOT_YET); \
		assert_int_equal(regs.r[OP_REG_FP], value);                         \
	} while (0)
#define EXPECT_BAD(...) assert_int_equal(RUN(__VA_ARGS__, SET(OP_REG_FP)), OP_END_BAD_RULE)

static const uint64_t stack[] = { 0x1122334455667788, 101, 102, 103 };
static struct op_regs regs;
static bool interrupted;

static int reset(void **state)
{
	regs.word_size = 8;
	interrupted = false;
	return 0;
}

static enum op_stack_end run(const struct op_step *steps)
{
	const struct op_memory memory = { .copy = { .data = { (const uint8_t *)stack },
						    .size = { sizeof(stack) } },
					  .base = SP };

	regs.r[OP_REG_SP] = SP;
	regs.r[OP_REG_FP] = OLD;
	return op_program_run(steps, &memory, interrupted, &regs);
}

static void binary_operators_follow_the_dwarf_standard(void **state)
{
	static const struct {
		uint16_t atom;
		int64_t left, right, result;
	} cases[] = {
		{ DW_OP_and, 12, 10, 8 },   { DW_OP_or, 12, 10, 14 },
		{ DW_OP_xor, 12, 10, 6 },   { DW_OP_plus, 3, -5, -2 },
		{ DW_OP_minus, 3, 5, -2 },  { DW_OP_mul, 3, -5, -15 },
		{ DW_OP_div, -7, 2, -3 },   { DW_OP_div, INT64_MIN, -1, INT64_MIN },
		{ DW_OP_mod, 7, 4, 3 },	    { DW_OP_mod, -1, 10, 5 },
		{ DW_OP_shl, 3, 2, 12 },    { DW_OP_shl, 3, 64, 0 },
		{ DW_OP_shr, -1, 60, 15 },  { DW_OP_shr, -1, 64, 0 },
		{ DW_OP_shra, -16, 2, -4 }, { DW_OP_shra, -16, 200, -1 },
		{ DW_OP_eq, 2, 2, 1 },	    { DW_OP_eq, 2, 3, 0 },
		{ DW_OP_ne, 2, 2, 0 },	    { DW_OP_ne, 2, 3, 1 },
		{ DW_OP_lt, -1, 0, 1 },	    { DW_OP_lt, 0, 0, 0 },
		{ DW_OP_le, 0, 0, 1 },	    { DW_OP_le, 0, -1, 0 },
		{ DW_OP_gt, 0, -1, 1 },	    { DW_OP_gt, 0, 0, 0 },
		{ DW_OP_ge, 0, 0, 1 },	    { DW_OP_ge, -1, 0, 0 },
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++)
		EXPECT_VALUE(cases[i].result, NUMBER(cases[i].left), NUMBER(cases[i].right),
			     { .atom = cases[i].atom });
}

static void unary_and_stack_operators_follow_the_dwarf_standard(void **state)
{
	EXPECT_VALUE(5, NUMBER(-5), OP(abs));
	EXPECT_VALUE(5, NUMBER(5), OP(abs), OP(nop));
	EXPECT_VALUE(-5, NUMBER(5), OP(neg));
	EXPECT_VALUE(-6, NUMBER(5), OP(not));
	EXPECT_VALUE(12, NUMBER(5), OP_WITH(plus_uconst, 7));
	EXPECT_VALUE(25, NUMBER(5), OP(dup), OP(mul));
	EXPECT_VALUE(1, NUMBER(1), NUMBER(2), OP(over));
	EXPECT_VALUE(1, NUMBER(1), NUMBER(2), NUMBER(3), OP_WITH(pick, 2));
	EXPECT_VALUE(4, NUMBER(1), NUMBER(5), OP(swap), OP(minus));
	EXPECT_VALUE(2, NUMBER(1), NUMBER(2), NUMBER(3), OP(rot));
	EXPECT_VALUE(1, NUMBER(1), NUMBER(2), NUMBER(3), OP(rot), OP(drop));
	EXPECT_VALUE(3, NUMBER(1), NUMBER(2), NUMBER(3), OP(rot), OP(drop), OP(drop));
	EXPECT_VALUE(1, NUMBER(1), NUMBER(9), OP_WITH(bra, 1), NUMBER(2));
	EXPECT_VALUE(2, NUMBER(1), NUMBER(0), OP_WITH(bra, 1), NUMBER(2));
	EXPECT_VALUE(stack[0], STACK_AT(0), OP(deref));
	EXPECT_VALUE(0x6677, STACK_AT(1), OP_WITH(deref_size, 2));
}

static void values_have_32_bits_in_a_32_bit_process(void **state)
{
	regs.word_size = 4;
	EXPECT_VALUE(1, NUMBER(0xffffffff), NUMBER(2), OP(plus));
	EXPECT_VALUE(1, NUMBER(0x80000000), NUMBER(0), OP(lt));
	EXPECT_VALUE(15, NUMBER(-1), NUMBER(28), OP(shr));
	EXPECT_VALUE(0xfffffffc, NUMBER(-16), NUMBER(2), OP(shra));
	EXPECT_VALUE(0x55667788, STACK_AT(0), OP(deref));
	EXPECT_BAD(STACK_AT(0), OP_WITH(deref_size, 8));
}

static void malformed_programs_are_bad_rules_and_change_no_register(void **state)
{
	EXPECT_BAD(OP(nop));
	EXPECT_BAD(NUMBER(1), OP(plus));
	EXPECT_BAD(NUMBER(1), OP(swap));
	EXPECT_BAD(NUMBER(1), NUMBER(2), OP(rot));
	EXPECT_BAD(NUMBER(1), OP_WITH(pick, -1));
	EXPECT_BAD(NUMBER(1), NUMBER(0), OP(div));
	EXPECT_BAD(NUMBER(1), NUMBER(0), OP(mod));
	EXPECT_BAD(NUMBER(1), NUMBER(2), OP(xderef));
	EXPECT_BAD(STACK_AT(0), OP_WITH(deref_size, 0));
	/* The first loop never ends, and the second overflows the stack of values. */
	EXPECT_BAD(NUMBER(1), OP_WITH(skip, -1));
	EXPECT_BAD(NUMBER(1), OP_WITH(skip, -2));
	/* Each expression starts with an empty stack. */
	EXPECT_BAD(NUMBER(1), NUMBER(2), SET(OP_REG_FP));
	assert_int_equal(regs.r[OP_REG_FP], OLD);
}

static void only_essential_registers_must_be_in_the_copy(void **state)
{
	assert_int_equal(RUN(STACK_AT(32), LOAD(OP_REG_IP)), OP_END_COPY);
	assert_int_equal(RUN(STACK_AT(25), LOAD(OP_REG_SP)), OP_END_COPY);
	assert_int_equal(RUN(STACK_AT(-8), OP(deref), SET_CFA), OP_END_COPY);
	assert_int_equal(RUN(STACK_AT(32), LOAD(OP_REG_FP), STACK_AT(24), LOAD(OP_REG_IP)),
			 OP_END_NOT_YET);
	assert_int_equal(regs.r[OP_REG_FP], 0);
	assert_int_equal(regs.r[OP_REG_IP], 103);
}

static uint64_t restored_from(int64_t slot)
{
	assert_int_equal(RUN(STACK_AT(16), SET_CFA, STACK_AT(slot), LOAD(OP_REG_FP)),
			 OP_END_NOT_YET);
	assert_int_equal(regs.r[OP_REG_SP], SP + 16);
	return regs.r[OP_REG_FP];
}

static void an_interrupted_epilogue_keeps_the_registers_that_it_has_restored(void **state)
{
	assert_int_equal(restored_from(16), 102);
	interrupted = true;
	assert_int_equal(restored_from(8), 101);
	assert_int_equal(restored_from(16), OLD);
	assert_int_equal(restored_from(-8), OLD);
}

/* The model is one flat array, in which each byte is either valid or not. */
static void reads_from_a_split_copy_with_absent_pages_agree_with_a_flat_array(void **state)
{
	static uint8_t flat[3 * OP_STACK_PAGE], second[sizeof(flat)];
	unsigned int seed = 1;

	for (size_t i = 0; i < sizeof(flat); i++)
		flat[i] = rand_r(&seed);
	for (int round = 0; round < 200; round++) {
		uint64_t base = SP + rand_r(&seed) % OP_STACK_PAGE, absent = rand_r(&seed) % 16;
		uint32_t total = 8 + rand_r(&seed) % (sizeof(flat) - 8);
		uint32_t split = rand_r(&seed) % total & ~7U;
		const struct op_memory memory = {
			.copy = { .data = { flat, memcpy(second, flat + split, total - split) },
				  .size = { split, total - split },
				  .absent = &absent },
			.base = base,
		};
		const uint64_t edges[] = { base, base + split, base + total, SP + OP_STACK_PAGE,
					   SP + 2 * OP_STACK_PAGE };

		for (int i = 0; i < 200; i++) {
			uint64_t address = edges[rand_r(&seed) % OP_ARRAY_SIZE(edges)];
			unsigned int size = 1U << rand_r(&seed) % 4;
			uint64_t got = 0, expected = 0;
			bool valid = true;

			address += rand_r(&seed) % 20 - 10;
			for (uint64_t at = address; valid && at < address + size; at++)
				valid = at - base < total &&
					!(absent >> (at - SP) / OP_STACK_PAGE & 1);
			if (valid)
				memcpy(&expected, flat + (address - base), size);
			assert_int_equal(op_memory_read(&memory, address, size, &got), valid);
			assert_int_equal(got, expected);
		}
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(binary_operators_follow_the_dwarf_standard, reset),
		cmocka_unit_test_setup(unary_and_stack_operators_follow_the_dwarf_standard, reset),
		cmocka_unit_test_setup(values_have_32_bits_in_a_32_bit_process, reset),
		cmocka_unit_test_setup(malformed_programs_are_bad_rules_and_change_no_register,
				       reset),
		cmocka_unit_test_setup(only_essential_registers_must_be_in_the_copy, reset),
		cmocka_unit_test_setup(
			an_interrupted_epilogue_keeps_the_registers_that_it_has_restored, reset),
		cmocka_unit_test_setup(
			reads_from_a_split_copy_with_absent_pages_agree_with_a_flat_array, reset),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
