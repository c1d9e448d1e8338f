// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Frequent switches are subsampled: of each block of N, one chosen at random is recorded with
 * weight N. The choice is made before the length of the wait is known, so totals have no bias. Each
 * call site where a thread blocks is subsampled at its own rate, so that a busy site does not crowd
 * out a rare, long sleep. A second stage limits the records of the whole CPU.
 */
#include "switches.h"

#include <linux/hash.h>
#include <linux/prandom.h>
#include <linux/sched/task_stack.h>
#include <linux/vmalloc.h>

#include "buffer.h"
#include "entry.h"
#include "filter.h"
#include "state.h"
#include "tracepoints.h"

#define OP_WINDOW (HZ / 20)
#define OP_SITE_QUOTA 64 /* records for each call site in a window */
#define OP_CPU_QUOTA 256
#define OP_SITE_BITS 8

struct subsampler {
	u32 window;
	u32 seen, seen_before; /* in this window, and in the one before */
	u32 block, left; /* the size of the current block, and the switches left in it */
	u32 pick; /* the value of @left at which a switch is recorded */
};

struct op_switch_cpu {
	struct subsampler sites[1 << OP_SITE_BITS], all;
	struct rnd_state random;
};

static struct op_switch_cpu __percpu *op_switch_cpus;
/* A bit for each thread whose switch out was recorded, so that its switch in is recorded too. */
static unsigned long *op_switched_out;

/* Returns the weight of this switch, or 0 to skip it. */
static u32 subsample(struct subsampler *t, u32 quota, struct rnd_state *random)
{
	u32 window = jiffies / OP_WINDOW;

	if (t->window != window)
		*t = (struct subsampler){
			.window = window,
			.seen_before = window - t->window == 1 ? t->seen : 0,
		};
	if (!t->left) {
		quota = DIV_ROUND_UP(quota, READ_ONCE(op_run.slow_down));
		t->block = t->left = max(t->seen, t->seen_before) / quota + 1;
		t->pick = reciprocal_scale(prandom_u32_state(random), t->block);
	}
	t->seen++;
	return --t->left == t->pick ? t->block : 0;
}

static u64 switch_weight(bool runnable)
{
	struct op_switch_cpu *cpu = this_cpu_ptr(op_switch_cpus);
	struct pt_regs *regs = task_pt_regs(current);
	u64 site = current->pid, weight;
	struct subsampler *sampler;

	/* A thread can be preempted anywhere, so all its preemptions count as one site. */
	if (!runnable)
		site += (regs->ip * GOLDEN_RATIO_64 + regs->sp + 1) * GOLDEN_RATIO_64;
	sampler = &cpu->sites[hash_64(site, OP_SITE_BITS)];
	weight = subsample(sampler, OP_SITE_QUOTA, &cpu->random);
	/* A quiet site skips the second stage. The size of the table bounds how many do. */
	if (sampler->seen == 1 && sampler->seen_before <= 1)
		return weight;
	return weight ? weight * subsample(&cpu->all, OP_CPU_QUOTA, &cpu->random) : 0;
}

static void on_switch(void *data, bool preempt, struct task_struct *prev, struct task_struct *next,
		      unsigned int prev_state)
{
	if (!is_idle_task(prev) && prev_state != TASK_DEAD && op_filter_wants()) {
		bool runnable = preempt || prev_state == TASK_RUNNING;
		struct op_entry_args args = {
			.type = OP_ENTRY_SWITCH_OUT,
			.flags = runnable ? OP_ENTRY_RUNNABLE : 0,
			.weight = switch_weight(runnable),
			.caller = _RET_IP_,
			.stacks = true,
		};

		if (args.weight && op_entry_record(&args))
			set_bit(prev->pid, op_switched_out);
	}
	if (test_bit(next->pid, op_switched_out)) {
		clear_bit(next->pid, op_switched_out);
		op_entry_switch_in(next);
	}
}

int op_switches_watch(unsigned long tid)
{
	struct task_struct *task;

	lockdep_assert_held(&op_run_lock);
	if (op_run.state != OP_RUNNING || !op_switched_out || tid >= PID_MAX_LIMIT)
		return -EINVAL;
	rcu_read_lock();
	task = pid_task(find_vpid(tid), PIDTYPE_PID);
	if (task)
		set_bit(task->pid, op_switched_out);
	rcu_read_unlock();
	return task ? 0 : -ESRCH;
}

static struct op_tracepoint op_switch_point = { .name = "sched_switch", .handler = on_switch };

static void free_tables(void)
{
	free_percpu(op_switch_cpus);
	vfree(op_switched_out);
	op_switch_cpus = NULL;
	op_switched_out = NULL;
}

int op_switches_start(void)
{
	unsigned int cpu;
	int err = -ENOMEM;

	if (!(op_run.request.flags & OP_RUN_SWITCHES))
		return 0;
	op_switch_cpus = alloc_percpu(struct op_switch_cpu);
	op_switched_out = vzalloc(BITS_TO_BYTES(PID_MAX_LIMIT));
	if (!op_switch_cpus || !op_switched_out)
		goto fail;
	for_each_possible_cpu(cpu)
		prandom_seed_state(&per_cpu_ptr(op_switch_cpus, cpu)->random, get_random_u64());
	err = op_buffers_add_kind(OP_BUFFER_SWITCHES, op_run.config.settings[OP_SETTING_BUFSIZE]);
	if (err)
		goto fail;
	err = op_tracepoints_attach(&op_switch_point, 1);
	if (err)
		goto fail;
	return 0;
fail:
	free_tables();
	return err;
}

void op_switches_stop(void)
{
	if (op_switched_out)
		op_tracepoints_detach(&op_switch_point, 1);
	free_tables();
}
