// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport --timeline: for each stretch of time, the applications that ran in it. */
#include <inttypes.h>
#include <time.h>

#include "libop/base/text.h"
#include "utils/common/layout.h"
#include "utils/opreport/report.h"

enum {
	STRETCHES_AIM = 40,
	APPS_SHOWN = 5,
	BAR_WIDTH = 20
};

struct app_load {
	uint64_t start;
	const char *app;
	uint64_t value;
	uint64_t busy_ns; /* 0 for an event that is no time */
};

struct timeline {
	const struct op_report *report;
	uint64_t interval;
	struct op_table cells;
	struct op_buffer text;
};

static void timeline_deinit(struct timeline *t)
{
	op_table_deinit(&t->cells);
	op_buffer_deinit(&t->text);
}

/* Only the ticks that have samples count, so that a step of the clock coarsens nothing. */
static op_must_check struct op_error *choose_interval(const struct op_result *result,
						      uint64_t *interval)
{
	static const uint32_t seconds[] = { 1,	 2,    5,    10,   30,	  60,	 120,  300,
					    600, 1800, 3600, 7200, 21600, 43200, 86400 };
	op_cleanup(op_table_deinit) struct op_table ticks =
		OP_TABLE_INIT(uint64_t, sizeof(uint64_t));
	op_cleanup(op_table_deinit) struct op_table stretches = ticks;
	uint32_t index;

	op_vec_each(entry, &result->entries)
		OP_TRY(op_table_intern(&ticks, &op_sample_at(&result->profile, entry->sample)->time,
				       &index));
	for (size_t i = 0; i < OP_ARRAY_SIZE(seconds); i++) {
		*interval = seconds[i] * OP_NS_PER_S;
		op_table_clear(&stretches);
		for (uint32_t tick = 0; tick < ticks.n; tick++)
			OP_TRY(op_table_intern(
				&stretches,
				&(uint64_t){ *(uint64_t *)op_table_at(&ticks, tick) / *interval },
				&index));
		if (*interval >= result->profile.tick && stretches.n <= STRETCHES_AIM)
			break;
	}
	return NULL;
}

/* Stretches start on round local times. */
static uint64_t local_offset(const struct op_profile *profile, uint64_t interval)
{
	time_t second = (time_t)(profile->end / OP_NS_PER_S);
	struct tm tm = { 0 };

	tzset();
	localtime_r(&second, &tm);
	return tm.tm_gmtoff >= 0 ? (uint64_t)tm.tm_gmtoff * OP_NS_PER_S :
				   interval - (uint64_t)-tm.tm_gmtoff * OP_NS_PER_S % interval;
}

static op_must_check struct op_error *fill_cells(struct timeline *t)
{
	const struct op_result *result = t->report->result;
	uint32_t column = op_report_one_column(t->report);
	uint64_t offset = local_offset(&result->profile, t->interval);

	op_vec_each(entry, &result->entries) {
		const struct op_sample *sample = op_sample_at(&result->profile, entry->sample);
		const struct op_context *context = op_context_at(&result->profile, entry->context);
		const struct op_event *event = &result->profile.events.v[context->event];

		if (entry->column != column)
			continue;

		uint64_t into = op_min((sample->time + offset) % t->interval, sample->time);
		struct app_load *cell = op_table_put(
			&t->cells,
			&(struct app_load){ .start = sample->time - into, .app = context->app },
			NULL);

		if (!cell)
			return op_error_nomem();
		cell->value += entry->value;
		if (event->kind == OP_EVENT_TIMER || event->kind == OP_EVENT_OFF_CPU)
			cell->busy_ns += sample->weight;
		else if (event->frequency)
			cell->busy_ns += sample->count * OP_NS_PER_S / event->frequency;
	}
	return NULL;
}

static int compare_cells(const void *left, const void *right)
{
	const struct app_load *a = left, *b = right;

	return op_cmp(a->start, b->start) ?: op_cmp(b->value, a->value) ?: strcmp(a->app, b->app);
}

static void put_cell(struct timeline *t, const struct app_load *cell, uint64_t stretch_total)
{
	const struct op_profile *profile = &t->report->result->profile;
	uint64_t from = op_max(cell->start, profile->start);
	uint64_t to = op_min(cell->start + t->interval, profile->end);
	double load = (double)cell->busy_ns / (double)(to > from ? to - from : t->interval);
	double machine = t->report->result->origin->n_cpus ?: 1;
	struct op_buffer *b = &t->text;

	op_put_time(b, cell->start);
	op_put_format(b, "  %-9" PRIu64 " ", cell->value);
	op_put_percent(b, op_percent(cell->value, stretch_total));
	if (cell->busy_ns)
		op_put_format(b, "  %6.2f", load);
	else
		op_put_format(b, "  %6s", "-");
	op_put_format(b, "  |%-*.*s|  ", BAR_WIDTH,
		      (int)(op_min(load / machine, 1.0) * BAR_WIDTH + 0.5), "####################");
	op_put_printable(b, t->report->long_filenames ? cell->app : op_basename(cell->app), NULL);
	op_put_text(b, "\n");
}

static void put_stretch(struct timeline *t, const struct app_load *cells, size_t n)
{
	const struct op_query_args *args = &t->report->args;
	struct app_load other = { .start = cells->start, .app = "[other]" };
	uint64_t total = 0;

	for (size_t i = 0; i < n; i++)
		total += cells[i].value;
	for (size_t i = 0; i < n; i++) {
		if (args->has_threshold ? op_percent(cells[i].value, total) >= args->threshold :
					  i < APPS_SHOWN || n == APPS_SHOWN + 1) {
			put_cell(t, &cells[i], total);
		} else {
			other.value += cells[i].value;
			other.busy_ns += cells[i].busy_ns;
		}
	}
	if (other.value)
		put_cell(t, &other, total);
}

struct op_error *op_report_timeline(const struct op_report *report)
{
	op_cleanup(timeline_deinit) struct timeline t = {
		.report = report,
		.cells = OP_TABLE_INIT(struct app_load, offsetof(struct app_load, value)),
	};
	uint64_t tick = report->result->profile.tick ?: 1;

	/* A whole number of ticks, or the stretches would hold unequal time. */
	t.interval = op_min(report->interval_ms, (uint64_t)UINT32_MAX) * OP_NS_PER_MS;
	if (!t.interval)
		OP_TRY(choose_interval(report->result, &t.interval));
	t.interval = op_max(t.interval / tick, (uint64_t)1) * tick;
	OP_TRY(fill_cells(&t));

	struct app_load *cells = t.cells.entries;

	if (cells)
		qsort(cells, t.cells.n, sizeof(*cells), compare_cells);
	if (!report->no_header) {
		op_put_header(&t.text, report->result, "");
		op_put_format(&t.text, "Stretches of %g s; a load of 1 is one busy CPU\n",
			      (double)t.interval / OP_NS_PER_S);
		op_put_format(&t.text, "%-26s%-10s%-9s%6s  %-*s  app name\n", "time", "samples",
			      "%", "load", BAR_WIDTH + 2, "of the machine");
	}
	for (size_t first = 0, end = 0; cells && first < t.cells.n; first = end) {
		while (end < t.cells.n && cells[end].start == cells[first].start)
			end++;
		put_stretch(&t, cells + first, end - first);
	}
	return op_write_buffer(report->out, &t.text);
}
