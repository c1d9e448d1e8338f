// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/event/counter.h"

#include "libop/event/open.h"

/* The parts are started and read one after another, so their times differ by a little. */
#define SLACK_PARTS 100
/* A loop of this length takes about a millisecond. */
#define TIMED_ROUNDS 1000000

static op_must_check struct op_error *open_error(int code, const struct op_event *event,
						 const struct op_counter_target *target)
{
	const char *cure = "'ophelp' lists the events of this machine";

	if (code == EACCES || code == EPERM)
		cure = target->cpu >= 0 ?
			       "run as root, or count a command of your own" :
			       "run as the process's owner or root, with kernel.perf_event_paranoid at 2 or less";
	else if (code == ESRCH)
		cure = "give a running one";
	else if (code == EMFILE)
		cure = "raise the limit with 'ulimit -n'";
	return op_error_os(code == EPERM ? EACCES : code, cure, "cannot count %s %s %d",
			   event->name, target->cpu >= 0 ? "on CPU" : "in task",
			   op_max(target->cpu, target->tid));
}

/* A NULL @event only measures time. Returns an errno, or 0. */
static int add_part(struct op_counter *counter, const struct op_event *event,
		    const struct op_counter_target *target, int cpu, const struct op_pmu *pmu)
{
	static const struct op_event nothing = { .kind = OP_EVENT_SOFTWARE,
						 .perf_type = PERF_TYPE_SOFTWARE,
						 .perf_config = PERF_COUNT_SW_DUMMY,
						 .user = true };
	const struct op_event *counted = event ?: &nothing;
	const struct perf_event_attr attr = {
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.exclude_kernel = !counted->kernel,
		.exclude_user = !counted->user,
		.inherit = target->inherit,
		.disabled = target->on_exec,
		.enable_on_exec = target->on_exec,
	};

	if (!op_vec_reserve(&counter->parts, 1))
		return ENOMEM;

	int fd = op_event_open(
		counted, attr,
		&(struct op_event_place){ .pid = target->tid, .cpu = cpu, .pmu = pmu });

	if (fd < 0)
		return errno;
	counter->parts.v[counter->parts.n++] =
		(struct op_counter_part){ .fd = fd,
					  .role = event	   ? OP_PART_COUNTS :
						  cpu >= 0 ? OP_PART_ABSENT :
							     OP_PART_CLOCK };
	return 0;
}

/* A kernel that cannot be told the PMU of a thread's generic event needs one for each CPU. */
static int add_pmu(struct op_counter *counter, const struct op_event *event,
		   const struct op_counter_target *target, const struct op_pmu *pmu,
		   struct op_ids *absent)
{
	int code = add_part(counter, event, target, -1, pmu);

	if (code != ENOENT)
		return code;
	op_vec_each(cpu, &pmu->cpus) {
		code = add_part(counter, event, target, (int)*cpu, pmu);
		if (code == ENOENT)
			code = op_failed(op_vec_push(absent, *cpu)) ?
				       ENOMEM :
				       add_part(counter, NULL, target, (int)*cpu, NULL);
		if (code)
			return code;
	}
	return 0;
}

static int add_parts(struct op_counter *counter, const struct op_event *event,
		     const struct op_pmus *pmus, const struct op_counter_target *target,
		     struct op_ids *absent)
{
	bool is_hardware = event->kind == OP_EVENT_HARDWARE;
	int code = 0;

	if (target->cpu >= 0) {
		code = add_part(counter, event, target, target->cpu,
				op_pmu_of_cpu(pmus, (uint32_t)target->cpu));
		if (code == ENOENT && is_hardware)
			return op_failed(op_vec_push(absent, (uint32_t)target->cpu)) ? ENOMEM : 0;
		return code;
	}
	if (!is_hardware || !op_pmus_are_hybrid(pmus))
		return add_part(counter, event, target, -1, NULL);
	for (size_t i = 0; i < pmus->n && !code; i++)
		code = add_pmu(counter, event, target, &pmus->v[i], absent);
	op_vec_each(part, &counter->parts)
		if (part->role == OP_PART_COUNTS)
			return code;
	return code ?: ENOENT;
}

struct op_error *op_counter_open(const struct op_event *event, const struct op_pmus *pmus,
				 const struct op_counter_target *target, struct op_counter *counter,
				 struct op_ids *absent)
{
	int code = add_parts(counter, event, pmus, target, absent);

	/* When a child exits, the kernel may forget how long it has last been without a counter. */
	if (!code && event->kind == OP_EVENT_HARDWARE && target->inherit)
		code = add_part(counter, NULL, target, -1, NULL);
	op_ids_sort_unique(absent);
	if (!code)
		return NULL;
	op_counter_close(counter);
	return open_error(code, event, target);
}

void op_counter_close(struct op_counter *counter)
{
	op_vec_each(part, &counter->parts)
		close(part->fd);
	op_vec_deinit(&counter->parts);
}

/* Every part is enabled for all of the thread's time, but runs only on its own CPUs. */
struct op_error *op_counter_read(const struct op_counter *counter, struct op_reading *sum)
{
	uint64_t absent_ns = 0;

	*sum = (struct op_reading){ 0 };
	op_vec_each(part, &counter->parts) {
		struct op_reading one;

		if (read(part->fd, &one, sizeof(one)) != sizeof(one))
			return op_error_os(errno, NULL, "cannot read a counter");
		sum->enabled_ns = op_max(sum->enabled_ns, one.enabled_ns);
		sum->count += one.count;
		if (part->role == OP_PART_COUNTS)
			sum->running_ns += one.running_ns;
		else if (part->role == OP_PART_ABSENT)
			absent_ns += one.running_ns;
	}

	uint64_t slack = counter->parts.n > 1 ? sum->enabled_ns / SLACK_PARTS : 0;

	sum->enabled_ns -= op_min(sum->enabled_ns, absent_ns);
	if (sum->running_ns + slack >= sum->enabled_ns)
		sum->enabled_ns = sum->running_ns;
	return NULL;
}

double op_counter_time_cycle(const struct op_event *cycles)
{
	op_cleanup(op_counter_close) struct op_counter counter = { 0 };
	op_auto_pmus struct op_pmus pmus = { 0 };
	op_auto_vec struct op_ids absent = { 0 };
	struct op_event event = *cycles;
	struct op_reading before, after;

	event.user = true;
	event.kernel = event.exclude_host = false;
	op_pmus_read(&pmus);
	if (add_parts(&counter, &event, &pmus, &(struct op_counter_target){ .cpu = -1 }, &absent) ||
	    op_failed(op_counter_read(&counter, &before)))
		return 0;
	for (volatile int i = 0; i < TIMED_ROUNDS; i++)
		;
	if (op_failed(op_counter_read(&counter, &after)) ||
	    after.count < before.count + TIMED_ROUNDS / 10)
		return 0;
	return (double)(after.running_ns - before.running_ns) /
	       (double)(after.count - before.count);
}

uint64_t op_reading_estimate(const struct op_reading *r)
{
	if (!r->running_ns || r->running_ns >= r->enabled_ns)
		return r->count;
	return (uint64_t)((long double)r->count * r->enabled_ns / r->running_ns);
}
