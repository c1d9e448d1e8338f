// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds the prologues in code without an FDE, which bound its functions and give their frames. */
#include "libop/arch/arm64/path.h"
#include "libop/base/cleanup.h"

enum {
	PROLOGUE_INSNS = 16, /* from the first move of the stack pointer to the link's store */
	PROLOGUE_DISTANCE = 16 << 10,
	PROLOGUES_TRIED = 4,
	SWEEP_MAX = 32 << 10, /* in each direction */
};

/* Whether the instruction is the first of its run to make room on the stack. */
static bool opens_frame(struct op_code_window *code, uint64_t offset)
{
	struct op_a64_insn insn = op_a64_at(code, offset);

	if (op_a64_stack_move(&insn) >= 0)
		return false;
	for (unsigned int i = 1; i <= PROLOGUE_INSNS; i++) {
		insn = op_a64_at(code, offset - i * OP_A64_SIZE);
		if (op_a64_transfers(&insn))
			break;
		if (op_a64_stack_move(&insn) < 0)
			return false;
	}
	return true;
}

bool op_arch_is_prologue(struct op_code_window *code, uint64_t offset)
{
	/* A landing pad and the signing of the return address may come first. */
	for (int i = 0; i < 2 && op_a64_at(code, offset).kind == OP_A64_HINT; i++)
		offset += OP_A64_SIZE;
	if (!opens_frame(code, offset))
		return false;
	for (unsigned int i = 0; i < PROLOGUE_INSNS; i++) {
		const struct op_a64_insn insn = op_a64_at(code, offset + i * OP_A64_SIZE);

		if (op_a64_moves(&insn, OP_A64_STORE, OP_REG_LINK))
			return true;
		if (op_a64_transfers(&insn))
			break;
	}
	return false;
}

static bool starts_frame(struct op_code_window *code, uint64_t offset)
{
	return opens_frame(code, offset) && op_arch_is_prologue(code, offset);
}

/* The last prologue in [@lowest, @offset], or 0. */
static uint64_t prologue_before(struct op_code_window *code, uint64_t lowest, uint64_t offset)
{
	for (uint64_t at = offset & -(uint64_t)OP_A64_SIZE; at && at >= lowest; at -= OP_A64_SIZE)
		if (starts_frame(code, at))
			return at;
	return 0;
}

/* A large frame's size is put in a register just before the prologue. */
static uint64_t with_constants(struct op_code_window *code, uint64_t start)
{
	for (int i = 0; i < 2; i++, start -= OP_A64_SIZE) {
		const struct op_a64_insn insn = op_a64_at(code, start - OP_A64_SIZE);

		if (insn.kind != OP_A64_INSERT &&
		    (insn.kind != OP_A64_ADD || insn.rn != OP_A64_ZERO))
			break;
	}
	return start;
}

/* Whether the function ends with the call before @offset, since the next is called there. */
static bool may_have_run_over(struct op_code_window *code, uint64_t start, uint64_t offset)
{
	for (uint64_t at = start; at < offset; at += OP_A64_SIZE) {
		const struct op_a64_insn insn = op_a64_at(code, at);

		if (insn.kind == OP_A64_CALL && insn.imm > 0 && at + insn.imm <= offset)
			return true;
	}
	return false;
}

bool op_arch_rule_from_prologue(struct op_code_window *code, struct op_code_range range,
				uint64_t offset, bool interrupted, struct op_rule *out)
{
	uint64_t lowest = op_max(range.start, offset - op_min(offset, (uint64_t)PROLOGUE_DISTANCE));
	uint64_t start = offset + (interrupted ? OP_A64_SIZE : 0);
	struct op_a64_search s;

	/* Code that makes a frame only around its calls has several prologues. */
	for (int tried = 0; tried < PROLOGUES_TRIED; tried++) {
		start = prologue_before(code, lowest, start - OP_A64_SIZE);
		if (!start)
			break;
		/* A tail call leads into other functions, and only there to another prologue. */
		if (op_a64_reach(&s, code, range, with_constants(code, start), offset))
			return !(interrupted && may_have_run_over(code, start, offset)) &&
			       op_a64_rule_from_start(&s.path, out);
	}
	return false;
}

/* Backs up from a prologue over what the function does before it: calls lead to its first word. */
static uint64_t entry_of(struct op_code_window *code, uint64_t lowest, uint64_t prologue)
{
	uint64_t start = with_constants(code, prologue);

	for (int i = 0; i < 2 && start > lowest; i++, start -= OP_A64_SIZE) {
		const struct op_a64_insn insn = op_a64_at(code, start - OP_A64_SIZE);

		if (insn.kind != OP_A64_HINT || insn.bits == 0xd503201f) /* a nop is padding */
			break;
	}
	return start;
}

struct op_code_range op_arch_between_prologues(struct op_code_window *code,
					       struct op_code_range gap, uint64_t offset)
{
	uint64_t lowest = op_max(gap.start, offset - op_min(offset, (uint64_t)SWEEP_MAX));
	uint64_t prologue = prologue_before(code, lowest, offset);

	if (!prologue)
		return gap;

	struct op_code_range found = { .start = entry_of(code, lowest, prologue), .end = gap.end };
	uint64_t highest = op_min(gap.end, prologue + SWEEP_MAX);

	for (uint64_t at = prologue + OP_A64_SIZE; at < highest; at += OP_A64_SIZE) {
		const struct op_a64_insn insn = op_a64_at(code, at);
		uint64_t target = at + insn.imm;

		/* A leaf has no prologue, and shows itself as the target of a call. */
		if (insn.kind == OP_A64_CALL && target > found.start && target <= offset)
			found.start = target;
		if (at > offset && starts_frame(code, at)) {
			found.end = at;
			break;
		}
	}
	return found;
}

/* The link register tells at each sample whether such code has a frame, so no sweep is needed. */
enum op_dispatch op_arch_dispatch_at(struct op_code_window *code, struct op_code_range function,
				     uint64_t offset)
{
	return OP_DISPATCH_NO;
}
