// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/unwind.h"

#include "libop/unwind/cache.h"
#include "libop/unwind/expression.h"
#include "libop/unwind/rule_finder.h"

#define GOES_ON OP_END_NO_STACK
#define always_inline inline __attribute__((always_inline))
#define never_inline __attribute__((noinline))

enum {
	TRAIL_MAX = 1024,
	/* A frame that seems larger was found through a register that held something else. */
	FRAME_MAX = 1 << 30,
};

/* Where a frame keeps its caller's registers. */
struct footprint {
	uint64_t cfa;
	uint8_t saved[OP_PRESERVED_COUNT];
};

struct op_unwinder {
	struct op_cache cache;
	struct op_rule_finder *lookup;
	/* Few rules need more than three registers, so the others are fetched only on demand. */
	struct op_regs regs;
	struct footprint trail[TRAIL_MAX]; /* of the frames passed since @regs was right */
	size_t n_trail;
	size_t n_last; /* of the last stack's trail, which the next one probably shares */
};

struct frame {
	uint64_t ip, sp, fp;
	bool interrupted;
};

struct walk {
	const struct op_address_space *space;
	struct op_user_frame *next, *full;
	struct op_user_frame *doubted; /* the frame whose entry is not to be believed, or NULL */
	/* Of the last frame. */
	struct op_mapping map;
	uint32_t serial;
	const struct op_rule *rule;
};

struct op_error *op_unwinder_create(struct op_unwinder **out)
{
	struct op_unwinder *u = calloc(1, sizeof(*u));

	if (u && op_cache_init(&u->cache))
		u->lookup = op_rule_finder_create();
	if (!u || !u->lookup) {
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
	op_cache_deinit(&unwinder->cache);
	op_rule_finder_destroy(unwinder->lookup);
	free(unwinder);
}

static uint64_t key_of(struct op_rule_site site)
{
	return site.offset << 3 | (site.is_doubted ? 4 : 0) | (site.interrupted ? 2 : 0) |
	       (site.word == 4);
}

static never_inline const struct op_rule *learn(struct op_unwinder *u, struct op_rule_site site)
{
	struct op_rule_draft draft;

	op_rule_finder_rule(u->lookup, &site, &draft);
	return op_cache_add(&u->cache, op_image_serial(site.image), key_of(site), &draft);
}

/* A register that is not in the copy has been restored already, or is of no use. */
static void catch_up(struct op_unwinder *u, const struct op_memory *memory)
{
	static const uint8_t preserved[] = OP_PRESERVED_REGS;
	unsigned int word = u->regs.word_size;

	for (size_t i = 1; i < OP_PRESERVED_COUNT; i++) {
		const struct footprint *last = u->trail + u->n_trail;

		while (last > u->trail && !last[-1].saved[i])
			last--;
		if (last > u->trail)
			op_memory_read(memory, last[-1].cfa - last[-1].saved[i] * word, word,
				       &u->regs.r[preserved[i]]);
	}
	u->n_trail = 0;
}

/* Only a signal's frame may lie on another stack than its caller's. */
static enum op_stack_end run(struct op_unwinder *u, const struct op_memory *memory,
			     const struct op_rule *rule, struct frame *f)
{
	bool is_signal = rule->flags & OP_RULE_INTERRUPTS;
	uint64_t *r = u->regs.r;

	r[OP_REG_IP] = f->ip;
	r[OP_REG_SP] = f->sp;
	r[OP_REG_FP] = f->fp;

	enum op_stack_end end = op_program_run(u->cache.steps.v + rule->offset, memory,
					       f->interrupted && !is_signal, &u->regs);

	if (end != GOES_ON)
		return end;
	if (!is_signal && r[OP_REG_SP] < f->sp + !f->interrupted)
		return OP_END_BAD_RULE;
	*f = (struct frame){ r[OP_REG_IP], r[OP_REG_SP], r[OP_REG_FP], is_signal };
	return GOES_ON;
}

static always_inline enum op_stack_end
step(const struct op_memory *memory, const struct op_rule *rule, struct frame *f, unsigned int word)
{
	uint64_t cfa = (rule->base == OP_REG_SP ? f->sp : f->fp) + rule->offset;
	uint64_t fp_place = cfa - rule->saved[0] * word;

	if (cfa - f->sp - word > FRAME_MAX)
		return OP_END_BAD_RULE;
	if (!op_memory_read(memory, cfa - word, word, &f->ip))
		return OP_END_COPY;
	/* Below the stack pointer, it has been popped. */
	if (rule->saved[0] && fp_place >= f->sp && !op_memory_read(memory, fp_place, word, &f->fp))
		return OP_END_COPY;
	f->sp = cfa;
	f->interrupted = rule->flags & OP_RULE_INTERRUPTS;
	return GOES_ON;
}

static enum op_stack_end follow_link(const struct op_memory *memory, struct frame *f,
				     unsigned int word)
{
	const struct op_rule link = { .base = OP_REG_FP, .offset = 2 * (int)word, .saved = { 2 } };

	if (f->fp < f->sp || f->fp % word || f->fp - f->sp > FRAME_MAX)
		return OP_END_NO_RULE;
	return step(memory, &link, f, word);
}

static void leave_footprint(struct footprint *to, const struct op_rule *rule,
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
	catch_up(u, memory);
	if (rule->kind == OP_RULE_PROGRAM)
		return run(u, memory, rule, f);
	if (rule->kind == OP_RULE_FRAME_POINTER)
		return follow_link(memory, f, u->regs.word_size);

	enum op_stack_end end = step(memory, rule, f, u->regs.word_size);

	leave_footprint(&u->trail[u->n_trail++], rule, f);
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

	struct op_rule_site site = { w->map.image, f->ip - w->map.start + w->map.offset, word,
				     f->interrupted, w->next == w->doubted };
	const struct op_cached *slot = op_cache_slot(&u->cache, w->serial, key_of(site));

	w->rule = slot->serial ? &slot->rule : learn(u, site);
	if (w->rule->flags & OP_RULE_IMPOSSIBLE)
		return OP_END_BAD_RULE;
	if (w->next == w->full)
		return OP_END_DEPTH;

	bool is_exact = f->interrupted || w->rule->flags & OP_RULE_TRAMPOLINE;

	*w->next++ = (struct op_user_frame){ site.image, site.offset - !is_exact };
	return GOES_ON;
}

/* Which of the kernel's links was read through @fp; their number if that cannot be told. */
static uint32_t find_link(const struct op_memory *memory, uint64_t link, uint64_t fp)
{
	uint32_t i = 0;

	for (; i < memory->copy.n_links && link != fp; i++)
		if (!op_memory_read_any(memory, link, sizeof(link), &link))
			return memory->copy.n_links;
	return i;
}

/*
 * Goes on past the copy, as far as the code is known to keep its frame pointers. The caller of a
 * function that links no frame is passed over, so an unknown frame stands for it.
 */
static never_inline enum op_stack_end follow_links(struct op_unwinder *u, struct walk *w,
						   const struct op_memory *memory, uint32_t i)
{
	for (; i < memory->copy.n_links; i++) {
		struct op_user_frame *before = w->next;
		bool is_linked = w->rule->saved[0];
		struct frame f = { .ip = memory->copy.links[i],
				   .interrupted =
					   is_linked && w->rule->flags & OP_RULE_INTERRUPTS };

		if (!is_linked && w->next < w->full)
			*w->next++ = (struct op_user_frame){ 0 };

		enum op_stack_end end = visit(u, w, &f, sizeof(f.ip));

		if (end == OP_END_DEPTH)
			return end;
		if (end != GOES_ON || !(w->rule->flags & OP_RULE_LINKED)) {
			w->next = before;
			break;
		}
		if (w->rule->end == OP_END_COMPLETE)
			return OP_END_COMPLETE;
	}
	return OP_END_COPY;
}

/* Leaves @last at the last frame that it reached. */
static always_inline enum op_stack_end walk(struct op_unwinder *u, struct walk *state,
					    const struct op_memory *memory, struct frame *last,
					    unsigned int word)
{
	struct walk w = *state;
	struct frame f = *last;
	enum op_stack_end end;
	size_t trail = 0;

	while ((end = visit(u, &w, &f, word)) == GOES_ON) {
		if (w.rule->kind == OP_RULE_PLAIN && !(w.rule->flags & OP_RULE_NEW_THREAD) &&
		    trail < TRAIL_MAX) {
			end = step(memory, w.rule, &f, word);
			leave_footprint(&u->trail[trail++], w.rule, &f);
		} else {
			*last = f;
			u->n_trail = trail;
			end = step_slowly(u, memory, w.rule, last);
			trail = u->n_trail;
			f = *last;
		}
		if (end != GOES_ON)
			break;
	}
	u->n_last = op_min(trail ?: (size_t)(w.next - state->next), (size_t)TRAIL_MAX);
	*state = w;
	*last = f;
	return end;
}

/* Another CPU wrote the copy, and a walk would miss the cache at one frame after another. */
static void fetch_ahead(const struct op_unwinder *u, const struct op_memory *memory)
{
	for (size_t i = 0; i < u->n_last; i++) {
		uint64_t at = u->trail[i].cfa - sizeof(uint64_t) - memory->base;

		if (at < memory->copy.size[0])
			__builtin_prefetch(memory->copy.data[0] + at);
	}
}

static enum op_stack_end walk_from_leaf(struct op_unwinder *u, struct walk *w,
					const struct op_regs *regs,
					const struct op_stack_copy *stack)
{
	bool is_narrow = regs->word_size == 4;
	uint64_t *r = u->regs.r;

	u->regs = *regs;
	u->regs.word_size = is_narrow ? 4 : 8;
	for (size_t i = 0; is_narrow && i < OP_REG_COUNT; i++)
		r[i] &= UINT32_MAX;

	const struct op_memory memory = { *stack, r[OP_REG_SP] };
	struct frame f = { r[OP_REG_IP], r[OP_REG_SP], r[OP_REG_FP], true };

	fetch_ahead(u, &memory);
	enum op_stack_end end = is_narrow ? walk(u, w, &memory, &f, 4) : walk(u, w, &memory, &f, 8);

	if (end == OP_END_COPY && !is_narrow && w->rule->flags & OP_RULE_LINKED)
		return follow_links(u, w, &memory, find_link(&memory, regs->r[OP_REG_FP], f.fp));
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

	/* Wrong entries are those of hand-written leaves. A second try counts if it gets all the way. */
	w.next = w.doubted = frames;
	if (walk_from_leaf(unwinder, &w, regs, stack) != OP_END_COMPLETE)
		return end;
	*n = w.next - frames;
	return OP_END_COMPLETE;
}
