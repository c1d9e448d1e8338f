// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/arch/arm64/path.h"

#include <string.h>

enum {
	OFFSET_MAX = 1 << 28
};

#define CALLER_SAVED (((1ULL << OP_REG_X19) - 1) | 1ULL << OP_REG_LINK)

static const struct op_a64_value unknown = { .base = OP_A64_UNKNOWN };

static struct op_a64_value plus(struct op_a64_value value, int64_t offset)
{
	if (!offset || value.base >= OP_A64_FOREIGN)
		return value;
	if (value.is_loaded || offset < -OFFSET_MAX || offset > OFFSET_MAX)
		return unknown;
	value.offset += (int32_t)offset;
	return value.offset < -OFFSET_MAX || value.offset > OFFSET_MAX ? unknown : value;
}

static struct op_a64_slot *slot_at(struct op_a64_path *p, struct op_a64_value address)
{
	for (struct op_a64_slot *slot = p->slots; slot < p->slots + p->n_slots; slot++)
		if (slot->address.base == address.base && slot->address.offset == address.offset)
			return slot;
	return NULL;
}

static struct op_a64_value load(struct op_a64_path *p, uint8_t base, int64_t offset)
{
	struct op_a64_value address = plus(p->regs[base], offset);

	if (!op_a64_is_stack_address(address)) {
		bool is_stack = base == OP_REG_SP || base == OP_REG_FP;

		return is_stack ? unknown : (struct op_a64_value){ .base = OP_A64_FOREIGN };
	}

	const struct op_a64_slot *slot = slot_at(p, address);

	address.is_loaded = true;
	return slot ? slot->value : address;
}

static void store(struct op_a64_path *p, uint8_t reg, uint8_t base, int64_t offset)
{
	struct op_a64_value address = plus(p->regs[base], offset);

	if (!op_a64_is_stack_address(address))
		return;

	struct op_a64_slot *slot = slot_at(p, address);
	/* Spills of the others must leave room for the frame pointer and the link register. */
	unsigned int room = reg >= OP_REG_FP ? OP_A64_SLOTS_MAX : OP_A64_SLOTS_MAX - 4;

	if (!slot && reg >= OP_REG_X19 && reg <= OP_REG_LINK && p->n_slots < room)
		slot = &p->slots[p->n_slots++];
	if (slot)
		*slot = (struct op_a64_slot){ .address = address, .value = p->regs[reg] };
}

static bool is_constant(struct op_a64_value value)
{
	return value.base == OP_A64_ZERO;
}

static struct op_a64_value inserted(struct op_a64_value into, const struct op_a64_insn *insn)
{
	uint64_t bits = (uint64_t)(int64_t)into.offset & ~(0xffffULL << insn->rm);

	if (!is_constant(into))
		return unknown;
	return plus((struct op_a64_value){ .base = OP_A64_ZERO },
		    (int64_t)(bits | (uint64_t)insn->imm << insn->rm));
}

static void apply(struct op_a64_path *p, const struct op_a64_insn *insn)
{
	struct op_a64_value *r = p->regs, first;

	switch (insn->kind) {
	case OP_A64_ADD:
		r[insn->rd] = plus(r[insn->rn], insn->imm);
		break;
	case OP_A64_ADD_SCALED:
		r[insn->rd] = is_constant(r[insn->rm]) ?
				      plus(r[insn->rn], r[insn->rm].offset * insn->imm) :
				      unknown;
		break;
	case OP_A64_INSERT:
		r[insn->rd] = inserted(r[insn->rd], insn);
		break;
	case OP_A64_XOR: /* as longjmp() unmasks what it has loaded */
		r[insn->rd] = r[insn->rn].base == OP_A64_FOREIGN ? r[insn->rn] : unknown;
		break;
	case OP_A64_LOAD:
		first = load(p, insn->rn, insn->imm);
		r[insn->rm] = load(p, insn->rn, insn->imm + OP_A64_WORD);
		r[insn->rd] = first;
		break;
	case OP_A64_STORE:
		store(p, insn->rd, insn->rn, insn->imm);
		if (insn->is_pair)
			store(p, insn->rm, insn->rn, insn->imm + OP_A64_WORD);
		break;
	default:
		break;
	}
}

void op_a64_path_init(struct op_a64_path *p, uint64_t at)
{
	*p = (struct op_a64_path){ .at = at };
	for (unsigned int reg = 0; reg <= OP_A64_ZERO; reg++)
		p->regs[reg].base = reg;
}

void op_a64_execute(struct op_a64_path *p, const struct op_a64_insn *insn)
{
	uint64_t lost = insn->clobbers | (op_a64_is_call(insn) ? CALLER_SAVED : 0);

	apply(p, insn);
	p->regs[insn->rn] = plus(p->regs[insn->rn], insn->writeback);
	for (; lost; lost &= lost - 1)
		if (__builtin_ctzll(lost) < OP_A64_ZERO)
			p->regs[__builtin_ctzll(lost)] = unknown;
	p->regs[OP_A64_ZERO] = (struct op_a64_value){ .base = OP_A64_ZERO };

	/* Code that allocates on its stack keeps the old pointer in a callee-saved register. */
	uint8_t from = p->regs[OP_REG_SP].base;

	p->has_switched |= from == OP_A64_FOREIGN || from < OP_REG_X8;
	p->has_called |= op_a64_is_call(insn);
	p->has_branched |= insn->kind == OP_A64_BRANCH;
	p->target = insn->rn;
	p->at += OP_A64_SIZE;
}

void op_a64_search_init(struct op_a64_search *s, struct op_code_window *code,
			struct op_code_range range, uint64_t at)
{
	s->code = code;
	s->range = range;
	s->first = s->n_pending = s->n_seen = 0;
	s->is_partial = false;
	memset(s->seen, 0, sizeof(s->seen));
	op_a64_path_init(&s->path, at);
}

/* Returns false if the search has been at @at before. */
static bool mark_seen(struct op_a64_search *s, uint64_t at)
{
	uint32_t key = (uint32_t)at | 1;

	for (uint32_t i = key * 0x9e3779b1U >> (32 - OP_A64_SEEN_BITS);; i++) {
		uint32_t *entry = &s->seen[i % (1 << OP_A64_SEEN_BITS)];

		if (*entry == key)
			return false;
		if (!*entry) {
			*entry = key;
			s->n_seen++;
			return true;
		}
	}
}

/* Copies the current path to be tried next, or last. Returns NULL if there is no room. */
static struct op_a64_path *put_off(struct op_a64_search *s, bool is_last)
{
	if (s->n_pending == OP_A64_PENDING_MAX)
		return NULL;
	if (is_last)
		s->first = (s->first + OP_A64_PENDING_MAX - 1) % OP_A64_PENDING_MAX;

	unsigned int place = (s->first + (is_last ? 0 : s->n_pending)) % OP_A64_PENDING_MAX;

	s->n_pending++;
	s->pending[place] = s->path;
	return &s->pending[place];
}

static void jump(struct op_a64_search *s, struct op_a64_path *p, const struct op_a64_insn *insn)
{
	if (!p) {
		s->is_partial = true;
		return;
	}
	p->at += insn->imm - OP_A64_SIZE;
	p->is_unbounded |= !op_code_range_has(s->range, p->at);
}

enum op_a64_outcome op_a64_step(struct op_a64_search *s)
{
	struct op_a64_path *p = &s->path;

	if (!p->is_unbounded && !op_code_range_has(s->range, p->at))
		return OP_A64_ENDS;
	if (!mark_seen(s, p->at))
		return OP_A64_JOINS;

	const struct op_a64_insn insn = op_a64_at(s->code, p->at);

	op_a64_execute(p, &insn);
	switch (insn.kind) {
	case OP_A64_CALL:
	case OP_A64_CALL_REGISTER:
		return s->n_pending && put_off(s, true) ? OP_A64_JOINS : OP_A64_CONTINUES;
	case OP_A64_BRANCH:
		jump(s, put_off(s, false), &insn);
		return OP_A64_CONTINUES;
	case OP_A64_JUMP:
		jump(s, p, &insn);
		return OP_A64_CONTINUES;
	case OP_A64_JUMP_REGISTER:
		s->is_partial = true;
		return OP_A64_JUMPS;
	case OP_A64_RETURN:
		return OP_A64_RETURNS;
	case OP_A64_TRAP:
		return OP_A64_ENDS;
	default:
		return OP_A64_CONTINUES;
	}
}

bool op_a64_go_on(struct op_a64_search *s, enum op_a64_outcome last)
{
	if (s->n_seen >= OP_A64_INSNS_MAX) {
		s->is_partial = true;
		return false;
	}
	if (last == OP_A64_CONTINUES)
		return true;
	if (!s->n_pending)
		return false;
	s->path = s->pending[(s->first + --s->n_pending) % OP_A64_PENDING_MAX];
	return true;
}

bool op_a64_reach(struct op_a64_search *s, struct op_code_window *code, struct op_code_range range,
		  uint64_t start, uint64_t goal)
{
	op_a64_search_init(s, code, range, start);
	while (s->path.at != goal)
		if (!op_a64_go_on(s, s->path.is_unbounded ? OP_A64_ENDS : op_a64_step(s)))
			return false;
	return true;
}

/* Notes the slots that hold the caller's registers, and that no pop has given up. */
static void note_saves(const struct op_a64_path *p, struct op_rule *rule)
{
	struct op_a64_value sp = p->regs[OP_REG_SP];
	bool knows_sp = sp.base == OP_REG_SP && !sp.is_loaded;

	for (unsigned int i = p->n_slots; i-- > 0;) {
		const struct op_a64_slot *slot = &p->slots[i];

		if (slot->address.base == OP_REG_SP &&
		    op_a64_is_original(slot->value, slot->value.base) &&
		    (!knows_sp || slot->address.offset >= sp.offset))
			op_rule_save(rule, slot->value.base, -slot->address.offset, OP_A64_WORD);
	}
}

bool op_a64_rule_from_start(const struct op_a64_path *p, struct op_rule *out)
{
	struct op_rule rule = { .kind = OP_RULE_PLAIN, .flags = OP_RULE_DERIVED };
	struct op_a64_value fp = p->regs[OP_REG_FP];

	note_saves(p, &rule);

	/* The frame pointer goes first, because a loop may have moved the stack pointer further. */
	bool has_record = rule.saved[0] && fp.base == OP_REG_SP && !fp.is_loaded &&
			  -fp.offset == rule.saved[0] * OP_A64_WORD;

	rule.base = has_record ? OP_REG_FP : OP_REG_SP;

	struct op_a64_value now = p->regs[rule.base];

	if (now.base != OP_REG_SP || now.is_loaded || now.offset > 0 ||
	    !(rule.saved[0] || op_a64_is_original(fp, OP_REG_FP)) ||
	    !(op_rule_return_slot(&rule) || op_a64_is_original(p->regs[OP_REG_LINK], OP_REG_LINK)))
		return false;
	rule.offset = -now.offset;
	*out = rule;
	return true;
}
