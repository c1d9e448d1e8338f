// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Derives a rule for code that has no FDE, by tracking what its instructions do to the stack
 * pointer. Only the code is read, never the stack, so the rule holds for every sample there.
 */
#include <string.h>

#include "libop/arch/unwind.h"
#include "libop/arch/x86/decode.h"
#include "libop/base/cleanup.h"
#include "libop/base/hash.h"

enum {
	INSNS_MAX = 2048, /* in one search, over all its paths */
	SEEN_BITS = 12,
	BRANCHES_MAX = 64,
	OPERANDS = 2, /* a register that an instruction names and writes is among its first two */
	PROLOGUE_DISTANCE = 8 << 10, /* how far back a prologue is looked for */
	PROLOGUE_LENGTH = 24,
	ENTRY_LENGTH = 128, /* of the code at a program's entry point */
	FRAME_MAX = 1 << 28,
	NO_CALL = -2 * FRAME_MAX,
};

/* What @base held at the start of the path, plus @offset; if @is_loaded, the word stored there. */
struct value {
	int32_t offset;
	uint8_t base; /* OP_X86_NO_REG if the value is unknown */
	bool is_loaded;
};

static const struct value unknown = { .base = OP_X86_NO_REG };

/* The state along one way through the code. */
struct path {
	uint64_t at;
	struct value regs[OP_REG_IP];
	struct value saved_at[OP_REG_IP]; /* where the path first stored each register */
	int32_t highest_call; /* the highest offset of the stack pointer at any call, or NO_CALL */
	uint8_t sum; /* the register to which the last instruction added another */
	bool after_call, has_branched;
};

/* A depth-first search. @branches are the paths that are still to be tried. */
struct search {
	struct op_code_window *code;
	struct path path, branches[BRANCHES_MAX];
	unsigned int n_branches, n_seen;
	bool stops_at_padding; /* for searches that cannot otherwise tell where a function ends */
	uint32_t seen[1 << SEEN_BITS]; /* a hash set of the addresses visited */
};

enum outcome {
	CONTINUES,
	RETURNS,
	ENDS
};

static struct value plus(struct value value, int64_t offset)
{
	offset += value.offset;
	if (value.is_loaded || (value.base != OP_REG_SP && value.base != OP_REG_BP) ||
	    offset < -FRAME_MAX || offset > FRAME_MAX)
		return unknown;
	value.offset = (int32_t)offset;
	return value;
}

static bool is_known(struct value value)
{
	return value.base != OP_X86_NO_REG;
}

static bool is_untouched(const struct path *p, enum op_reg reg)
{
	return p->regs[reg].base == reg && !p->regs[reg].offset && !p->regs[reg].is_loaded;
}

static void store(struct path *p, uint8_t reg, struct value address)
{
	if (reg != OP_X86_NO_REG && !is_known(p->saved_at[reg]) && is_untouched(p, reg))
		p->saved_at[reg] = address;
}

static void load(struct path *p, enum op_reg reg, struct value address)
{
	bool is_restored = is_known(address) && address.base == p->saved_at[reg].base &&
			   address.offset == p->saved_at[reg].offset;

	address.is_loaded = true;
	p->regs[reg] = is_restored ? (struct value){ .base = reg } : address;
}

static struct value move_sp(struct path *p, int64_t by)
{
	return p->regs[OP_REG_SP] = plus(p->regs[OP_REG_SP], by);
}

static void pop(struct path *p, uint8_t reg, int word)
{
	struct value top = plus(p->regs[OP_REG_SP], 0);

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
static struct value value_of(const struct path *p, uint8_t reg, int64_t offset)
{
	return reg == OP_REG_SP || reg == OP_REG_BP ? plus(p->regs[reg], offset) : unknown;
}

static struct value address_of(const struct path *p, const ZydisDecodedOperand *memory)
{
	return value_of(p, base_of(memory), memory->mem.disp.value);
}

static bool apply_push_or_pop(struct path *p, const struct op_x86_insn *insn, int word)
{
	uint8_t reg = register_of(&insn->operands[0]);

	switch (insn->info.mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
	case ZYDIS_MNEMONIC_PUSHF ... ZYDIS_MNEMONIC_PUSHFQ:
		store(p, reg, move_sp(p, -word));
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
static bool apply_move(struct path *p, const struct op_x86_insn *insn)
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
static void apply(struct path *p, const struct op_x86_insn *insn, int word)
{
	bool adds_register = insn->info.mnemonic == ZYDIS_MNEMONIC_ADD && insn->info.opcode == 0x01;

	p->sum = adds_register ? register_of(&insn->operands[0]) : OP_X86_NO_REG;
	if (apply_push_or_pop(p, insn, word) ||
	    (insn->info.operand_width == 8 * word && apply_move(p, insn)))
		return;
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

static void note_call(struct path *p)
{
	struct value sp = plus(p->regs[OP_REG_SP], 0);

	if (sp.base == OP_REG_SP)
		p->highest_call = op_max(p->highest_call, sp.offset);
	p->after_call = true;
}

static void call(struct search *s, bool is_direct, int64_t distance)
{
	struct path *p = &s->path;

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
static bool is_switch(const struct path *p, uint8_t reg)
{
	return reg != OP_X86_NO_REG && (reg == p->sum || reg == OP_REG_BX || reg >= OP_REG_R12);
}

static enum outcome jump_indirectly(struct search *s, const ZydisDecodedOperand *target,
				    const uint8_t *at)
{
	unsigned int word = s->code->word;
	uint8_t base = base_of(target);

	if (is_switch(&s->path, register_of(target)))
		return CONTINUES;
	/* A jump through the GOT is a tail call. 32-bit code reaches the GOT by a register. */
	if (base != OP_REG_IP && (word == 8 || base == OP_X86_NO_REG))
		return ENDS;
	/* After a push from the GOT this is the PLT's header, and the loader will pop two words. */
	if ((at[-6] == 0xff && (at[-5] == 0x35 || (word == 4 && at[-5] == 0xb3))) ||
	    (word == 4 && at[-2] == 0xff && at[-1] == 0x31))
		move_sp(&s->path, 2 * word);
	return RETURNS;
}

/* Whether it is a NOP of several bytes, or ENDBR. Both stand in front of functions. */
static bool is_padding(const ZydisDecodedInstruction *info)
{
	if (info->opcode_map == ZYDIS_OPCODE_MAP_0F)
		return info->opcode == 0x1f || info->opcode == 0x1e;
	return info->opcode_map == ZYDIS_OPCODE_MAP_DEFAULT && info->opcode == 0x90 &&
	       info->length > 1;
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

/* Moves the current path past one instruction. */
static enum outcome step(struct search *s)
{
	struct path *p = &s->path;
	const uint8_t *at = op_code_window_at(s->code, p->at);
	struct op_x86_insn insn;

	if (!at || !op_x86_decode(at, OP_INSN_MAX, s->code->word, &insn) || is_dead_end(&insn, at))
		return ENDS;
	/* Padding after a call may mean that it never returns, and that a function follows. */
	if (s->stops_at_padding && p->after_call && is_padding(&insn.info))
		return ENDS;
	p->after_call = false;
	p->at += insn.info.length;

	ZydisMnemonic mnemonic = insn.info.mnemonic;
	bool is_direct = insn.info.raw.imm[0].is_relative && mnemonic != ZYDIS_MNEMONIC_XBEGIN;
	int64_t distance = insn.info.raw.imm[0].value.s;

	if (mnemonic == ZYDIS_MNEMONIC_RET)
		return RETURNS;
	if (mnemonic == ZYDIS_MNEMONIC_CALL) {
		call(s, is_direct, distance);
	} else if (is_direct && mnemonic == ZYDIS_MNEMONIC_JMP) {
		p->at += distance;
	} else if (is_direct) {
		p->has_branched = true;
		if (s->n_branches < BRANCHES_MAX) {
			s->branches[s->n_branches] = *p;
			s->branches[s->n_branches++].at += distance;
		}
	} else if (!decode_operands(&insn)) {
		return ENDS;
	} else if (mnemonic == ZYDIS_MNEMONIC_JMP) {
		return jump_indirectly(s, &insn.operands[0], at);
	} else {
		apply(p, &insn, (int)s->code->word);
	}
	return CONTINUES;
}

static void begin(struct search *s, struct op_code_window *code, uint64_t at, bool stops_at_padding)
{
	s->code = code;
	s->stops_at_padding = stops_at_padding;
	s->n_branches = s->n_seen = 0;
	memset(s->seen, 0, sizeof(s->seen));
	s->path = (struct path){ .at = at, .highest_call = NO_CALL, .sum = OP_X86_NO_REG };
	for (uint8_t reg = 0; reg < (uint8_t)OP_REG_IP; reg++) {
		s->path.regs[reg] = (struct value){ .base = reg };
		s->path.saved_at[reg] = unknown;
	}
}

static bool first_visit(struct search *s)
{
	uint32_t mark = (uint32_t)s->path.at | 1U << 31;
	size_t slot = op_hash_mix(0, mark) >> (64 - SEEN_BITS);

	for (; s->seen[slot]; slot = (slot + 1) % OP_ARRAY_SIZE(s->seen))
		if (s->seen[slot] == mark)
			return false;
	s->seen[slot] = mark;
	s->n_seen++;
	return true;
}

static bool next_branch(struct search *s)
{
	if (!s->n_branches)
		return false;
	s->path = s->branches[--s->n_branches];
	return true;
}

/* The rule for the path's start, now that the return address is on top of the stack. */
static bool rule_at_return(const struct path *p, int word, struct op_rule *out)
{
	struct value cfa = plus(p->regs[OP_REG_SP], word);

	/*
	 * A path that runs past a call of exit() into the next function also reaches a return, but
	 * it implies an empty frame at that call. A real caller has a frame, if only for alignment.
	 */
	if (!is_known(cfa) || (cfa.base == OP_REG_SP && cfa.offset - p->highest_call <= word))
		return false;

	struct op_rule rule = { .kind = OP_RULE_PLAIN, .base = cfa.base, .offset = cfa.offset };

	for (uint8_t reg = 0; reg < (uint8_t)OP_REG_IP; reg++) {
		struct value v = p->regs[reg];
		bool saved = v.is_loaded && v.base == cfa.base &&
			     op_rule_save(&rule, reg, cfa.offset - v.offset, word);

		if (reg == OP_REG_BP && !saved && !is_untouched(p, reg))
			return false;
	}
	*out = rule;
	return true;
}

static bool follows_thunk_call(struct op_code_window *code, uint64_t offset)
{
	const uint8_t *at = op_code_window_at(code, offset - OP_X86_CALL_SIZE);
	struct op_x86_insn insn;

	return at && *at == OP_X86_CALL && op_x86_decode(at, OP_X86_CALL_SIZE, code->word, &insn) &&
	       is_pc_thunk(code, offset + insn.info.raw.imm[0].value.s);
}

bool op_arch_rule_from_return(struct op_code_window *code, uint64_t offset, bool interrupted,
			      struct op_rule *out)
{
	struct search s;

	begin(&s, code, offset, false);
	if (!interrupted && !follows_thunk_call(code, offset))
		note_call(&s.path);
	while (s.n_seen < INSNS_MAX) {
		enum outcome outcome = first_visit(&s) ? step(&s) : ENDS;

		if (outcome == RETURNS && rule_at_return(&s.path, (int)code->word, out))
			return true;
		if (outcome != CONTINUES && !next_branch(&s))
			break;
	}
	return false;
}

/* Searches for a path from @start to @goal, and leaves it in @s->path. */
static bool reach(struct search *s, struct op_code_window *code, uint64_t start, uint64_t goal)
{
	begin(s, code, start, true);
	while (s->path.at != goal)
		if (s->n_seen == INSNS_MAX ||
		    (!(first_visit(s) && step(s) == CONTINUES) && !next_branch(s)))
			return false;
	return true;
}

bool op_arch_runs_to(struct op_code_window *code, uint64_t start, uint64_t offset)
{
	struct search s;

	return offset - start < ENTRY_LENGTH && reach(&s, code, start, offset) &&
	       !s.path.has_branched;
}

/* Looks for "push %rbp", soon followed by "mov %rsp, %rbp" in either encoding. */
static bool looks_like_prologue(const uint8_t *at)
{
	return *at == 0x55 && (memmem(at, PROLOGUE_LENGTH, "\x89\xe5", 2) ||
			       memmem(at, PROLOGUE_LENGTH, "\x8b\xec", 2));
}

/*
 * A function that realigns its stack pushes a copy of the return address before the frame pointer,
 * so its CFA is not at the usual distance from the frame pointer.
 */
static bool follows_realignment(const uint8_t *at, int word)
{
	return at && memmem(at - 8, 8, word == 4 ? "\xff\x71\xfc" : "\xff\x72\xf8", 3);
}

/* The rule for the path's end, given that it began at the function's push of %rbp. */
static bool rule_from_start(const struct path *p, int word, struct op_rule *out)
{
	struct value bp = plus(p->regs[OP_REG_BP], 0);

	if (bp.base != OP_REG_SP || bp.offset != -word)
		return false;
	*out = (struct op_rule){ .kind = OP_RULE_PLAIN, .base = OP_REG_BP, .offset = 2 * word };
	for (uint8_t reg = 0; reg < (uint8_t)OP_REG_IP; reg++)
		if (p->saved_at[reg].base == OP_REG_SP)
			op_rule_save(out, reg, word - p->saved_at[reg].offset, word);
	return true;
}

bool op_arch_rule_from_prologue(struct op_code_window *code, uint64_t offset, struct op_rule *out)
{
	uint64_t start = 0;
	struct search s;

	for (uint64_t at = offset - op_min(offset, (uint64_t)PROLOGUE_DISTANCE); at < offset;
	     at++) {
		const uint8_t *bytes = op_code_window_at(code, at);

		if (bytes && looks_like_prologue(bytes))
			start = at;
	}
	return start && !follows_realignment(op_code_window_at(code, start), (int)code->word) &&
	       reach(&s, code, start, offset) && rule_from_start(&s.path, (int)code->word, out);
}
