// SPDX-License-Identifier: GPL-2.0-or-later
#include "switches.h"

#include <linux/prandom.h>
#include <linux/sched/task_stack.h>
#include <linux/vmalloc.h>

#include "buffer.h"
#include "entry.h"
#include "filter.h"
#include "state.h"
#include "subsample.h"
#include "tracepoints.h"

struct op_switch_cpu {
	struct op_subsamplers subsamplers;
	struct rnd_state random;
};

static struct op_switch_cpu __percpu *op_switch_cpus;
/* A bit for each thread whose switch out was recorded, so that its switch in is recorded too. */
static unsigned long *op_switched_out;

static u64 switch_weight(bool runnable)
{
	struct op_switch_cpu *cpu = this_cpu_ptr(op_switch_cpus);
	struct pt_regs *regs = task_pt_regs(current);
	const struct op_switch now = {
		.ip = instruction_pointer(regs),
		.sp = regs->sp,
		.tid = current->pid,
		.window = jiffies / (HZ / OP_WINDOWS_PER_S),
		.slow_down = READ_ONCE(op_run.slow_down),
		.random = prandom_u32_state(&cpu->random),
		.runnable = runnable,
	};

	return op_switch_weight(&cpu->subsamplers, &now);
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
