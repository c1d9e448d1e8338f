// SPDX-License-Identifier: GPL-2.0-or-later
/* What probing makes of A64 code. The assembler makes the samples, which never run. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

#include "libop/probe/body.h"

struct sample {
	const uint8_t *start, *end;
};

#define CODE(text)                                                                           \
	({                                                                                   \
		struct sample made;                                                          \
		__asm__(".pushsection .rodata; .arch armv8.5-a; .balign 4; 8: " text "; 9:;" \
			".popsection; adrp %0, 8b; add %0, %0, :lo12:8b;"                    \
			"adrp %1, 9b; add %1, %1, :lo12:9b"                                  \
			: "=r"(made.start), "=r"(made.end));                                 \
		made;                                                                        \
	})

static struct op_insn first_of(struct sample code)
{
	struct op_insn insn;

	assert_true(op_insn_decode(code.start, (size_t)(code.end - code.start),
				   (uintptr_t)code.start, 8, &insn));
	return insn;
}

#define FIRST(text) first_of(CODE(text))

static void the_kernel_cannot_probe_everything(void **state)
{
	const struct op_insn accepted[] = {
		FIRST("bti c"),	 FIRST("paciasp"),	   FIRST("pacibsp"),
		FIRST("nop"),	 FIRST("ret"),		   FIRST("cbz x0, 9f"),
		FIRST("blr x1"), FIRST("adrp x0, 9f"),	   FIRST("mrs x0, tpidr_el0"),
		FIRST("dmb ish"), FIRST("casa w0, w1, [x2]"), FIRST("mov w3, w0; ldxr w0, [x1]; stxr w2, w3, [x1]"),
	}, refused[] = {
		FIRST("autiasp"),	 FIRST("retaa"),	     FIRST("braa x0, x1"),
		FIRST("blraaz x0"),	 FIRST("svc 0"),	     FIRST("brk 0"),
		FIRST("yield"),		 FIRST("ldr x0, 9f"),	     FIRST("msr fpcr, x0"),
		FIRST("ldaxr w0, [x1]"), FIRST("stxr w2, w0, [x1]"),
		FIRST("cmp w0, w3; b.ne 9f; stlxr w2, w4, [x1]"),
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(accepted); i++)
		assert_true(accepted[i].probeable);
	for (size_t i = 0; i < OP_ARRAY_SIZE(refused); i++)
		assert_false(refused[i].probeable);
}

static void only_whole_instructions_of_64_bit_code_are_decoded(void **state)
{
	struct sample code = CODE("nop; nop");
	struct op_insn insn;

	assert_false(op_insn_decode(code.start, 3, 0, 8, &insn));
	assert_false(op_insn_decode(code.start, 8, 2, 8, &insn));
	assert_false(op_insn_decode(code.start, 8, 0, 4, &insn));
}

static void assert_refers_to_end(struct sample code)
{
	assert_int_equal(first_of(code).refers_to, (uintptr_t)code.end);
}

static void an_address_is_made_of_two_halves(void **state)
{
	assert_refers_to_end(CODE("adrp x0, 9f; add x0, x0, :lo12:9f"));
	assert_refers_to_end(
		CODE("adrp x0, 9f; adrp x1, 8b; add x1, x1, 1; ldr w2, [x0, :lo12:9f]"));
	assert_refers_to_end(CODE("adrp x0, 9f; ldr q0, [x0, :lo12:9f]; .balign 16"));
	assert_refers_to_end(CODE("adrp x0, 9f; cbz x1, 1f; ret; 1: add x0, x0, :lo12:9f"));
	assert_refers_to_end(CODE("adr x0, 9f; ret"));
	assert_int_equal(FIRST("adrp x0, 9f; mov x0, x1; add x0, x0, 8").refers_to, 0);
	assert_int_equal(FIRST("adrp x0, 9f; bl 9f; add x0, x0, 8").refers_to, 0);
	assert_int_equal(FIRST("adr x1, 9f; add x0, x1, w0, sxtb 2; br x0").refers_to, 0);
}

static void assert_leads_to_end(struct sample code, enum op_insn_kind kind)
{
	assert_int_equal(first_of(code).kind, kind);
	assert_int_equal(first_of(code).target, (uintptr_t)code.end);
}

#define PLT "adrp x16, 9f; ldr x17, [x16, :lo12:9f]; add x16, x16, :lo12:9f;"

static void a_stub_is_one_jump(void **state)
{
	assert_leads_to_end(CODE(PLT "br x17; .balign 8"), OP_INSN_JUMP_SLOT);
	assert_leads_to_end(CODE(PLT "autia1716; br x17; .balign 8"), OP_INSN_JUMP_SLOT);
	assert_leads_to_end(CODE("adrp x16, 9f; add x16, x16, :lo12:9f; br x16"), OP_INSN_JUMP);
	assert_leads_to_end(CODE("tbz w0, 3, 9f; nop"), OP_INSN_BRANCH);
	assert_int_equal(FIRST(PLT "br x0; .balign 8").kind, OP_INSN_PLAIN);
}

static void assert_last_step(struct op_insn insn, int pops, int link_word)
{
	assert_true(insn.as_last_step.is_known);
	assert_int_equal(insn.as_last_step.pops, pops);
	assert_int_equal(insn.as_last_step.link_word, link_word);
}

static void the_step_before_a_return_tells_of_its_call(void **state)
{
	assert_last_step(FIRST("ldp x29, x30, [sp], 48"), 48, 2);
	assert_last_step(FIRST("ldr x30, [sp], 16"), 16, 1);
	assert_last_step(FIRST("ldp x19, x20, [sp], 32"), 32, 0);
	assert_last_step(FIRST("add sp, sp, 4096"), 4096, 0);
	assert_last_step(FIRST("mov w0, 1"), 0, 0);
	assert_false(FIRST("add sp, sp, x12").as_last_step.is_known);
	assert_false(FIRST("mov sp, x29").as_last_step.is_known);
	assert_false(FIRST("ldp x29, x30, [sp, 16]").as_last_step.is_known);
	assert_false(FIRST("bl 9f").as_last_step.is_known);
}

/* Returns the index of the instruction at which calls are counted. */
static size_t entry_of(struct sample code, bool is_go)
{
	op_cleanup(op_body_deinit) struct op_body body;
	bool loops;

	assert_null(op_body_init(&body, code.start, (size_t)(code.end - code.start), 0x1000, 8));
	return (op_body_entry(&body, is_go, &loops)->address - body.start) / 4;
}

#define GO_REST "b.ls 1f; str x30, [sp, -32]!; ret; 1: bl 9f; b 8b"

static void calls_are_counted_past_what_repeats_or_cannot_be_probed(void **state)
{
	assert_int_equal(entry_of(CODE("paciasp; autiasp; ret"), false), 0);
	assert_int_equal(entry_of(CODE("ldr x0, 9f; ret"), false), 1);
	assert_int_equal(entry_of(CODE("ldr x16, [x28, 16]; cmp sp, x16;" GO_REST), true), 3);
	assert_int_equal(entry_of(CODE("ldr x16, [x28, 16]; mov x27, 8192; subs x17, sp, x27;"
				       "b.lo 1f; cmp x17, x16;" GO_REST),
				  true),
			 6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_kernel_cannot_probe_everything),
		cmocka_unit_test(only_whole_instructions_of_64_bit_code_are_decoded),
		cmocka_unit_test(an_address_is_made_of_two_halves),
		cmocka_unit_test(a_stub_is_one_jump),
		cmocka_unit_test(the_step_before_a_return_tells_of_its_call),
		cmocka_unit_test(calls_are_counted_past_what_repeats_or_cannot_be_probed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
