// SPDX-License-Identifier: GPL-2.0-or-later
#include "counters.h"

#include <linux/cpuhotplug.h>
#include <linux/perf_event.h>
#include <linux/uaccess.h>
#include <linux/workqueue.h>

#include "buffer.h"
#include "entry.h"
#include "filter.h"

/* The kernel's timer events never fire more often than this. */
#define OP_TIMER_MIN_NS 10000
#define OP_PRECISE_MAX 3
/* The value that perf stores in hw.interrupts when it throttles an event. */
#define OP_THROTTLED (~0ULL)

/* The values of the sysctl cpu_type, as OProfile 0.9 numbers them. It has none for arm64. */
enum {
	OP_CPU_TIMER = 4,
	OP_CPU_INTEL = 52,
	OP_CPU_AMD = 81,
	OP_CPU_ARM64 = 1000
};

struct cpu_counters {
	struct perf_event *events[OP_N_COUNTERS];
	u64 enabled_ns[OP_N_COUNTERS], running_ns[OP_N_COUNTERS], read_at; /* as last reported */
	atomic64_t up_since; /* when it came online; 0 once its events exist */
};

static void start_new_cpus(struct work_struct *work);

static DEFINE_PER_CPU(struct cpu_counters, op_cpus);
static DEFINE_MUTEX(op_events_lock);
static DECLARE_WORK(op_hotplug_work, start_new_cpus);
static struct perf_event_attr op_attrs[OP_N_COUNTERS]; /* with a size of 0 where unused */
static int op_hotplug_state;
static u32 op_cpu_type = OP_CPU_TIMER;

#ifdef CONFIG_X86
static u32 processor_type(void)
{
	return boot_cpu_data.x86_vendor == X86_VENDOR_AMD ? OP_CPU_AMD : OP_CPU_INTEL;
}

static bool encode_raw(u32 code, u32 unit_mask, u32 extra, u64 *config)
{
	*config = (code & 0xff) | (u64)(code >> 8) << 32 | unit_mask << 8 | extra;
	return code <= OP_CODE_RAW_MAX && !(extra & ~OP_EXTRA_BITS);
}
#else
static u32 processor_type(void)
{
	return OP_CPU_ARM64;
}

static bool encode_raw(u32 code, u32 unit_mask, u32 extra, u64 *config)
{
	*config = code;
	return code < OP_CODE_SOFTWARE && !unit_mask && !extra;
}
#endif

/*
 * Returns the type of the PMU that counts on @cpu, or a negative errno. Each kind of core has its
 * own, and the kernel finds it only for a generic event.
 */
static int pmu_type_of(unsigned int cpu)
{
	struct perf_event_attr attr = { .size = sizeof(attr),
					.sample_period = S32_MAX,
					.disabled = 1 };
	struct perf_event *event = perf_event_create_kernel_counter(&attr, cpu, NULL, NULL, NULL);
	int type;

	if (IS_ERR(event))
		return PTR_ERR(event);
	type = event->pmu->type;
	perf_event_release_kernel(event);
	return type;
}

void op_counters_detect(void)
{
	if (pmu_type_of(raw_smp_processor_id()) >= 0)
		op_cpu_type = processor_type();
}

u32 op_counters_cpu_type(void)
{
	return op_cpu_type;
}

static bool select_event(const u32 *counter, struct perf_event_attr *attr)
{
	u32 code = counter[OP_COUNTER_EVENT], extra = counter[OP_COUNTER_EXTRA];

	if (code == OP_CODE_TIMER) {
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = PERF_COUNT_SW_CPU_CLOCK;
	} else if (encode_raw(code, counter[OP_COUNTER_UNIT_MASK], extra, &attr->config)) {
		attr->type = PERF_TYPE_RAW;
	} else if (code - OP_CODE_SOFTWARE < PERF_COUNT_SW_DUMMY) {
		attr->type = PERF_TYPE_SOFTWARE;
		attr->config = code - OP_CODE_SOFTWARE;
		/* For an event that is bound to a CPU, the two clocks are the same. */
		if (attr->config == PERF_COUNT_SW_TASK_CLOCK)
			attr->config = PERF_COUNT_SW_CPU_CLOCK;
	} else if (code - OP_CODE_HARDWARE < PERF_COUNT_HW_MAX) {
		attr->type = PERF_TYPE_HARDWARE;
		attr->config = code - OP_CODE_HARDWARE;
	} else if (code == OP_CODE_CACHE) {
		attr->type = PERF_TYPE_HW_CACHE;
		attr->config = extra;
	} else {
		return false;
	}
	return true;
}

static bool is_timer(const struct perf_event_attr *attr)
{
	return attr->config == PERF_COUNT_SW_CPU_CLOCK && attr->type == PERF_TYPE_SOFTWARE;
}

static bool is_hardware(const struct perf_event_attr *attr)
{
	return attr->size && attr->type != PERF_TYPE_SOFTWARE;
}

static bool fill_attr(const u32 *counter, u32 rate, struct perf_event_attr *attr)
{
	*attr = (struct perf_event_attr){
		.size = sizeof(*attr),
		.sample_period = counter[OP_COUNTER_COUNT],
		.exclude_kernel = !counter[OP_COUNTER_KERNEL],
		.exclude_user = !counter[OP_COUNTER_USER],
		/* AMD's precise cycles come from a PMU that can exclude nothing. */
		.exclude_hv = !counter[OP_COUNTER_KERNEL],
		/* The kernel calls perf_event_ksymbol() only if some event asks for it. */
		.ksymbol = 1,
	};
	if (!select_event(counter, attr) || (attr->exclude_kernel && attr->exclude_user))
		return false;
	if (!attr->sample_period && counter[OP_COUNTER_USE_RATE]) {
		attr->freq = !is_timer(attr);
		attr->sample_period = attr->freq ? rate : DIV_ROUND_CLOSEST(NSEC_PER_SEC, rate);
	}
	return attr->sample_period >= (is_timer(attr) ? OP_TIMER_MIN_NS : 1);
}

bool op_counters_valid(const struct op_run_config *config)
{
	struct perf_event_attr attr;

	for (int i = 0; i < OP_N_COUNTERS; i++)
		if (config->counters[i][OP_COUNTER_ENABLED] &&
		    !fill_attr(config->counters[i], config->settings[OP_SETTING_TIMER_RATE], &attr))
			return false;
	return true;
}

/* On many processors only one counter has the highest level, and events would take turns on it. */
static void ask_for_precision(void)
{
	unsigned int level = OP_PRECISE_MAX;

	for (int i = 0; i < OP_N_COUNTERS; i++) {
		struct perf_event_attr *attr = &op_attrs[i];

		if (!is_hardware(attr))
			continue;
		attr->precise_ip = level;
		level = OP_PRECISE_MAX - 1;
		/* See rewind_to_interrupt(). The wakeup keeps the PMU from batching its samples. */
		attr->sample_type = PERF_SAMPLE_CALLCHAIN;
		attr->sample_max_stack = 1;
		attr->wakeup_events = 1;
	}
}

static void fill_all_attrs(void)
{
	static const u32 timer[OP_N_COUNTER_FIELDS] = OP_TIMER_COUNTER;
	u32 rate = op_run.config.settings[OP_SETTING_TIMER_RATE];
	bool any = false;

	memset(op_attrs, 0, sizeof(op_attrs));
	for (int i = 0; i < OP_N_COUNTERS; i++)
		if (op_run.config.counters[i][OP_COUNTER_ENABLED])
			any = fill_attr(op_run.config.counters[i], rate, &op_attrs[i]);
	if (!any)
		fill_attr(timer, rate, &op_attrs[0]);
	if (op_run.request.flags & OP_RUN_PRECISE)
		ask_for_precision();
}

/*
 * A precise counter gives the registers of its interrupt with the address of the event, and those
 * do not unwind together. Its chain starts with a mark of the mode, then the interrupt's address.
 */
static void rewind_to_interrupt(const struct perf_sample_data *data, struct pt_regs *copy,
				struct op_entry_args *args)
{
	const struct perf_callchain_entry *chain = data->callchain;

	if (!(data->sample_flags & PERF_SAMPLE_CALLCHAIN) || !chain || chain->nr < 2)
		return;
	if ((chain->ip[0] == PERF_CONTEXT_USER) != !!user_mode(args->regs)) {
		args->stacks = false;
		return;
	}
	*copy = *args->regs;
	args->exact_ip = instruction_pointer(copy);
	instruction_pointer_set(copy, chain->ip[1]);
	args->regs = copy;
}

static void on_overflow(struct perf_event *event, struct perf_sample_data *data,
			struct pt_regs *regs)
{
	unsigned long counter = (unsigned long)event->overflow_handler_context;
	const struct perf_event_attr *attr = &op_attrs[counter];
	struct op_entry_args args = {
		.type = OP_ENTRY_SAMPLE,
		.counter = counter,
		.flags = current->flags & PF_VCPU ? OP_ENTRY_GUEST : 0,
		/* A timer's data->period is not updated when its period is changed. */
		.weight = is_timer(attr) ? event->hw.sample_period : data->period,
		.is_timer = is_timer(attr),
		.regs = regs,
		.stacks = true,
		/* An event of user mode may skid into the kernel. */
		.user_regs = attr->exclude_kernel && !user_mode(regs),
	};
	struct pt_regs interrupted;

	if (event->hw.interrupts == OP_THROTTLED)
		atomic64_inc(&op_run.throttled);
	if (!op_filter_wants())
		return;
	if (attr->precise_ip)
		rewind_to_interrupt(data, &interrupted, &args);
	op_entry_record(&args);
}

/* Returns the period, or the frequency if @attr has one, with the slow-down applied. */
static u64 slowed_period(const struct perf_event_attr *attr)
{
	u32 divisor = READ_ONCE(op_run.slow_down);

	return attr->freq ? DIV_ROUND_UP_ULL(attr->sample_freq, divisor) :
			    attr->sample_period * divisor;
}

static void release_cpu_events(unsigned int cpu)
{
	struct cpu_counters *own = &per_cpu(op_cpus, cpu);

	for (int i = 0; i < OP_N_COUNTERS; i++) {
		if (own->events[i])
			perf_event_release_kernel(own->events[i]);
		own->events[i] = NULL;
		own->enabled_ns[i] = own->running_ns[i] = 0;
	}
	own->read_at = ktime_get_ns();
}

static struct perf_event *create_event(unsigned int cpu, unsigned long counter)
{
	struct perf_event_attr attr = op_attrs[counter];
	struct perf_event *event;

	if (attr.type == PERF_TYPE_RAW) {
		int type = pmu_type_of(cpu);

		if (type < 0)
			return ERR_PTR(type);
		attr.type = type;
	}
	attr.sample_period = slowed_period(&attr);
	attr.disabled = READ_ONCE(op_run.paused);
	for (;;) {
		struct perf_event_attr tried = attr;

		event = perf_event_create_kernel_counter(&tried, cpu, NULL, on_overflow,
							 (void *)counter);
		if (IS_ERR(event) && attr.precise_ip)
			attr.precise_ip--;
		else if (event == ERR_PTR(-EOPNOTSUPP) && !attr.exclude_guest)
			attr.exclude_guest = 1; /* Some PMUs cannot count in guests. */
		else
			return event;
	}
}

/* A CPU that goes offline loses its events, so one that comes back needs new ones. */
static int create_cpu_events(unsigned int cpu)
{
	int err = op_buffers_add_cpu(cpu);

	release_cpu_events(cpu);
	for (int i = 0; i < OP_N_COUNTERS; i++) {
		struct perf_event *event = op_attrs[i].size ? create_event(cpu, i) : NULL;

		/* The CPU has just gone offline, or is of a kind that lacks the event. */
		if (event == ERR_PTR(-ENODEV) || event == ERR_PTR(-ENOENT))
			continue;
		if (IS_ERR(event))
			err = PTR_ERR(event) == -ENOMEM ? -ENOMEM : -EOPNOTSUPP;
		else
			per_cpu(op_cpus, cpu).events[i] = event;
	}
	return err;
}

static bool runs_anywhere(int counter)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		if (per_cpu(op_cpus, cpu).events[counter])
			return true;
	return false;
}

static void start_new_cpus(struct work_struct *work)
{
	unsigned int cpu;

	mutex_lock(&op_events_lock);
	for_each_possible_cpu(cpu) {
		u64 since = atomic64_xchg(&per_cpu(op_cpus, cpu).up_since, 0);
		int err = since ? create_cpu_events(cpu) : 0;

		if (err)
			pr_err("cannot sample CPU %u: error %d\n", cpu, err);
		if (since && !READ_ONCE(op_run.paused))
			atomic64_add(ktime_get_ns() - since, &op_run.cpu_gap_ns);
	}
	mutex_unlock(&op_events_lock);
}

/* Creating a software event takes the hotplug lock, which is held here, so it is deferred. */
static int on_cpu_up(unsigned int cpu)
{
	atomic64_set(&per_cpu(op_cpus, cpu).up_since, ktime_get_ns());
	queue_work(system_highpri_wq, &op_hotplug_work);
	return 0;
}

int op_counters_start(void)
{
	unsigned int cpu;
	int err = 0;

	fill_all_attrs();
	op_hotplug_state =
		cpuhp_setup_state_nocalls(CPUHP_AP_ONLINE_DYN, "oprofile:online", on_cpu_up, NULL);
	if (op_hotplug_state < 0)
		return op_hotplug_state;
	mutex_lock(&op_events_lock);
	for_each_online_cpu(cpu)
		err = err ?: create_cpu_events(cpu);
	for (int i = 0; i < OP_N_COUNTERS && !err; i++)
		if (op_attrs[i].size && !runs_anywhere(i))
			err = -EOPNOTSUPP;
	mutex_unlock(&op_events_lock);
	if (err)
		op_counters_stop();
	return err;
}

void op_counters_stop(void)
{
	unsigned int cpu;

	cpuhp_remove_state_nocalls(op_hotplug_state);
	cancel_work_sync(&op_hotplug_work);
	for_each_possible_cpu(cpu) {
		atomic64_set(&per_cpu(op_cpus, cpu).up_since, 0);
		release_cpu_events(cpu);
	}
}

static void for_each_event(void (*change)(struct perf_event *event, int counter))
{
	unsigned int cpu;

	mutex_lock(&op_events_lock);
	for_each_possible_cpu(cpu)
		for (int i = 0; i < OP_N_COUNTERS; i++)
			if (per_cpu(op_cpus, cpu).events[i])
				change(per_cpu(op_cpus, cpu).events[i], i);
	mutex_unlock(&op_events_lock);
}

static void apply_pause(struct perf_event *event, int counter)
{
	if (op_run.paused)
		perf_event_disable(event);
	else
		perf_event_enable(event);
}

void op_counters_apply_pause(void)
{
	for_each_event(apply_pause);
}

/* If the kernel refuses, the event keeps its period, and its samples still carry that weight. */
static void apply_rate(struct perf_event *event, int counter)
{
	perf_event_period(event, slowed_period(&op_attrs[counter]));
}

void op_counters_apply_rate(void)
{
	for_each_event(apply_rate);
}

static void read_times(struct op_times_request *request)
{
	struct cpu_counters *own = &per_cpu(op_cpus, request->cpu);
	u64 now = ktime_get_ns(), enabled, running;

	for (int i = 0; i < OP_N_COUNTERS; i++) {
		if (!is_hardware(&op_attrs[i]))
			continue;
		if (!own->events[i]) {
			if (cpu_online(request->cpu) && !atomic64_read(&own->up_since) &&
			    !op_run.paused)
				request->counters[i].absent_ns = now - own->read_at;
			continue;
		}
		perf_event_read_value(own->events[i], &enabled, &running);
		request->counters[i].enabled_ns = enabled - own->enabled_ns[i];
		request->counters[i].running_ns = running - own->running_ns[i];
		own->enabled_ns[i] = enabled;
		own->running_ns[i] = running;
	}
	own->read_at = now;
}

long op_counters_times(struct op_times_request __user *argument)
{
	struct op_times_request request;

	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	if (op_run_state() != OP_RUNNING || request.reserved || request.cpu >= nr_cpu_ids ||
	    !cpu_possible(request.cpu))
		return -EINVAL;
	memset(request.counters, 0, sizeof(request.counters));
	mutex_lock(&op_events_lock);
	read_times(&request);
	mutex_unlock(&op_events_lock);
	return copy_to_user(argument, &request, sizeof(request)) ? -EFAULT : 0;
}
