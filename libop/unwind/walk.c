// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/walk.h"

#include "libop/unwind/expression.h"

#define always_inline inline __attribute__((always_inline))
#define never_inline __attribute__((noinline))

enum {
	/* A guess stands once this many frames follow from it, or if the stack is complete. */
	CONFIRMING_FRAMES = 3
};

struct cursor {
	const struct op_address_space *space;
	struct op_user_frame *first, *next, *full, *distrusted;
	struct op_user_frame *guessed; /* the first frame that rests on the latest guess, or NULL */
	/* The last frame's mapping, the serial number of its image, and its rule. */
	struct op_mapping map;
	uint32_t serial;
	const struct op_cached_rule *slot;
	uint16_t function; /* the tag of its function */
	bool in_runtime; /* the stepper has taken the last frame, which has no rule here */
};

/* Brings @u->regs up to date. A slot outside the copy was popped already, or is not needed. */
static void restore_registers(struct op_unwinder *u, const struct op_memory *memory)
{
	static const uint8_t preserved[] = OP_PRESERVED_REGS;
	unsigned int word = u->regs.word_size;

	for (size_t i = 1; i < OP_PRESERVED_COUNT; i++) {
		const struct op_save_area *last = u->saves + u->n_saves;

		while (last > u->saves && !last[-1].saved[i])
			last--;
		if (last > u->saves)
			op_memory_read(memory, last[-1].cfa - last[-1].saved[i] * word, word,
				       &u->regs.r[preserved[i]]);
	}
	u->n_saves = 0;
}

static struct op_frame_regs frame_of(const struct op_regs *regs, bool interrupted)
{
	const uint64_t *r = regs->r;

	return (struct op_frame_regs){
		.ip = op_unsigned_address(r[OP_REG_IP]),
		.sp = r[OP_REG_SP],
		.fp = r[OP_REG_FP],
		.lr = OP_HAS_LINK_REGISTER && interrupted ? r[OP_REG_LINK] : 0,
		.interrupted = interrupted,
	};
}

/* A pushed return address marks the end of a frame. A saved link register may lie anywhere in it. */
static always_inline bool lacks_sp(const struct op_frame_regs *f, const struct op_rule *rule)
{
	return OP_HAS_LINK_REGISTER && f->is_sp_loose && rule->base == OP_REG_SP;
}

/* Steps by a rule that is a program. Only a signal frame may lead to a lower address. */
static enum op_stack_end step_by_program(struct op_unwinder *u, const struct op_memory *memory,
					 const struct op_rule *rule, struct op_frame_regs *f)
{
	bool is_signal = rule->flags & OP_RULE_INTERRUPTS;
	uint64_t *r = u->regs.r;

	r[OP_REG_LINK] = f->lr;
	r[OP_REG_IP] = f->ip;
	r[OP_REG_SP] = f->sp;
	r[OP_REG_FP] = f->fp;

	enum op_stack_end end = op_program_run(u->rules.cache.steps.v + rule->offset, memory,
					       f->interrupted && !is_signal, &u->regs);

	if (end != OP_END_NOT_YET)
		return end;
	if (!is_signal && r[OP_REG_SP] < f->sp + !f->interrupted)
		return OP_END_BAD_RULE;
	*f = frame_of(&u->regs, is_signal);
	return OP_END_NOT_YET;
}

static void note_save_area(struct op_save_area *to, const struct op_rule *rule,
			   const struct op_frame_regs *caller)
{
	to->cfa = caller->sp;
	memcpy(to->saved, rule->saved, sizeof(to->saved));
}

/* @d->slot has the rule. */
static never_inline enum op_stack_end step_slowly(struct op_unwinder *u, const struct op_doubt *d,
						  struct op_frame_regs *f)
{
	const struct op_rule *rule = &d->slot.rule;

	if (rule->flags & OP_RULE_NEW_THREAD && !u->regs.r[OP_REG_RESULT])
		return OP_END_COMPLETE;
	if (rule->kind == OP_RULE_END)
		return rule->end;
	if (rule->kind == OP_RULE_FRAME_POINTER)
		return op_step_generated(d, f);
	if (rule->kind == OP_RULE_GUESS)
		return op_step_by_guess(d, f);
	restore_registers(u, d->memory);
	if (rule->kind == OP_RULE_PROGRAM)
		return step_by_program(u, d->memory, rule, f);

	enum op_stack_end end = lacks_sp(f, rule) ? op_step_without_sp(d, f) :
						    op_step_plainly(d->memory, rule, f, d->word);

	note_save_area(&u->saves[u->n_saves++], rule, f);
	return end;
}

/* Notes that the next frame rests on a guess. One that is not yet confirmed stays in doubt too. */
static always_inline void note_guess(struct cursor *w)
{
	if (!w->guessed || w->next - w->guessed >= CONFIRMING_FRAMES)
		w->guessed = w->next;
}

static always_inline bool find_mapping(struct cursor *w, uint64_t address)
{
	if (address - w->map.start < w->map.end - w->map.start)
		return true;

	const struct op_mapping *found = op_address_space_find(w->space, address);

	if (!found)
		return false;
	w->map = *found;
	w->serial = op_image_serial(found->image);
	return true;
}

/* Adds the frame to the stack and turns @f into its caller, if the stepper knows its code. */
static never_inline bool step_in_runtime(struct op_unwinder *u, struct cursor *w,
					 const struct op_memory *memory, struct op_frame_regs *f,
					 enum op_stack_end *end)
{
	struct op_stepper *stepper = u->stepper;
	uint64_t address = f->ip - !f->interrupted;

	if (w->next == w->full || !find_mapping(w, address) ||
	    (op_image_kind(w->map.image) != OP_IMAGE_JIT &&
	     address - stepper->start >= stepper->end - stepper->start))
		return false;

	struct op_step_over over = { .space = w->space,
				     .memory = memory,
				     .regs = &u->regs,
				     .index = (uint32_t)(w->next - w->first),
				     .frame = *f };

	restore_registers(u, memory);
	if (!stepper->step(stepper, &over, end))
		return false;
	*w->next++ = (struct op_user_frame){ .image = w->map.image,
					     .offset = address - w->map.start + w->map.offset };
	w->function = 0;
	w->in_runtime = true;
	if (*end == OP_END_NOT_YET && over.frame.sp < f->sp)
		*end = OP_END_BAD_RULE;
	*f = over.frame;
	return true;
}

/* Adds the frame to the stack and finds its rule, unless it cannot have called the last one. */
static always_inline enum op_stack_end visit(struct op_unwinder *u, struct cursor *w,
					     const struct op_frame_regs *f, unsigned int word)
{
	if (!find_mapping(w, f->ip - !f->interrupted))
		return OP_END_UNMAPPED;

	struct op_rule_site site = { .image = w->map.image,
				     .offset = f->ip - w->map.start + w->map.offset,
				     .word = word,
				     .interrupted = f->interrupted,
				     .distrusts_fde = w->next == w->distrusted };

	w->slot = op_rules_get(&u->rules, w->serial, site);
	if (__builtin_expect(op_rule_calls_another(w->slot, w->function), 0)) {
		bool is_allowed = op_rules_allow_call(&u->rules, site, w->next[-1], w->function);

		w->slot = op_rules_get(&u->rules, w->serial, site);
		if (!is_allowed)
			return OP_END_BAD_RULE;
	}

	uint8_t flags = w->slot->rule.flags;

	if (__builtin_expect(flags & OP_RULE_NO_CALL, 0)) {
		if (op_rule_is_no_caller(&w->slot->rule))
			return OP_END_BAD_RULE;
		/* A direct call to the last frame's function shows that it was not planted. */
		if (!w->function || w->slot->callee != w->function)
			note_guess(w);
	}
	if (w->next == w->full)
		return OP_END_DEPTH;

	bool is_exact = f->interrupted || flags & OP_RULE_TRAMPOLINE;

	w->function = w->slot->function;
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only @distrusted may be NULL. */
	*w->next++ =
		(struct op_user_frame){ .image = site.image, .offset = site.offset - !is_exact };
	return OP_END_NOT_YET;
}

/* The frame pointer of the leaf's caller, or 0 if the leaf has no plain rule. */
static uint64_t second_fp(struct op_unwinder *u, const struct op_walk *walk,
			  const struct op_memory *memory)
{
	const struct op_rule_site site = { .image = walk->frames->image,
					   .offset = walk->frames->offset,
					   .word = sizeof(uint64_t),
					   .interrupted = true };
	const struct op_rule *rule =
		&op_rules_get(&u->rules, op_image_serial(site.image), site)->rule;
	struct op_frame_regs f = frame_of(walk->regs, true);

	if (rule->kind != OP_RULE_PLAIN ||
	    op_step_plainly(memory, rule, &f, site.word) != OP_END_NOT_YET)
		return 0;
	return f.fp;
}

/*
 * The kernel followed the frame pointer chain from the sample's registers. Returns the index of the
 * return address that it read through @fp, or the length of the chain if that cannot be told.
 */
static uint32_t chain_index(struct op_unwinder *u, const struct op_walk *walk,
			    const struct op_memory *memory, uint64_t fp)
{
	uint64_t next_fp = walk->regs->r[OP_REG_FP];
	uint32_t i = 0;

	/* Go's first record may start one word below the copy. */
	if (OP_HAS_LINK_REGISTER && next_fp != fp && next_fp + sizeof(fp) == memory->base) {
		next_fp = second_fp(u, walk, memory);
		i++;
	}
	for (; i < memory->copy.n_fp_chain && next_fp != fp; i++)
		if (!op_memory_read_any(memory, next_fp, sizeof(next_fp), &next_fp))
			return memory->copy.n_fp_chain;
	return i;
}

/* The driver leaves frame pointers that stay within the copy to the daemon. */
static uint32_t chain_in_copy(struct op_unwinder *u, const struct op_memory *memory, uint64_t fp)
{
	uint32_t n = 0;

	while (n < OP_ARRAY_SIZE(u->chain) &&
	       op_memory_read_any(memory, fp + sizeof(fp), sizeof(fp), &u->chain[n]) &&
	       op_memory_read_any(memory, fp, sizeof(fp), &fp))
		n++;
	return n;
}

static uint32_t runtime_callers(struct op_unwinder *u, const struct op_walk *walk,
				const struct op_memory *memory, const struct op_frame_regs *f,
				const uint64_t **addresses)
{
	const struct op_step_over over = {
		.space = walk->space, .memory = memory, .regs = &u->regs, .frame = *f
	};

	return u->stepper && u->stepper->callers ?
		       u->stepper->callers(u->stepper, &over, addresses) :
		       0;
}

/* Gives the return addresses from the caller of @f on, and returns their number. */
static uint32_t chain_after(struct op_unwinder *u, const struct op_walk *walk,
			    const struct op_memory *memory, const struct op_frame_regs *f,
			    const uint64_t **addresses)
{
	uint32_t n = runtime_callers(u, walk, memory, f, addresses);

	if (n)
		return n;
	if (!memory->copy.n_fp_chain) {
		*addresses = u->chain;
		return chain_in_copy(u, memory, f->fp);
	}

	uint32_t first = chain_index(u, walk, memory, f->fp);

	*addresses = memory->copy.fp_chain + first;
	return memory->copy.n_fp_chain - first;
}

/*
 * Continues past the copy along the kernel's frame pointer chain, for as long as the code is known
 * to maintain it. The chain skips the caller of a function that has no frame, so an unknown frame
 * is added in its place.
 */
static never_inline enum op_stack_end follow_chain(struct op_unwinder *u, struct cursor *w,
						   const struct op_memory *memory,
						   const struct op_walk *walk)
{
	const uint64_t *addresses = NULL;

	/* A lookup may move the cache's copy of the rule. */
	u->doubt.slot = *w->slot;
	w->slot = &u->doubt.slot;
	for (uint32_t n = chain_after(u, walk, memory, &walk->last, &addresses); n; n--) {
		struct op_user_frame *before = w->next;
		bool has_frame = w->slot->rule.saved[0];
		struct op_frame_regs f = { .ip = op_unsigned_address(*addresses++),
					   .interrupted = has_frame && w->slot->rule.flags &
									       OP_RULE_INTERRUPTS };

		if (!has_frame && w->next < w->full)
			*w->next++ = (struct op_user_frame){ 0 };
		w->function = 0;

		enum op_stack_end end = visit(u, w, &f, sizeof(f.ip));

		if (end == OP_END_DEPTH)
			return end;
		if (end != OP_END_NOT_YET || !(w->slot->rule.flags & OP_RULE_FP_CHAIN)) {
			w->next = before;
			break;
		}
		if (w->slot->rule.end == OP_END_COMPLETE)
			return OP_END_COMPLETE;
		/* The chain ends where Go has cleared the frame pointer to switch stacks. */
		if (OP_GO_CLEARS_FRAME_POINTER && w->slot->rule.end == OP_END_COPY) {
			uint32_t beyond = runtime_callers(u, walk, memory, &f, &addresses);

			n = beyond ? beyond + 1 : n;
		}
	}
	return OP_END_COPY;
}

/* The hot loop. It starts at @last, and leaves there the last frame that it reached. */
static always_inline enum op_stack_end walk_frames(struct op_unwinder *u, struct cursor *state,
						   const struct op_memory *memory,
						   struct op_frame_regs *last, unsigned int word,
						   const struct op_stepper *stepper)
{
	struct cursor w = *state;
	struct op_frame_regs f = *last;
	enum op_stack_end end;
	size_t n_saves = 0;

	for (;;) {
		if (stepper && w.next < w.full)
			stepper->sps[w.next - w.first] = f.sp;
		if (stepper && stepper->step) {
			u->n_saves = n_saves;

			bool is_taken = step_in_runtime(u, &w, memory, &f, &end);

			n_saves = u->n_saves;
			if (is_taken && end == OP_END_NOT_YET)
				continue;
			if (is_taken)
				break;
		}
		end = visit(u, &w, &f, word);
		if (end != OP_END_NOT_YET)
			break;
		w.in_runtime = false;
		if (w.slot->rule.kind == OP_RULE_PLAIN && !lacks_sp(&f, &w.slot->rule) &&
		    !(w.slot->rule.flags & OP_RULE_NEW_THREAD) && n_saves < OP_SAVES_MAX) {
			end = op_step_plainly(memory, &w.slot->rule, &f, word);
			note_save_area(&u->saves[n_saves++], &w.slot->rule, &f);
		} else {
			u->doubt = (struct op_doubt){ .rules = &u->rules,
						      .space = w.space,
						      .memory = memory,
						      .word = word,
						      .frame = w.next[-1],
						      .slot = *w.slot };
			w.slot = &u->doubt.slot;
			if (w.slot->rule.kind == OP_RULE_GUESS)
				note_guess(&w);
			*last = f;
			u->n_saves = n_saves;
			end = step_slowly(u, &u->doubt, last);
			n_saves = u->n_saves;
			f = *last;
		}
		if (end != OP_END_NOT_YET)
			break;
	}
	u->n_previous = op_min(n_saves ?: (size_t)(w.next - state->next), (size_t)OP_SAVES_MAX);
	*state = w;
	*last = f;
	return end;
}

/* Another CPU wrote the copy. Prefetch where the previous stack had its return addresses. */
static void prefetch_frames(const struct op_unwinder *u, const struct op_memory *memory)
{
	for (size_t i = 0; i < u->n_previous; i++) {
		uint64_t at = u->saves[i].cfa - sizeof(uint64_t) - memory->base;

		if (at < memory->copy.size[0])
			__builtin_prefetch(memory->copy.data[0] + at);
	}
}

/*
 * The trampoline of signals may end with its system call, and during that the IP is in the next
 * function. The link register tells this from a call of that function.
 */
static never_inline void stay_in_trampoline(struct op_unwinder *u, struct cursor *w,
					    struct op_frame_regs *f)
{
	const uint8_t of_signal = OP_RULE_INTERRUPTS | OP_RULE_TRAMPOLINE;

	if (!find_mapping(w, f->lr))
		return;

	const struct op_rule_site site = { .image = w->map.image,
					   .offset = f->lr - w->map.start + w->map.offset,
					   .word = sizeof(uint64_t) };

	if ((op_rules_get(&u->rules, w->serial, site)->rule.flags & of_signal) == of_signal)
		f->ip -= OP_INSN_MAX;
}

void op_walk(struct op_unwinder *u, struct op_walk *walk)
{
	struct cursor w = { .space = walk->space,
			    .first = walk->frames,
			    .next = walk->frames,
			    .full = walk->frames + walk->max,
			    .distrusted = walk->distrusted };
	bool is_32_bit = walk->regs->word_size == 4;
	struct op_frame_regs *f = &walk->last;
	uint64_t *r = u->regs.r;

	u->regs = *walk->regs;
	u->regs.word_size = is_32_bit ? 4 : 8;
	for (size_t i = 0; is_32_bit && i < OP_REG_COUNT; i++)
		r[i] &= UINT32_MAX;

	const struct op_memory memory = { .copy = *walk->stack, .base = r[OP_REG_SP] };

	*f = frame_of(&u->regs, true);
	prefetch_frames(u, &memory);
	if (OP_HAS_LINK_REGISTER && f->ip == f->lr + 2ULL * OP_INSN_MAX)
		stay_in_trampoline(u, &w, f);

	if (u->stepper && u->stepper->step)
		u->stepper->restart(u->stepper);

	enum op_stack_end end = is_32_bit  ? walk_frames(u, &w, &memory, f, 4, NULL) :
				u->stepper ? walk_frames(u, &w, &memory, f, 8, u->stepper) :
					     walk_frames(u, &w, &memory, f, 8, NULL);
	struct op_user_frame *unplaced = w.next;

	if (end == OP_END_COPY && !is_32_bit && !w.in_runtime &&
	    w.slot->rule.flags & OP_RULE_FP_CHAIN)
		end = follow_chain(u, &w, &memory, walk);
	for (; u->stepper && unplaced < w.next; unplaced++)
		u->stepper->sps[unplaced - w.first] = UINT64_MAX;
	walk->ends_in_runtime = w.in_runtime;
	if (w.guessed && w.next - w.guessed < CONFIRMING_FRAMES && end != OP_END_COMPLETE) {
		w.next = w.guessed;
		end = end == OP_END_DEPTH || end == OP_END_COPY ? end : OP_END_NO_RULE;
	}
	walk->n = w.next - walk->frames;
	walk->end = end;
}
