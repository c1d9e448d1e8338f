// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * An NMI cannot look at the mappings, so the top of a stack is taken to be the nearest of several
 * candidates above the stack pointer: the start of the main stack, the stack pointer given to
 * clone(), and the thread pointer. A wrong guess copies needless bytes, or gives a stack that is
 * marked as truncated. It never gives a false frame.
 */
#include "stack.h"

#include <linux/log2.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/slab.h>

#include "arch/arch.h"

/* A thread's start-up code pops a few words off its first stack pointer before its first call. */
#define OP_TOP_MARGIN 64
#define OP_TOPS 16384
#define OP_TAG_BITS 8
#define OP_GO_STACK_MIN 2048

static_assert(PID_MAX_LIMIT <= OP_TOPS << OP_TAG_BITS);

/*
 * A direct-mapped cache, by thread ID, of the stack pointers given to clone(). Each word has the
 * address, and in its low OP_TAG_BITS the part of the ID that the index leaves out.
 */
static u64 *op_clone_tops;

int op_stack_start(void)
{
	op_clone_tops = kvcalloc(OP_TOPS, sizeof(*op_clone_tops), GFP_KERNEL);
	return op_clone_tops ? 0 : -ENOMEM;
}

void op_stack_stop(void)
{
	kvfree(op_clone_tops);
	op_clone_tops = NULL;
}

static void set_clone_top(struct task_struct *task, u64 top)
{
	WRITE_ONCE(op_clone_tops[task->pid % OP_TOPS], top << OP_TAG_BITS | task->pid / OP_TOPS);
}

static unsigned long clone_top(void)
{
	u64 word = READ_ONCE(op_clone_tops[current->pid % OP_TOPS]);

	return (word & GENMASK(OP_TAG_BITS - 1, 0)) == current->pid / OP_TOPS ?
		       word >> OP_TAG_BITS :
		       0;
}

void op_stack_forked(struct task_struct *child)
{
	unsigned long sp = task_pt_regs(child)->sp;

	if (child->mm)
		set_clone_top(child, sp == task_pt_regs(current)->sp ? clone_top() : sp);
}

void op_stack_execed(void)
{
	set_clone_top(current, 0);
}

/* A goroutine begins with the bounds of its stack. */
static unsigned long goroutine_top(struct pt_regs *regs)
{
	u64 bounds[2];

	if (!op_is_64bit(regs) || op_read_user(bounds, op_goroutine(regs), sizeof(bounds)))
		return 0;
	if (regs->sp < bounds[0] || bounds[1] - bounds[0] < OP_GO_STACK_MIN ||
	    bounds[0] % OP_GO_STACK_MIN || !is_power_of_2(bounds[1] - bounds[0]))
		return 0;
	return bounds[1];
}

/* The subtraction wraps for a @top below @sp, which makes it further than any above. */
static unsigned long distance(unsigned long sp, unsigned long top)
{
	return top ? top + OP_TOP_MARGIN - sp : ULONG_MAX;
}

struct op_stack_extent op_stack_find(struct pt_regs *regs, size_t limit)
{
	unsigned long sp = op_user_sp(regs);
	unsigned long size = min3(distance(sp, current->mm->start_stack), distance(sp, clone_top()),
				  distance(sp, op_thread_pointer(regs)));

	/*
	 * The top of the signal stack is only a fallback, because the stack of the interrupted code
	 * may lie just above it.
	 */
	if (size > limit && sp - current->sas_ss_sp < current->sas_ss_size)
		size = distance(sp, current->sas_ss_sp + current->sas_ss_size);
	if (size > limit)
		size = distance(sp, goroutine_top(regs));
	/* op_read_user() refuses all of a range that crosses the end of user space. */
	return (struct op_stack_extent){
		.start = sp,
		.size = min3(size, (unsigned long)limit, TASK_SIZE_MAX - min(sp, TASK_SIZE_MAX)),
		.cut = size > limit,
	};
}

size_t op_stack_copy(const struct op_stack_extent *stack, u8 *to, unsigned long *page_map)
{
	size_t done = 0, present = 0;

	while (done < stack->size) {
		size_t left = stack->size - done, gap;
		size_t copied = left - op_read_user(to + done, stack->start + done, left);

		done += copied;
		if (copied)
			present = done;
		if (copied == left)
			break;
		gap = min(OP_STACK_PAGE - (stack->start + done) % OP_STACK_PAGE,
			  stack->size - done);
		/* A copy may give up a few bytes short of the page that stopped it. */
		if (copied && !op_read_user(to + done, stack->start + done, gap)) {
			present = done += gap;
			continue;
		}
		__set_bit((stack->start % OP_STACK_PAGE + done) / OP_STACK_PAGE, page_map);
		memset(to + done, 0, gap);
		done += gap;
	}
	return present;
}
