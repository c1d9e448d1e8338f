// SPDX-License-Identifier: GPL-2.0-or-later
#include "entry.h"

#include <linux/nospec.h>
#include <linux/sched/task_stack.h>
#include <linux/timekeeping.h>

#include "arch/arch.h"
#include "buffer.h"
#include "filter.h"
#include "recipes.h"
#include "stack.h"
#include "state.h"
#include "wakeup.h"

#define OP_REGS_SIZE (OP_ENTRY_N_REGS * sizeof(u64))

static_assert(sizeof(struct op_entry) == OP_SLOT_SIZE);
static_assert(PAGE_SIZE % OP_STACK_PAGE == 0);

/* A record that is being written. @at becomes NULL once something does not fit. */
struct entry_builder {
	const struct op_reservation *reserved;
	struct op_entry *entry;
	u8 *at, *end;
};

static void *extend(struct entry_builder *builder, size_t size)
{
	u8 *start = builder->at;

	builder->at = start && size <= builder->end - start ? start + size : NULL;
	return builder->at ? start : NULL;
}

static struct pt_regs *find_user_regs(struct pt_regs *regs, struct op_entry *entry)
{
	if (regs && user_mode(regs))
		return regs;
	if (current->flags & (PF_KTHREAD | PF_IDLE | OP_PF_WORKER))
		return NULL;
	/* During exec the registers are the old program's, but the memory may be the new one's. */
	if (!current->mm || current->in_execve || !user_mode(task_pt_regs(current)) ||
	    (regs && in_nmi() && op_nmi_is_untimely(regs))) {
		entry->flags |= OP_ENTRY_USER_UNKNOWN;
		return NULL;
	}
	return task_pt_regs(current);
}

static void put_regs(struct entry_builder *builder, struct pt_regs *regs)
{
	u64 *to = extend(builder, OP_REGS_SIZE);

	if (!to)
		return;
	builder->entry->flags |= OP_ENTRY_REGS | (op_is_64bit(regs) ? 0 : OP_ENTRY_32BIT);
	op_put_regs(to, regs);
}

/* Returns whether the chain reached its end. */
static bool put_kernel_chain(struct entry_builder *builder, struct pt_regs *regs)
{
	u32 depth = op_run.config.settings[OP_SETTING_DEPTH];
	u32 room = builder->at ? (builder->end - builder->at) / sizeof(u64) : 0;
	struct op_kernel_chain chain = {
		.addresses = (u64 *)builder->at,
		.max = min(depth, room),
		.room = room,
	};
	bool whole = op_chain_add(&chain, builder->entry->ip) && op_kernel_callers(&chain, regs);

	builder->entry->n_kernel = chain.n;
	/* A chain that is cut for lack of room loses its record. */
	extend(builder, (whole || chain.n < room ? chain.n : depth) * sizeof(u64));
	return whole;
}

/*
 * Records the return addresses found by following user frame pointers. They are not validated: the
 * daemon uses one only where the code is known to keep a frame pointer.
 */
static void put_frame_pointer_chain(struct entry_builder *builder, struct pt_regs *regs)
{
	struct {
		u64 next, return_address;
	} frame = { .next = frame_pointer(regs) };

	while (builder->entry->n_links < OP_ENTRY_MAX_LINKS && frame.next &&
	       !op_read_user(&frame, frame.next, sizeof(frame))) {
		u64 *to = extend(builder, sizeof(*to));

		if (!to)
			return;
		*to = OP_UNSIGNED_LINK(frame.return_address);
		builder->entry->n_links++;
	}
}

static size_t page_map_words(unsigned long sp, size_t size)
{
	return size ? BITS_TO_LONGS(DIV_ROUND_UP(sp % OP_STACK_PAGE + size, OP_STACK_PAGE)) : 0;
}

static void put_user_stack(struct entry_builder *builder, struct pt_regs *regs, size_t limit)
{
	struct op_stack_extent stack = op_stack_find(regs, limit);
	size_t words = page_map_words(stack.start, stack.size);
	unsigned long *page_map = extend(builder, words * sizeof(u64));
	u8 *bytes = extend(builder, stack.size);
	struct op_entry *entry = builder->entry;

	if (!bytes)
		return;
	bitmap_zero(page_map, words * BITS_PER_LONG);
	entry->n_page_map = words;
	entry->stack_size = op_stack_copy(&stack, bytes, page_map);
	builder->at = bytes + entry->stack_size;
	if (stack.cut)
		entry->flags |= OP_ENTRY_STACK_CUT;
	if (!bitmap_empty(page_map, words * BITS_PER_LONG))
		entry->flags |= OP_ENTRY_ABSENT;
}

/*
 * Whether the frame pointers lead from the stack copy that ends the record to what looks like a
 * frame elsewhere, as they do from a Go thread's system stack. Following them within the copy is
 * far cheaper than reading user memory for each frame.
 */
static bool chain_leaves_copy(const struct entry_builder *builder, struct pt_regs *regs)
{
	size_t size = builder->entry->stack_size, slots = size / sizeof(u64);
	const u64 *copy = (const u64 *)(builder->at - size);
	u64 fp = frame_pointer(regs), frame[2];

	for (int i = 0; i < OP_ENTRY_MAX_LINKS; i++) {
		size_t slot = (fp - regs->sp) / sizeof(u64);

		if (fp < OP_STACK_PAGE || !IS_ALIGNED(fp, sizeof(u64)))
			break;
		if (slot >= slots)
			return !op_read_user(frame, fp, sizeof(frame)) && frame[1] &&
			       (!frame[0] || frame[0] > fp);
		fp = copy[array_index_nospec(slot, slots)];
	}
	return false;
}

static void put_chain_and_stack(struct entry_builder *builder, struct pt_regs *regs)
{
	u32 flags = op_is_64bit(regs) ? op_run.request.flags : 0;
	size_t limit = op_run.config.settings[OP_SETTING_STACK_SIZE];
	struct op_entry before = *builder->entry;
	u8 *start = builder->at;

	if (!(flags & OP_RUN_LINKS)) {
		put_user_stack(builder, regs, limit);
		if (!(flags & OP_RUN_FAR_LINKS) || !builder->at ||
		    !chain_leaves_copy(builder, regs))
			return;
		/* The chain precedes the stack in a record, so the stack is copied again. */
		*builder->entry = before;
		builder->at = start;
	}
	put_frame_pointer_chain(builder, regs);
	put_user_stack(builder, regs, limit);
}

static enum op_buffer_kind kind_of(enum op_entry_type type)
{
	if (type == OP_ENTRY_SAMPLE)
		return OP_BUFFER_SAMPLES;
	return type == OP_ENTRY_PROBE ? OP_BUFFER_PROBES : OP_BUFFER_SWITCHES;
}

/* The words come last, and take only what room is left. A buffer has a whole number of slots. */
static void put_words(struct entry_builder *builder, struct pt_regs *regs, u64 period)
{
	struct op_entry *entry = builder->entry;
	size_t padding = -entry->stack_size % sizeof(u64);
	u8 *gap = extend(builder, padding);

	if (!gap)
		return;
	memset(gap, 0, padding);
	entry->n_words = op_recipes_follow(kind_of(entry->type), builder->reserved,
					   builder->at - builder->reserved->data, regs, period);
	builder->at += entry->n_words * sizeof(u64);
}

static void put_regs_and_stacks(struct entry_builder *builder, const struct op_entry_args *args)
{
	bool stacks = args->stacks && op_run.config.settings[OP_SETTING_DEPTH];
	struct op_entry *entry = builder->entry;
	struct pt_regs *user = NULL;

	entry->ip = args->regs ? instruction_pointer(args->regs) : args->caller;
	if (!args->regs || !user_mode(args->regs))
		entry->flags |= OP_ENTRY_KERNEL;
	if (stacks || args->user_regs)
		user = find_user_regs(args->regs, entry);
	if (user)
		put_regs(builder, user);
	if (stacks && entry->flags & OP_ENTRY_KERNEL && !put_kernel_chain(builder, args->regs))
		entry->flags |= OP_ENTRY_KERNEL_CUT;
	if (user && stacks) {
		put_chain_and_stack(builder, user);
		put_words(builder, user, args->is_timer ? args->weight : 0);
	} else if (user) {
		put_user_stack(builder, user, OP_PROBE_STACK_MIN);
	}
	entry->ip = args->exact_ip ?: entry->ip;
}

static bool record(const struct op_entry_args *args, struct task_struct *task)
{
	struct op_reservation reserved;
	struct entry_builder builder;
	size_t size = 0;

	if (!op_buffer_begin(kind_of(args->type), &reserved))
		return false;
	builder.reserved = &reserved;
	builder.entry = (struct op_entry *)reserved.data;
	builder.at = reserved.data + sizeof(*builder.entry);
	builder.end = reserved.data + reserved.size;
	*builder.entry = (struct op_entry){
		.type = args->type,
		.counter = args->counter,
		.flags = args->flags,
		.time = ktime_get_mono_fast_ns(),
		.weight = args->weight,
		.cgroup = op_task_cgroup(task),
		.pid = op_task_pid(task),
		.tgid = op_task_tgid(task),
		.probe = args->probe,
	};
	if (task == current)
		put_regs_and_stacks(&builder, args);
	/*
	 * The time spent copying the stack must not count towards the wait or call that begins
	 * here.
	 */
	if (args->stacks && args->type != OP_ENTRY_SAMPLE)
		builder.entry->time = ktime_get_mono_fast_ns();
	if (builder.at) {
		size = round_up(builder.at - reserved.data, OP_SLOT_SIZE);
		memset(builder.at, 0, reserved.data + size - builder.at);
		builder.entry->size = size;
	}
	/* The reader waits for a record that is being written, so it cannot miss this one. */
	if (size && builder.entry->n_words)
		op_wakeup_event(OP_AWAIT_WORDS);
	op_buffer_end(&reserved, size);
	return size != 0;
}

bool op_entry_record(const struct op_entry_args *args)
{
	return record(args, current);
}

void op_entry_switch_in(struct task_struct *task)
{
	record(&(struct op_entry_args){ .type = OP_ENTRY_SWITCH_IN }, task);
}

size_t op_entry_largest(void)
{
	size_t stack =
		max_t(size_t, op_run.config.settings[OP_SETTING_STACK_SIZE], OP_PROBE_STACK_MIN);
	bool links = op_run.request.flags & (OP_RUN_LINKS | OP_RUN_FAR_LINKS);
	size_t words = op_run.config.settings[OP_SETTING_DEPTH] +
		       page_map_words(OP_STACK_PAGE - 1, stack) + (links ? OP_ENTRY_MAX_LINKS : 0);

	if (op_run.request.flags & OP_RUN_RECIPES)
		words += OP_RECIPE_WORDS_MAX;
	return round_up(sizeof(struct op_entry) + OP_REGS_SIZE + words * sizeof(u64) + stack,
			OP_SLOT_SIZE);
}
