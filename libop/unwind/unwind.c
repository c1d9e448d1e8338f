// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/unwind.h"

#include "libop/unwind/cache.h"
#include "libop/unwind/lookup.h"
#include "libop/unwind/program.h"

#define GOES_ON OP_END_NO_STACK
#define always_inline inline __attribute__((always_inline))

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
	struct op_lookup *lookup;
	/* Few rules need more than three registers, so the others are fetched only on demand. */
	struct op_regs regs;
	struct footprint trail[TRAIL_MAX]; /* of the frames passed since @regs was right */
};

struct frame {
	uint64_t ip, sp, fp;
	bool interrupted;
};

struct op_error *op_unwinder_create(struct op_unwinder **out)
{
	struct op_unwinder *u = calloc(1, sizeof(*u));

	if (u && op_cache_init(&u->cache))
		u->lookup = op_lookup_create();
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
	op_lookup_destroy(unwinder->lookup);
	free(unwinder);
}

static uint64_t key_of(struct op_site site)
{
	return site.offset << 2 | site.interrupted << 1 | (site.word == 4);
}

static __attribute__((noinline)) const struct op_rule *learn(struct op_unwinder *u,
							     struct op_site site)
{
	struct op_draft draft;

	op_lookup_rule(u->lookup, &site, &draft);
	return op_cache_add(&u->cache, op_image_serial(site.image), key_of(site), &draft);
}

/* A register that is not in the copy has been restored already, or is of no use. */
static void catch_up(struct op_unwinder *u, const struct op_memory *memory, size_t n)
{
	static const uint8_t preserved[] = OP_PRESERVED_REGS;
	unsigned int word = u->regs.word_size;

	for (size_t i = 1; i < OP_PRESERVED_COUNT; i++) {
		const struct footprint *last = u->trail + n;

		while (last > u->trail && !last[-1].saved[i])
			last--;
		if (last > u->trail)
			op_memory_read(memory, last[-1].cfa - last[-1].saved[i] * word, word,
				       &u->regs.r[preserved[i]]);
	}
}

/* Only a signal's frame may lie on another stack than its caller's. */
static __attribute__((noinline)) enum op_stack_end run(struct op_unwinder *u,
						       const struct op_memory *memory,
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

static __attribute__((noinline)) enum op_stack_end follow_link(const struct op_memory *memory,
							       struct frame *f, unsigned int word)
{
	const struct op_rule link = { .base = OP_REG_FP, .offset = 2 * (int)word, .saved = { 2 } };

	if (f->fp < f->sp || f->fp % word || f->fp - f->sp > FRAME_MAX)
		return OP_END_NO_RULE;
	return step(memory, &link, f, word);
}

/* The frames that a plain rule does not cover. */
static enum op_stack_end step_slowly(struct op_unwinder *u, const struct op_memory *memory,
				     const struct op_rule *rule, struct frame *f, size_t trail)
{
	catch_up(u, memory, trail);
	if (rule->flags & OP_RULE_NEW_THREAD && !u->regs.r[OP_REG_RESULT])
		return OP_END_COMPLETE;
	switch (rule->kind) {
	case OP_RULE_PLAIN:
		return step(memory, rule, f, u->regs.word_size);
	case OP_RULE_PROGRAM:
		return run(u, memory, rule, f);
	case OP_RULE_FRAME_POINTER:
		return follow_link(memory, f, u->regs.word_size);
	default:
		return rule->end;
	}
}

static always_inline enum op_stack_end walk(struct op_unwinder *u, const struct op_space *space,
					    const struct op_memory *memory,
					    struct op_unwound **next, const struct op_unwound *full,
					    unsigned int word)
{
	struct frame f = { u->regs.r[OP_REG_IP], u->regs.r[OP_REG_SP], u->regs.r[OP_REG_FP], true };
	struct op_mapping map = { 0 };
	uint32_t serial = 0;
	size_t trail = 0;

	for (;;) {
		uint64_t address = f.ip - !f.interrupted;

		if (address - map.start >= map.end - map.start) {
			const struct op_mapping *found = op_space_find(space, address);

			if (!found)
				return OP_END_UNMAPPED;
			map = *found;
			serial = op_image_serial(map.image);
		}

		struct op_site site = { map.image, f.ip - map.start + map.offset, word,
					f.interrupted };
		const struct op_cached *slot = op_cache_slot(&u->cache, serial, key_of(site));
		const struct op_rule *rule = slot->serial ? &slot->rule : learn(u, site);
		bool is_exact = f.interrupted || rule->flags & OP_RULE_TRAMPOLINE;
		enum op_stack_end end;

		if (rule->flags & OP_RULE_IMPOSSIBLE)
			return OP_END_BAD_RULE;
		if (*next == full)
			return OP_END_DEPTH;
		*(*next)++ = (struct op_unwound){ map.image, site.offset - !is_exact };
		if (rule->kind == OP_RULE_END && !rule->flags)
			return rule->end;
		if (trail == TRAIL_MAX) {
			catch_up(u, memory, trail);
			trail = 0;
		}
		if (rule->kind == OP_RULE_PLAIN && !(rule->flags & OP_RULE_NEW_THREAD)) {
			end = step(memory, rule, &f, word);
			u->trail[trail].cfa = f.sp;
			memcpy(u->trail[trail++].saved, rule->saved, sizeof(rule->saved));
		} else {
			struct frame spilled = f;

			end = step_slowly(u, memory, rule, &spilled, trail);
			f = spilled;
			trail = 0;
		}
		if (end != GOES_ON)
			return end;
	}
}

enum op_stack_end op_unwind(struct op_unwinder *unwinder, const struct op_space *space,
			    const struct op_regs *regs, const struct op_stack_copy *stack,
			    struct op_unwound *frames, uint32_t max, uint32_t *n)
{
	const struct op_memory memory = { stack, regs->r[OP_REG_SP] };
	struct op_unwound *next = frames;
	enum op_stack_end end;

	unwinder->regs = *regs;
	if (regs->word_size == 4) {
		for (size_t i = 0; i < OP_REG_COUNT; i++)
			unwinder->regs.r[i] &= UINT32_MAX;
		end = walk(unwinder, space, &memory, &next, frames + max, 4);
	} else {
		unwinder->regs.word_size = 8;
		end = walk(unwinder, space, &memory, &next, frames + max, 8);
	}
	if (next == frames)
		*next++ = (struct op_unwound){ 0 };
	*n = next - frames;
	return end;
}
