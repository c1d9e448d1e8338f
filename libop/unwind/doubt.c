// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/doubt.h"

enum {
	LOOSENESS_MAX = 2 << 10, /* how far a runtime extends a frame for its callee's arguments */
	GUESSED_FRAME_MAX = 16 << 10,
	FUNCTION_MAX = 64 << 10,
};

static enum op_stack_end step_by_frame_pointer(const struct op_doubt *d, struct op_frame_regs *f)
{
	const struct op_rule rule = op_rule_by_frame_pointer(d->word);

	if (f->fp < f->sp || f->fp % d->word || f->fp - f->sp > OP_FRAME_MAX)
		return OP_END_NO_RULE;

	enum op_stack_end end = op_step_plainly(d->memory, &rule, f, d->word);

	f->is_sp_loose = true;
	return end;
}

/* A word that was not copied reads as 0. */
static uint64_t word_at(const struct op_doubt *d, uint64_t address)
{
	uint64_t value = 0;

	op_memory_read(d->memory, address, d->word, &value);
	return value;
}

enum fit {
	UNFIT,
	FITS_GENERATED, /* it lies in generated code, which is not checked */
	FITS,
	NAMES_FUNCTION, /* it follows a direct call of the frame's function */
};

/* How well @saved fits as the return address of the frame. */
static enum fit fit_of(const struct op_doubt *d, uint64_t saved)
{
	uint64_t address = op_unsigned_address(saved);
	const struct op_mapping *map = op_address_space_find(d->space, address - 1);

	if (!map)
		return UNFIT;
	if (op_image_kind(map->image) == OP_IMAGE_JIT)
		return FITS_GENERATED;

	struct op_rule_site site = { .image = map->image,
				     .offset = address - map->start + map->offset,
				     .word = d->word };
	const struct op_cached_rule *slot =
		op_rules_get(d->rules, op_image_serial(map->image), site);

	if (op_rule_is_no_caller(&slot->rule))
		return UNFIT;
	if (slot->callee && slot->callee == d->slot.function)
		return NAMES_FUNCTION;
	if (op_rule_calls_another(slot, d->slot.function) &&
	    !op_rules_allow_call(d->rules, site, d->frame, d->slot.function))
		return UNFIT;
	return FITS;
}

/* Whether the link register was left by a call that the frame's own function made. */
static bool is_link_stale(const struct op_doubt *d, const struct op_frame_regs *f)
{
	uint64_t address = op_unsigned_address(f->lr);
	const struct op_mapping *map = op_address_space_find(d->space, address - 1);

	if (!map || map->image != d->frame.image || d->slot.rule.flags & OP_RULE_GENERATED ||
	    !d->slot.function)
		return false;

	struct op_rule_site site = { .image = map->image,
				     .offset = address - map->start + map->offset,
				     .word = d->word };

	return op_rules_get(d->rules, op_image_serial(map->image), site)->function ==
	       d->slot.function;
}

/* Whether the link register may hold a return address that the frame pointer does not lead to. */
static bool may_return_by_link(const struct op_doubt *d, const struct op_frame_regs *f)
{
	if (!OP_HAS_LINK_REGISTER || !f->interrupted)
		return false;
	if (!f->lr)
		return true;
	return op_unsigned_address(f->lr) != op_unsigned_address(word_at(d, f->fp + d->word)) &&
	       !is_link_stale(d, f) && fit_of(d, f->lr) != UNFIT;
}

/* Code without a frame has a pushed return address on top, or just above one word of alignment. */
static bool seems_frameless(const struct op_doubt *d, const struct op_frame_regs *f)
{
	if (OP_HAS_LINK_REGISTER)
		return may_return_by_link(d, f);
	for (uint64_t at = f->sp; at < f->sp + 2 * d->word && at != f->fp; at += d->word) {
		uint64_t value = word_at(d, at);

		/* A callee that has just returned here may have left a copy of its return address. */
		if (value != f->ip && fit_of(d, value) >= (f->interrupted ? FITS_GENERATED : FITS))
			return true;
	}
	return false;
}

/*
 * The code restores the frame pointer from a slot that lies at @lowest or a little higher. If it
 * keeps a frame pointer, that addresses the slot. If not, the slot holds the register's own value.
 */
static bool owns_frame_pointer(const struct op_doubt *d, uint64_t lowest, uint64_t fp)
{
	if (fp - lowest > LOOSENESS_MAX)
		return false;
	for (uint64_t at = lowest; at < fp; at += d->word)
		if (word_at(d, at) == fp)
			return false;
	return true;
}

/*
 * Whether the frame pointer leads into a file past another return address in one. Then it may be
 * that of the compiled function which entered the generated code.
 */
static bool skips_compiled_code(const struct op_doubt *d, const struct op_frame_regs *f)
{
	if (f->fp - f->sp > GUESSED_FRAME_MAX || fit_of(d, word_at(d, f->fp + d->word)) < FITS)
		return false;
	for (uint64_t at = f->sp; at < f->fp; at += d->word)
		if (fit_of(d, word_at(d, at)) >= FITS)
			return true;
	return false;
}

enum op_stack_end op_step_without_sp(const struct op_doubt *d, struct op_frame_regs *f)
{
	struct op_rule rule = d->slot.rule;
	int32_t record = (int32_t)(rule.saved[0] * d->word);

	if (rule.saved[0] != op_rule_return_slot(&rule) + 1 || rule.saved[0] < 2 ||
	    !owns_frame_pointer(d, f->sp + rule.offset - record, f->fp))
		return OP_END_NO_RULE;
	rule.base = OP_REG_FP;
	rule.offset = record;
	return op_step_plainly(d->memory, &rule, f, d->word);
}

enum op_stack_end op_step_generated(const struct op_doubt *d, struct op_frame_regs *f)
{
	const struct op_rule *rule = &d->slot.rule;

	if (op_rule_has_plain(rule) && !f->is_sp_loose)
		return op_step_plainly(d->memory, rule, f, d->word);
	if (op_rule_has_plain(rule) &&
	    !owns_frame_pointer(d, f->sp + rule->offset - 2 * d->word, f->fp))
		return OP_END_NO_RULE;
	if (!(rule->flags & OP_RULE_DERIVED) &&
	    (seems_frameless(d, f) || skips_compiled_code(d, f)))
		return OP_END_NO_RULE;
	return step_by_frame_pointer(d, f);
}

/*
 * Whether the words up to the frame pointer may hold the true return address. If the frame pointer
 * is known to be that of the nearest prologue, only a return into the code after that counts.
 */
static bool hides_a_frame(const struct op_doubt *d, const struct op_frame_regs *f, bool is_named)
{
	if (f->fp - f->sp > GUESSED_FRAME_MAX)
		return true;
	for (uint64_t at = f->sp; at < f->fp; at += d->word) {
		uint64_t value = word_at(d, at);

		if ((!is_named || f->ip - op_unsigned_address(value) < FUNCTION_MAX) &&
		    fit_of(d, value) != UNFIT)
			return true;
	}
	return false;
}

enum op_stack_end op_step_by_guess(const struct op_doubt *d, struct op_frame_regs *f)
{
	struct op_frame_regs by_fp = *f, by_sp = *f;
	bool is_frameless = may_return_by_link(d, f);
	enum fit fp_fit = !is_frameless && step_by_frame_pointer(d, &by_fp) == OP_END_NOT_YET ?
				  fit_of(d, by_fp.ip) :
				  UNFIT;
	bool may_use_sp = op_rule_has_plain(&d->slot.rule) &&
			  (!OP_HAS_LINK_REGISTER || (is_frameless && !f->is_sp_loose));
	bool is_named = fp_fit == NAMES_FUNCTION && !hides_a_frame(d, f, true);

	if (!is_named && may_use_sp &&
	    op_step_plainly(d->memory, &d->slot.rule, &by_sp, d->word) == OP_END_NOT_YET &&
	    fit_of(d, by_sp.ip) != UNFIT)
		*f = by_sp;
	else if (is_named || (fp_fit != UNFIT && !hides_a_frame(d, f, false)))
		*f = by_fp;
	else
		return OP_END_NO_RULE;
	return OP_END_NOT_YET;
}
