// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/write/segments.h"

#include <malloc.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/control/protocol.h"
#include "libop/store/format.h"

enum {
	AGGREGATOR_FULL_BYTES = 6 << 20,
	/* Segments are dropped whole, so each gets at most 1/8 of the retained time and size. */
	SEGMENTS_MIN = 8,
};

#define CLOCK_STEP_NS OP_NS_PER_S
#define SLOW_PERIOD_NS (5 * OP_NS_PER_MS)

/* At a low rate, finer times would cost more to store than they could show. */
static uint64_t choose_tick(const struct op_settings *settings, const struct op_event *event)
{
	if (settings->tick)
		return op_tick_ns(settings->tick);

	uint64_t period = event->frequency		? OP_NS_PER_S / event->frequency :
			  event->kind == OP_EVENT_TIMER ? event->period :
							  0;

	return period >= SLOW_PERIOD_NS ? OP_NS_PER_S : 100 * OP_NS_PER_MS;
}

struct op_error *op_segment_writer_init(struct op_segment_writer *w,
					const struct op_session *session, struct op_daemon_log *log,
					const struct op_origin *origin,
					const struct op_source_config *config)
{
	uint64_t tick = choose_tick(config->settings, &config->events[0]);

	w->settings = config->settings;
	w->events = config->events;
	w->log = log;
	w->retention.retain_s = w->settings->retain_s;
	w->retention.max_bytes = w->settings->max_bytes;
	w->shown = op_format("%s/" OP_SAMPLES_NAME "/%s", session->path, session->name);
	w->unpacked = malloc(sizeof(*w->unpacked));
	OP_TRY_ALLOC(w->shown && w->unpacked);
	w->place = (struct op_store_location){
		.samples = session->samples,
		.session = session->name,
		.shown = w->shown,
		.dir_mode = session->dir_mode,
		.file_mode = session->file_mode,
		.group = session->group,
		.durable = !w->settings->transient,
	};
	w->counted = w->committed = w->flushed = w->segment_start = op_clock_ns(CLOCK_MONOTONIC);
	OP_TRY(op_store_create(&w->place, origin, config->events, config->n_events, tick,
			       &w->store));
	OP_TRY(op_aggregator_init(&w->aggregator, w->settings, op_store_tables(w->store), tick,
				  config->notices));
	w->aggregator.wall_offset = op_wall_time(0);
	return NULL;
}

void op_segment_writer_deinit(struct op_segment_writer *w)
{
	op_aggregator_deinit(&w->aggregator);
	op_store_destroy(w->store);
	op_retention_deinit(&w->retention);
	op_error_destroy(w->commit_error);
	free(w->unpacked);
	free(w->shown);
}

static bool segment_should_close(const struct op_segment_writer *w)
{
	uint64_t span_s = op_min((uint64_t)w->settings->segment_s, (uint64_t)OP_SEGMENT_SPAN_S / 2);

	if (w->settings->retain_s)
		span_s = op_min(span_s, w->settings->retain_s / SEGMENTS_MIN ?: 1);
	return w->oversized || w->counted - w->segment_start >= span_s * OP_NS_PER_S;
}

/* Logs one line when writing starts to fail, and one when it works again. */
static void record_commit_result(struct op_segment_writer *w, struct op_error *err)
{
	if (err && !w->commit_error)
		op_log_error(w->log, "samples are being lost", err);
	if (!err && w->commit_error)
		op_log_dated(w->log, "writing again since");
	op_error_destroy(w->commit_error);
	w->commit_error = err;
}

static void write_commit(struct op_segment_writer *w, bool close, bool roll_over)
{
	struct op_stats *stats = &op_store_tables(w->store)->stats, all;
	uint64_t cpu_ns = op_clock_ns(CLOCK_PROCESS_CPUTIME_ID), offset = w->aggregator.wall_offset;
	uint64_t start = w->committed + offset, end = w->counted + offset;

	/* Readers skip a segment by the time in its name, which must precede all its waits. */
	if (w->settings->off_cpu && !op_store_segment(w->store))
		start = op_min(start, w->flushed + offset);
	stats->n[OP_STAT_DAEMON_CPU_NS] += cpu_ns - w->cpu_ns;
	w->cpu_ns = cpu_ns;
	all = *stats;
	op_cpu_shares_flush(&w->aggregator.cpu_shares);
	op_noticeable_choose(&w->aggregator.processes, op_store_tables(w->store),
			     &(struct op_commit_facts){
				     .events = w->events,
				     .wall_offset = offset,
				     .segment_age = w->counted - w->segment_start,
				     .keep_all = w->settings->separate & OP_SEPARATE_THREAD });
	record_commit_result(w, roll_over ? op_store_roll_over(w->store, start, end) :
					    op_store_commit(w->store, start, end, close));
	/* A commit clears the statistics only if it stored them; else they go with the next. */
	if (!stats->n[OP_STAT_DAEMON_CPU_NS])
		op_stats_add(&w->stats, &all);
	if (w->settings->verbose & (OP_VERBOSE_SFILE | OP_VERBOSE_MISC))
		op_log_dated(w->log, close ? "segment closed" : "committed");
	if (close) {
		op_aggregator_restart(&w->aggregator);
		malloc_trim(0);
	}
}

static void apply_retention(struct op_segment_writer *w)
{
	uint64_t open_bytes;
	struct op_error *err = op_retain(&w->retention, &w->place, op_store_segment(w->store),
					 op_clock_ns(CLOCK_REALTIME), &open_bytes);

	if (err)
		op_log_error(w->log, "warning", err);
	op_error_destroy(err);
	w->oversized = w->settings->max_bytes && open_bytes > w->settings->max_bytes / SEGMENTS_MIN;
}

const struct op_error *op_segment_writer_commit(struct op_segment_writer *w, uint32_t flags)
{
	bool close = flags & (OP_COMMIT_CLOSE | OP_COMMIT_ROLL_OVER) || segment_should_close(w);

	op_ignore_error(op_sites_retry(&w->aggregator.sites));
	if (flags & OP_COMMIT_ALWAYS || op_store_has_news(w->store) ||
	    (close && op_store_segment(w->store)))
		write_commit(w, close, close && !(flags & OP_COMMIT_CLOSE));
	if (flags & OP_COMMIT_CLOSE)
		op_store_close_previous(w->store);
	if (close)
		w->segment_start = w->counted;
	w->committed = w->counted;
	apply_retention(w);
	return w->commit_error;
}

void op_segment_writer_reset(struct op_segment_writer *w)
{
	op_retention_deinit(&w->retention);
	w->oversized = false;
}

/*
 * A step of the wall clock, or a suspend, closes the segment, so that each segment has a single
 * offset between monotonic and wall-clock time.
 */
static void handle_clock_step(struct op_segment_writer *w)
{
	uint64_t offset = op_wall_time(0);

	if (offset - w->aggregator.wall_offset + CLOCK_STEP_NS <= 2 * CLOCK_STEP_NS)
		return;
	op_segment_writer_commit(w, OP_COMMIT_ROLL_OVER);
	w->aggregator.wall_offset = offset;
	op_log_dated(w->log, "the clock has jumped to");
}

static void bound_tables(struct op_segment_writer *w)
{
	if (op_store_is_full(w->store) ||
	    op_aggregator_bytes(&w->aggregator) > AGGREGATOR_FULL_BYTES)
		op_segment_writer_commit(w, OP_COMMIT_ROLL_OVER);
	else if (op_store_needs_commit(w->store) || op_noticeable_is_full(&w->aggregator.processes))
		op_segment_writer_commit(w, 0);
}

/* The packed hits of one batch may have more frames than a segment has room for. */
static void count_packed(struct op_segment_writer *w, const struct op_batch *batch)
{
	for (size_t done = 0; done < batch->packed.n;) {
		bound_tables(w);
		done = op_batch_unpack(batch, done, w->unpacked);
		op_count_batch(&w->aggregator, w->unpacked);
	}
}

void op_segment_writer_count(struct op_segment_writer *w, const struct op_batch *batch)
{
	handle_clock_step(w);
	/*
	 * A daemon that was stopped by a signal may wake up past the longest time that a segment
	 * can span.
	 */
	if (batch->until > w->segment_start + (OP_SEGMENT_SPAN_S - 60) * OP_NS_PER_S) {
		op_segment_writer_commit(w, OP_COMMIT_ROLL_OVER);
		w->counted = w->committed = w->flushed = w->segment_start = batch->until;
	}
	op_count_batch(&w->aggregator, batch);
	w->counted = op_max(w->counted, batch->until);
	count_packed(w, batch);
	if (op_command_flushes(batch->command.kind))
		w->flushed = w->counted;
	bound_tables(w);
}
