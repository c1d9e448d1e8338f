// SPDX-License-Identifier: GPL-2.0-or-later
/* What V8's code does on x86-64. Builtins pop their return address to push or drop arguments. */
#include "libop/runtime/v8/follow.h"

#include "libop/arch/x86/decode.h"

enum {
	WORD = 8,
	REGS = 16,
};

/* It calls the first handler, and then reloads the bytecode: call *%rcx; mov -32(%rbp),%r12 */
static const uint8_t dispatch[] = { 0xff, 0xd1, 0x4c, 0x8b, 0x65, 0xe0 };

const struct op_v8_machine op_v8_machine = {
	.closure = OP_REG_DI,
	.bytecode = OP_REG_R12,
	.bytecode_offset = OP_REG_R9,
	.code_alignment = 64,
	.address_bits = 47,
	.regexp_argument = 32,
	.old_regexp_argument = 32,
	.dispatch = dispatch,
	.dispatch_size = sizeof(dispatch),
};

/* The number of the general register that @reg is a part of, or REGS. */
static unsigned int number_of(ZydisRegister reg)
{
	static const uint8_t first[] = { OP_REG_AX, OP_REG_CX, OP_REG_DX, OP_REG_BX,
					 OP_REG_SP, OP_REG_BP, OP_REG_SI, OP_REG_DI };
	unsigned int i = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) -
			 ZYDIS_REGISTER_RAX;

	return i < sizeof(first) ? first[i] : op_min(i, (unsigned int)REGS);
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister reg)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == reg;
}

static bool is_based_on(const ZydisDecodedOperand *operand, ZydisRegister reg)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->mem.base == reg;
}

static bool is_slot(const ZydisDecodedOperand *operand)
{
	return is_based_on(operand, ZYDIS_REGISTER_RSP) && !operand->mem.index &&
	       operand->mem.disp.value == (int16_t)operand->mem.disp.value;
}

static struct op_v8_rule value_of(const struct op_v8_path *p, const ZydisDecodedOperand *operand)
{
	if (operand->size != 64)
		return OP_V8_LOST;
	if (is_slot(operand))
		return op_v8_load(p, p->sp + (int32_t)operand->mem.disp.value);
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && number_of(operand->reg.value) < REGS)
		return p->regs[number_of(operand->reg.value)];
	return OP_V8_LOST;
}

static void assign(struct op_v8_path *p, const ZydisDecodedOperand *operand,
		   struct op_v8_rule value)
{
	if (is_slot(operand)) {
		op_v8_store(p, p->sp + (int32_t)operand->mem.disp.value, value);
	} else if (is_register(operand, ZYDIS_REGISTER_RSP)) {
		op_v8_lose_sp(p);
	} else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		   number_of(operand->reg.value) < REGS) {
		p->regs[number_of(operand->reg.value)] = value;
	}
}

static enum op_v8_outcome jump(struct op_v8_search *s, struct op_v8_path *p,
			       const struct op_x86_insn *insn)
{
	uint64_t target = p->offset + (uint64_t)insn->info.raw.imm[0].value.s;

	/* It is a tail call or a dispatch, unless it is a switch. Then another path says more. */
	if (!op_x86_is_direct(insn)) {
		if (s->is_builtin && s->result.kind == OP_V8_IN_FRAME)
			s->result = op_v8_load(p, p->sp);
		return OP_V8_ENDS;
	}
	return op_v8_branch(s, p, target, insn->info.meta.category == ZYDIS_CATEGORY_UNCOND_BR);
}

/* Whether the instruction adds a constant to the stack pointer, which it then does. */
static bool moves_stack(struct op_v8_path *p, const struct op_x86_insn *insn)
{
	const ZydisDecodedOperand *by = &insn->operands[1];
	ZydisMnemonic mnemonic = insn->info.mnemonic;

	if (!is_register(&insn->operands[0], ZYDIS_REGISTER_RSP))
		return false;
	if (mnemonic == ZYDIS_MNEMONIC_LEA && is_slot(by))
		p->sp += (int32_t)by->mem.disp.value;
	else if (by->type == ZYDIS_OPERAND_TYPE_IMMEDIATE &&
		 by->imm.value.s == (int16_t)by->imm.value.s &&
		 (mnemonic == ZYDIS_MNEMONIC_ADD || mnemonic == ZYDIS_MNEMONIC_SUB))
		p->sp += (int32_t)by->imm.value.s * (mnemonic == ZYDIS_MNEMONIC_ADD ? 1 : -1);
	else
		return false;
	return true;
}

static enum op_v8_outcome move_data(struct op_v8_search *s, struct op_v8_path *p,
				    struct op_x86_insn *insn)
{
	const ZydisDecodedOperand *to = &insn->operands[0], *from = &insn->operands[1];
	ZydisMnemonic mnemonic = insn->info.mnemonic;
	uint8_t n = insn->info.operand_count_visible;

	memset(insn->operands, 0, 2 * sizeof(*to));
	if (!op_x86_decode_operands(insn, n))
		return OP_V8_ENDS;
	if (mnemonic == ZYDIS_MNEMONIC_MOV && is_register(to, ZYDIS_REGISTER_RBP) &&
	    is_register(from, ZYDIS_REGISTER_RSP))
		return op_v8_decide(s, op_v8_load(p, p->sp + WORD));
	if (is_register(to, ZYDIS_REGISTER_RBP) && to->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		return op_v8_has_frame(s);
	if (!s->is_builtin &&
	    (is_based_on(to, ZYDIS_REGISTER_RBP) || is_based_on(from, ZYDIS_REGISTER_RBP)))
		return op_v8_has_frame(s);
	if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
		op_v8_store(p, p->sp - WORD, value_of(p, to));
		p->sp -= WORD;
	} else if (mnemonic == ZYDIS_MNEMONIC_POP || mnemonic == ZYDIS_MNEMONIC_POPFQ) {
		p->sp += WORD;
		assign(p, to, op_v8_load(p, p->sp - WORD));
	} else if (mnemonic == ZYDIS_MNEMONIC_MOV) {
		assign(p, to, value_of(p, from));
	} else if (!moves_stack(p, insn)) {
		for (uint8_t i = 0; i < n; i++)
			if (insn->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
				assign(p, &insn->operands[i], OP_V8_LOST);
	}
	return OP_V8_GOES_ON;
}

enum op_v8_outcome op_v8_advance(struct op_v8_search *s, struct op_v8_path *p)
{
	const uint8_t *bytes = op_code_window_at(s->code, p->offset);
	struct op_x86_insn insn;

	if (!bytes || !op_x86_decode(bytes, OP_INSN_MAX, WORD, &insn) || op_x86_is_trap(&insn))
		return OP_V8_ENDS;
	p->offset += insn.info.length;
	if (insn.info.mnemonic == ZYDIS_MNEMONIC_LEAVE)
		return op_v8_has_frame(s);
	switch (insn.info.meta.category) {
	case ZYDIS_CATEGORY_RET:
		return op_v8_decide(s, op_v8_load(p, p->sp));
	case ZYDIS_CATEGORY_CALL:
		return s->is_builtin ? OP_V8_GOES_ON : op_v8_has_frame(s);
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
		return jump(s, p, &insn);
	default:
		return move_data(s, p, &insn);
	}
}
