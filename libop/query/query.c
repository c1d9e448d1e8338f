// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs a query, by taking the steps that steps.h lists for each side. */
#include "libop/query/query.h"

#include "libop/query/coverage.h"
#include "libop/query/matching.h"
#include "libop/query/sides.h"
#include "libop/query/stack_cure.h"
#include "libop/query/steps.h"

#define OLD_SIDE "the old side"
#define NEW_SIDE "the new side"

/* How much of a session's end is read again, with its stacks, to see where they are truncated. */
#define EXAMPLES_NS (600 * OP_NS_PER_S)

void op_query_deinit(struct op_query *query)
{
	op_words_deinit(&query->spec);
	op_words_deinit(&query->image_paths);
	op_words_deinit(&query->include_symbols);
	op_words_deinit(&query->exclude_symbols);
	free(query->session_dir);
	free(query->fleet);
	free(query->root);
	free(query->vmlinux);
	free(query->focus);
	free(query->ignore);
	if (query->old)
		op_query_deinit(query->old);
	free(query->old);
}

static op_must_check struct op_error *explain_truncation(struct op_result *result,
							 const struct op_selection *spec)
{
	enum op_stack_end end = op_common_truncation(result);

	if (!end)
		return NULL;
	if ((result->want & (OP_WANT_STACKS | OP_WANT_CALLS) && !result->query->hide) ||
	    !op_stack_cure_needs_stacks(end))
		return op_warn_truncated(result, end, result);
	if (result->want & OP_WANT_LOAD_ONLY)
		return op_warn_truncated(result, end, NULL);

	struct op_query quiet = *result->query;
	struct op_selection latest = *spec;
	op_auto_result struct op_result *examples = NULL;

	quiet.notices = NULL;
	quiet.hide = OP_HIDE_NOTHING;
	quiet.want |= OP_WANT_CALLS;
	latest.stack_end = end;
	if (result->profile.end - result->profile.start > EXAMPLES_NS)
		latest.since = op_max(spec->since, result->profile.end - EXAMPLES_NS);
	/* The report does not depend on this, and there is a vaguer cure that needs no examples. */
	op_ignore_error(op_query_load(&quiet, &latest, &examples));
	return op_warn_truncated(result, end, examples);
}

/* Runs the query for one specification. A comparison has two, and gives each a name in @side. */
static op_must_check struct op_error *run_side(const struct op_query *query,
					       const struct op_selection *spec, const char *side,
					       struct op_result **out)
{
	op_auto_result struct op_result *result = NULL;

	OP_TRY(op_query_load(query, spec, &result));
	result->side = side;
	op_query_warn_counters(result);
	if (!result->entries.n && !(result->want & OP_WANT_EMPTY))
		return op_query_all_unsampled(result) ?: op_query_no_samples(result, spec);
	op_query_warn_unmatched(result, spec);
	if (result->want & OP_WANT_SYMBOLS) {
		OP_TRY(op_query_symbolize(result));
		OP_TRY(op_query_filter(result));
	}
	OP_TRY(op_query_check_health(result));
	if (result->want & OP_WANT_PROCESSES)
		op_query_warn_processes(result);
	OP_TRY(explain_truncation(result, spec));
	*out = op_take(result);
	return NULL;
}

struct op_error *op_query_run(const struct op_query *query, struct op_result **out)
{
	op_auto_selection struct op_selection spec = { 0 }, old = { 0 };
	op_auto_result struct op_result *result = NULL;
	bool compared;

	OP_TRY(op_query_parse(query, &spec, &old, &compared));
	if (compared && !(query->want & OP_WANT_COMPARISON))
		return op_error_new(
			EINVAL,
			"compare with 'opreport -l', --tree or --children, or with --format=html, json or folded",
			"this report cannot compare two profiles");
	if (!compared || query->want & OP_WANT_NEW_SIDE_ONLY) {
		OP_TRY(run_side(query, &spec, NULL, out));
		op_query_warn_runtimes(*out);
		return NULL;
	}
	if (query->old) {
		query->old->want = query->want;
		query->old->hide = query->hide;
		query->old->wall = query->wall;
		query->old->grid = query->grid;
		query->old->native = query->native;
		query->old->probes = query->probes;
		query->old->notices = query->notices;
	}
	OP_TRY(op_error_wrap(run_side(query, &spec, NEW_SIDE, &result), NEW_SIDE));
	OP_TRY(op_error_wrap(run_side(query->old ?: query, &old, OLD_SIDE, &result->old),
			     OLD_SIDE));
	OP_TRY(op_check_sides(result, &spec, &old));
	OP_TRY(op_match_sides(result));
	op_query_warn_runtimes(result);
	*out = op_take(result);
	return NULL;
}
