// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/compare.h"

#include <math.h>

#include "libop/query/cpu_time.h"
#include "libop/query/rows.h"

#define STANDARD_ERRORS 3.0

static double share(const struct op_column *column, uint64_t value)
{
	return op_percent(value, column->total) / 100;
}

/* This is a two-proportion z-test. */
bool op_is_noise(const struct op_result *result, size_t column, uint64_t before, uint64_t after)
{
	const struct op_column *old = &result->old->columns.v[column];
	const struct op_column *new = &result->columns.v[column];
	double n_old = (double)(old->observations ?: 1), n_new = (double)(new->observations ?: 1);
	double pooled = (share(old, before) * n_old + share(new, after) * n_new) / (n_old + n_new);

	return fabs(share(new, after) - share(old, before)) <=
	       STANDARD_ERRORS * sqrt(fabs(pooled * (1 - pooled)) * (1 / n_old + 1 / n_new));
}

/* The weight of a sample, in a unit that is the same at any rate. */
static double sample_cost(const struct op_column *column)
{
	return (double)column->period;
}

/* Whether the absolute cost grew by more than noise, taking the counts as Poisson variables. */
static bool has_grown(const struct op_result *result, size_t column, uint64_t before,
		      uint64_t after)
{
	const struct op_column *old = &result->old->columns.v[column];
	const struct op_column *new = &result->columns.v[column];
	double from = (double)before * sample_cost(old), to = (double)after * sample_cost(new);
	double variance =
		from * sample_cost(old) * (double)old->total / (double)(old->observations ?: 1) +
		to * sample_cost(new) * (double)new->total / (double)(new->observations ?: 1);

	return to - from > STANDARD_ERRORS * sqrt(variance);
}

/* Shares cannot tell a program that is slower everywhere from a longer run. */
static void mention_totals(const struct op_result *result, double limit)
{
	for (size_t i = 0; i < result->columns.n; i++) {
		const struct op_column *old = &result->old->columns.v[i];
		const struct op_column *new = &result->columns.v[i];
		double from = sample_cost(old) * (double)old->total;
		double to = sample_cost(new) * (double)new->total;

		if (old->total && 100 * (to - from) > limit * from &&
		    has_grown(result, i, old->total, new->total))
			op_warnf(
				result->query->notices, ERANGE,
				"if both runs did the same work, it got slower; --fail-total-above fails on that",
				"no function stands out, but %s grew by %.0f%% in all",
				new->event->name, 100 * (to - from) / from);
	}
}

/* Warns if a new function could take half of a column without being found. */
static void warn_if_blind(const struct op_result *result, size_t n_functions)
{
	if (n_functions == 1)
		op_warnf(result->query->notices, ERANGE,
			 "select more functions, or give them names",
			 "only one function is compared, so its share cannot grow");
	for (size_t i = 0; i < result->columns.n; i++) {
		uint64_t half = result->columns.v[i].total / 2;

		if (op_is_noise(result, i, 0, half) || !has_grown(result, i, 0, half))
			op_warnf(result->query->notices, ERANGE, "profile longer runs",
				 "%s has too few samples to tell even a large change from noise",
				 result->columns.v[i].event->name);
	}
}

struct op_error *op_find_regressions(const struct op_result *result, double limit, bool *found)
{
	op_auto_rows struct op_rows rows = { 0 };

	OP_TRY(op_rows_by_symbol(result, OP_ROWS_COMPARED, &rows));
	op_rows_sort(&rows, &(struct op_order){ 0 });
	op_vec_each(at, &rows) {
		const struct op_row *row = *at;

		for (size_t i = 0; i < result->columns.n; i++) {
			double before =
				op_percent(row->old_self[i], result->old->columns.v[i].total);
			double after = op_percent(row->self[i], result->columns.v[i].total);

			if (after - before <= limit ||
			    op_is_noise(result, i, row->old_self[i], row->self[i]) ||
			    !has_grown(result, i, row->old_self[i], row->self[i]))
				continue;
			*found = true;
			op_warnf(result->query->notices, ERANGE, NULL,
				 "regression: %s went from %.1f%% to %.1f%% of %s%s%s",
				 row->symbol->name, before, after, result->columns.v[i].event->name,
				 row->symbol->place ? ", in " : "", row->symbol->place ?: "");
		}
	}
	if (*found)
		return NULL;
	warn_if_blind(result, rows.n);
	mention_totals(result, limit);
	return NULL;
}

struct total_cost {
	double sum, variance;
};

/*
 * Sums the columns of one event. Samples are taken as Poisson variables. Waits and calls are
 * measured and not sampled, so even a single one has no noise.
 */
static struct total_cost total_cost(const struct op_result *side, const struct op_event *event)
{
	const struct op_profile *profile = &side->profile;
	struct total_cost total = { 0 };

	op_vec_each(entry, &side->entries) {
		const struct op_sample *sample = op_sample_at(profile, entry->sample);
		const struct op_column *column = &side->columns.v[entry->column];
		uint32_t recorded = op_context_at(profile, entry->context)->event;
		double cost =
			(double)(column->unit == OP_UNIT_CALLS ? sample->count :
								 op_sample_worth(side, sample));

		if (column->event != event)
			continue;
		total.sum += cost;
		if (op_event_is_sampled(&profile->events.v[recorded]))
			total.variance += cost * cost / (double)(sample->count ?: 1);
	}
	return total;
}

void op_find_total_growth(const struct op_result *result, double limit, bool *found)
{
	for (size_t i = 0; i < result->columns.n; i++) {
		if (op_first_column_of_event(result, i) != i)
			continue;

		const struct op_event *event = result->columns.v[i].event;
		struct total_cost from = total_cost(result->old, result->old->columns.v[i].event);
		struct total_cost to = total_cost(result, event);
		double noise = STANDARD_ERRORS * sqrt(from.variance + to.variance);
		double growth = to.sum - from.sum, percent = 100 * growth / op_max(from.sum, 1.0);

		if (percent > limit && growth > noise) {
			*found = true;
			op_warnf(result->query->notices, ERANGE, NULL,
				 "regression: %s grew by %.1f%% in all", event->name, percent);
		} else if (percent > limit) {
			op_warnf(
				result->query->notices, ERANGE, "profile longer runs",
				"%s grew by %.1f%% in all, but with so few samples that may be noise",
				event->name, percent);
		}
	}
}
