// SPDX-License-Identifier: GPL-2.0-or-later
/* Derives unwind rules from instructions. Such a rule holds for every sample at its address. */
#include "libop/arch/arm64/path.h"

enum {
	ENTRY_LENGTH = 128, /* of the code at a program's entry point */
	EPILOGUE_INSNS = 10,
	STUB_INSNS = 4, /* from the address of a stub's slot to its jump */
};

/*
 * The rule at the path's start, now that it leaves for the caller's address in @to. A path that
 * runs past a call of exit() into the next function has lost that address, so it gives no rule.
 */
static bool rule_at_exit(const struct op_a64_path *p, struct op_a64_value to, struct op_rule *out)
{
	static const uint8_t preserved[] = OP_PRESERVED_REGS;
	struct op_a64_value cfa = p->regs[OP_REG_SP];
	struct op_rule rule = { .kind = OP_RULE_PLAIN, .flags = OP_RULE_DERIVED };

	if (!to.is_loaded && !op_a64_is_original(to, OP_REG_LINK))
		return false;
	/* Code that drops as many arguments as it was given leaves only a bound. */
	if (cfa.base == OP_A64_UNKNOWN) {
		rule.kind = OP_RULE_LOOSE;
		cfa = (struct op_a64_value){ .base = to.is_loaded ? to.base : OP_REG_SP,
					     .offset = to.is_loaded ? to.offset + OP_A64_WORD : 0 };
	}
	if (!op_a64_is_stack_address(cfa) || cfa.offset < 0)
		return false;
	rule.base = cfa.base;
	rule.offset = cfa.offset;
	for (unsigned int i = 0; i < OP_PRESERVED_COUNT; i++) {
		enum op_reg reg = preserved[i];
		struct op_a64_value v = reg == OP_REG_LINK ? to : p->regs[reg];
		bool is_saved = v.is_loaded && v.base == cfa.base &&
				op_rule_save(&rule, reg, cfa.offset - v.offset, OP_A64_WORD);

		if (reg >= OP_REG_FP && !is_saved && !op_a64_is_original(v, reg))
			return false;
	}
	*out = rule;
	return true;
}

/* Whether the jump before @next is that of a PLT stub or a veneer, which use x16 and x17 alone. */
static bool ends_stub(struct op_code_window *code, uint64_t next)
{
	for (unsigned int i = 2; i <= STUB_INSNS + 1; i++) {
		const struct op_a64_insn insn = op_a64_at(code, next - i * OP_A64_SIZE);

		if ((insn.bits & 0x9f00001f) == 0x90000010 || /* adrp x16 */
		    (insn.bits & 0xff00001f) == 0x58000010) /* ldr x16, a literal */
			return true;
		if (op_a64_transfers(&insn) ||
		    (insn.kind != OP_A64_HINT && insn.rd != OP_REG_X16 && insn.rd != OP_REG_X17))
			return false;
	}
	return false;
}

/* Whether that stub has pushed two words, for the loader's resolver to pop. */
static bool binds_lazily(struct op_code_window *code, uint64_t next)
{
	return op_a64_bits_at(code, next - 5 * OP_A64_SIZE) == 0xa9bf7bf0;
}

static enum op_code_evidence weigh_jump(struct op_a64_search *s, struct op_rule *rule)
{
	const struct op_a64_path *p = &s->path;
	struct op_a64_value link = p->regs[OP_REG_LINK];
	bool is_stub =
		(p->target == OP_REG_X16 || p->target == OP_REG_X17) && ends_stub(s->code, p->at);

	if (is_stub && binds_lazily(s->code, p->at)) {
		struct op_a64_path popped = *p;

		popped.regs[OP_REG_SP].offset += 2 * OP_A64_WORD;
		return rule_at_exit(&popped, link, rule) ? OP_CODE_RETURN : OP_CODE_NOTHING;
	}
	if (!rule_at_exit(p, link, rule))
		return OP_CODE_NOTHING;
	if (is_stub || p->target == OP_REG_LINK)
		return OP_CODE_RETURN;
	if (rule->kind == OP_RULE_LOOSE)
		return link.is_loaded && rule->base == OP_REG_FP ? OP_CODE_LEAVE : OP_CODE_NOTHING;
	/* A switch jumps with its frame in place, and never just after popping the return address. */
	return link.is_loaded ? OP_CODE_RETURN : OP_CODE_TAIL_JUMP;
}

static enum op_code_evidence weigh(struct op_a64_search *s, enum op_a64_outcome outcome,
				   struct op_rule *rule)
{
	const struct op_a64_path *p = &s->path;

	if (outcome != OP_A64_RETURNS && outcome != OP_A64_JUMPS)
		return OP_CODE_NOTHING;
	if (p->has_switched)
		return p->has_called ? OP_CODE_NOTHING : OP_CODE_SWITCH;
	if (outcome == OP_A64_JUMPS)
		return weigh_jump(s, rule);
	if (!rule_at_exit(p, p->regs[p->target], rule))
		return OP_CODE_NOTHING;
	return rule->kind == OP_RULE_LOOSE ? OP_CODE_LEAVE : OP_CODE_RETURN;
}

/* At a prologue, as at a return, the registers are the caller's. Generated code may nest them. */
static bool is_at_prologue(struct op_a64_search *s, struct op_rule *rule)
{
	const struct op_a64_path *p = &s->path;

	return !s->range.is_generated && !p->has_switched &&
	       rule_at_exit(p, p->regs[OP_REG_LINK], rule) && rule->kind == OP_RULE_PLAIN &&
	       op_arch_is_prologue(s->code, p->at);
}

/* Whether the path has saved a link register that it never changed, so it began without a frame. */
static bool has_saved_link(const struct op_a64_path *p)
{
	for (unsigned int i = 0; i < p->n_slots; i++)
		if (op_a64_is_original(p->slots[i].value, OP_REG_LINK))
			return true;
	return false;
}

/* Searches until the evidence is @enough, or every way has been tried. */
static enum op_code_evidence search_exits(struct op_code_window *code, struct op_code_range range,
					  uint64_t offset, bool interrupted,
					  enum op_code_evidence enough, struct op_rule *out)
{
	enum op_code_evidence best = OP_CODE_NOTHING;
	enum op_a64_outcome outcome;
	struct op_a64_search s;

	op_a64_search_init(&s, code, range, offset);
	if (!interrupted)
		s.path.regs[OP_REG_LINK].base = OP_A64_UNKNOWN;
	do {
		struct op_rule rule = { 0 };

		if (is_at_prologue(&s, &rule)) {
			*out = rule;
			return OP_CODE_RETURN;
		}
		outcome = op_a64_step(&s);

		enum op_code_evidence found = weigh(&s, outcome, &rule);

		if (found < OP_CODE_FRAMELESS && range.is_generated && has_saved_link(&s.path))
			found = OP_CODE_FRAMELESS;
		if (found > best) {
			best = found;
			*out = rule;
		}
	} while (best < enough && op_a64_go_on(&s, outcome));
	return best;
}

/*
 * Whether the return address has just been popped, and the code leaves without moving the stack
 * pointer again. The way on cannot show that, if it is a jump through a register.
 */
static bool has_left_frame(struct op_code_window *code, uint64_t offset)
{
	bool has_popped = false, has_link = false;

	for (unsigned int i = 1; i <= EPILOGUE_INSNS; i++) {
		const struct op_a64_insn insn = op_a64_at(code, offset - i * OP_A64_SIZE);

		if (op_a64_transfers(&insn) || op_a64_stack_move(&insn) < 0)
			break;
		has_popped |= op_a64_stack_move(&insn) > 0;
		has_link |= op_a64_moves(&insn, OP_A64_LOAD, OP_REG_LINK);
	}
	return has_popped && has_link;
}

enum op_code_evidence op_arch_rule_from_exit(struct op_code_window *code,
					     struct op_code_range range, uint64_t offset,
					     bool interrupted, struct op_rule *out)
{
	enum op_code_evidence evidence =
		search_exits(code, range, offset, interrupted, OP_CODE_LEAVE, out);

	if (evidence == OP_CODE_TAIL_JUMP && has_left_frame(code, offset))
		return OP_CODE_RETURN;
	return evidence;
}

bool op_arch_rule_from_return(struct op_code_window *code, struct op_code_range range,
			      uint64_t offset, bool interrupted, struct op_rule *out)
{
	struct op_rule rule;
	enum op_code_evidence evidence =
		search_exits(code, range, offset, interrupted, OP_CODE_RETURN, &rule);

	if (evidence != OP_CODE_RETURN &&
	    !(evidence == OP_CODE_TAIL_JUMP && has_left_frame(code, offset)))
		return false;
	*out = rule;
	return true;
}

bool op_arch_runs_to(struct op_code_window *code, uint64_t start, uint64_t offset)
{
	struct op_a64_search s;

	return offset - start < ENTRY_LENGTH &&
	       op_a64_reach(&s, code, OP_ALL_CODE, start, offset) && !s.path.has_branched;
}

bool op_arch_rule_from_entry(struct op_code_window *code, struct op_code_range function,
			     uint64_t offset, struct op_rule *out)
{
	struct op_a64_search s;

	if (!op_a64_reach(&s, code, function, function.start, offset))
		return false;
	if (op_a64_rule_from_start(&s.path, out))
		return true;

	/* With a known stack pointer, the caller's registers were put away as swapcontext() does. */
	bool is_leap = s.path.has_switched || s.path.regs[OP_REG_SP].base == OP_REG_SP;

	*out = op_rule_end(is_leap ? OP_END_REWRITTEN : OP_END_BAD_RULE);
	return true;
}

/*
 * Before version 15, LLVM described a prologue only at its end, and an epilogue not at all. Its
 * CIEs count code in bytes, where those of the GNU assembler count instructions.
 */
bool op_arch_fde_may_lag(uint64_t code_alignment)
{
	return code_alignment == 1;
}
