// SPDX-License-Identifier: GPL-2.0-or-later
/* Walks a stack, and when that fails, tries again without the rule that is most likely at fault. */
#include "libop/unwind/unwind.h"

#include "libop/unwind/walk.h"

enum {
	/* A wrong rule for the leaf may find this many frames before a check stops the walk. */
	STALE_FRAMES_MAX = 3
};

struct op_error *op_unwinder_create(struct op_unwinder **out)
{
	struct op_unwinder *u = calloc(1, sizeof(*u));

	if (!u || !op_rules_init(&u->rules)) {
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
	op_rules_deinit(&unwinder->rules);
	free(unwinder);
}

void op_unwinder_set_time(struct op_unwinder *unwinder, uint64_t time)
{
	unwinder->rules.finder.time = time;
}

uint64_t op_unwinder_generated_at(const struct op_unwinder *unwinder)
{
	return unwinder->rules.generated_at;
}

void op_unwinder_set_stepper(struct op_unwinder *unwinder, struct op_stepper *stepper)
{
	unwinder->stepper = stepper;
}

static bool is_derailed(const struct op_walk *walk)
{
	return walk->end == OP_END_BAD_RULE || walk->end == OP_END_UNMAPPED ||
	       walk->end == OP_END_NO_RULE;
}

/* Some fibers start with a return address of 0. A wrong rule finds zeros too, so two must agree. */
static bool end_at_same_zero(const struct op_walk *by_fde, const struct op_walk *by_code)
{
	return by_fde->end == OP_END_UNMAPPED && by_code->end == OP_END_UNMAPPED &&
	       !by_fde->last.ip && !by_code->last.ip && by_fde->last.sp == by_code->last.sp &&
	       by_fde->n == by_code->n && !by_fde->last.interrupted;
}

/*
 * Hand-written assembly often has a wrong FDE. Walks again with a rule from the instructions for
 * the frame at @index, and accepts the result only if the stack is then complete.
 */
static bool retry(struct op_unwinder *u, struct op_walk *walk, uint32_t index)
{
	struct op_walk again = *walk;

	again.distrusted = &walk->frames[index];
	op_walk(u, &again);
	if (index == walk->n - 1 && op_image_kind(again.distrusted->image) != OP_IMAGE_JIT &&
	    end_at_same_zero(walk, &again))
		again.end = OP_END_COMPLETE;
	if (again.end != OP_END_COMPLETE)
		return false;
	*walk = again;
	return true;
}

static void mend(struct op_unwinder *u, struct op_walk *walk)
{
	struct op_user_frame first[STALE_FRAMES_MAX];

	if (is_derailed(walk) && u->rules.used_old_rule) {
		u->rules.renews_old_rules = true;
		op_walk(u, walk);
	}
	if (!walk->n || (walk->ends_in_runtime && walk->n == 1))
		return;
	if (walk->n > 1 && is_derailed(walk) && !walk->ends_in_runtime &&
	    retry(u, walk, walk->n - 1))
		return;
	if (walk->n > STALE_FRAMES_MAX || !(is_derailed(walk) || walk->end == OP_END_COPY))
		return;
	memcpy(first, walk->frames, walk->n * sizeof(*first));
	if (retry(u, walk, 0))
		return;
	/* A stepper has kept what it found in the last walk. */
	if (u->stepper)
		op_walk(u, walk);
	else
		memcpy(walk->frames, first, walk->n * sizeof(*first));
}

enum op_stack_end op_unwind(struct op_unwinder *unwinder, const struct op_address_space *space,
			    const struct op_regs *regs, const struct op_stack_copy *stack,
			    struct op_user_frame *frames, uint32_t max, uint32_t *n)
{
	struct op_walk walk = {
		.space = space, .regs = regs, .stack = stack, .frames = frames, .max = max
	};

	unwinder->rules.used_old_rule = unwinder->rules.renews_old_rules = false;
	op_walk(unwinder, &walk);
	if (walk.end != OP_END_COMPLETE)
		mend(unwinder, &walk);
	*n = walk.n;
	if (*n)
		return walk.end;
	if (unwinder->stepper)
		unwinder->stepper->sps[0] = regs->r[OP_REG_SP];
	frames[(*n)++] = (struct op_user_frame){ 0 };
	return walk.end;
}
