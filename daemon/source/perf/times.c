// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf/times.h"

#include "libop/base/clock.h"

/* An event that lacks less than one part in this many of its time was not multiplexed. */
#define SLACK_PARTS 50
/* Events are switched in one after another, so a CPU that stalls there makes them differ. */
#define STALL_NS (4 * OP_NS_PER_MS)

static void add_growth(struct op_perf_cpu *cpu, const struct op_perf_stream *stream,
		       struct op_perf_cpu_times *sum)
{
	sum->enabled_ns = sum->running_ns = 0;
	op_vec_each(handle, &cpu->handles) {
		if (handle->stream != stream)
			continue;

		struct op_perf_values now = op_perf_handle_read(handle);

		if (now.enabled_ns < handle->enabled_ns || now.running_ns < handle->running_ns)
			continue;
		sum->enabled_ns += now.enabled_ns - handle->enabled_ns;
		sum->running_ns += now.running_ns - handle->running_ns;
		handle->enabled_ns = now.enabled_ns;
		handle->running_ns = now.running_ns;
	}
}

/* The event of the notes is never multiplexed, so it tells on which CPUs the tasks have run. */
static uint64_t read_busy(struct op_perf_times *times, struct op_perf_events *events)
{
	const struct op_perf_stream *notes = &events->plan.streams.v[events->plan.streams.n - 1];
	uint64_t all = 0;

	for (size_t i = 0; events->settings->pids.n && i < events->cpus.n; i++) {
		add_growth(&events->cpus.v[i], notes, &times->cpus.v[i]);
		times->cpus.v[i].busy_ns = times->cpus.v[i].running_ns;
		all += times->cpus.v[i].busy_ns;
	}
	return all;
}

/* One reading of one event. */
struct window {
	struct op_perf_stream *stream;
	uint64_t busy_ns, enabled_ns; /* the target's time, by the notes and by this event */
};

static struct op_counter_times times_on(const struct op_perf_times *times,
					const struct op_perf_events *events, const struct window *w,
					size_t index)
{
	const struct op_perf_cpu *cpu = &events->cpus.v[index];
	const struct op_perf_cpu_times *own = &times->cpus.v[index];
	bool has = op_perf_cpu_has(cpu, w->stream);
	uint64_t due = has ? own->enabled_ns : cpu->handles.n ? w->enabled_ns : 0;

	if (events->settings->pids.n)
		due = w->busy_ns ? (uint64_t)((double)w->enabled_ns * (double)own->busy_ns /
					      (double)w->busy_ns) :
				   0;
	if (!has)
		return (struct op_counter_times){ .absent_ns = due };
	return (struct op_counter_times){ .enabled_ns = due, .running_ns = own->running_ns };
}

/*
 * The tasks run on while their events are read, which may make up to @blur_ns seem to be missing.
 * What is missing beyond that is carried over, since a quiet target lacks little in each reading.
 */
static bool is_multiplexed(const struct op_perf_times *times, const struct op_perf_events *events,
			   const struct window *w, double blur_ns)
{
	struct op_counter_times all = { 0 };

	for (size_t i = 0; i < events->cpus.n; i++) {
		const struct op_counter_times one = times_on(times, events, w, i);

		op_counter_times_add(&all, &one);
	}

	struct op_perf_stream *stream = w->stream;
	double missing_ns = (double)all.enabled_ns - (double)all.running_ns -
			    (double)(all.enabled_ns + all.absent_ns) / SLACK_PARTS;

	if (stream->was_multiplexed)
		return missing_ns > 0;
	stream->missing_ns = op_max(stream->missing_ns + missing_ns - blur_ns, 0.0);
	if (stream->missing_ns <= STALL_NS) {
		stream->excused_ns += all.enabled_ns - op_min(all.enabled_ns, all.running_ns);
		stream->excused_ns = stream->missing_ns > 0 ? stream->excused_ns : 0;
		return false;
	}
	stream->missing_ns = STALL_NS;
	return true;
}

static void read_stream(struct op_perf_times *times, struct op_perf_events *events,
			struct window *w, uint64_t began)
{
	for (size_t i = 0; i < events->cpus.n; i++) {
		add_growth(&events->cpus.v[i], w->stream, &times->cpus.v[i]);
		w->enabled_ns = op_max(w->enabled_ns, times->cpus.v[i].enabled_ns);
	}

	/*
	 * A copy that is off its counter as its task ends loses the time since it was last read. To
	 * take the longer of the two times would count any delay between their readings twice.
	 */
	if (times->is_sampling && w->busy_ns)
		w->enabled_ns = w->busy_ns;

	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);
	double threads = op_max((double)w->enabled_ns / (double)(now - times->read_at + 1), 1.0);

	if (w->enabled_ns)
		w->stream->was_multiplexed =
			!events->settings->pids.n ||
			is_multiplexed(times, events, w,
				       (double)(now - began + times->took_ns) * threads);
}

void op_perf_times_read(struct op_perf_times *times, struct op_perf_events *events,
			op_times_fn *take, void *data)
{
	if (op_failed(op_vec_resize(&times->cpus, events->cpus.n)))
		return;

	uint64_t began = op_clock_ns(CLOCK_MONOTONIC), busy_ns = read_busy(times, events);

	op_vec_each(stream, &events->plan.streams) {
		struct window w = { .stream = stream, .busy_ns = busy_ns };

		if (!op_perf_stream_is_hardware(stream))
			continue;
		read_stream(times, events, &w, began);
		for (size_t i = 0; take && w.enabled_ns && i < events->cpus.n; i++) {
			struct op_counter_times one = times_on(times, events, &w, i);

			if (!stream->was_multiplexed || one.enabled_ns < one.running_ns)
				one.enabled_ns = one.running_ns;
			take(data, stream->event, events->cpus.v[i].number, &one);
		}
		/* What earlier readings took for a stall has proved to be multiplexing. */
		if (take && stream->was_multiplexed && stream->excused_ns)
			take(data, stream->event, OP_TIMES_LATE,
			     &(struct op_counter_times){ .enabled_ns = stream->excused_ns });
		stream->excused_ns = stream->was_multiplexed ? 0 : stream->excused_ns;
	}
	times->read_at = op_clock_ns(CLOCK_MONOTONIC);
	times->took_ns = times->read_at - began;
}

struct op_perf_clock op_perf_clock_read(const struct op_perf_events *events)
{
	const struct op_perf_stream *clock = NULL;
	uint64_t count = 0, enabled_ns = 0, running_ns = 0, absent_ns = 0;

	op_vec_each(stream, &events->plan.streams)
		clock = stream->is_clock ? stream : clock;
	op_vec_each(cpu, &events->cpus) {
		bool is_absent = clock && !op_perf_cpu_has(cpu, clock);
		uint64_t enabled_here = 0;

		op_vec_each(handle, &cpu->handles) {
			if (is_absent && handle->stream->kind == OP_PERF_NOTES)
				absent_ns += op_perf_handle_read(handle).running_ns;
			if (handle->stream != clock)
				continue;

			struct op_perf_values values = op_perf_handle_read(handle);

			count += values.count;
			enabled_here += values.enabled_ns;
			running_ns += values.running_ns;
		}
		enabled_ns = op_max(enabled_ns, enabled_here);
	}
	if (!clock || !op_perf_stream_is_hardware(clock))
		return (struct op_perf_clock){ .ns = count };

	uint64_t ns = op_max(enabled_ns - op_min(enabled_ns, absent_ns), running_ns);

	return (struct op_perf_clock){
		.ns = ns,
		.cycles = running_ns ? (uint64_t)((double)count * (double)ns / (double)running_ns) :
				       0,
	};
}
