// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/write/noticeable.h"

#include <poll.h>

#include "libop/base/search.h"

#define NOTICEABLE_SHARE 0.01
#define NOTICEABLE_BLOCKED_NS OP_NS_PER_S
#define WAIT_NS (200 * OP_NS_PER_MS)

enum {
	NOTICEABLE_SAMPLES = 20,
	/* A segment keeps this many processes, and one more for each second of its age. */
	ALLOWANCE = 256,
	/* So many samples in one commit take far more room than their process, which is then free. */
	FREE_SAMPLES = 100,
	CANDIDATES_MAX = 4096,
};

/* The reading takes microseconds, unless a page of the process hangs. */
static void await_reading(struct op_noticeable *n, const struct op_process_info *info)
{
	if (!info->being_read || !op_ration_allows(&n->waiting, OP_RATION_PARTS, WAIT_NS))
		return;

	uint64_t start = op_clock_ns(CLOCK_MONOTONIC), waited = 0;

	for (; info->being_read && waited < WAIT_NS; waited = op_clock_ns(CLOCK_MONOTONIC) - start)
		poll(NULL, 0, 1);
	op_ration_charge(&n->waiting, OP_RATION_PARTS, waited);
}

struct op_error *op_noticeable_add(struct op_noticeable *n, struct op_process_info *info,
				   uint32_t *process)
{
	if (info && !info->candidate) {
		OP_TRY(op_vec_push(&n->candidates, (struct op_candidate){ .info = info }));
		op_process_info_get(info);
		info->candidate = (uint32_t)n->candidates.n;
		if (!info->samples && !info->kept_in)
			await_reading(n, info);
	}
	*process = info ? info->candidate : 0;
	return NULL;
}

bool op_noticeable_is_full(const struct op_noticeable *n)
{
	return n->candidates.n >= CANDIDATES_MAX;
}

/* A probe that only counts has no weight. */
static uint64_t measure(const struct op_sample *sample, const struct op_event *event)
{
	return event->kind == OP_EVENT_PROBE ? sample->count : sample->weight;
}

static void weigh(struct op_noticeable *n, const struct op_profile *tables,
		  const struct op_event *events)
{
	uint64_t totals[OP_EVENTS_MAX] = { 0 };

	op_table_each(const struct op_sample, sample, &tables->samples) {
		uint32_t event = op_context_at(tables, sample->context)->event;

		totals[event] += measure(sample, &events[event]);
	}
	op_table_each(const struct op_sample, sample, &tables->samples) {
		uint32_t event = op_context_at(tables, sample->context)->event;

		if (!sample->process || !totals[event])
			continue;

		struct op_candidate *c = &n->candidates.v[sample->process - 1];

		c->share += (double)measure(sample, &events[event]) / (double)totals[event];
		if (op_event_is_sampled(&events[event]))
			c->samples += sample->count;
		else if (events[event].kind == OP_EVENT_OFF_CPU)
			c->blocked_ns += sample->weight;
	}
}

static bool is_kept(struct op_noticeable *n, const struct op_candidate *c,
		    const struct op_commit_facts *facts)
{
	const struct op_process_info *info = c->info;

	if (facts->keep_all || info->kept_in == n->segments + 1 || c->samples >= FREE_SAMPLES)
		return true;
	if (!info->kept_in && c->share < NOTICEABLE_SHARE &&
	    info->samples + c->samples < NOTICEABLE_SAMPLES &&
	    c->blocked_ns < NOTICEABLE_BLOCKED_NS)
		return false;
	if (n->n_kept >= ALLOWANCE + facts->segment_age / OP_NS_PER_S)
		return false;
	n->n_kept++;
	return true;
}

/* Without memory for it, the process counts among the rest. */
static void keep(struct op_noticeable *n, struct op_candidate *c, struct op_profile *tables,
		 uint64_t wall_offset)
{
	struct op_process_info *info = c->info;
	uint64_t started = info->started ? info->started + wall_offset : 0;
	const struct op_profile_process process = { .comm = info->comm,
						    .command_line = info->command_line,
						    .started = started - started % OP_NS_PER_MS,
						    .pid = info->tgid,
						    .uid = info->uid };

	if (!op_failed(op_profile_add_process(tables, &process, &c->number)))
		info->kept_in = n->segments + 1;
}

static void forget_candidates(struct op_noticeable *n)
{
	op_vec_each(c, &n->candidates) {
		c->info->candidate = 0;
		c->info->samples += c->samples;
		op_process_info_put(c->info);
	}
	n->candidates.n = 0;
}

OP_DEFINE_ORDER(by_largest_share, struct op_candidate, op_cmp(b->share, a->share))
OP_DEFINE_ORDER(by_arrival, struct op_candidate, op_cmp(a->info->candidate, b->info->candidate))

void op_noticeable_choose(struct op_noticeable *n, struct op_profile *tables,
			  const struct op_commit_facts *facts)
{
	weigh(n, tables, facts->events);
	op_vec_sort(&n->candidates, by_largest_share);
	op_vec_each(c, &n->candidates)
		if (c->share > 0 && is_kept(n, c, facts))
			keep(n, c, tables, facts->wall_offset);
	op_vec_sort(&n->candidates, by_arrival);
	op_table_each(struct op_sample, sample, &tables->samples)
		if (sample->process)
			sample->process = n->candidates.v[sample->process - 1].number;
	forget_candidates(n);
}

void op_noticeable_restart(struct op_noticeable *n)
{
	forget_candidates(n);
	op_vec_deinit(&n->candidates);
	n->segments++;
	n->n_kept = 0;
}
