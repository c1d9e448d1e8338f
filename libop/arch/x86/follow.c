// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Rules for code that has no unwind entry, from what its instructions do to the stack pointer.
 * Only the code is read, never the stack, so the result holds for every sample at that address.
 */
#include <string.h>

#include "libop/arch/unwind.h"
#include "libop/arch/x86/decode.h"
#include "libop/base/cleanup.h"
#include "libop/base/hash.h"

enum {
	INSNS_MAX = 2048,
	SEEN_BITS = 12,
	BRANCHES_MAX = 64,
	PROLOGUE_DISTANCE = 8 << 10,
	PROLOGUE_LENGTH = 24,
	ENTRY_LENGTH = 128,
	FRAME_MAX = 1 << 28,
	NO_CALL = -2 * FRAME_MAX,
};

/* What a register held where the path began, plus @offset; or the word at that address. */
struct value {
	int32_t offset;
	uint8_t base; /* OP_X86_NO_REG if the value is unknown */
	bool is_loaded;
};

static const struct value unknown = { .base = OP_X86_NO_REG };

struct path {
	uint64_t at;
	struct value regs[OP_REG_IP];
	struct value homes[OP_REG_IP]; /* where the path first stored each register */
	int32_t highest_call; /* the stack pointer's offset at a call */
	uint8_t sum; /* the register to which the last instruction added another */
	bool after_call, has_branched;
};

struct search {
	struct op_code_window *code;
	struct path path, branches[BRANCHES_MAX];
	unsigned int n_branches, n_seen;
	bool is_wary; /* nothing else would tell that a path has left its function */
	uint32_t seen[1 << SEEN_BITS];
};

enum outcome {
	GOES_ON,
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

static void store(struct path *p, enum op_reg reg, struct value address)
{
	if (!is_known(p->homes[reg]) && is_untouched(p, reg))
		p->homes[reg] = address;
}

static void load(struct path *p, enum op_reg reg, struct value address)
{
	bool is_home = is_known(address) && address.base == p->homes[reg].base &&
		       address.offset == p->homes[reg].offset;

	address.is_loaded = true;
	p->regs[reg] = is_home ? (struct value){ .base = reg } : address;
}

static struct value move_sp(struct path *p, int64_t by)
{
	return p->regs[OP_REG_SP] = plus(p->regs[OP_REG_SP], by);
}

static void pop(struct path *p, enum op_reg reg, int word)
{
	struct value top = plus(p->regs[OP_REG_SP], 0);

	move_sp(p, word);
	load(p, reg, top);
}

static bool apply_push_or_pop(struct path *p, const struct op_x86_insn *insn, int word)
{
	switch (insn->opcode) {
	case 0x50 ... 0x57:
		store(p, insn->reg, move_sp(p, -word));
		return true;
	case 0x58 ... 0x5f:
		pop(p, insn->reg, word);
		return true;
	case 0xc9: /* leave */
		p->regs[OP_REG_SP] = p->regs[OP_REG_BP];
		pop(p, OP_REG_BP, word);
		return true;
	case 0xc8: /* enter */
		p->regs[OP_REG_SP] = p->regs[OP_REG_BP] = unknown;
		return true;
	case 0x8f:
	case 0x9d:
		move_sp(p, word);
		return false;
	case 0xff:
		if (insn->group != 6)
			return false;
		/* fall through */
	case 0x68:
	case 0x6a:
	case 0x9c:
		move_sp(p, -word);
		return true;
	default:
		return false;
	}
}

/* Values are followed only through the stack pointer and the frame pointer. */
static struct value operand(const struct path *p, uint8_t reg, int64_t offset)
{
	return reg == OP_REG_SP || reg == OP_REG_BP ? plus(p->regs[reg], offset) : unknown;
}

static bool apply_move(struct path *p, const struct op_x86_insn *insn)
{
	struct value address = operand(p, insn->base, insn->displacement);
	bool direct = insn->rm != OP_X86_NO_REG, adds = insn->group == 0;

	if (insn->opcode == 0x89 && direct)
		p->regs[insn->rm] = operand(p, insn->reg, 0);
	else if (insn->opcode == 0x89)
		store(p, insn->reg, address);
	else if (insn->opcode == 0x8b && direct)
		p->regs[insn->reg] = operand(p, insn->rm, 0);
	else if (insn->opcode == 0x8b)
		load(p, insn->reg, address);
	else if (insn->opcode == 0x8d)
		p->regs[insn->reg] = address;
	else if ((insn->opcode | 2) == 0x83 && direct && (adds || insn->group == 5))
		p->regs[insn->rm] = operand(p, insn->rm, adds ? insn->immediate : -insn->immediate);
	else
		return false;
	return true;
}

static void apply(struct path *p, const struct op_x86_insn *insn, int word)
{
	p->sum = insn->opcode == 0x01 ? insn->rm : OP_X86_NO_REG;
	if (apply_push_or_pop(p, insn, word) || (insn->is_wide && apply_move(p, insn)))
		return;
	if (op_x86_writes(insn, OP_REG_SP))
		p->regs[OP_REG_SP] = unknown;
	if (op_x86_writes(insn, OP_REG_BP))
		p->regs[OP_REG_BP] = unknown;
}

/* 32-bit code finds its own address by calling "mov (%esp), %reg; ret". */
static bool is_thunk(struct op_code_window *code, uint64_t offset)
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

static void call(struct search *s, const struct op_x86_insn *insn)
{
	struct path *p = &s->path;

	if (insn->opcode == 0xe8 && !insn->immediate)
		move_sp(p, -(int)s->code->word);
	else if (insn->opcode != 0xe8 || !is_thunk(s->code, p->at + insn->immediate))
		note_call(p);
}

/*
 * Whether an indirect jump stays in its function, whose cases then come next. A tail call's target
 * is not the sum of a table's address and an entry, nor in a register that the caller owns.
 */
static bool is_switch(const struct path *p, const struct op_x86_insn *insn)
{
	return insn->rm != OP_X86_NO_REG &&
	       (insn->rm == p->sum || insn->rm == OP_REG_BX || insn->rm >= OP_REG_R12);
}

/* A jump through a fixed slot is a tail call. The PLT's first entry pushes two words before its. */
static enum outcome jump_through(struct search *s, const struct op_x86_insn *insn,
				 const uint8_t *at)
{
	unsigned int word = s->code->word;

	if (is_switch(&s->path, insn))
		return GOES_ON;
	if (insn->base != OP_REG_IP && (word == 8 || insn->base == OP_X86_NO_REG))
		return ENDS;
	if ((at[-6] == 0xff && (at[-5] == 0x35 || (word == 4 && at[-5] == 0xb3))) ||
	    (word == 4 && at[-2] == 0xff && at[-1] == 0x31))
		move_sp(&s->path, 2 * word);
	return RETURNS;
}

static bool is_padding(const struct op_x86_insn *insn)
{
	return insn->opcode == OP_X86_0F + 0x1f || insn->opcode == OP_X86_0F + 0x1e ||
	       (insn->opcode == 0x90 && insn->length > 1);
}

static enum outcome step(struct search *s)
{
	struct path *p = &s->path;
	const uint8_t *at = op_code_window_at(s->code, p->at);
	struct op_x86_insn insn;

	/* Padding after a call may mean that it never returns, and that another function follows. */
	if (!at || !op_x86_decode(at, s->code->word, &insn) || (!at[0] && !at[1]) ||
	    (s->is_wary && p->after_call && is_padding(&insn)))
		return ENDS;
	p->after_call = false;
	p->at += insn.length;
	switch (insn.opcode) {
	case 0xc2:
	case 0xc3:
		return RETURNS;
	case 0x70 ... 0x7f:
	case 0xe0 ... 0xe3:
	case OP_X86_0F + 0x80 ... OP_X86_0F + 0x8f:
		p->has_branched = true;
		if (s->n_branches < BRANCHES_MAX) {
			s->branches[s->n_branches] = *p;
			s->branches[s->n_branches++].at += insn.immediate;
		}
		return GOES_ON;
	case 0xe9:
	case 0xeb:
		p->at += insn.immediate;
		return GOES_ON;
	default:
		break;
	}
	if (op_x86_is_call(&insn))
		call(s, &insn);
	else if (insn.opcode == 0xff && insn.group >= 3 && insn.group <= 5)
		return insn.group == 4 ? jump_through(s, &insn, at) : ENDS;
	else
		apply(p, &insn, (int)s->code->word);
	return GOES_ON;
}

static void begin(struct search *s, struct op_code_window *code, uint64_t at, bool is_wary)
{
	s->code = code;
	s->is_wary = is_wary;
	s->n_branches = s->n_seen = 0;
	memset(s->seen, 0, sizeof(s->seen));
	s->path = (struct path){ .at = at, .highest_call = NO_CALL, .sum = OP_X86_NO_REG };
	for (uint8_t reg = 0; reg < (uint8_t)OP_REG_IP; reg++) {
		s->path.regs[reg] = (struct value){ .base = reg };
		s->path.homes[reg] = unknown;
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
	 * A path that runs past a call to exit() into the next function seems to return with no frame
	 * left at the call. A function that calls has one, if only to align the stack.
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
	const uint8_t *at = op_code_window_at(code, offset - 5);
	struct op_x86_insn insn;

	return at && *at == 0xe8 && op_x86_decode(at, code->word, &insn) &&
	       is_thunk(code, offset + insn.immediate);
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
		if (outcome != GOES_ON && !next_branch(&s))
			break;
	}
	return false;
}

static bool reach(struct search *s, struct op_code_window *code, uint64_t start, uint64_t goal)
{
	begin(s, code, start, true);
	while (s->path.at != goal)
		if (s->n_seen == INSNS_MAX ||
		    (!(first_visit(s) && step(s) == GOES_ON) && !next_branch(s)))
			return false;
	return true;
}

bool op_arch_runs_to(struct op_code_window *code, uint64_t start, uint64_t offset)
{
	struct search s;

	return offset - start < ENTRY_LENGTH && reach(&s, code, start, offset) &&
	       !s.path.has_branched;
}

/* "push %rbp", and soon after it "mov %rsp, %rbp" in either encoding. */
static bool looks_like_prologue(const uint8_t *at)
{
	return *at == 0x55 && (memmem(at, PROLOGUE_LENGTH, "\x89\xe5", 2) ||
			       memmem(at, PROLOGUE_LENGTH, "\x8b\xec", 2));
}

/* A function that realigns its stack pushes a copy of the return address, far from the real one. */
static bool follows_realignment(const uint8_t *at, int word)
{
	return at && memmem(at - 8, 8, word == 4 ? "\xff\x71\xfc" : "\xff\x72\xf8", 3);
}

/* The rule for where the path stands, given that it began at the function's first push. */
static bool rule_from_start(const struct path *p, int word, struct op_rule *out)
{
	struct value bp = plus(p->regs[OP_REG_BP], 0);

	if (bp.base != OP_REG_SP || bp.offset != -word)
		return false;
	*out = (struct op_rule){ .kind = OP_RULE_PLAIN, .base = OP_REG_BP, .offset = 2 * word };
	for (uint8_t reg = 0; reg < (uint8_t)OP_REG_IP; reg++)
		if (p->homes[reg].base == OP_REG_SP)
			op_rule_save(out, reg, word - p->homes[reg].offset, word);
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
