// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Each form of call frame information, from an FDE's bytes to the caller's registers. libdw hands
 * rules back in shapes that it does not document, and unwind/cfi.c relies on those shapes.
 * The register numbers are x86's.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dwarf.h>

#include "libop/unwind/cfi.h"
#include "libop/unwind/expression.h"

enum {
	START = 0x401000,
	SIZE = 0x20000,
	SP = 0x7ff000,
	STACK_WORDS = 32,
};

/* DWARF's register numbers. */
enum {
	RDX = 1,
	RCX = 2,
	RBX = 3,
	RDI = 5,
	RBP = 6,
	RSP = 7,
	R10 = 10,
	R12 = 12,
	R15 = 15,
	RIP = 16,
	XMM0 = 17,
	ECX = 1,
	EBX = 3,
	ESP = 4,
	EBP = 5,
	ESI = 6,
	EDI = 7,
	EIP = 8,
};

#define BYTES(...) (const uint8_t[]){ __VA_ARGS__ }, sizeof((const uint8_t[]){ __VA_ARGS__ })
#define BLOCK(...) sizeof((const uint8_t[]){ __VA_ARGS__ }), __VA_ARGS__
#define SLEB(small) ((small) & 0x7f)
/* The values that the stack's Nth word and a register have in run(). */
#define WORD(n) (0x5000U + (n))
#define REG(reg) (0x9000U + (reg))

static struct op_cfi *translators[2];
static unsigned int word;
static Dwarf_CIE cie;
static struct op_rule_draft draft;

/* The CIE that compilers write: the return address is on top of the stack. */
static void use_word_size(unsigned int size)
{
	static const uint8_t initial[2][5] = {
		{ DW_CFA_def_cfa, ESP, 4, DW_CFA_offset + EIP, 1 },
		{ DW_CFA_def_cfa, RSP, 8, DW_CFA_offset + RIP, 1 },
	};

	word = size;
	cie = (Dwarf_CIE){ .augmentation = "zR",
			   .code_alignment_factor = 1,
			   .data_alignment_factor = -(int)size,
			   .return_address_register = size == 8 ? RIP : EIP,
			   .initial_instructions = initial[size == 8],
			   .initial_instructions_end = initial[size == 8] + sizeof(*initial) };
}

static int reset(void **state)
{
	use_word_size(8);
	return 0;
}

static void translate(uint64_t at, const uint8_t *instructions, size_t size)
{
	const struct op_fde fde = { .start = START,
				    .size = SIZE,
				    .cie = &cie,
				    .instructions = instructions,
				    .instructions_size = size };

	op_cfi_rule(translators[word == 8], &fde, START + at, &draft);
}

static void expect_plain(enum op_reg base, int32_t offset)
{
	assert_int_equal(draft.rule.kind, OP_RULE_PLAIN);
	assert_int_equal(draft.rule.base, base);
	assert_int_equal(draft.rule.offset, offset);
}

static void expect_end(enum op_stack_end end)
{
	assert_int_equal(draft.rule.kind, OP_RULE_END);
	assert_int_equal(draft.rule.end, end);
}

static unsigned int saved_at(enum op_reg reg)
{
	static const uint8_t preserved[] = OP_PRESERVED_REGS;
	const uint8_t *found = memchr(preserved, reg, sizeof(preserved));

	return found ? draft.rule.saved[found - preserved] : 0;
}

/* Runs the rule at @ip, with the frame pointer 8 words up the stack. Returns the caller's side. */
static struct op_regs run(uint64_t ip)
{
	uint8_t stack[STACK_WORDS * 8] = { 0 };
	const struct op_memory memory = { .copy = { .data = { stack }, .size = { sizeof(stack) } },
					  .base = SP };
	struct op_regs regs = { .word_size = word };

	for (size_t i = 0; i < STACK_WORDS; i++)
		memcpy(stack + i * word, &(uint32_t){ WORD(i) }, 4);
	memcpy(stack + (size_t)7 * word, &(uint32_t){ SP + 20 * word }, 4);
	for (int i = 0; i < OP_REG_COUNT; i++)
		regs.r[i] = REG(i);
	regs.r[OP_REG_IP] = ip;
	regs.r[OP_REG_SP] = SP;
	regs.r[OP_REG_FP] = SP + 8 * word;
	assert_int_equal(draft.rule.kind, OP_RULE_PROGRAM);
	draft.steps[draft.n_steps] = (struct op_step){ .atom = OP_STEP_STOP };
	assert_int_equal(op_program_run(draft.steps, &memory, false, &regs), OP_END_NOT_YET);
	return regs;
}

/* This holds only if libdw gives the stack pointer the rule "its value is the CFA", or none. */
static void the_cie_alone_gives_a_plain_rule(void **state)
{
	for (unsigned int size = 4; size <= 8; size += 4) {
		use_word_size(size);
		translate(0, BYTES(DW_CFA_nop));
		expect_plain(OP_REG_SP, (int32_t)size);
		assert_int_equal(draft.rule.flags, 0);
		assert_memory_equal(draft.rule.saved, (uint8_t[OP_PRESERVED_COUNT]){ 0 },
				    OP_PRESERVED_COUNT);
	}
}

static void each_row_of_a_prologue_applies_from_its_own_address(void **state)
{
	static const uint8_t fde[] = {
		DW_CFA_advance_loc + 1,
		DW_CFA_def_cfa_offset,
		16,
		DW_CFA_offset + RBP,
		2,
		DW_CFA_advance_loc1,
		3,
		DW_CFA_def_cfa_register,
		RBP,
		DW_CFA_advance_loc2,
		0,
		1,
		DW_CFA_offset + RBX,
		3,
		DW_CFA_offset_extended,
		R15,
		4,
		DW_CFA_advance_loc4,
		0,
		0,
		1,
		0,
		DW_CFA_def_cfa_sf,
		RSP,
		SLEB(-1),
		DW_CFA_restore + RBX,
	};

	translate(0, fde, sizeof(fde));
	expect_plain(OP_REG_SP, 8);
	assert_int_equal(saved_at(OP_REG_BP), 0);
	translate(3, fde, sizeof(fde));
	expect_plain(OP_REG_SP, 16);
	assert_int_equal(saved_at(OP_REG_BP), 2);
	translate(4, fde, sizeof(fde));
	expect_plain(OP_REG_BP, 16);
	translate(0x104, fde, sizeof(fde));
	assert_int_equal(saved_at(OP_REG_BX), 3);
	assert_int_equal(saved_at(OP_REG_R15), 4);
	translate(0x10104, fde, sizeof(fde));
	expect_plain(OP_REG_SP, 8);
	assert_int_equal(saved_at(OP_REG_BX), 0);
}

static void restore_state_brings_back_the_cfa_and_the_registers(void **state)
{
	static const uint8_t fde[] = {
		DW_CFA_def_cfa_offset,	32,
		DW_CFA_offset + RBX,	2,
		DW_CFA_advance_loc + 1, DW_CFA_remember_state,
		DW_CFA_def_cfa_offset,	8,
		DW_CFA_restore + RBX,	DW_CFA_advance_loc + 1,
		DW_CFA_restore_state,
	};

	translate(1, fde, sizeof(fde));
	expect_plain(OP_REG_SP, 8);
	assert_int_equal(saved_at(OP_REG_BX), 0);
	translate(2, fde, sizeof(fde));
	expect_plain(OP_REG_SP, 32);
	assert_int_equal(saved_at(OP_REG_BX), 2);
}

static void the_alignment_factors_scale_addresses_and_offsets(void **state)
{
	static const uint8_t fde[] = { DW_CFA_advance_loc + 2, DW_CFA_def_cfa_offset_sf, SLEB(-3) };

	cie.code_alignment_factor = 4;
	translate(7, fde, sizeof(fde));
	expect_plain(OP_REG_SP, 8);
	translate(8, fde, sizeof(fde));
	expect_plain(OP_REG_SP, 24);
}

static void a_cfa_in_another_register_needs_a_program(void **state)
{
	translate(0, BYTES(DW_CFA_def_cfa, R10, 0, DW_CFA_register, RIP, RCX));
	assert_int_equal(run(START).r[OP_REG_SP], REG(OP_REG_R10));
}

/* The linker's expression for a PLT: the CFA moves after the push in each 16-byte stub. */
static void a_cfa_expression_can_depend_on_the_ip(void **state)
{
	translate(0, BYTES(DW_CFA_def_cfa_expression,
			   BLOCK(DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and,
				 DW_OP_lit11, DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus)));
	assert_int_equal(run(START + 10).r[OP_REG_IP], WORD(0));
	assert_int_equal(run(START + 11).r[OP_REG_IP], WORD(1));
	assert_int_equal(run(START + 11).r[OP_REG_SP], SP + 16);
}

/* GCC's rules for a function that realigns its stack. */
static void a_cfa_can_be_loaded_from_the_frame(void **state)
{
	translate(0, BYTES(DW_CFA_def_cfa_expression, BLOCK(DW_OP_breg6, SLEB(-8), DW_OP_deref),
			   DW_CFA_expression, RBP, BLOCK(DW_OP_breg6, 0)));

	struct op_regs caller = run(START);

	assert_int_equal(caller.r[OP_REG_SP], SP + 20 * 8);
	assert_int_equal(caller.r[OP_REG_IP], WORD(19));
	assert_int_equal(caller.r[OP_REG_BP], WORD(8));
}

static void offsets_that_a_plain_rule_cannot_hold_need_a_program(void **state)
{
	translate(0, BYTES(DW_CFA_def_cfa_offset, 32, DW_CFA_offset + RDX, 2));
	assert_int_equal(run(START).r[OP_REG_DX], WORD(2));
	/* For an offset of 0, libdw leaves out the addition. */
	translate(0, BYTES(DW_CFA_offset + RBX, 0));
	assert_int_equal(run(START).r[OP_REG_BX], WORD(1));
	translate(0, BYTES(DW_CFA_offset_extended_sf, RBX, SLEB(-2)));
	assert_int_equal(run(START).r[OP_REG_BX], WORD(3));
	translate(0, BYTES(DW_CFA_def_cfa_offset, 32, DW_CFA_offset + RIP, 3));
	assert_int_equal(run(START).r[OP_REG_IP], WORD(1));
}

static void val_offset_gives_an_address_and_not_its_contents(void **state)
{
	translate(0, BYTES(DW_CFA_def_cfa_offset, 32, DW_CFA_val_offset, RBX, 2,
			   DW_CFA_val_offset_sf, RSP, SLEB(-1)));
	assert_int_equal(run(START).r[OP_REG_BX], SP + 16);
	assert_int_equal(run(START).r[OP_REG_SP], SP + 40);
}

static void register_rules_read_the_callees_values(void **state)
{
	translate(0, BYTES(DW_CFA_register, RBX, R12, DW_CFA_register, R12, RBX, DW_CFA_register,
			   RIP, RDI));

	struct op_regs caller = run(START);

	assert_int_equal(caller.r[OP_REG_BX], REG(OP_REG_R12));
	assert_int_equal(caller.r[OP_REG_R12], REG(OP_REG_BX));
	assert_int_equal(caller.r[OP_REG_IP], REG(OP_REG_DI));
}

static void a_registers_expression_starts_with_the_cfa_pushed(void **state)
{
	translate(0, BYTES(DW_CFA_expression, RBX, BLOCK(DW_OP_lit16, DW_OP_plus),
			   DW_CFA_val_expression, R12, BLOCK(DW_OP_lit16, DW_OP_plus)));
	assert_int_equal(run(START).r[OP_REG_BX], WORD(3));
	assert_int_equal(run(START).r[OP_REG_R12], SP + 24);
}

static uint64_t value_of(const uint8_t *expression, size_t size)
{
	uint8_t fde[64] = { DW_CFA_val_expression, RBX, size };

	memcpy(fde + 3, expression, size);
	translate(0, fde, 3 + size);
	return run(START).r[OP_REG_BX];
}

static void libdw_extends_the_sign_of_signed_operands_only(void **state)
{
	assert_int_equal(value_of(BYTES(DW_OP_const1u, 0xfe)), 0xfe);
	assert_int_equal(value_of(BYTES(DW_OP_const1s, 0xfe)), -2);
	assert_int_equal(value_of(BYTES(DW_OP_const2u, 0xfe, 0xff)), 0xfffe);
	assert_int_equal(value_of(BYTES(DW_OP_const2s, 0xfe, 0xff)), -2);
	assert_int_equal(value_of(BYTES(DW_OP_const4u, 0xfe, 0xff, 0xff, 0xff)), 0xfffffffe);
	assert_int_equal(value_of(BYTES(DW_OP_const4s, 0xfe, 0xff, 0xff, 0xff)), -2);
	assert_int_equal(value_of(BYTES(DW_OP_const8u, 1, 0, 0, 0, 0, 0, 0, 2)), 2ULL << 56 | 1);
	assert_int_equal(value_of(BYTES(DW_OP_constu, 0xfe, 1)), 0xfe);
	assert_int_equal(value_of(BYTES(DW_OP_consts, SLEB(-2))), -2);
	assert_int_equal(value_of(BYTES(DW_OP_bregx, RCX, SLEB(-2))), REG(OP_REG_CX) - 2);
	assert_int_equal(value_of(BYTES(DW_OP_deref_size, 1)), WORD(1) & 0xff);
	assert_int_equal(value_of(BYTES(DW_OP_lit5, DW_OP_lit6, DW_OP_pick, 1)), 5);
}

static void jumps_count_bytes_in_both_directions(void **state)
{
	assert_int_equal(value_of(BYTES(DW_OP_lit1, DW_OP_skip, 3, 0, DW_OP_const2u, 9, 9,
					DW_OP_lit2, DW_OP_plus)),
			 3);
	/* This jumps to the end of the expression, where there is no operation. */
	assert_int_equal(value_of(BYTES(DW_OP_lit7, DW_OP_lit1, DW_OP_bra, 1, 0, DW_OP_lit9)), 7);
	/* This adds 5 three times. */
	assert_int_equal(value_of(BYTES(DW_OP_lit0, DW_OP_lit3, DW_OP_swap, DW_OP_plus_uconst, 5,
					DW_OP_swap, DW_OP_lit1, DW_OP_minus, DW_OP_dup, DW_OP_bra,
					0xf6, 0xff, DW_OP_drop)),
			 15);
}

static void an_undefined_return_address_marks_the_outermost_frame(void **state)
{
	translate(0, BYTES(DW_CFA_undefined, RIP));
	expect_end(OP_END_COMPLETE);
	use_word_size(4);
	translate(0, BYTES(DW_CFA_undefined, EIP));
	expect_end(OP_END_COMPLETE);
}

static void other_registers_are_unchanged_if_undefined_or_the_same(void **state)
{
	translate(0, BYTES(DW_CFA_def_cfa_offset, 32, DW_CFA_offset + RBX, 2, DW_CFA_offset + RBP,
			   3, DW_CFA_undefined, RBX, DW_CFA_same_value, RBP));
	expect_plain(OP_REG_SP, 32);
	assert_int_equal(saved_at(OP_REG_BX), 0);
	assert_int_equal(saved_at(OP_REG_BP), 0);
}

static void a_return_address_with_the_same_value_is_in_its_columns_register(void **state)
{
	translate(0, BYTES(DW_CFA_same_value, RIP));
	expect_end(OP_END_BAD_RULE);
	cie.return_address_register = RDI;
	translate(0, BYTES(DW_CFA_same_value, RDI));
	assert_int_equal(run(START).r[OP_REG_IP], REG(OP_REG_DI));
}

static void rules_for_vector_registers_and_argument_sizes_are_ignored(void **state)
{
	translate(0, BYTES(DW_CFA_offset + XMM0, 4, DW_CFA_GNU_args_size, 16));
	expect_plain(OP_REG_SP, 8);
}

static void a_signal_frame_has_an_interrupted_caller(void **state)
{
	cie.augmentation = "zRS";
	translate(0, BYTES(DW_CFA_def_cfa_expression, BLOCK(DW_OP_breg7, 56, DW_OP_deref),
			   DW_CFA_expression, RSP, BLOCK(DW_OP_breg7, 56), DW_CFA_expression, RIP,
			   BLOCK(DW_OP_breg7, 16), DW_CFA_expression, RCX, BLOCK(DW_OP_breg7, 24)));
	assert_int_equal(draft.rule.flags, OP_RULE_INTERRUPTS | OP_RULE_TRAMPOLINE);

	struct op_regs caller = run(START);

	assert_int_equal(caller.r[OP_REG_SP], SP + 20 * 8);
	assert_int_equal(caller.r[OP_REG_IP], WORD(2));
	assert_int_equal(caller.r[OP_REG_CX], WORD(3));
}

static void i386_has_its_own_register_numbers(void **state)
{
	use_word_size(4);
	translate(0, BYTES(DW_CFA_def_cfa, EBP, 8, DW_CFA_offset + EBP, 2, DW_CFA_offset + EDI, 3,
			   DW_CFA_offset + ESI, 4, DW_CFA_offset + EBX, 5));
	expect_plain(OP_REG_BP, 8);
	assert_int_equal(saved_at(OP_REG_BP), 2);
	assert_int_equal(saved_at(OP_REG_DI), 3);
	assert_int_equal(saved_at(OP_REG_SI), 4);
	assert_int_equal(saved_at(OP_REG_BX), 5);

	translate(0, BYTES(DW_CFA_def_cfa_expression, BLOCK(DW_OP_breg5, SLEB(-4), DW_OP_deref),
			   DW_CFA_register, EBX, ECX));

	struct op_regs caller = run(START);

	assert_int_equal(caller.r[OP_REG_SP], SP + 20 * 4);
	assert_int_equal(caller.r[OP_REG_IP], WORD(19));
	assert_int_equal(caller.r[OP_REG_BX], REG(OP_REG_CX));
}

/* Every FDE is written to the same place, so libdw must read it afresh and stop at its end. */
static void nothing_is_left_of_the_previous_fde(void **state)
{
	translate(0, BYTES(DW_CFA_nop, DW_CFA_nop, DW_CFA_nop, DW_CFA_nop, DW_CFA_nop,
			   DW_CFA_def_cfa_offset, 64));
	expect_plain(OP_REG_SP, 64);
	translate(0, BYTES(DW_CFA_nop));
	expect_plain(OP_REG_SP, 8);
	translate(SIZE, BYTES(DW_CFA_nop));
	expect_end(OP_END_BAD_RULE);
}

static void expect_bad(const uint8_t *instructions, size_t size)
{
	translate(0, instructions, size);
	expect_end(OP_END_BAD_RULE);
}

static void corrupt_and_unsupported_fdes_give_a_bad_rule(void **state)
{
	uint8_t long_expression[3 + OP_STEPS_MAX] = { DW_CFA_def_cfa_expression, 0x80,
						      OP_STEPS_MAX >> 7 };

	memset(long_expression + 3, DW_OP_lit0, OP_STEPS_MAX);
	expect_bad(long_expression, sizeof(long_expression));
	expect_bad(BYTES(DW_CFA_high_user));
	expect_bad(BYTES(DW_CFA_restore_state));
	expect_bad(BYTES(DW_CFA_def_cfa, XMM0, 8));
	expect_bad(BYTES(DW_CFA_register, RBX, XMM0));
	expect_bad(BYTES(DW_CFA_def_cfa_expression, 100, DW_OP_lit0));
	expect_bad(BYTES(DW_CFA_def_cfa_expression, BLOCK(DW_OP_lit0, DW_OP_skip, 0x80, 0xff)));

	cie.initial_instructions_end = cie.initial_instructions;
	expect_bad(BYTES(DW_CFA_offset + RIP, 1));
	use_word_size(8);
	cie.return_address_register = XMM0;
	expect_bad(BYTES(DW_CFA_nop));
	use_word_size(8);
	cie.data_alignment_factor = -65;
	expect_bad(BYTES(DW_CFA_nop));
}

static void an_fde_beyond_the_limits_never_reaches_libdw(void **state)
{
	const uint8_t register_255[] = { DW_CFA_undefined, 0xff, 0x01 };
	const uint8_t register_256[] = { DW_CFA_undefined, 0x80, 0x02 };

	translate(0, register_255, sizeof(register_255));
	expect_plain(OP_REG_SP, 8);
	translate(0, register_256, sizeof(register_256));
	expect_end(OP_END_BAD_RULE);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup(the_cie_alone_gives_a_plain_rule, reset),
		cmocka_unit_test_setup(each_row_of_a_prologue_applies_from_its_own_address, reset),
		cmocka_unit_test_setup(restore_state_brings_back_the_cfa_and_the_registers, reset),
		cmocka_unit_test_setup(the_alignment_factors_scale_addresses_and_offsets, reset),
		cmocka_unit_test_setup(a_cfa_in_another_register_needs_a_program, reset),
		cmocka_unit_test_setup(a_cfa_expression_can_depend_on_the_ip, reset),
		cmocka_unit_test_setup(a_cfa_can_be_loaded_from_the_frame, reset),
		cmocka_unit_test_setup(offsets_that_a_plain_rule_cannot_hold_need_a_program, reset),
		cmocka_unit_test_setup(val_offset_gives_an_address_and_not_its_contents, reset),
		cmocka_unit_test_setup(register_rules_read_the_callees_values, reset),
		cmocka_unit_test_setup(a_registers_expression_starts_with_the_cfa_pushed, reset),
		cmocka_unit_test_setup(libdw_extends_the_sign_of_signed_operands_only, reset),
		cmocka_unit_test_setup(jumps_count_bytes_in_both_directions, reset),
		cmocka_unit_test_setup(an_undefined_return_address_marks_the_outermost_frame,
				       reset),
		cmocka_unit_test_setup(other_registers_are_unchanged_if_undefined_or_the_same,
				       reset),
		cmocka_unit_test_setup(
			a_return_address_with_the_same_value_is_in_its_columns_register, reset),
		cmocka_unit_test_setup(rules_for_vector_registers_and_argument_sizes_are_ignored,
				       reset),
		cmocka_unit_test_setup(a_signal_frame_has_an_interrupted_caller, reset),
		cmocka_unit_test_setup(i386_has_its_own_register_numbers, reset),
		cmocka_unit_test_setup(nothing_is_left_of_the_previous_fde, reset),
		cmocka_unit_test_setup(corrupt_and_unsupported_fdes_give_a_bad_rule, reset),
		cmocka_unit_test_setup(an_fde_beyond_the_limits_never_reaches_libdw, reset),
	};

	translators[0] = op_cfi_create(4);
	translators[1] = op_cfi_create(8);

	int failures =
		!translators[0] || !translators[1] || cmocka_run_group_tests(tests, NULL, NULL);

	op_cfi_destroy(translators[0]);
	op_cfi_destroy(translators[1]);
	return failures;
}
