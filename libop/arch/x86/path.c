// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/arch/x86/path.h"

#include <string.h>

#include "libop/base/cleanup.h"
#include "libop/base/hash.h"

enum {
	OPERANDS = 2 /* a register that an instruction names and writes is among its first two */
};

static const struct op_x86_value unknown = { .base = OP_X86_NO_REG };

static bool is_same_address(struct op_x86_value a, struct op_x86_value b)
{
	return op_x86_is_known(a) && a.base == b.base && a.offset == b.offset;
}

static void store(struct op_x86_path *p, uint8_t reg, struct op_x86_value address)
{
	if (reg == OP_X86_NO_REG)
		return;
	if (!op_x86_is_known(p->saved_at[reg]) && op_x86_is_untouched(p, reg)) {
		p->saved_at[reg] = address;
	} else if (reg == OP_REG_BP) {
		p->spilled_bp = p->regs[reg];
		p->spilled_at = address;
	}
}

static void load(struct op_x86_path *p, enum op_reg reg, struct op_x86_value address)
{
	if (reg == OP_REG_BP && is_same_address(address, p->spilled_at)) {
		p->regs[reg] = p->spilled_bp;
	} else if (is_same_address(address, p->saved_at[reg])) {
		p->regs[reg] = (struct op_x86_value){ .base = reg };
	} else if (address.base == OP_REG_SP && address.offset < p->highest_sp) {
		/* The slot was free at some time, so what it holds is the path's own doing. */
		p->regs[reg] = unknown;
	} else {
		p->regs[reg] = address;
		p->regs[reg].is_loaded = true;
	}
}

static struct op_x86_value move_sp(struct op_x86_path *p, int64_t by)
{
	return p->regs[OP_REG_SP] = op_x86_plus(p->regs[OP_REG_SP], by);
}

static void pop(struct op_x86_path *p, uint8_t reg, int word)
{
	struct op_x86_value top = op_x86_plus(p->regs[OP_REG_SP], 0),
			    bp = op_x86_plus(p->regs[OP_REG_BP], 0);

	p->after_leave = reg == OP_REG_BP && is_same_address(top, bp);
	move_sp(p, word);
	if (reg != OP_X86_NO_REG)
		load(p, reg, top);
}

/* The general-purpose register that @reg is a part of, or OP_X86_NO_REG. */
static uint8_t full_register(ZydisRegister reg)
{
	static const uint8_t regs[] = { OP_REG_AX,  OP_REG_CX,	OP_REG_DX,  OP_REG_BX,
					OP_REG_SP,  OP_REG_BP,	OP_REG_SI,  OP_REG_DI,
					OP_REG_R8,  OP_REG_R9,	OP_REG_R10, OP_REG_R11,
					OP_REG_R12, OP_REG_R13, OP_REG_R14, OP_REG_R15 };
	size_t i = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg) -
		   ZYDIS_REGISTER_RAX;

	return i < sizeof(regs) ? regs[i] : OP_X86_NO_REG;
}

static uint8_t register_of(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? full_register(operand->reg.value) :
							      OP_X86_NO_REG;
}

/* A memory operand's base register if it has no index; OP_REG_IP stands for a fixed address. */
static uint8_t base_of(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.index != ZYDIS_REGISTER_NONE)
		return OP_X86_NO_REG;

	uint8_t base = full_register(operand->mem.base);

	return base == OP_X86_NO_REG ? OP_REG_IP : base;
}

/* Values are followed only through the stack pointer and the frame pointer. */
static struct op_x86_value value_of(const struct op_x86_path *p, uint8_t reg, int64_t offset)
{
	return reg == OP_REG_SP || reg == OP_REG_BP ? op_x86_plus(p->regs[reg], offset) : unknown;
}

static struct op_x86_value address_of(const struct op_x86_path *p,
				      const ZydisDecodedOperand *memory)
{
	return value_of(p, base_of(memory), memory->mem.disp.value);
}

static void push(struct op_x86_path *p, const ZydisDecodedOperand *operand, int word)
{
	uint8_t reg = register_of(operand);
	struct op_x86_value value = reg == OP_X86_NO_REG ? address_of(p, operand) : p->regs[reg];

	value.is_loaded |= reg == OP_X86_NO_REG;
	store(p, reg, move_sp(p, -word));
	if (!p->has_called && value.is_loaded && value.base == OP_REG_SP &&
	    (value.offset == p->highest_sp || value.offset + word == p->highest_sp)) {
		p->moved_from = value;
		p->moved_to = p->regs[OP_REG_SP];
	}
	p->after_push = true;
}

static bool apply_push_or_pop(struct op_x86_path *p, const struct op_x86_insn *insn, int word)
{
	uint8_t reg = register_of(&insn->operands[0]);

	switch (insn->info.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHF ... ZYDIS_MNEMONIC_PUSHFQ:
		push(p, &insn->operands[0], word);
		return true;
	case ZYDIS_MNEMONIC_POP:
	case ZYDIS_MNEMONIC_POPF ... ZYDIS_MNEMONIC_POPFQ:
		pop(p, reg, word);
		return true;
	case ZYDIS_MNEMONIC_LEAVE:
		p->regs[OP_REG_SP] = p->regs[OP_REG_BP];
		pop(p, OP_REG_BP, word);
		return true;
	case ZYDIS_MNEMONIC_ENTER:
		p->regs[OP_REG_SP] = p->regs[OP_REG_BP] = unknown;
		return true;
	default:
		return false;
	}
}

/* Handles the instructions that copy a whole register or add a constant to one. */
static bool apply_move(struct op_x86_path *p, const struct op_x86_insn *insn)
{
	const ZydisDecodedOperand *to = &insn->operands[0], *from = &insn->operands[1];
	ZydisMnemonic mnemonic = insn->info.mnemonic;
	bool is_mov = mnemonic == ZYDIS_MNEMONIC_MOV, is_add = mnemonic == ZYDIS_MNEMONIC_ADD;
	uint8_t reg = register_of(to);

	if (is_mov && to->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		store(p, register_of(from), address_of(p, to));
		return true;
	}
	if (reg == OP_X86_NO_REG)
		return false;
	if (is_mov && from->type == ZYDIS_OPERAND_TYPE_MEMORY)
		load(p, reg, address_of(p, from));
	else if (is_mov && register_of(from) != OP_X86_NO_REG)
		p->regs[reg] = value_of(p, register_of(from), 0);
	else if (mnemonic == ZYDIS_MNEMONIC_LEA)
		p->regs[reg] = address_of(p, from);
	else if ((is_add || mnemonic == ZYDIS_MNEMONIC_SUB) &&
		 from->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		p->regs[reg] = value_of(p, reg, is_add ? from->imm.value.s : -from->imm.value.s);
	else
		return false;
	return true;
}

/* Updates the registers for an instruction that does not jump. */
static void apply(struct op_x86_path *p, const struct op_x86_insn *insn, int word)
{
	bool adds_register = insn->info.mnemonic == ZYDIS_MNEMONIC_ADD && insn->info.opcode == 0x01;
	bool had_sp = op_x86_is_known(op_x86_plus(p->regs[OP_REG_SP], 0));

	p->sum = adds_register ? register_of(&insn->operands[0]) : OP_X86_NO_REG;
	if (apply_push_or_pop(p, insn, word) ||
	    (insn->info.operand_width == 8 * word && apply_move(p, insn))) {
		struct op_x86_value sp = op_x86_plus(p->regs[OP_REG_SP], 0);

		p->has_switched |= had_sp && !op_x86_is_known(sp);
		if (sp.base == OP_REG_SP)
			p->highest_sp = op_max(p->highest_sp, sp.offset);
		return;
	}
	for (int i = 0; i < OPERANDS; i++) {
		uint8_t reg = register_of(&insn->operands[i]);

		if ((reg == OP_REG_SP || reg == OP_REG_BP) &&
		    insn->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			p->regs[reg] = unknown;
	}
}

/* 32-bit code finds its own address by calling "mov (%esp), %reg; ret". */
static bool is_pc_thunk(struct op_code_window *code, uint64_t offset)
{
	const uint8_t *at = code->word == 4 ? op_code_window_at(code, offset) : NULL;

	return at && at[0] == 0x8b && (at[1] & 0xc7) == 0x04 && at[2] == 0x24 && at[3] == 0xc3;
}

static void note_call(struct op_x86_path *p)
{
	struct op_x86_value sp = op_x86_plus(p->regs[OP_REG_SP], 0);

	if (sp.base == OP_REG_SP)
		p->highest_call = op_max(p->highest_call, sp.offset);
	p->after_call = p->has_called = true;
}

static void call(struct op_x86_search *s, bool is_direct, int64_t distance)
{
	struct op_x86_path *p = &s->path;

	s->is_partial |= is_direct && op_x86_is_retpoline(distance);
	p->called_at_once |=
		!p->has_branched && !p->has_called && op_x86_is_untouched(p, OP_REG_SP);
	/* A call of the next instruction only pushes its address. */
	if (is_direct && !distance)
		move_sp(p, -(int)s->code->word);
	else if (!is_direct || !is_pc_thunk(s->code, p->at + distance))
		note_call(p);
}

/*
 * Whether an indirect jump through @reg is that of a switch statement, whose cases come next.
 * A tail call's target is neither a table's address plus an entry, nor in a callee-saved register.
 */
static bool is_switch(const struct op_x86_path *p, uint8_t reg)
{
	return reg != OP_X86_NO_REG && (reg == p->sum || reg == OP_REG_BX || reg >= OP_REG_R12);
}

static enum op_x86_outcome jump_indirectly(struct op_x86_search *s,
					   const ZydisDecodedOperand *target, const uint8_t *at)
{
	unsigned int word = s->code->word;
	uint8_t base = base_of(target), reg = register_of(target);

	s->is_partial = true;
	if (reg != OP_X86_NO_REG && s->path.regs[reg].is_loaded &&
	    s->path.regs[reg].base == OP_REG_SP)
		return OP_X86_RESUMES;
	if (!s->range.is_generated && is_switch(&s->path, reg))
		return OP_X86_CONTINUES;
	if (reg != OP_X86_NO_REG)
		return OP_X86_JUMPS;
	/* A jump through the GOT is a tail call. 32-bit code reaches the GOT by a register. */
	if (base != OP_REG_IP && (word == 8 || base == OP_X86_NO_REG))
		return OP_X86_ENDS;
	/* After a push from the GOT this is the PLT's header, and the loader will pop two words. */
	if ((at[-6] == 0xff && (at[-5] == 0x35 || (word == 4 && at[-5] == 0xb3))) ||
	    (word == 4 && at[-2] == 0xff && at[-1] == 0x31))
		move_sp(&s->path, 2 * word);
	return OP_X86_RETURNS;
}

/* Whether it is a NOP of several bytes, or ENDBR. Both stand in front of functions. */
static bool is_padding(const ZydisDecodedInstruction *info)
{
	if (info->opcode_map == ZYDIS_OPCODE_MAP_0F)
		return info->opcode == 0x1f || info->opcode == 0x1e;
	return info->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && info->opcode == 0x90 &&
	       info->length > 1;
}

bool op_x86_is_prologue(const uint8_t *at, unsigned int word)
{
	const uint8_t *end = at + OP_CODE_AHEAD;
	struct op_x86_insn insn;

	at += op_x86_is_endbr(at) ? 4 : 0;
	if (*at++ != 0x55)
		return false;
	for (; at < end && op_x86_decode(at, end - at, word, &insn); at += insn.info.length) {
		const uint8_t *opcode = at + (word == 8);

		if (insn.info.length == 2 + (word == 8) && insn.info.operand_width == 8 * word &&
		    (!memcmp(opcode, "\x89\xe5", 2) || !memcmp(opcode, "\x8b\xec", 2)))
			return true;
		if (insn.info.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE ||
		    insn.info.mnemonic == ZYDIS_MNEMONIC_PUSH ||
		    insn.info.mnemonic == ZYDIS_MNEMONIC_SUB)
			break;
	}
	return false;
}

/* Whether the path has run into a trap, or into bytes that are probably data. */
static bool is_dead_end(const struct op_x86_insn *insn, const uint8_t *at)
{
	switch (insn->info.mnemonic) {
	case ZYDIS_MNEMONIC_BOUND:
	case ZYDIS_MNEMONIC_INT1:
	case ZYDIS_MNEMONIC_INTO:
	case ZYDIS_MNEMONIC_LDS:
	case ZYDIS_MNEMONIC_LES:
	case ZYDIS_MNEMONIC_POPA ... ZYDIS_MNEMONIC_POPAD:
	case ZYDIS_MNEMONIC_PUSHA ... ZYDIS_MNEMONIC_PUSHAD:
	case ZYDIS_MNEMONIC_SALC:
		return true;
	default:
		return op_x86_is_trap(insn) || op_x86_is_system(insn) || (!at[0] && !at[1]) ||
		       insn->info.attributes & ZYDIS_ATTRIB_IS_PRIVILEGED;
	}
}

/* Decodes the operands that the instruction names, and marks the others as unused. */
static bool decode_operands(struct op_x86_insn *insn)
{
	insn->operands[0].type = insn->operands[1].type = ZYDIS_OPERAND_TYPE_UNUSED;
	return op_x86_decode_operands(insn, op_min(insn->info.operand_count_visible, OPERANDS));
}

static bool first_visit(struct op_x86_search *s)
{
	uint32_t mark = (uint32_t)s->path.at | 1U << 31;
	size_t slot = op_hash_mix(0, mark) >> (64 - OP_X86_SEEN_BITS);

	for (; s->seen[slot]; slot = (slot + 1) % OP_ARRAY_SIZE(s->seen))
		if (s->seen[slot] == mark)
			return false;
	s->seen[slot] = mark;
	s->n_seen++;
	return true;
}

static void branch(struct op_x86_search *s, int64_t distance)
{
	s->path.has_branched = true;
	if (s->n_branches == OP_X86_BRANCHES_MAX) {
		s->is_partial = true;
		return;
	}
	s->branches[s->n_branches] = s->path;
	s->branches[s->n_branches++].at += distance;
}

enum op_x86_outcome op_x86_step(struct op_x86_search *s)
{
	struct op_x86_path *p = &s->path;
	struct op_x86_insn insn;

	/* A compiler points a branch that is never taken at any code, even another function's. */
	if (!p->is_unbounded && !op_code_range_has(s->range, p->at))
		return OP_X86_ENDS;
	if (!first_visit(s))
		return OP_X86_JOINS;

	const uint8_t *at = op_code_window_at(s->code, p->at);
	bool is_valid = at && op_x86_decode(at, OP_INSN_MAX, s->code->word, &insn);

	if (!is_valid || is_dead_end(&insn, at)) {
		s->is_partial |= !is_valid || !op_x86_is_trap(&insn);
		return OP_X86_ENDS;
	}
	/* These after a call may mean that it never returns, and that a function follows. */
	if (s->stops_at_padding && p->after_call &&
	    (is_padding(&insn.info) || op_x86_is_prologue(at, s->code->word)))
		return OP_X86_ENDS;

	ZydisMnemonic mnemonic = insn.info.mnemonic;
	bool is_direct = op_x86_is_direct(&insn);
	int64_t distance = insn.info.raw.imm[0].value.s;

	s->is_partial |= mnemonic == ZYDIS_MNEMONIC_RET && p->after_push;
	p->after_call = p->after_push = p->after_leave = false;
	p->at += insn.info.length;
	if (mnemonic == ZYDIS_MNEMONIC_RET)
		return OP_X86_RETURNS;
	if (mnemonic == ZYDIS_MNEMONIC_CALL) {
		call(s, is_direct, distance);
	} else if (is_direct && mnemonic == ZYDIS_MNEMONIC_JMP) {
		p->at += distance;
		p->is_unbounded |= !s->range.is_function && !op_code_range_has(s->range, p->at);
	} else if (is_direct) {
		branch(s, distance);
	} else if (!decode_operands(&insn)) {
		return OP_X86_ENDS;
	} else if (mnemonic == ZYDIS_MNEMONIC_JMP) {
		return jump_indirectly(s, &insn.operands[0], at);
	} else {
		apply(p, &insn, (int)s->code->word);
	}
	return OP_X86_CONTINUES;
}

bool op_x86_go_on(struct op_x86_search *s, enum op_x86_outcome last)
{
	if (s->n_seen >= OP_X86_INSNS_MAX) {
		s->is_partial = true;
		return false;
	}
	if (last == OP_X86_CONTINUES)
		return true;
	if (!s->n_branches)
		return false;
	s->path = s->branches[--s->n_branches];
	return true;
}

void op_x86_search_init(struct op_x86_search *s, struct op_code_window *code,
			struct op_code_range range, uint64_t at)
{
	s->code = code;
	s->range = range;
	s->stops_at_padding = s->is_partial = false;
	s->n_branches = s->n_seen = 0;
	memset(s->seen, 0, sizeof(s->seen));
	s->path = (struct op_x86_path){ .at = at,
					.spilled_at = unknown,
					.moved_from = unknown,
					.highest_call = OP_X86_NO_CALL,
					.sum = OP_X86_NO_REG };
	for (uint8_t reg = 0; reg < (uint8_t)OP_REG_IP; reg++) {
		s->path.regs[reg] = (struct op_x86_value){ .base = reg };
		s->path.saved_at[reg] = unknown;
	}
}

void op_x86_begin_after_call(struct op_x86_search *s)
{
	const uint8_t *at = op_code_window_at(s->code, s->path.at - OP_X86_CALL_SIZE);

	if (!at || *at != OP_X86_CALL || !is_pc_thunk(s->code, s->path.at + op_x86_rel32(at + 1)))
		note_call(&s->path);
}
