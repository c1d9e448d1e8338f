// SPDX-License-Identifier: GPL-2.0-or-later
/* arm64's DWARF register numbers and Go frames, and the code that is recognised by its words. */
#include <dwarf.h>

#include "libop/arch/arm64/decode.h"
#include "libop/arch/unwind.h"
#include "libop/base/cleanup.h"

enum op_reg op_arch_dwarf_reg(unsigned int word, uint64_t number)
{
	return number < OP_REG_COUNT ? number : OP_REG_COUNT;
}

/* Go keeps the return address on top of a frame, and the frame pointer just below the frame. */
struct op_rule op_arch_go_rule(uint32_t depth, uint32_t frame_size, unsigned int word)
{
	struct op_rule rule = { .kind = OP_RULE_PLAIN,
				.base = OP_REG_SP,
				.offset = (int32_t)depth };

	if (frame_size && !(op_rule_save(&rule, OP_REG_LINK, frame_size, word) &&
			    op_rule_save(&rule, OP_REG_FP, (int64_t)frame_size + word, word)))
		return op_rule_end(OP_END_COPY);
	return rule;
}

static void add_assignment(struct op_rule_draft *out, enum op_step_atom atom, enum op_reg to,
			   enum op_reg base, int64_t offset)
{
	op_draft_add(out, DW_OP_bregx, base, offset);
	op_draft_add(out, atom, to, 0);
}

/* The signal handler has pushed the link register, and has put the interrupted address in it. */
void op_arch_go_injected(struct op_rule_draft *out)
{
	int32_t size = out->rule.offset;

	if (out->rule.kind != OP_RULE_PLAIN)
		return;
	out->rule.kind = OP_RULE_PROGRAM;
	out->rule.flags = OP_RULE_INTERRUPTS;
	out->n_steps = 0;
	add_assignment(out, OP_STEP_SET_CFA, 0, OP_REG_SP, (int64_t)size + 2 * OP_A64_WORD);
	add_assignment(out, OP_STEP_LOAD, OP_REG_LINK, OP_REG_SP, size);
	if (!size) {
		add_assignment(out, OP_STEP_SET, OP_REG_IP, OP_REG_LINK, 0);
		return;
	}
	add_assignment(out, OP_STEP_LOAD, OP_REG_IP, OP_REG_SP, 0);
	add_assignment(out, OP_STEP_LOAD, OP_REG_FP, OP_REG_SP, -OP_A64_WORD);
}

enum role {
	SIGNAL, /* returns from a signal handler */
	ROOT, /* is the outermost frame */
	FIBER, /* is the outermost frame, if it is a return address that no call precedes */
	THUNK, /* has no frame, whatever the FDE that happens to cover it says */
	RESOLVER, /* has two words on the stack, which its FDE leaves out */
	CLONE, /* follows clone(), where parent and child have different stacks but one rule */
};

enum {
	IDIOM_MAX = 5
};

#define SVC 0xd4000001
#define RET 0xd65f03c0
#define BTI_C 0xd503245f
#define NOP 0xd503201f

static const struct idiom {
	uint8_t role; /* enum role */
	uint8_t first, last; /* the instructions at which it applies */
	uint32_t words[IDIOM_MAX]; /* a branch or a call has no distance here */
} idioms[] = {
	/* rt_sigreturn() */
	{ SIGNAL, 0, 2, { 0xd2801168, SVC } },
	/* glibc's __startcontext, to which the function given to makecontext() returns. */
	{ ROOT, 0, 3, { NOP, 0xaa1303e0, 0xb5000000, 0x14000000 } },
	{ ROOT, 0, 3, { BTI_C, 0xaa1303e0, 0xb5000000, 0x14000000 } },
	/* Boost.Context's "finish", which is the return address of a fiber's function. */
	{ FIBER, 0, 0, { 0xd2800000, 0x94000000 } },
	/* The child's side of musl's clone(). */
	{ ROOT, 0, 3, { 0xa8c103e1, 0xd63f0020, 0xd2800ba8, SVC } },
	/* The thunk after glibc's _start, which jumps to main() in a static program. */
	{ THUNK, 3, 4, { 0xd2800004, 0x94000000, 0x94000000, NOP, 0x14000000 } },
	{ THUNK, 3, 4, { 0xd2800004, 0x94000000, 0x94000000, BTI_C, 0x14000000 } },
	/* The entry of glibc's resolver of lazy binding. */
	{ RESOLVER, 0, 0, { NOP, 0xa9b327e8 } },
	{ RESOLVER, 0, 0, { BTI_C, 0xa9b327e8 } },
	/* glibc's clone() and clone3(), then musl's. */
	{ CLONE, 2, 3, { 0xd2801b88, SVC, 0xf100001f, 0x54000000 } },
	{ CLONE, 2, 3, { 0xd2803668, SVC, 0xf100001f, 0x54000000 } },
	{ CLONE, 2, 2, { 0xd2801b88, SVC, 0xb4000000, RET } },
};

static uint32_t without_distance(uint32_t bits)
{
	enum op_a64_kind kind = op_a64_decode(bits).kind;

	if (kind == OP_A64_BRANCH)
		return bits & 0xff00001f;
	return kind == OP_A64_JUMP || kind == OP_A64_CALL ? bits & 0xfc000000 : bits;
}

static bool starts_at(const struct idiom *idiom, struct op_code_window *code, uint64_t start)
{
	if (op_a64_bits_at(code, start) != idiom->words[0])
		return false;
	for (unsigned int i = 1; i < IDIOM_MAX && idiom->words[i]; i++)
		if (without_distance(op_a64_bits_at(code, start + i * OP_A64_SIZE)) !=
		    idiom->words[i])
			return false;
	return true;
}

static const struct idiom *find_idiom(struct op_code_window *code, uint64_t offset,
				      bool interrupted)
{
	const struct op_a64_insn here = op_a64_at(code, offset);
	/* During sigreturn() the IP is just past the trampoline. Accept that only in padding. */
	bool is_padding = here.bits == NOP || here.kind == OP_A64_TRAP;

	for (const struct idiom *i = idioms; i < idioms + OP_ARRAY_SIZE(idioms); i++) {
		unsigned int last = i->last - (i->role == SIGNAL && !is_padding);

		if (!interrupted && i->role != ROOT)
			last = 0;
		for (unsigned int into = i->first; into <= last; into++)
			if (starts_at(i, code, offset - into * OP_A64_SIZE))
				return i;
	}
	return NULL;
}

static void add_signal_rule(struct op_rule_draft *out)
{
	/* Offsets in struct rt_sigframe: of the registers, and of the first record after them. */
	enum {
		REGISTERS = 312,
		RECORDS = 592,
		FPSIMD_MAGIC = 0x46508001
	};

	out->rule = (struct op_rule){ .kind = OP_RULE_PROGRAM,
				      .flags = OP_RULE_INTERRUPTS | OP_RULE_TRAMPOLINE };
	out->n_steps = 0;
	for (enum op_reg reg = 0; reg < OP_REG_COUNT; reg++)
		add_assignment(out, OP_STEP_LOAD, reg, OP_REG_SP, REGISTERS + reg * OP_A64_WORD);
	/* A real signal frame has that record. Otherwise, divide by zero. */
	op_draft_add(out, DW_OP_consts, 0, 1);
	op_draft_add(out, DW_OP_bregx, OP_REG_SP, RECORDS);
	op_draft_add(out, DW_OP_deref_size, 0, 4);
	op_draft_add(out, DW_OP_consts, 0, FPSIMD_MAGIC);
	op_draft_add(out, DW_OP_eq, 0, 0);
	op_draft_add(out, DW_OP_div, 0, 0);
}

bool op_arch_idiom(struct op_code_window *code, uint64_t offset, bool interrupted,
		   struct op_rule_draft *out)
{
	const struct idiom *idiom = find_idiom(code, offset, interrupted);

	if (!idiom)
		return false;

	bool follows_other = op_a64_at(code, offset - OP_A64_SIZE).kind > OP_A64_BRANCH;

	switch (idiom->role) {
	case SIGNAL:
		add_signal_rule(out);
		break;
	case FIBER:
		if (interrupted || !follows_other)
			return false;
		out->rule = op_rule_end(OP_END_COMPLETE);
		out->rule.flags = OP_RULE_TRAMPOLINE;
		break;
	case ROOT:
		out->rule = op_rule_end(OP_END_COMPLETE);
		out->rule.flags = starts_at(idiom, code, offset) ? OP_RULE_TRAMPOLINE : 0;
		break;
	case RESOLVER:
		return interrupted &&
		       op_arch_rule_from_return(code, OP_ALL_CODE, offset, true, &out->rule);
	default:
		out->rule = op_rule_without_frame(code->word);
		out->rule.flags = idiom->role == CLONE ? OP_RULE_NEW_THREAD : 0;
	}
	return true;
}
