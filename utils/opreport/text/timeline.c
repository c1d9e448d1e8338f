// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport --timeline: for each interval of time, the applications that ran in it. */
#include <inttypes.h>

#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/query/slices.h"
#include "utils/common/layout.h"
#include "utils/opreport/report.h"

enum {
	INTERVALS_WANTED = 40,
	APPS_SHOWN = 5,
	BAR_WIDTH = 20
};

/* Up to this length a timeline is read with its sites, and so rounded as the other reports are. */
#define SHORT_NS (900 * OP_NS_PER_S)
#define TIMES OP_TABLE_INIT(uint64_t, sizeof(uint64_t))

/* One application's samples in the interval that begins at @start. */
struct app_load {
	uint64_t start;
	const char *app;
	uint64_t value;
	uint64_t busy_ns; /* 0 if the event does not measure time */
};

struct timeline {
	const struct op_report *report;
	uint64_t interval, n_cpus;
	struct op_table loads;
	struct op_buffer text;
};

static void timeline_deinit(struct timeline *t)
{
	op_table_deinit(&t->loads);
	op_buffer_deinit(&t->text);
}

/* Fills @starts with the distinct times of the selected samples. */
static op_must_check struct op_error *list_bins(const struct op_result *result,
						struct op_table *starts)
{
	op_auto_slices struct op_slices slices = { 0 };
	struct op_slice slice;
	uint64_t last = UINT64_MAX;
	uint32_t index;

	OP_TRY(op_slices_init(&slices, result));
	for (; op_slices_next(&slices, &slice); last = slice.time)
		if (slice.time != last)
			OP_TRY(op_table_intern(starts, &slice.time, &index));
	return NULL;
}

/*
 * Chooses the shortest round interval that gives at most INTERVALS_WANTED intervals. Only those
 * with samples are counted, so that a jump of the clock does not make the timeline coarser.
 */
static op_must_check struct op_error *choose_interval(const struct op_result *result,
						      uint64_t *interval)
{
	static const uint32_t seconds[] = { 1,	 2,    5,    10,   30,	  60,	 120,  300,
					    600, 1800, 3600, 7200, 21600, 43200, 86400 };
	op_cleanup(op_table_deinit) struct op_table ticks = TIMES, intervals = TIMES;
	uint64_t finest = op_max(result->profile.tick, result->profile.series.grid.step);
	uint32_t index;

	OP_TRY(list_bins(result, &ticks));
	for (size_t i = 0; i < OP_ARRAY_SIZE(seconds); i++) {
		*interval = seconds[i] * OP_NS_PER_S;
		op_table_clear(&intervals);
		op_table_each(const uint64_t, time, &ticks)
			OP_TRY(op_table_intern(&intervals, &(uint64_t){ *time / *interval },
					       &index));
		if (*interval >= finest && intervals.n <= INTERVALS_WANTED)
			break;
	}
	return NULL;
}

/* The longest step that divides every interval that may be chosen for samples that fill @ns. */
static uint64_t reading_step(uint64_t ns)
{
	static const uint32_t seconds[] = { 21600, 3600, 600, 60, 10 };

	for (size_t i = 0; i < OP_ARRAY_SIZE(seconds); i++)
		if (ns / (seconds[i] * OP_NS_PER_S) > INTERVALS_WANTED)
			return seconds[i] * OP_NS_PER_S;
	return OP_NS_PER_S;
}

static op_must_check struct op_error *read_in_steps(struct op_query *query, uint64_t step,
						    struct op_time_span span,
						    struct op_result **out)
{
	query->want |= OP_WANT_SERIES | OP_WANT_LOAD_ONLY | OP_WANT_ORDER;
	query->grid = op_local_grid(step, span.end);
	return op_query_run(query, out);
}

/*
 * A long history is summed while it is read, so the step must be chosen first. If the samples then
 * prove to fill little of that time, it is read again in shorter steps.
 */
struct op_error *op_query_timeline(struct op_report *report, struct op_result **out)
{
	struct op_query *query = &report->args.query;
	const struct op_notices *notices = query->notices;
	uint64_t asked = report->interval_ms * OP_NS_PER_MS;
	struct op_time_span span;

	OP_TRY(op_query_span(query, &span));
	if (span.end - span.start <= SHORT_NS)
		return op_query_run(query, out);
	/* Whole seconds are whole ticks. Any other interval is read as it is stored. */
	if (asked)
		return read_in_steps(query, asked % OP_NS_PER_S ? OP_NS_PER_MS : asked, span, out);

	struct op_error *err = NULL;

	for (uint64_t step = reading_step(span.end - span.start); !err;) {
		op_cleanup(op_table_deinit) struct op_table bins = TIMES;

		op_result_destroy(op_take(*out));
		err = read_in_steps(query, step, span, out) ?: list_bins(*out, &bins);
		if (bins.n > INTERVALS_WANTED || step == OP_NS_PER_S)
			break;
		step = reading_step(bins.n * step);
		query->notices = NULL;
	}
	query->notices = notices;
	return err;
}

static op_must_check struct op_error *sum_loads(struct timeline *t)
{
	const struct op_result *result = t->report->result;
	uint32_t column = op_report_one_column(t->report);
	struct op_grid grid = op_local_grid(t->interval, result->profile.end);
	op_auto_slices struct op_slices slices = { 0 };
	struct op_slice slice;

	OP_TRY(op_slices_init(&slices, result));
	while (op_slices_next(&slices, &slice)) {
		if (slice.entry->column != column)
			continue;

		struct app_load key = {
			.start = op_grid_floor(grid, slice.time),
			.app = op_context_at(&result->profile, slice.entry->context)->app,
		};
		struct app_load *load = op_table_put(&t->loads, &key, NULL);

		OP_TRY_ALLOC(load);
		load->value += slice.value;
		load->busy_ns += slice.ns;
	}
	return NULL;
}

/* With several hosts, "the machine" is all of them. */
static op_must_check struct op_error *count_cpus(struct timeline *t)
{
	const struct op_result *result = t->report->result;
	op_auto_vec op_origin_vec hosts = { 0 };

	OP_TRY(op_profile_hosts(&result->profile, &hosts));
	op_vec_each(origin, &hosts)
		t->n_cpus += ((*origin)->host == result->origin->host ? result->origin : *origin)
				     ->n_cpus;
	return NULL;
}

OP_DEFINE_ORDER(compare_loads, struct app_load,
		op_cmp(a->start, b->start)	   ?:
			op_cmp(b->value, a->value) ?:
						     strcmp(a->app, b->app))

static void put_load(struct timeline *t, const struct app_load *load, uint64_t interval_total)
{
	const struct op_profile *profile = &t->report->result->profile;
	uint64_t from = op_max(load->start, profile->start);
	uint64_t to = op_min(load->start + t->interval, profile->end);
	double busy_cpus = (double)load->busy_ns / (double)(to > from ? to - from : t->interval);
	struct op_buffer *b = &t->text;

	op_put_time(b, load->start);
	op_put_format(b, "  %-9" PRIu64 " ", load->value);
	op_put_percent(b, load->value, interval_total);
	if (load->busy_ns)
		op_put_format(b, "  %6.2f", busy_cpus);
	else
		op_put_format(b, "  %6s", "-");
	op_put_format(b, "  |%-*.*s|  ", BAR_WIDTH,
		      (int)(op_min(busy_cpus / (double)(t->n_cpus ?: 1), 1.0) * BAR_WIDTH + 0.5),
		      "####################");
	op_put_between(b, "", t->report->long_filenames ? load->app : op_basename(load->app), "\n");
}

static void put_interval(struct timeline *t, const struct app_load *loads, size_t n)
{
	const struct op_query_args *args = &t->report->args;
	struct app_load other = { .start = loads->start, .app = "[other]" };
	uint64_t total = 0;

	for (size_t i = 0; i < n; i++)
		total += loads[i].value;
	for (size_t i = 0; i < n; i++) {
		if (args->has_threshold ? op_percent(loads[i].value, total) >= args->threshold :
					  i < APPS_SHOWN || n == APPS_SHOWN + 1) {
			put_load(t, &loads[i], total);
		} else {
			other.value += loads[i].value;
			other.busy_ns += loads[i].busy_ns;
		}
	}
	if (other.value)
		put_load(t, &other, total);
}

struct op_error *op_report_timeline(const struct op_report *report)
{
	op_cleanup(timeline_deinit) struct timeline t = {
		.report = report,
		.loads = OP_TABLE_INIT(struct app_load, offsetof(struct app_load, value)),
	};
	uint64_t tick = report->result->profile.tick ?: 1;

	/*
	 * The interval must be a multiple of the session's time resolution, its tick, or some
	 * intervals would cover more time than others.
	 */
	t.interval = report->interval_ms * OP_NS_PER_MS;
	if (!t.interval)
		OP_TRY(choose_interval(report->result, &t.interval));
	t.interval = op_max(t.interval / tick, (uint64_t)1) * tick;
	if (report->interval_ms && t.interval != report->interval_ms * OP_NS_PER_MS)
		op_warnf(report->args.query.notices, ERANGE, "give a multiple of that",
			 "--interval is taken as %.12g s, since the session keeps times to %.12g s",
			 (double)t.interval / OP_NS_PER_S, (double)tick / OP_NS_PER_S);
	OP_TRY(sum_loads(&t));
	OP_TRY(count_cpus(&t));

	struct app_load *loads = t.loads.entries;

	if (loads)
		qsort(loads, t.loads.n, sizeof(*loads), compare_loads);
	if (!report->no_header) {
		op_put_header(&t.text, report->result, "");
		op_put_format(&t.text, "Stretches of %.12g s; a load of 1 is one busy CPU\n",
			      (double)t.interval / OP_NS_PER_S);
		op_put_format(&t.text, "%-26s%-10s%-9s%6s  %-*s  app name\n", "time", "samples",
			      "%", "load", BAR_WIDTH + 2, "of the machine");
	}
	for (size_t first = 0, end = 0; loads && first < t.loads.n; first = end) {
		while (end < t.loads.n && loads[end].start == loads[first].start)
			end++;
		put_interval(&t, loads + first, end - first);
	}
	return op_write_buffer(report->out, &t.text);
}
