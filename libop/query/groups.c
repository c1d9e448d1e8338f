// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/groups.h"

#include <math.h>

#include "libop/base/search.h"
#include "libop/profile/host_labels.h"
#include "libop/query/identity.h"
#include "libop/query/rows.h"

/*
 * A function is unusual if its share differs both by this many percentage points and by this many
 * standard errors. The second is high, because thousands of shares are tested.
 */
#define UNUSUAL_POINTS 5.0
#define STANDARD_ERRORS 5.0

/* One function's samples in one group. */
struct group_cell {
	uint32_t function, group;
	uint64_t value;
	const struct op_symbol *symbol;
};

struct grouper {
	const struct op_result *result;
	struct op_groups *groups;
	struct op_table by_name, functions, cells;
	OP_VEC(uint32_t) of_context, of_symbol; /* the group or function plus 1, once it is known */
	OP_VEC(double) shares, sorted;
};

static void grouper_deinit(struct grouper *g)
{
	op_table_deinit(&g->by_name);
	op_table_deinit(&g->functions);
	op_table_deinit(&g->cells);
	op_vec_deinit(&g->of_context);
	op_vec_deinit(&g->of_symbol);
	op_vec_deinit(&g->shares);
	op_vec_deinit(&g->sorted);
}

static const char *name_of(struct grouper *g, const struct op_context *context, enum op_grouping by,
			   const char *key)
{
	const struct op_origin *origin = &g->result->profile.origins.v[context->origin];
	op_auto_buffer struct op_buffer value = { 0 };
	char label[OP_LABEL_SIZE];
	const char *name;

	if (by == OP_BY_HOST || by == OP_BY_APP)
		name = by == OP_BY_HOST ? origin->host : context->app;
	else if (by == OP_BY_LABEL)
		name = op_host_label(origin->labels, key, strlen(key), &value) ? value.data : NULL;
	else
		name = op_label_of(context->cgroup,
				   by == OP_BY_UNIT ? OP_LABEL_UNIT :
				   by == OP_BY_POD  ? OP_LABEL_POD :
						      OP_LABEL_CONTAINER,
				   label);
	return op_strings_add(&g->groups->names, name ?: "");
}

static op_must_check struct op_error *find_group(struct grouper *g, uint32_t context,
						 enum op_grouping by, const char *key)
{
	const char *name = name_of(g, op_context_at(&g->result->profile, context), by, key);
	uint32_t index;

	OP_TRY_ALLOC(name);
	OP_TRY(op_table_intern(&g->by_name, &name, &index));
	g->of_context.v[context] = index + 1;
	return index < g->groups->n ? NULL :
				      op_vec_push(g->groups, (struct op_group){ .name = name });
}

/* Groups may run different builds, so functions are matched as the sides of a comparison are. */
static op_must_check struct op_error *find_function(struct grouper *g, uint32_t symbol)
{
	struct op_function_key key;
	uint32_t index;

	OP_TRY(op_function_match_key(&g->result->symbols.v[symbol], &g->groups->names, &key));
	OP_TRY(op_table_intern(&g->functions, &key, &index));
	g->of_symbol.v[symbol] = index + 1;
	return NULL;
}

static op_must_check struct op_error *add_entry(struct grouper *g,
						const struct op_result_entry *entry)
{
	struct group_cell key = { .function = g->of_symbol.v[entry->symbol] - 1,
				  .group = g->of_context.v[entry->context] - 1 };
	struct group_cell *cell = op_table_put(&g->cells, &key, NULL);

	OP_TRY_ALLOC(cell);
	cell->value += entry->value;
	cell->symbol = &g->result->symbols.v[entry->symbol];
	g->groups->v[key.group].value += entry->value;
	g->groups->v[key.group].observations +=
		op_sample_at(&g->result->profile, entry->sample)->count;
	return NULL;
}

OP_DEFINE_ORDER(compare_shares, double, op_cmp(*a, *b))

/*
 * The median of the sorted shares, leaving out the one that is @own. With their mean, one unusual
 * group would make all the others look unusual. Of two middle values, it takes the nearer to @own.
 */
static double median_of_others(const double *sorted, size_t n, double own)
{
	size_t low = (n - 2) / 2, high = (n - 1) / 2;

	low += sorted[low] >= own;
	high += sorted[high] >= own;
	return op_min(op_max(own, sorted[low]), sorted[high]);
}

/* An excess counts for a little more than an equal lack, since it says more about the group. */
static double distance(double share, double usual)
{
	return share > usual ? share - usual : (usual - share) * 0.9;
}

static void judge(struct op_group *group, const struct op_symbol *symbol, double share,
		  double usual, double others_error)
{
	double p = op_min(op_max(share, usual), 50.0) / 100;
	double error =
		100 * sqrt(p * (1 - p) * (1 / (double)(group->observations ?: 1) + others_error));

	if (fabs(share - usual) < op_max(UNUSUAL_POINTS, STANDARD_ERRORS * error))
		return;
	if (group->unusual &&
	    (op_cmp(distance(share, usual), distance(group->share, group->usual_share)) ?:
		     strcmp(group->unusual->name, symbol->name)) <= 0)
		return;
	group->unusual = symbol;
	group->share = share;
	group->usual_share = usual;
}

/* The cells from @first to @end are those of one function. */
static void judge_function(struct grouper *g, const struct group_cell *first,
			   const struct group_cell *end, uint64_t observations)
{
	struct op_groups *groups = g->groups;
	double most = 0;

	for (const struct group_cell *cell = first; cell < end; cell++)
		most = op_max(most, op_percent(cell->value, groups->v[cell->group].value));
	if (most < UNUSUAL_POINTS)
		return;
	memset(g->shares.v, 0, groups->n * sizeof(double));
	for (const struct group_cell *cell = first; cell < end; cell++)
		g->shares.v[cell->group] = op_percent(cell->value, groups->v[cell->group].value);
	memcpy(g->sorted.v, g->shares.v, groups->n * sizeof(double));
	op_vec_sort(&g->sorted, compare_shares);
	for (size_t i = 0; i < groups->n; i++)
		judge(&groups->v[i], first->symbol, g->shares.v[i],
		      median_of_others(g->sorted.v, groups->n, g->shares.v[i]),
		      1 / (double)(observations - groups->v[i].observations ?: 1));
}

OP_DEFINE_ORDER(compare_cells, struct group_cell, op_cmp(a->function, b->function))
OP_DEFINE_ORDER(compare_groups, struct op_group,
		op_cmp(b->value, a->value) ?: strcmp(a->name, b->name))

struct op_error *op_group_entries(const struct op_result *result, uint32_t column,
				  enum op_grouping by, const char *key, struct op_groups *groups)
{
	op_cleanup(grouper_deinit) struct grouper g = {
		.result = result,
		.groups = groups,
		.by_name = OP_TABLE_INIT(const char *, sizeof(const char *)),
		.functions = OP_TABLE_INIT(struct op_function_key, sizeof(struct op_function_key)),
		.cells = OP_TABLE_INIT(struct group_cell, offsetof(struct group_cell, value)),
	};

	OP_TRY(op_vec_resize(&g.of_context, result->profile.contexts.n));
	OP_TRY(op_vec_resize(&g.of_symbol, result->symbols.n));
	op_vec_each(entry, &result->entries) {
		if (entry->column != column)
			continue;
		if (!g.of_context.v[entry->context])
			OP_TRY(find_group(&g, entry->context, by, key));
		if (!g.of_symbol.v[entry->symbol])
			OP_TRY(find_function(&g, entry->symbol));
		OP_TRY(add_entry(&g, entry));
	}
	if (groups->n < 2)
		return NULL;
	OP_TRY(op_vec_resize(&g.shares, groups->n));
	OP_TRY(op_vec_resize(&g.sorted, groups->n));

	struct group_cell *cells = g.cells.entries;

	qsort(cells, g.cells.n, sizeof(*cells), compare_cells);
	for (size_t first = 0, end = 0; first < g.cells.n; first = end) {
		while (end < g.cells.n && cells[end].function == cells[first].function)
			end++;
		judge_function(&g, cells + first, cells + end,
			       result->columns.v[column].observations);
	}
	op_vec_sort(groups, compare_groups);
	return NULL;
}

void op_groups_deinit(struct op_groups *groups)
{
	op_vec_deinit(groups);
	op_strings_deinit(&groups->names);
}
