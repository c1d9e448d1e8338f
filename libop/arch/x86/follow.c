// SPDX-License-Identifier: GPL-2.0-or-later
/* Derives unwind rules from instructions. Such a rule holds for every sample at its address. */
#include <string.h>

#include "libop/arch/x86/path.h"
#include "libop/arch/x86/sljit.h"
#include "libop/base/cleanup.h"

enum {
	PROLOGUE_DISTANCE = 8 << 10, /* how far back a prologue is looked for */
	PROLOGUE_LENGTH = 24,
	PROLOGUES_TRIED = 4,
	LEAP_LENGTH = 20, /* from the load of a stack pointer to the jump that goes with it */
	SWITCH_LENGTH = 96, /* the same where all registers are restored in between */
	ENTRY_LENGTH = 128, /* of the code at a program's entry point */
};

/* Whether the path has restored the frame pointer through itself, as V8's code does. */
static bool has_unlinked_frame(const struct op_x86_path *p)
{
	struct op_x86_value bp = p->regs[OP_REG_BP];

	return bp.base == OP_REG_BP && bp.is_loaded && !bp.offset;
}

/* The CFA at the path's start, now that the return address is on top of the stack. */
static struct op_x86_value cfa_at_return(const struct op_x86_path *p, int word)
{
	struct op_x86_value sp = p->regs[OP_REG_SP], cfa = op_x86_plus(sp, word);

	if (op_x86_is_known(p->moved_from) && sp.base == p->moved_to.base &&
	    sp.offset == p->moved_to.offset)
		return (struct op_x86_value){ .base = OP_REG_SP,
					      .offset = p->moved_from.offset + word };
	/*
	 * A path that runs past a call of exit() into the next function also reaches a return, but
	 * it implies an empty frame at that call. A real caller has a frame, if only for alignment.
	 * A path that has been higher up the stack returns to an address that it put there itself.
	 */
	if (cfa.base == OP_REG_SP &&
	    cfa.offset - op_max(p->highest_call, p->highest_sp - 1) <= word)
		cfa.base = OP_X86_NO_REG;
	return cfa;
}

static bool rule_at_return(const struct op_x86_path *p, int word, struct op_rule *out)
{
	struct op_x86_value cfa = cfa_at_return(p, word);

	if (!op_x86_is_known(cfa))
		return false;
	if (cfa.base == OP_REG_SP && has_unlinked_frame(p))
		cfa = (struct op_x86_value){ .base = OP_REG_BP, .offset = 2 * word };

	/* That call may be what builds the frame, as in V8's baseline code. */
	bool is_doubtful = cfa.base == OP_REG_BP && p->called_at_once;
	struct op_rule rule = { .kind = OP_RULE_PLAIN,
				.flags = is_doubtful ? 0 : OP_RULE_DERIVED,
				.base = cfa.base,
				.offset = cfa.offset };

	for (uint8_t reg = 0; reg < (uint8_t)OP_REG_IP; reg++) {
		struct op_x86_value v = p->regs[reg];
		bool saved = v.is_loaded && v.base == cfa.base &&
			     op_rule_save(&rule, reg, cfa.offset - v.offset, word);

		if (reg == OP_REG_BP && !saved && !op_x86_is_untouched(p, reg))
			return false;
	}
	*out = rule;
	return true;
}

/* Whether the path has gone back to a caller, and has never had a frame to pop. */
static bool leaves_frame_alone(const struct op_x86_path *p, enum op_x86_outcome outcome)
{
	bool has_left = outcome == OP_X86_RETURNS || outcome == OP_X86_RESUMES ||
			(outcome == OP_X86_JUMPS && p->has_switched);

	return has_left && !p->has_called && op_x86_is_untouched(p, OP_REG_BP);
}

/* Whether the path has run through a prologue, so that it began without a frame. */
static bool has_built_frame(const struct op_x86_path *p)
{
	struct op_x86_value bp = p->regs[OP_REG_BP];

	return !p->has_called && bp.base == OP_REG_SP && !bp.is_loaded &&
	       (p->saved_at[OP_REG_BP].base == OP_REG_SP || !bp.offset);
}

/* Whether the path has gone on to other code on another stack, or by an address from its own. */
static bool resumes_context(const struct op_x86_path *p, enum op_x86_outcome outcome)
{
	if (outcome == OP_X86_RETURNS || outcome == OP_X86_ENDS)
		return p->has_switched && !p->has_called &&
		       !op_x86_is_known(op_x86_plus(p->regs[OP_REG_SP], 0));
	return outcome == OP_X86_RESUMES || (outcome == OP_X86_JUMPS && p->has_switched);
}

/* Keeps the strongest evidence so far. */
static void weigh(const struct op_x86_path *p, enum op_x86_outcome outcome, int word,
		  enum op_code_evidence *best, struct op_rule *out)
{
	enum op_code_evidence found = OP_CODE_NOTHING;

	if (resumes_context(p, outcome))
		found = OP_CODE_SWITCH;
	else if (outcome == OP_X86_RETURNS)
		found = OP_CODE_RETURN;
	else if (outcome == OP_X86_CONTINUES && p->after_leave)
		found = OP_CODE_LEAVE;
	else if (outcome == OP_X86_JUMPS)
		found = has_unlinked_frame(p) ? OP_CODE_LEAVE : OP_CODE_TAIL_JUMP;
	if (found > *best && (found == OP_CODE_SWITCH || rule_at_return(p, word, out)))
		*best = found;
	if (*best < OP_CODE_FRAMELESS && leaves_frame_alone(p, outcome))
		*best = OP_CODE_FRAMELESS;
}

/* Searches for a path from @start to @goal, and leaves it in @s->path. */
static bool reach(struct op_x86_search *s, struct op_code_window *code, struct op_code_range range,
		  uint64_t start, uint64_t goal)
{
	op_x86_search_init(s, code, range, start);
	s->stops_at_padding = !range.is_function;
	while (s->path.at != goal)
		if (!op_x86_go_on(s, op_x86_step(s)))
			return false;
	return true;
}

/* The rule by @base for the path's end, given that it began with the return address on top. */
static bool rule_from_start(const struct op_x86_path *p, enum op_reg base, int word,
			    struct op_rule *out)
{
	struct op_x86_value now = op_x86_plus(p->regs[base], 0);
	struct op_rule rule = { .kind = OP_RULE_PLAIN,
				.flags = OP_RULE_DERIVED,
				.base = base,
				.offset = word - now.offset };

	if (now.base != OP_REG_SP || now.offset > 0)
		return false;
	for (uint8_t reg = 0; reg < (uint8_t)OP_REG_IP; reg++)
		if (p->saved_at[reg].base == OP_REG_SP)
			op_rule_save(&rule, reg, word - p->saved_at[reg].offset, word);
	if (!rule.saved[0] && !op_x86_is_untouched(p, OP_REG_BP))
		return false;
	*out = rule;
	return true;
}

/* For a subroutine of sljit's, which has @depth bytes on the stack below its function's frame. */
static bool rule_in_subroutine(struct op_code_window *code, uint64_t offset, int32_t depth,
			       struct op_rule *out)
{
	struct op_x86_search s;
	uint64_t start, end;

	if (depth < 0 || !op_x86_sljit_prologue(code, offset, &start, &end) ||
	    !reach(&s, code, OP_ALL_CODE, start, end) ||
	    !rule_from_start(&s.path, OP_REG_SP, (int)code->word, out))
		return false;
	out->offset += depth;
	return true;
}

/* Searches until the evidence is @enough, or every way has been tried. */
static enum op_code_evidence search_exits(struct op_code_window *code, struct op_code_range range,
					  uint64_t offset, bool interrupted,
					  enum op_code_evidence enough, struct op_rule *out)
{
	enum op_code_evidence best = OP_CODE_NOTHING;
	bool may_be_subroutine = range.is_generated;
	enum op_x86_outcome outcome;
	struct op_x86_search s;

	op_x86_search_init(&s, code, range, offset);
	if (!interrupted && !range.is_generated)
		op_x86_begin_after_call(&s);
	do {
		struct op_x86_value sp = op_x86_plus(s.path.regs[OP_REG_SP], code->word);
		bool has_pushed = s.path.after_push;

		outcome = op_x86_step(&s);
		if (may_be_subroutine && has_pushed && outcome == OP_X86_RETURNS &&
		    sp.base == OP_REG_SP) {
			if (rule_in_subroutine(code, offset, sp.offset, out))
				return OP_CODE_RETURN;
			may_be_subroutine = false;
		}
		if (best < OP_CODE_FRAMELESS && range.is_generated && interrupted &&
		    has_built_frame(&s.path))
			best = OP_CODE_FRAMELESS;
		weigh(&s.path, outcome, (int)code->word, &best, out);
	} while (best < enough && op_x86_go_on(&s, outcome));
	return best;
}

enum op_code_evidence op_arch_rule_from_exit(struct op_code_window *code,
					     struct op_code_range range, uint64_t offset,
					     bool interrupted, struct op_rule *out)
{
	return search_exits(code, range, offset, interrupted, OP_CODE_LEAVE, out);
}

bool op_arch_rule_from_return(struct op_code_window *code, struct op_code_range range,
			      uint64_t offset, bool interrupted, struct op_rule *out)
{
	struct op_rule rule;

	if (search_exits(code, range, offset, interrupted, OP_CODE_RETURN, &rule) != OP_CODE_RETURN)
		return false;
	*out = rule;
	return true;
}

bool op_arch_runs_to(struct op_code_window *code, uint64_t start, uint64_t offset)
{
	struct op_x86_search s;

	return offset - start < ENTRY_LENGTH && reach(&s, code, OP_ALL_CODE, start, offset) &&
	       !s.path.has_branched;
}

bool op_arch_rule_from_entry(struct op_code_window *code, struct op_code_range function,
			     uint64_t offset, struct op_rule *out)
{
	int word = (int)code->word;
	struct op_x86_search s;

	if (!reach(&s, code, function, function.start, offset))
		return false;

	const struct op_x86_path *p = &s.path;
	struct op_x86_value sp = op_x86_plus(p->regs[OP_REG_SP], 0);
	bool has_frame = p->regs[OP_REG_BP].offset == -word;

	/* The frame pointer goes first, because a loop may have moved the stack pointer further. */
	if ((has_frame && rule_from_start(p, OP_REG_BP, word, out)) ||
	    rule_from_start(p, OP_REG_SP, word, out) || rule_from_start(p, OP_REG_BP, word, out))
		return true;
	/* The stack pointer is in order, and the frame pointer was put away out of our sight. */
	if (sp.base == OP_REG_SP && sp.offset <= 0)
		return false;
	*out = op_rule_end(op_x86_is_known(sp) || p->has_switched ? OP_END_REWRITTEN :
								    OP_END_BAD_RULE);
	return true;
}

bool op_arch_only_lands(struct op_code_window *code, struct op_code_range function, uint64_t offset)
{
	bool has_landed = false;
	enum op_x86_outcome outcome;
	struct op_x86_search s;

	op_x86_search_init(&s, code, function, offset);
	do {
		outcome = op_x86_step(&s);
		if (s.path.has_switched) {
			has_landed = true;
			outcome = OP_X86_JOINS;
		}
		if (outcome != OP_X86_CONTINUES && outcome != OP_X86_JOINS)
			return false;
	} while (op_x86_go_on(&s, outcome));
	return has_landed;
}

/* Whether it is a move to the stack pointer from memory that is not addressed as the stack. */
static bool loads_stack_pointer(const uint8_t *at, unsigned int word)
{
	if (word == 8 && (*at++ & 0xfe) != 0x48)
		return false;

	bool is_extended = word == 8 && at[-1] & 1;
	unsigned int mode = at[1] >> 6, base = ((at[1] & 7) == 4 ? at[2] : at[1]) & 7;

	return at[0] == 0x8b && (at[1] & 0x38) == 0x20 && mode != 3 &&
	       (is_extended || (base != 4 && (base != 5 || !mode)));
}

/* Runs straight on from @start for a few instructions, and tells whether @offset was among them. */
static enum op_x86_outcome run_briefly(struct op_x86_search *s, struct op_code_window *code,
				       struct op_code_range function, uint64_t start,
				       uint64_t offset, bool *has_passed)
{
	enum op_x86_outcome outcome = OP_X86_CONTINUES;

	op_x86_search_init(s, code, function, start);
	for (*has_passed = false; outcome == OP_X86_CONTINUES && s->path.at - start < LEAP_LENGTH &&
				  !s->path.has_called && !s->path.has_branched;) {
		*has_passed |= s->path.at == offset;
		outcome = op_x86_step(s);
	}
	return outcome;
}

bool op_arch_is_leaping(struct op_code_window *code, struct op_code_range function, uint64_t offset,
			const struct op_rule *rule)
{
	/* The frame pointer may be replaced just before the stack pointer. */
	uint64_t end = op_min(offset + (rule->base == OP_REG_BP ? LEAP_LENGTH : 0), function.end);
	uint64_t load = offset - op_min(offset - function.start, (uint64_t)LEAP_LENGTH);
	struct op_x86_search s;
	struct op_rule onwards;
	bool has_passed;

	for (const uint8_t *at; load < end && (at = op_code_window_at(code, load)); load++) {
		if (!loads_stack_pointer(at, code->word))
			continue;

		enum op_x86_outcome outcome =
			run_briefly(&s, code, function, op_min(load, offset), offset, &has_passed);

		if (!has_passed || !s.path.has_switched || outcome == OP_X86_CONTINUES)
			continue;
		/* Code that has borrowed another stack goes back to its own, and returns. */
		if (outcome == OP_X86_RETURNS)
			return rule->base == OP_REG_SP &&
			       !(op_arch_rule_from_return(code, function, offset, true, &onwards) &&
				 onwards.offset == rule->offset);
		return s.is_partial;
	}
	return false;
}

/* Whether it is a move to the stack pointer from a register other than the frame pointer. */
static bool copies_to_stack_pointer(const uint8_t *at, unsigned int word)
{
	if (word == 8 && (*at++ & 0xfb) != 0x48)
		return false;
	return at[0] == 0x89 && (at[1] & 0xc7) == 0xc4 && at[1] != 0xec;
}

bool op_arch_follows_switch(struct op_code_window *code, struct op_code_range range,
			    uint64_t offset)
{
	struct op_x86_search s;
	const uint8_t *at;

	for (uint64_t from = offset - op_min(offset - range.start, (uint64_t)SWITCH_LENGTH);
	     from < offset && (at = op_code_window_at(code, from)); from++)
		if ((copies_to_stack_pointer(at, code->word) ||
		     loads_stack_pointer(at, code->word)) &&
		    reach(&s, code, range, from, offset) && !s.path.has_branched &&
		    !s.path.has_called && s.path.has_switched)
			return true;
	return false;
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

/* Returns the number of prologues before @offset. The last ones are in the ring @starts. */
static size_t find_prologues(struct op_code_window *code, struct op_code_range range,
			     uint64_t offset, uint64_t starts[PROLOGUES_TRIED])
{
	uint64_t from = op_max(range.start, offset - op_min(offset, (uint64_t)PROLOGUE_DISTANCE));
	size_t n = 0;

	for (uint64_t at = from; at < offset; at++) {
		const uint8_t *bytes = op_code_window_at(code, at);

		if (bytes && looks_like_prologue(bytes))
			starts[n++ % PROLOGUES_TRIED] = at;
	}
	return n;
}

bool op_arch_is_prologue(struct op_code_window *code, uint64_t offset)
{
	const uint8_t *at = op_code_window_at(code, offset);

	return at && op_x86_is_prologue(at, code->word);
}

bool op_arch_rule_from_prologue(struct op_code_window *code, struct op_code_range range,
				uint64_t offset, bool interrupted, struct op_rule *out)
{
	uint64_t starts[PROLOGUES_TRIED] = { offset };
	size_t n = interrupted && op_arch_is_prologue(code, offset) ?
			   1 :
			   find_prologues(code, range, offset, starts);
	int word = (int)code->word;
	struct op_x86_search s;

	/* Code that makes a frame only around its calls has several prologues. */
	for (size_t tried = 0; tried < op_min(n, (size_t)PROLOGUES_TRIED); tried++) {
		uint64_t start = starts[(n - 1 - tried) % PROLOGUES_TRIED];

		if (follows_realignment(op_code_window_at(code, start), word))
			return false;
		if (!reach(&s, code, range, start, offset))
			continue;
		if (op_x86_is_untouched(&s.path, OP_REG_BP) && !s.path.has_branched &&
		    !s.path.has_called && op_arch_is_prologue(code, start))
			return rule_from_start(&s.path, OP_REG_SP, word, out);
		return s.path.regs[OP_REG_BP].offset == -word &&
		       rule_from_start(&s.path, OP_REG_BP, word, out);
	}
	return false;
}
