// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The programs that the BPF source runs in the kernel. Its tracepoints are raw ones, since libbpf
 * reads all of the kernel's types to attach a typed one. Only the current task is read directly.
 */
#include "daemon/source/bpf/entry.bpf.h"
#include "daemon/source/bpf/probe.bpf.h"
#include "daemon/source/bpf/ticks.bpf.h"
#include "module/subsample.h"

#define NS_PER_S 1000000000

char op_license[] SEC("license") = "GPL";

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct op_subsamplers);
} op_subsamplers SEC(".maps");

/*
 * The chain that the kernel has made for a precise event, or NULL. bpf_get_stack() then copies from
 * that, where each part starts with a mark of its mode. Before Linux 6.1, the top bit of the type
 * said that there was one.
 */
static __always_inline const struct perf_callchain_entry *
prepared_chain(struct bpf_perf_event_data_kern *context)
{
	const struct perf_sample_data *data = BPF_CORE_READ(context, data);
	__u64 type = BPF_CORE_READ(context, event, attr.sample_type);
	bool is_prepared = bpf_core_field_exists(data->sample_flags) ?
				   type & PERF_SAMPLE_CALLCHAIN :
				   type >> 63;

	return is_prepared ? BPF_CORE_READ(data, callchain) : NULL;
}

/* Returning 0 keeps the kernel from writing a sample of its own. */
SEC("perf_event")
int op_on_sample(struct bpf_perf_event_data *context)
{
	struct bpf_perf_event_data_kern *data = (void *)context;
	const struct perf_event *event = BPF_CORE_READ(data, event);
	__u64 index = BPF_CORE_READ(event, attr.sig_data), now = bpf_ktime_get_ns();
	struct op_bpf_ring *ring = ring_of(OP_BPF_SAMPLES);
	bool wanted = current_is_wanted();

	if (!ring || index >= OP_BPF_EVENTS)
		return 0;

	struct op_bpf_ticks *ticks = &ring->ticks[index];
	__u8 flags = constants.events[index];

	if (flags & OP_BPF_TIMER)
		time_target(now);
	if (ticks_are_valid(ticks, index)) {
		if (flags & OP_BPF_TIMER)
			timer_fired(context, event, ring, ticks, now, wanted);
		else
			counter_fired(context, event, ring, ticks, wanted);
	}
	if (!wanted)
		return 0;

	struct op_cpu_regs regs;

	op_read_regs(BPF_CORE_READ(data, regs), &regs);
	if (!(flags & (op_in_user_mode(&regs) ? OP_BPF_IN_USER : OP_BPF_IN_KERNEL)))
		return 0;

	struct op_entry head = {
		.type = OP_ENTRY_SAMPLE,
		.counter = index,
		.flags = op_in_user_mode(&regs) ? 0 : OP_ENTRY_KERNEL,
		.time = now,
		.ip = regs.ip,
		.weight = flags & OP_BPF_TIMER ? BPF_CORE_READ(event, hw.sample_period) :
						 context->sample_period,
	};

	const struct perf_callchain_entry *chain =
		flags & OP_BPF_TIMER ? NULL : prepared_chain(data);

	if (bpf_get_current_task_btf()->flags & PF_VCPU)
		head.flags |= OP_ENTRY_GUEST;
	/* A precise counter gives the registers of its interrupt with the address of the event. */
	if (chain && op_in_user_mode(&regs) && BPF_CORE_READ(chain, nr) >= 2 &&
	    BPF_CORE_READ(chain, ip[0]) == PERF_CONTEXT_USER)
		regs.ip = BPF_CORE_READ(chain, ip[1]);
	record_current(context, ring, OP_BPF_SAMPLES, &head, &regs, chain != NULL);
	return 0;
}

/* The task got the CPU @ago_ns before now. */
static __always_inline void switch_in(const struct task_struct *task, __u32 tid, __u64 ago_ns)
{
	if (!has_id(OP_BPF_SWITCHED_OUT, tid))
		return;

	struct op_bpf_ring *ring = ring_of(OP_BPF_SWITCHES);

	assign_id(OP_BPF_SWITCHED_OUT, tid, false);
	if (!tid || !ring || !ring_reserve(ring, OP_BPF_SWITCHES, sizeof(struct op_entry)))
		return;
	*entry_of(ring, OP_BPF_SWITCHES) = (struct op_entry){
		.type = OP_ENTRY_SWITCH_IN,
		.time = bpf_ktime_get_ns() - ago_ns,
		.pid = tid,
		.tgid = tgid_of_any(task),
	};
	ring_commit(ring, OP_BPF_SWITCHES, sizeof(struct op_entry));
}

static __always_inline void switch_out(void *context, bool preempted, __u64 now)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 zero = 0, state = task->__state;

	if (task->flags & PF_IDLE || state == TASK_DEAD || !current_is_wanted())
		return;
	/*
	 * A kernel may leave out this program at a switch, and the task's last wait is then still
	 * open. It ended when the task began its present turn, of which the scheduler keeps the time.
	 */
	switch_in(task, tid_of(task), task->se.sum_exec_runtime - task->se.prev_sum_exec_runtime);

	struct op_subsamplers *subsamplers = bpf_map_lookup_elem(&op_subsamplers, &zero);
	struct op_bpf_ring *ring = ring_of(OP_BPF_SWITCHES);
	const struct op_place place = op_saved_place(task);
	const struct op_switch this = {
		.ip = place.ip,
		.sp = place.sp,
		.tid = task->pid,
		.window = now / (NS_PER_S / OP_WINDOWS_PER_S),
		.slow_down = control.slow_down,
		.random = bpf_get_prandom_u32(),
		.runnable = preempted || state == TASK_RUNNING,
	};

	if (!subsamplers || !ring)
		return;

	struct op_entry head = {
		.type = OP_ENTRY_SWITCH_OUT,
		.flags = OP_ENTRY_KERNEL | (this.runnable ? OP_ENTRY_RUNNABLE : 0),
		.weight = op_switch_weight(subsamplers, &this),
	};
	struct op_cpu_regs regs;

	if (!head.weight)
		return;
	__builtin_memset(&regs, 0, sizeof(regs));
	if (record_current(context, ring, OP_BPF_SWITCHES, &head, &regs, 0))
		assign_id(OP_BPF_SWITCHED_OUT, tid_of(task), true);
}

static __always_inline void time_switch(__u64 now)
{
	if (!constants.has_timer || !(constants.by_process || constants.by_cgroup))
		return;
	time_target(now);
	for (__u32 i = 0; i < constants.n_events && i < OP_BPF_EVENTS; i++)
		if (constants.events[i] & OP_BPF_TIMER)
			pass_ticks_at_switch(i, now);
}

/* It does without the next one's code, which the kernel is slow to remove as dead. */
SEC("raw_tp/sched_switch")
int op_time_switch(void *context)
{
	time_switch(bpf_ktime_get_ns());
	return 0;
}

/* The context of a tracepoint is the array of its arguments. */
SEC("raw_tp/sched_switch")
int op_on_switch(__u64 *arguments)
{
	const struct task_struct *next = (void *)arguments[2];
	__u64 now = bpf_ktime_get_ns();

	time_switch(now);
	switch_out(arguments, (__u8)arguments[0], now);
	switch_in(next, tid_of_any(next), 0);
	return 0;
}

/* Returning 1 lets the kernel write its sample. */
SEC("uprobe")
int op_on_probe(void *context)
{
	record_probe_words();
	return 1;
}

SEC("raw_tp/sched_process_fork")
int op_on_fork(__u64 *arguments)
{
	struct task_struct *parent = bpf_get_current_task_btf();
	const struct task_struct *child = (void *)arguments[1];

	note_forked_stack(parent, child);
	if (BPF_CORE_READ(child, pid) != BPF_CORE_READ(child, tgid))
		return 0;

	__u32 tgid = tgid_of_any(child);

	if (constants.by_process)
		assign_id(OP_BPF_FOLLOWED, tgid, is_followed(parent));
	inherit_recipe(tgid_of(parent), tgid);
	return 0;
}

/* An exec renames its task before it maps the program, to which the daemon answers with a recipe. */
SEC("raw_tp/task_rename")
int op_on_rename(__u64 *arguments)
{
	const struct task_struct *task = bpf_get_current_task_btf();

	if (arguments[0] == bpf_get_current_task() &&
	    BPF_CORE_READ_BITFIELD_PROBED(task, in_execve))
		forget_recipe(tgid_of(task));
	return 0;
}

SEC("raw_tp/sched_process_exec")
int op_on_exec(__u64 *arguments)
{
	const struct task_struct *task = bpf_get_current_task_btf();

	set_clone_top(task->pid, 0);
	if (control.awaiting_exec && is_followed(task))
		control.awaiting_exec = false;
	return 0;
}

SEC("raw_tp/sched_process_exit")
int op_on_exit(__u64 *arguments)
{
	const struct task_struct *task = bpf_get_current_task_btf();

	if (!BPF_CORE_READ(task, signal, live.counter))
		forget_recipe(tgid_of(task));
	return 0;
}
