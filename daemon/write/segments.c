// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/write/segments.h"

#include <malloc.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/control/protocol.h"
#include "libop/store/format.h"

enum {
	COUNTER_FULL_BYTES = 6 << 20,
	SAMPLES_FULL = 100000, /* rows; a commit needs memory for each */
	PARTS = 8, /* a segment is at most this part of what may be kept, since it is dropped whole */
};

#define CLOCK_STEP_NS OP_NS_PER_S
#define SLOW_PERIOD_NS (5 * OP_NS_PER_MS)

static uint64_t wall_offset(void)
{
	return op_clock_ns(CLOCK_REALTIME) - op_clock_ns(CLOCK_MONOTONIC);
}

/* At a low rate, finer times would cost more to store than they could show. */
static uint64_t choose_tick(const struct op_event *event)
{
	uint64_t period = event->frequency		? OP_NS_PER_S / event->frequency :
			  event->kind == OP_EVENT_TIMER ? event->period :
							  0;

	return period >= SLOW_PERIOD_NS ? OP_NS_PER_S : 100 * OP_NS_PER_MS;
}

struct op_error *op_segment_writer_init(struct op_segment_writer *k,
					const struct op_session *session, struct op_daemon_log *log,
					const struct op_origin *origin,
					const struct op_source_config *config)
{
	uint64_t tick = choose_tick(&config->events[0]);

	k->settings = config->settings;
	k->log = log;
	k->retention.retain_s = k->settings->retain_s;
	k->retention.max_bytes = k->settings->max_bytes;
	k->shown = op_format("%s/" OP_SAMPLES_NAME "/" OP_CURRENT_NAME, session->path);
	if (!k->shown)
		return op_error_nomem();
	k->place = (struct op_store_place){
		.samples = session->samples,
		.session = OP_CURRENT_NAME,
		.shown = k->shown,
		.dir_mode = session->dir_mode,
		.file_mode = session->file_mode,
		.group = session->group,
		.durable = !k->settings->transient,
	};
	k->counted = k->committed = k->segment_start = op_clock_ns(CLOCK_MONOTONIC);
	OP_TRY(op_store_create(&k->place, origin, config->events, config->n_events, tick,
			       &k->store));
	OP_TRY(op_counter_init(&k->counter, k->settings, op_store_tables(k->store), tick,
			       config->notices));
	k->counter.wall_offset = wall_offset();
	return NULL;
}

void op_segment_writer_deinit(struct op_segment_writer *k)
{
	op_counter_deinit(&k->counter);
	op_store_destroy(k->store);
	op_retention_deinit(&k->retention);
	op_error_destroy(k->trouble);
	free(k->shown);
}

static bool segment_is_over(const struct op_segment_writer *k)
{
	uint64_t span_s = op_min((uint64_t)k->settings->segment_s, (uint64_t)OP_SEGMENT_SPAN_S / 2);

	if (k->settings->retain_s)
		span_s = op_min(span_s, k->settings->retain_s / PARTS ?: 1);
	return k->overgrown || k->counted - k->segment_start >= span_s * OP_NS_PER_S;
}

/* One line when writing starts to fail, and one when it works again. */
static void note_outcome(struct op_segment_writer *k, struct op_error *err)
{
	if (err && !k->trouble)
		op_say_error(k->log, "samples are being lost", err);
	if (!err && k->trouble)
		op_say_dated(k->log, "writing again since");
	op_error_destroy(k->trouble);
	k->trouble = err;
}

static void store(struct op_segment_writer *k, bool close)
{
	struct op_stats *stats = &op_store_tables(k->store)->stats, all;
	uint64_t cpu_ns = op_clock_ns(CLOCK_PROCESS_CPUTIME_ID), offset = k->counter.wall_offset;

	stats->n[OP_STAT_DAEMON_CPU_NS] += cpu_ns - k->cpu_ns;
	k->cpu_ns = cpu_ns;
	all = *stats;
	note_outcome(k,
		     op_store_commit(k->store, k->committed + offset, k->counted + offset, close));
	/* What could not be stored is still in the tables. */
	if (!stats->n[OP_STAT_DAEMON_CPU_NS])
		op_stats_add(&k->stats, &all);
	if (k->settings->verbose & (OP_VERBOSE_SFILE | OP_VERBOSE_MISC))
		op_say_dated(k->log, close ? "segment closed" : "committed");
	if (close) {
		op_counter_restart(&k->counter);
		malloc_trim(0);
	}
}

static void drop_old(struct op_segment_writer *k)
{
	uint64_t open_bytes;
	struct op_error *err = op_retain(&k->retention, &k->place, op_store_segment(k->store),
					 op_clock_ns(CLOCK_REALTIME), &open_bytes);

	if (err)
		op_say_error(k->log, "warning", err);
	op_error_destroy(err);
	k->overgrown = k->settings->max_bytes && open_bytes > k->settings->max_bytes / PARTS;
}

const struct op_error *op_segment_writer_commit(struct op_segment_writer *k, uint32_t flags)
{
	bool close = flags & OP_COMMIT_CLOSE || segment_is_over(k);

	op_ignore_error(op_sites_retry(&k->counter.sites));
	if (flags & OP_COMMIT_ALWAYS || op_store_has_news(k->store) ||
	    (close && op_store_segment(k->store)))
		store(k, close);
	if (close)
		k->segment_start = k->counted;
	k->committed = k->counted;
	drop_old(k);
	return k->trouble;
}

void op_segment_writer_start_afresh(struct op_segment_writer *k)
{
	op_retention_deinit(&k->retention);
	k->overgrown = false;
}

/* A step of the wall clock, or a suspend, ends the segment: within one, time runs evenly. */
static void follow_clock(struct op_segment_writer *k)
{
	uint64_t offset = wall_offset();

	if (offset - k->counter.wall_offset + CLOCK_STEP_NS <= 2 * CLOCK_STEP_NS)
		return;
	op_segment_writer_commit(k, OP_COMMIT_CLOSE);
	k->counter.wall_offset = offset;
	op_say_dated(k->log, "the clock has jumped to");
}

void op_segment_writer_count(struct op_segment_writer *k, const struct op_batch *batch)
{
	follow_clock(k);
	/* Nothing is committed while the daemon is stopped, however long that lasts. */
	if (batch->until > k->segment_start + (OP_SEGMENT_SPAN_S - 60) * OP_NS_PER_S) {
		op_segment_writer_commit(k, OP_COMMIT_CLOSE);
		k->counted = k->committed = k->segment_start = batch->until;
	}
	op_count_batch(&k->counter, batch);
	k->counted = op_max(k->counted, batch->until);
	if (op_store_is_full(k->store) || op_counter_bytes(&k->counter) > COUNTER_FULL_BYTES)
		op_segment_writer_commit(k, OP_COMMIT_CLOSE);
	else if (op_store_tables(k->store)->samples.n > SAMPLES_FULL)
		op_segment_writer_commit(k, 0);
}
