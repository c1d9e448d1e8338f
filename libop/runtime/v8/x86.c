// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Every frame of V8 has a frame pointer. But builtins build theirs only on the paths that need one,
 * and pop their return address to push or drop arguments. So the code is followed until it builds
 * a frame, leaves one, returns or makes a tail call, while noting where each value came from.
 */
#include "libop/runtime/v8/x86.h"

#include "libop/arch/x86/decode.h"

enum {
	WORD = 8,
	REGS = 16,
	SLOTS_MAX = 24,
	BRANCHES_MAX = 12,
	STEPS_MAX = 600,
	INTERPRETER_REACH = 1024,
};

/* Where a value was at the start. */
typedef struct op_v8_rule origin;

static const origin unknown = { .kind = OP_V8_MISLAID };

struct v8_path {
	uint64_t offset;
	int32_t sp; /* from the stack pointer at the start, unless that is lost */
	bool is_sp_lost;
	unsigned int n_slots;
	origin regs[REGS];
	struct {
		int32_t at;
		origin value;
	} slots[SLOTS_MAX]; /* the latest stores, as a ring */
};

struct v8_search {
	struct op_code_window *code;
	bool is_builtin;
	struct v8_path branches[BRANCHES_MAX];
	unsigned int n_branches, n_visited;
	uint64_t visited[STEPS_MAX];
	struct op_v8_rule result;
};

enum v8_outcome {
	GOES_ON,
	ENDS, /* this path has no more to say, though it may have left a guess */
	DECIDES,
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

static origin load(const struct v8_path *p, int32_t at)
{
	for (unsigned int i = 1; i <= op_min(p->n_slots, (unsigned int)SLOTS_MAX); i++)
		if (p->slots[(p->n_slots - i) % SLOTS_MAX].at == at)
			return p->slots[(p->n_slots - i) % SLOTS_MAX].value;
	return p->is_sp_lost || at < 0 ? unknown : (origin){ .kind = OP_V8_ON_STACK, .at = at };
}

static void store(struct v8_path *p, int32_t at, origin value)
{
	p->slots[p->n_slots % SLOTS_MAX].at = at;
	p->slots[p->n_slots++ % SLOTS_MAX].value = value;
}

static origin value_of(const struct v8_path *p, const ZydisDecodedOperand *operand)
{
	if (operand->size != 64)
		return unknown;
	if (is_slot(operand))
		return load(p, p->sp + (int32_t)operand->mem.disp.value);
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && number_of(operand->reg.value) < REGS)
		return p->regs[number_of(operand->reg.value)];
	return unknown;
}

static void assign(struct v8_path *p, const ZydisDecodedOperand *operand, origin value)
{
	if (is_slot(operand)) {
		store(p, p->sp + (int32_t)operand->mem.disp.value, value);
	} else if (is_register(operand, ZYDIS_REGISTER_RSP)) {
		p->is_sp_lost = true;
		p->n_slots = 0;
	} else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
		   number_of(operand->reg.value) < REGS) {
		p->regs[number_of(operand->reg.value)] = value;
	}
}

static enum v8_outcome decide(struct v8_search *s, struct op_v8_rule rule)
{
	s->result = rule;
	return rule.kind == OP_V8_MISLAID ? ENDS : DECIDES;
}

static enum v8_outcome has_frame(struct v8_search *s)
{
	return decide(s, (struct op_v8_rule){ .kind = OP_V8_IN_FRAME });
}

static bool is_new(struct v8_search *s, uint64_t offset)
{
	for (unsigned int i = 0; i < s->n_visited; i++)
		if (s->visited[i] == offset)
			return false;
	s->visited[s->n_visited++] = offset;
	return true;
}

static enum v8_outcome jump(struct v8_search *s, struct v8_path *p, const struct op_x86_insn *insn)
{
	uint64_t target = p->offset + (uint64_t)insn->info.raw.imm[0].value.s;

	/* It is a tail call or a dispatch, unless it is a switch. Then another path says more. */
	if (!op_x86_is_direct(insn)) {
		if (s->is_builtin && s->result.kind == OP_V8_IN_FRAME)
			s->result = load(p, p->sp);
		return ENDS;
	}
	if (insn->info.meta.category == ZYDIS_CATEGORY_UNCOND_BR) {
		p->offset = target;
		return is_new(s, target) ? GOES_ON : ENDS;
	}
	if (s->n_branches < BRANCHES_MAX && is_new(s, target)) {
		s->branches[s->n_branches] = *p;
		s->branches[s->n_branches++].offset = target;
	}
	return GOES_ON;
}

/* Whether the instruction adds a constant to the stack pointer, which it then does. */
static bool moves_stack(struct v8_path *p, const struct op_x86_insn *insn)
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

static enum v8_outcome move_data(struct v8_search *s, struct v8_path *p, struct op_x86_insn *insn)
{
	const ZydisDecodedOperand *to = &insn->operands[0], *from = &insn->operands[1];
	ZydisMnemonic mnemonic = insn->info.mnemonic;
	uint8_t n = insn->info.operand_count_visible;

	memset(insn->operands, 0, 2 * sizeof(*to));
	if (!op_x86_decode_operands(insn, n))
		return ENDS;
	if (mnemonic == ZYDIS_MNEMONIC_MOV && is_register(to, ZYDIS_REGISTER_RBP) &&
	    is_register(from, ZYDIS_REGISTER_RSP))
		return decide(s, load(p, p->sp + WORD));
	if (is_register(to, ZYDIS_REGISTER_RBP) && to->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		return has_frame(s);
	if (!s->is_builtin &&
	    (is_based_on(to, ZYDIS_REGISTER_RBP) || is_based_on(from, ZYDIS_REGISTER_RBP)))
		return has_frame(s);
	if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_PUSHFQ) {
		store(p, p->sp - WORD, value_of(p, to));
		p->sp -= WORD;
	} else if (mnemonic == ZYDIS_MNEMONIC_POP || mnemonic == ZYDIS_MNEMONIC_POPFQ) {
		p->sp += WORD;
		assign(p, to, load(p, p->sp - WORD));
	} else if (mnemonic == ZYDIS_MNEMONIC_MOV) {
		assign(p, to, value_of(p, from));
	} else if (!moves_stack(p, insn)) {
		for (uint8_t i = 0; i < n; i++)
			if (insn->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
				assign(p, &insn->operands[i], unknown);
	}
	return GOES_ON;
}

static enum v8_outcome advance(struct v8_search *s, struct v8_path *p)
{
	const uint8_t *bytes = op_code_window_at(s->code, p->offset);
	struct op_x86_insn insn;

	if (!bytes || !op_x86_decode(bytes, OP_INSN_MAX, WORD, &insn) || op_x86_is_trap(&insn))
		return ENDS;
	p->offset += insn.info.length;
	if (insn.info.mnemonic == ZYDIS_MNEMONIC_LEAVE)
		return has_frame(s);
	switch (insn.info.meta.category) {
	case ZYDIS_CATEGORY_RET:
		return decide(s, load(p, p->sp));
	case ZYDIS_CATEGORY_CALL:
		return s->is_builtin ? GOES_ON : has_frame(s);
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
		return jump(s, p, &insn);
	default:
		return move_data(s, p, &insn);
	}
}

struct op_v8_rule op_v8_rule_at(struct op_code_window *code, uint64_t offset, bool is_builtin)
{
	struct v8_search s;
	struct v8_path path = { .offset = offset };

	s.code = code;
	s.is_builtin = is_builtin;
	s.n_branches = s.n_visited = 0;
	s.result = (struct op_v8_rule){ .kind = OP_V8_IN_FRAME };
	for (int i = 0; i < REGS; i++)
		path.regs[i] = (origin){ .kind = OP_V8_IN_REGISTER, .at = i };
	for (int i = 0; i < STEPS_MAX; i++) {
		enum v8_outcome outcome = advance(&s, &path);

		if (outcome == DECIDES || (outcome == ENDS && !s.n_branches))
			break;
		if (outcome == ENDS)
			path = s.branches[--s.n_branches];
	}
	return s.result;
}

bool op_v8_find_interpreter(const uint8_t *builtins, size_t size, struct op_span *out)
{
	/* It calls the first handler, and then reloads the bytecode: call *%rcx; mov -32(%rbp),%r12 */
	static const uint8_t dispatch[] = { 0xff, 0xd1, 0x4c, 0x8b, 0x65, 0xe0 };
	const uint8_t *at = memmem(builtins, size, dispatch, sizeof(dispatch));

	if (!at || at - builtins < INTERPRETER_REACH)
		return false;
	/* A second copy may follow it. Its other neighbours have no frames with a context. */
	*out = (struct op_span){ .offset = (uint64_t)(at - builtins) - INTERPRETER_REACH,
				 .size = 3ULL * INTERPRETER_REACH };
	return true;
}
