// SPDX-License-Identifier: GPL-2.0-or-later
/* What V8's code does on arm64. Without a frame, it pushes the link register only around a call. */
#include "libop/runtime/v8/follow.h"

#include "libop/arch/arm64/writes.h"

enum {
	WORD = OP_A64_WORD,
	SIZE = OP_A64_SIZE,
	BELOW_RECORD_MAX = 8 * WORD, /* what a prologue pushes before it sets the frame pointer */
	LANDING_REACH = 12, /* instructions */
};

#define LDR_FP_FROM_FP 0xf94003bdU

/* It calls the first handler, and then reloads the bytecode: blr x2; ldur x20, [x29, #-32] */
static const uint32_t dispatch[] = { 0xd63f0040, 0xf85e03b4 };

const struct op_v8_machine op_v8_machine = {
	.closure = OP_REG_X0 + 1,
	.bytecode = OP_REG_X20,
	.bytecode_offset = OP_REG_X19,
	.code_alignment = 32,
	.address_bits = 48,
	.regexp_argument = 2 * WORD,
	.old_regexp_argument = 12 * WORD,
	.dispatch = (const uint8_t *)dispatch,
	.dispatch_size = sizeof(dispatch),
};

/* The rule of code that would return now, and leave the stack pointer @above its present place. */
static struct op_v8_rule by_link(const struct op_v8_path *p, int32_t above)
{
	struct op_v8_rule rule = p->regs[OP_REG_LINK];

	rule.popped = p->sp + above > 0 ? p->sp + above : 0;
	return rule;
}

static struct op_v8_rule get(const struct op_v8_path *p, uint8_t reg)
{
	return reg < OP_REG_SP ? p->regs[reg] : OP_V8_LOST;
}

static void put(struct op_v8_path *p, uint8_t reg, struct op_v8_rule value)
{
	if (reg == OP_REG_SP)
		op_v8_lose_sp(p);
	else if (reg < OP_REG_SP)
		p->regs[reg] = value;
}

static void move_data(struct op_v8_path *p, const struct op_a64_insn *insn)
{
	bool is_slot = insn->rn == OP_REG_SP && !p->is_sp_lost && insn->imm == (int16_t)insn->imm;
	int32_t at = is_slot ? p->sp + (int32_t)insn->imm : 0;

	if (insn->kind == OP_A64_ADD && insn->rd == OP_REG_SP && is_slot) {
		p->sp = at;
	} else if (insn->kind == OP_A64_ADD) {
		put(p, insn->rd, insn->imm ? OP_V8_LOST : get(p, insn->rn));
	} else if (insn->kind == OP_A64_LOAD) {
		put(p, insn->rd, is_slot ? op_v8_load(p, at) : OP_V8_LOST);
		put(p, insn->rm, is_slot ? op_v8_load(p, at + WORD) : OP_V8_LOST);
	} else if (insn->kind == OP_A64_STORE && is_slot) {
		op_v8_store(p, at, get(p, insn->rd));
		if (insn->is_pair)
			op_v8_store(p, at + WORD, get(p, insn->rm));
	} else {
		for (int reg = 0; reg <= OP_REG_SP; reg++)
			if (op_a64_writes(insn, reg))
				put(p, reg, OP_V8_LOST);
	}
	if (insn->writeback && insn->rn == OP_REG_SP && !p->is_sp_lost)
		p->sp += insn->writeback;
}

/* Whether the jump at @offset is to an exception's handler, whose frame pointer has been loaded. */
static bool is_landing(struct op_code_window *code, uint64_t offset)
{
	for (int i = 0; i < LANDING_REACH; i++)
		if (op_a64_bits_at(code, offset -= SIZE) == LDR_FP_FROM_FP)
			return true;
	return false;
}

/* A tail call or a dispatch leaves a guess. A switch goes through x16, and may have a table next. */
static enum op_v8_outcome jump_indirectly(struct op_v8_search *s, struct op_v8_path *p, uint8_t to)
{
	bool is_switch = to == OP_REG_X16;

	if (is_switch && s->is_builtin && op_a64_at(s->code, p->offset).kind == OP_A64_JUMP)
		return OP_V8_GOES_ON;
	if (s->is_builtin && s->result.kind == OP_V8_IN_FRAME)
		s->result =
			is_switch || is_landing(s->code, p->offset) ? OP_V8_LOST : by_link(p, 0);
	return OP_V8_ENDS;
}

enum op_v8_outcome op_v8_advance(struct op_v8_search *s, struct op_v8_path *p)
{
	uint64_t offset = p->offset;
	struct op_a64_insn insn = op_a64_at(s->code, offset);

	p->offset += SIZE;
	switch (insn.kind) {
	case OP_A64_TRAP:
		return OP_V8_ENDS;
	case OP_A64_RETURN:
		return op_v8_decide(s, by_link(p, 0));
	case OP_A64_CALL:
	case OP_A64_CALL_REGISTER:
		if (!s->is_builtin)
			return op_v8_has_frame(s);
		p->regs[OP_REG_LINK] = OP_V8_LOST;
		return OP_V8_GOES_ON;
	case OP_A64_BRANCH:
	case OP_A64_JUMP:
		return op_v8_branch(s, p, offset + (uint64_t)insn.imm, insn.kind == OP_A64_JUMP);
	case OP_A64_JUMP_REGISTER:
		return jump_indirectly(s, p, insn.rn);
	default:
		break;
	}
	if (insn.kind == OP_A64_ADD && insn.rd == OP_REG_FP && insn.rn == OP_REG_SP)
		return op_v8_decide(s, insn.imm < 0 || insn.imm > BELOW_RECORD_MAX ?
					       OP_V8_LOST :
					       by_link(p, (int32_t)insn.imm + 2 * WORD));
	if (op_a64_writes(&insn, OP_REG_FP) ||
	    (!s->is_builtin && insn.rn == OP_REG_FP &&
	     (insn.kind == OP_A64_LOAD || insn.kind == OP_A64_STORE)))
		return op_v8_has_frame(s);
	move_data(p, &insn);
	return OP_V8_GOES_ON;
}
