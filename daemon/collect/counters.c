// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/counters.h"

#include "libop/base/clock.h"

/* A reading interrupts every CPU, so it gets one part in this many of the time. */
#define READ_TIME_PARTS 500
/* Readings start out frequent, for the sake of short runs, and slow down to the second of these. */
#define READ_FIRST_NS (10 * OP_NS_PER_MS)
#define READ_USUAL_NS (500 * OP_NS_PER_MS)
#define READ_MAX_NS (5 * OP_NS_PER_S)
/* Events take turns of a few milliseconds, so less time than this says little. */
#define RUNNING_MIN_NS (2 * OP_NS_PER_MS)

_Static_assert(OP_EVENTS_MAX <= 32, "each event has a bit");

void op_counters_init(struct op_counters *c, struct op_queue *queue, const struct op_source *source,
		      const struct op_source_config *config)
{
	*c = (struct op_counters){ .queue = queue,
				   .events = config->events,
				   .n_events = config->n_events,
				   .notices = config->lasting_notices };
	for (uint32_t i = 0; i < c->n_events; i++) {
		const struct op_event *event = &c->events[i];

		if (event->kind != OP_EVENT_HARDWARE)
			continue;
		c->hardware |= 1U << i;
		if (!event->kernel || (source->kernel_denied && event->user))
			c->user_only |= 1U << i;
	}
}

void op_counters_deinit(struct op_counters *c)
{
	op_vec_deinit(&c->scales);
}

static void take_times(void *data, uint32_t event, uint32_t cpu,
		       const struct op_counter_times *times)
{
	struct op_counters *c = data;
	size_t index = (size_t)cpu * c->n_events + event;

	op_queue_count_times(c->queue, event, times);
	if (cpu == OP_TIMES_LATE ||
	    op_failed(op_vec_resize(&c->scales, op_max(c->scales.n, index + 1))))
		return;

	struct op_counter_scale *scale = &c->scales.v[index];

	if (times->running_ns < times->enabled_ns && !(c->warned & 1U << event)) {
		c->warned |= 1U << event;
		op_warnf(c->notices, EBUSY, OP_MULTIPLEXED_CURE,
			 "%s takes turns on a counter with other events, so its counts are scaled",
			 c->events[event].name);
	}
	scale->enabled_ns += times->enabled_ns;
	scale->running_ns += times->running_ns;
	if (scale->running_ns < RUNNING_MIN_NS)
		return;
	c->latest_factor[event] = (double)scale->enabled_ns / (double)scale->running_ns;
	*scale = (struct op_counter_scale){ .factor = c->latest_factor[event] };
}

void op_counters_read(struct op_counters *c, struct op_source *source)
{
	if (c->hardware && source->ops->read_times)
		source->ops->read_times(source, take_times, c);
}

void op_counters_poll(struct op_counters *c, struct op_source *source, uint64_t now)
{
	if (!c->hardware || now < c->read_due)
		return;

	uint64_t before = op_clock_ns(CLOCK_THREAD_CPUTIME_ID);

	op_counters_read(c, source);
	c->began = c->began ?: now;

	uint64_t age = now - c->began, cost = op_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before;
	uint64_t wait = op_max(cost * READ_TIME_PARTS, (uint64_t)READ_USUAL_NS);

	c->read_due = now + op_min(op_min(wait, (uint64_t)READ_MAX_NS),
				   (uint64_t)(age / 2 + READ_FIRST_NS));
}

/* The event was in user mode, just before the entry to the kernel. No kernel address may remain. */
static void undo_skid(struct op_sample_record *sample)
{
	sample->in_kernel = sample->kernel_cut = false;
	sample->n_kernel = 0;
	if (sample->no_user_stack)
		sample->regs.word_size = 0;
	sample->ip = sample->regs.word_size ? sample->regs.r[OP_REG_IP] : 0;
}

const struct op_record *op_counters_correct(const struct op_counters *c,
					    const struct op_record *record, struct op_record *copy)
{
	const struct op_sample_record *sample = &record->sample;

	if (record->type != OP_RECORD_SAMPLE || !(c->hardware & 1U << sample->event))
		return record;

	size_t index = (size_t)record->cpu * c->n_events + sample->event;
	double factor = (index < c->scales.n ? c->scales.v[index].factor : 0) ?:
				c->latest_factor[sample->event];
	bool has_skid =
		c->user_only & 1U << sample->event && sample->in_kernel && !sample->in_guest;

	if (factor <= 1 && !has_skid)
		return record;
	*copy = *record;
	if (factor > 1)
		copy->sample.weight = (uint64_t)((double)sample->weight * factor + 0.5);
	if (has_skid)
		undo_skid(&copy->sample);
	return copy;
}
