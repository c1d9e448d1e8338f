// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/columns.h"

#include "libop/profile/coverage.h"

static const struct op_event *clock_event(const struct op_profile *profile)
{
	return op_clock_event(profile->events.v, profile->events.n);
}

bool op_event_is_shown(const struct op_result *result, const struct op_event *event, bool named)
{
	if (result->query->wall)
		return event->kind == OP_EVENT_OFF_CPU || event == clock_event(&result->profile);
	if (result->query->probes)
		return event->kind == OP_EVENT_PROBE;
	return op_event_is_sampled(event) || named || result->want & OP_WANT_ALL_EVENTS;
}

struct op_error *op_check_wall(struct op_result *result)
{
	const struct op_profile *profile = &result->profile;
	bool blocked = false;

	result->wall_event = (struct op_event){
		.kind = OP_EVENT_OFF_CPU,
		.name = "WALL",
		.description = "CPU time plus blocked time, in microseconds",
	};
	op_vec_each(event, &profile->events)
		blocked |= event->kind == OP_EVENT_OFF_CPU;
	if (!profile->events.n)
		return NULL;
	if (!blocked)
		return op_error_new(EINVAL, "record with --off-cpu",
				    "--wall needs blocked time, and the session has none");
	if (!clock_event(profile))
		return op_error_new(
			EINVAL, "record the default event too",
			"--wall needs CPU time, and no event of the session measures it");
	return NULL;
}

/* The event that heads the column for the profile's event @index. */
static const struct op_event *merged_event(const struct op_result *result, uint32_t index)
{
	const struct op_event *event = &result->profile.events.v[index];

	if (result->query->wall)
		return &result->wall_event;
	if (result->query->merge & OP_MERGE_UNIT_MASK)
		op_vec_each(first, &result->profile.events)
			if (!strcmp(first->name, event->name) && first->count == event->count)
				return first;
	return event;
}

static struct op_column column_of(const struct op_result *result, uint32_t index)
{
	const struct op_context *context = op_context_at(&result->profile, index);
	const struct op_event *event = merged_event(result, context->event);
	uint32_t merge = result->want & OP_WANT_EVENT_COLUMNS ? OP_MERGE_ALL : result->query->merge;

	return (struct op_column){
		.event = event,
		.tgid = merge & OP_MERGE_TGID ? OP_NONE : context->tgid,
		.tid = merge & (OP_MERGE_TGID | OP_MERGE_TID) ? OP_NONE : context->tid,
		.cpu = merge & OP_MERGE_CPU ? OP_NONE : context->cpu,
		.unit = event->kind == OP_EVENT_OFF_CPU ? OP_UNIT_MICROSECONDS :
			event->kind == OP_EVENT_PROBE	? OP_UNIT_CALLS :
							  OP_UNIT_SAMPLES,
	};
}

static int compare_columns(const void *left, const void *right)
{
	const struct op_column *a = left, *b = right;

	return op_cmp(a->tgid, b->tgid)					?:
		       op_cmp(a->tid, b->tid)				?:
		       strcmp(a->event->name, b->event->name)		?:
		       op_cmp(a->event->count, b->event->count)		?:
		       op_cmp(a->event->unit_mask, b->event->unit_mask) ?:
		       op_cmp(a->event, b->event)			?:
									  op_cmp(a->cpu, b->cpu);
}

static op_must_check struct op_error *find_axes(struct op_result *result)
{
	static const char *const names[] = { "event", "process", "thread", "CPU" };
	static const char *const cures[] = { "select one event with event:", "add --merge=tgid",
					     "add --merge=tid", "add --merge=cpu" };
	const struct op_column *first = result->columns.v;
	bool only_leaders = true;

	op_vec_each(column, &result->columns) {
		result->axes |= (column->event != first->event ? OP_AXIS_EVENT : 0) |
				(column->tgid != first->tgid ? OP_AXIS_TGID : 0) |
				(column->tid != first->tid ? OP_AXIS_TID : 0) |
				(column->cpu != first->cpu ? OP_AXIS_CPU : 0);
		only_leaders &= column->tid == column->tgid;
	}
	/* If every process has just its main thread, threads and processes are the same axis. */
	if (only_leaders)
		result->axes &= ~(uint32_t)OP_AXIS_TID;
	if (__builtin_popcount(result->axes) <= 1 || result->want & OP_WANT_ANY_COLUMNS)
		return NULL;

	int one = __builtin_ctz(result->axes), other = 31 - __builtin_clz(result->axes);

	return op_error_new(EINVAL,
			    __builtin_popcount(result->axes) > 2 ? "add --merge=tgid,cpu" :
								   cures[other],
			    "columns can differ in one way, and these differ by %s and by %s",
			    names[one], names[other]);
}

struct op_error *op_make_columns(struct op_result *result, const uint64_t *units)
{
	op_auto_vec OP_VEC(uint32_t) by_context = { 0 };

	OP_TRY(op_vec_resize(&by_context, result->profile.contexts.n + 1));
	op_vec_each(entry, &result->entries)
		by_context.v[entry->context] = 1;
	op_vec_each(pair, &result->pairs)
		by_context.v[pair->context] = 1;
	for (uint32_t i = 0; i < by_context.n; i++)
		if (by_context.v[i])
			OP_TRY(op_vec_push(&result->columns, column_of(result, i)));
	op_vec_sort(&result->columns, compare_columns);
	op_vec_keep(c, &result->columns, c == result->columns.v || compare_columns(c - 1, c));
	for (uint32_t i = 0; i < by_context.n; i++) {
		if (!by_context.v[i])
			continue;

		struct op_column key = column_of(result, i);
		const struct op_column *found = bsearch(&key, result->columns.v, result->columns.n,
							sizeof(key), compare_columns);

		by_context.v[i] = (uint32_t)(found - result->columns.v);
	}
	op_vec_each(column, &result->columns)
		column->period = column->unit == OP_UNIT_SAMPLES ?
					 units[column->event - result->profile.events.v] ?: 1 :
					 1;
	op_vec_each(entry, &result->entries)
		entry->column = by_context.v[entry->context];
	op_vec_each(pair, &result->pairs)
		pair->column = by_context.v[pair->context];
	return find_axes(result);
}
