// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/unwind.h"

#include "libop/unwind/cache.h"
#include "libop/unwind/expression.h"
#include "libop/unwind/rule_finder.h"

#define always_inline inline __attribute__((always_inline))
#define never_inline __attribute__((noinline))

enum {
	SAVES_MAX = 1024,
	/* A frame that seems larger was computed from a register that held no frame address. */
	FRAME_MAX = 1 << 30,
};

/* Where one frame has saved its caller's registers. */
struct save_area {
	uint64_t cfa;
	uint8_t saved[OP_PRESERVED_COUNT];
};

struct op_unwinder {
	struct op_rule_cache cache;
	struct op_rule_finder *finder;
	/*
	 * Few rules need more than the IP, SP and frame pointer. So a walk only notes where the
	 * others are saved, and restore_registers() reads them when a rule needs them.
	 */
	struct op_regs regs;
	struct save_area saves[SAVES_MAX]; /* of the frames passed since @regs was updated */
	size_t n_saves;
	size_t n_previous; /* how many the previous stack had; the next is probably alike */
};

struct frame {
	uint64_t ip, sp, fp;
	bool interrupted;
};

struct walk {
	const struct op_address_space *space;
	struct op_user_frame *next, *full;
	struct op_user_frame *distrusted; /* the frame whose FDE is ignored, or NULL */
	/* The last frame's mapping, the serial number of its image, and its rule. */
	struct op_mapping map;
	uint32_t serial;
	const struct op_rule *rule;
};

struct op_error *op_unwinder_create(struct op_unwinder **out)
{
	struct op_unwinder *u = calloc(1, sizeof(*u));

	if (u && op_rule_cache_init(&u->cache))
		u->finder = op_rule_finder_create();
	if (!u || !u->finder) {
		op_unwinder_destroy(u);
		return op_error_nomem();
	}
	*out = u;
	return NULL;
}

void op_unwinder_destroy(struct op_unwinder *unwinder)
{
	if (!unwinder)
		return;
	op_rule_cache_deinit(&unwinder->cache);
	op_rule_finder_destroy(unwinder->finder);
	free(unwinder);
}

static uint64_t key_of(struct op_rule_site site)
{
	return site.offset << 3 | (site.distrusts_fde ? 4 : 0) | (site.interrupted ? 2 : 0) |
	       (site.word == 4);
}

static never_inline const struct op_rule *find_and_cache(struct op_unwinder *u,
							 struct op_rule_site site)
{
	struct op_rule_draft draft;

	op_rule_finder_rule(u->finder, &site, &draft);
	return op_rule_cache_add(&u->cache, op_image_serial(site.image), key_of(site), &draft);
}

/* Brings @u->regs up to date. A slot outside the copy was popped already, or is not needed. */
static void restore_registers(struct op_unwinder *u, const struct op_memory *memory)
{
	static const uint8_t preserved[] = OP_PRESERVED_REGS;
	unsigned int word = u->regs.word_size;

	for (size_t i = 1; i < OP_PRESERVED_COUNT; i++) {
		const struct save_area *last = u->saves + u->n_saves;

		while (last > u->saves && !last[-1].saved[i])
			last--;
		if (last > u->saves)
			op_memory_read(memory, last[-1].cfa - last[-1].saved[i] * word, word,
				       &u->regs.r[preserved[i]]);
	}
	u->n_saves = 0;
}

/* Steps by a rule that is a program. Only a signal frame may lead to a lower address. */
static enum op_stack_end step_by_program(struct op_unwinder *u, const struct op_memory *memory,
					 const struct op_rule *rule, struct frame *f)
{
	bool is_signal = rule->flags & OP_RULE_INTERRUPTS;
	uint64_t *r = u->regs.r;

	r[OP_REG_IP] = f->ip;
	r[OP_REG_SP] = f->sp;
	r[OP_REG_FP] = f->fp;

	enum op_stack_end end = op_program_run(u->cache.steps.v + rule->offset, memory,
					       f->interrupted && !is_signal, &u->regs);

	if (end != OP_END_NOT_YET)
		return end;
	if (!is_signal && r[OP_REG_SP] < f->sp + !f->interrupted)
		return OP_END_BAD_RULE;
	*f = (struct frame){
		.ip = r[OP_REG_IP], .sp = r[OP_REG_SP], .fp = r[OP_REG_FP], .interrupted = is_signal
	};
	return OP_END_NOT_YET;
}

/* Turns @f into its caller by a plain rule. */
static always_inline enum op_stack_end
step(const struct op_memory *memory, const struct op_rule *rule, struct frame *f, unsigned int word)
{
	uint64_t cfa = (rule->base == OP_REG_SP ? f->sp : f->fp) + rule->offset;
	uint64_t fp_slot = cfa - rule->saved[0] * word;

	if (cfa - f->sp - word > FRAME_MAX)
		return OP_END_BAD_RULE;
	if (!op_memory_read(memory, cfa - word, word, &f->ip))
		return OP_END_COPY;
	/* A slot below the stack pointer has been popped, so the register has the value. */
	if (rule->saved[0] && fp_slot >= f->sp && !op_memory_read(memory, fp_slot, word, &f->fp))
		return OP_END_COPY;
	f->sp = cfa;
	f->interrupted = rule->flags & OP_RULE_INTERRUPTS;
	return OP_END_NOT_YET;
}

static enum op_stack_end step_by_frame_pointer(const struct op_memory *memory, struct frame *f,
					       unsigned int word)
{
	const struct op_rule rule = { .base = OP_REG_FP, .offset = 2 * (int)word, .saved = { 2 } };

	if (f->fp < f->sp || f->fp % word || f->fp - f->sp > FRAME_MAX)
		return OP_END_NO_RULE;
	return step(memory, &rule, f, word);
}

static void note_save_area(struct save_area *to, const struct op_rule *rule,
			   const struct frame *caller)
{
	to->cfa = caller->sp;
	memcpy(to->saved, rule->saved, sizeof(to->saved));
}

static never_inline enum op_stack_end step_slowly(struct op_unwinder *u,
						  const struct op_memory *memory,
						  const struct op_rule *rule, struct frame *f)
{
	if (rule->flags & OP_RULE_NEW_THREAD && !u->regs.r[OP_REG_RESULT])
		return OP_END_COMPLETE;
	if (rule->kind == OP_RULE_END)
		return rule->end;
	restore_registers(u, memory);
	if (rule->kind == OP_RULE_PROGRAM)
		return step_by_program(u, memory, rule, f);
	if (rule->kind == OP_RULE_FRAME_POINTER)
		return step_by_frame_pointer(memory, f, u->regs.word_size);

	enum op_stack_end end = step(memory, rule, f, u->regs.word_size);

	note_save_area(&u->saves[u->n_saves++], rule, f);
	return end;
}

/* Adds the frame to the stack and finds its rule. */
static always_inline enum op_stack_end visit(struct op_unwinder *u, struct walk *w,
					     const struct frame *f, unsigned int word)
{
	uint64_t address = f->ip - !f->interrupted;

	if (address - w->map.start >= w->map.end - w->map.start) {
		const struct op_mapping *found = op_address_space_find(w->space, address);

		if (!found)
			return OP_END_UNMAPPED;
		w->map = *found;
		w->serial = op_image_serial(found->image);
	}

	struct op_rule_site site = { .image = w->map.image,
				     .offset = f->ip - w->map.start + w->map.offset,
				     .word = word,
				     .interrupted = f->interrupted,
				     .distrusts_fde = w->next == w->distrusted };
	const struct op_cached_rule *slot = op_rule_cache_slot(&u->cache, w->serial, key_of(site));

	w->rule = slot->serial ? &slot->rule : find_and_cache(u, site);
	if (w->rule->flags & OP_RULE_IMPOSSIBLE)
		return OP_END_BAD_RULE;
	if (w->next == w->full)
		return OP_END_DEPTH;

	bool is_exact = f->interrupted || w->rule->flags & OP_RULE_TRAMPOLINE;

	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): only @distrusted may be NULL. */
	*w->next++ =
		(struct op_user_frame){ .image = site.image, .offset = site.offset - !is_exact };
	return OP_END_NOT_YET;
}

/*
 * The kernel followed the frame pointer chain from @next_fp. Returns the index of the return
 * address that it read through @fp, or the length of the chain if that cannot be told.
 */
static uint32_t chain_index(const struct op_memory *memory, uint64_t next_fp, uint64_t fp)
{
	uint32_t i = 0;

	for (; i < memory->copy.n_fp_chain && next_fp != fp; i++)
		if (!op_memory_read_any(memory, next_fp, sizeof(next_fp), &next_fp))
			return memory->copy.n_fp_chain;
	return i;
}

/*
 * Continues past the copy along the kernel's frame pointer chain, for as long as the code is known
 * to maintain it. The chain skips the caller of a function that has no frame, so an unknown frame
 * is added in its place.
 */
static never_inline enum op_stack_end follow_chain(struct op_unwinder *u, struct walk *w,
						   const struct op_memory *memory, uint32_t i)
{
	for (; i < memory->copy.n_fp_chain; i++) {
		struct op_user_frame *before = w->next;
		bool has_frame = w->rule->saved[0];
		struct frame f = { .ip = memory->copy.fp_chain[i],
				   .interrupted =
					   has_frame && w->rule->flags & OP_RULE_INTERRUPTS };

		if (!has_frame && w->next < w->full)
			*w->next++ = (struct op_user_frame){ 0 };

		enum op_stack_end end = visit(u, w, &f, sizeof(f.ip));

		if (end == OP_END_DEPTH)
			return end;
		if (end != OP_END_NOT_YET || !(w->rule->flags & OP_RULE_FP_CHAIN)) {
			w->next = before;
			break;
		}
		if (w->rule->end == OP_END_COMPLETE)
			return OP_END_COMPLETE;
	}
	return OP_END_COPY;
}

/* The hot loop. It starts at @last, and leaves there the last frame that it reached. */
static always_inline enum op_stack_end walk(struct op_unwinder *u, struct walk *state,
					    const struct op_memory *memory, struct frame *last,
					    unsigned int word)
{
	struct walk w = *state;
	struct frame f = *last;
	enum op_stack_end end;
	size_t n_saves = 0;

	while ((end = visit(u, &w, &f, word)) == OP_END_NOT_YET) {
		if (w.rule->kind == OP_RULE_PLAIN && !(w.rule->flags & OP_RULE_NEW_THREAD) &&
		    n_saves < SAVES_MAX) {
			end = step(memory, w.rule, &f, word);
			note_save_area(&u->saves[n_saves++], w.rule, &f);
		} else {
			*last = f;
			u->n_saves = n_saves;
			end = step_slowly(u, memory, w.rule, last);
			n_saves = u->n_saves;
			f = *last;
		}
		if (end != OP_END_NOT_YET)
			break;
	}
	u->n_previous = op_min(n_saves ?: (size_t)(w.next - state->next), (size_t)SAVES_MAX);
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

static enum op_stack_end walk_from_leaf(struct op_unwinder *u, struct walk *w,
					const struct op_regs *regs,
					const struct op_stack_copy *stack)
{
	bool is_32_bit = regs->word_size == 4;
	uint64_t *r = u->regs.r;

	u->regs = *regs;
	u->regs.word_size = is_32_bit ? 4 : 8;
	for (size_t i = 0; is_32_bit && i < OP_REG_COUNT; i++)
		r[i] &= UINT32_MAX;

	const struct op_memory memory = { .copy = *stack, .base = r[OP_REG_SP] };
	struct frame f = {
		.ip = r[OP_REG_IP], .sp = r[OP_REG_SP], .fp = r[OP_REG_FP], .interrupted = true
	};

	prefetch_frames(u, &memory);
	enum op_stack_end end = is_32_bit ? walk(u, w, &memory, &f, 4) : walk(u, w, &memory, &f, 8);

	if (end == OP_END_COPY && !is_32_bit && w->rule->flags & OP_RULE_FP_CHAIN)
		return follow_chain(u, w, &memory, chain_index(&memory, regs->r[OP_REG_FP], f.fp));
	return end;
}

enum op_stack_end op_unwind(struct op_unwinder *unwinder, const struct op_address_space *space,
			    const struct op_regs *regs, const struct op_stack_copy *stack,
			    struct op_user_frame *frames, uint32_t max, uint32_t *n)
{
	struct walk w = { .space = space, .next = frames, .full = frames + max };
	enum op_stack_end end = walk_from_leaf(unwinder, &w, regs, stack);

	*n = w.next - frames;
	if (!*n)
		frames[(*n)++] = (struct op_user_frame){ 0 };
	if (w.next != frames + 1 || end == OP_END_COMPLETE)
		return end;

	/*
	 * Hand-written assembly often has a wrong FDE. Retry the leaf with a rule derived from its
	 * instructions, and accept the result only if the stack is then complete.
	 */
	w.next = w.distrusted = frames;
	if (walk_from_leaf(unwinder, &w, regs, stack) != OP_END_COMPLETE)
		return end;
	*n = w.next - frames;
	return OP_END_COMPLETE;
}
