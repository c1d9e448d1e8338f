// SPDX-License-Identifier: GPL-2.0-or-later
/* Where A64 code calls and jumps to, by which a pair of frames is checked. */
#include "libop/arch/arm64/path.h"

#define NOP 0xd503201f

enum op_call_kind op_arch_call_before(struct op_code_window *code, uint64_t offset,
				      uint64_t *target)
{
	const struct op_a64_insn insn = op_a64_at(code, offset - OP_A64_SIZE);

	if (!op_a64_is_call(&insn))
		return OP_CALL_NONE;
	/* A call of itself is one that is filled in later. */
	if (insn.kind == OP_A64_CALL_REGISTER || !insn.imm)
		return OP_CALL_UNKNOWN;
	*target = offset - OP_A64_SIZE + insn.imm;
	return OP_CALL_DIRECT;
}

bool op_arch_each_exit(struct op_code_window *code, struct op_code_range function,
		       bool (*visit)(void *data, uint64_t target), void *data)
{
	bool falls_through = true, has_begun = false;

	for (uint64_t at = function.start; at < function.end; at += OP_A64_SIZE) {
		const struct op_a64_insn insn = op_a64_at(code, at);

		/* A nop at the entry may be room for a live patch. */
		if ((insn.bits == NOP && !has_begun) || insn.kind == OP_A64_JUMP_REGISTER ||
		    (insn.kind == OP_A64_RETURN && insn.rn != OP_REG_LINK))
			return false;
		if (insn.kind == OP_A64_HINT)
			continue;
		has_begun = true;
		/* A call at the end of a function does not return. */
		falls_through = !op_a64_transfers(&insn) || insn.kind == OP_A64_BRANCH;
		if ((insn.kind == OP_A64_BRANCH || insn.kind == OP_A64_JUMP) &&
		    !op_code_range_has(function, at + insn.imm) && !visit(data, at + insn.imm))
			return false;
	}
	return !falls_through || visit(data, function.end);
}

/* Decoding is cheap here, so this looks only at the last instruction. */
bool op_arch_tail_calls(struct op_code_window *code, struct op_code_range function, uint64_t target)
{
	uint64_t last = function.end - OP_A64_SIZE;
	const struct op_a64_insn insn = op_a64_at(code, last);

	return insn.kind == OP_A64_JUMP && last + insn.imm == target;
}

bool op_arch_may_reach(struct op_code_window *code, uint64_t start, struct op_code_range goal)
{
	struct op_a64_search s;

	op_a64_search_init(&s, code, OP_ALL_CODE, start);
	while (!op_code_range_has(goal, s.path.at) && !s.is_partial)
		if (!op_a64_go_on(&s, op_a64_step(&s)))
			return s.is_partial;
	return true;
}
