// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Loads the contexts, and has the request choose among them. So the server is told only numbers,
 * and a specification means exactly what it does on a session.
 */
#include "libop/base/search.h"
#include "libop/fleet/read/load.h"

/* With no more than this, it is quicker to fetch the times of all contexts than to ask twice. */
#define FEW_COMMITS 100000

struct context_total {
	uint32_t pool;
	uint64_t key;
	struct op_fleet_sum sum;
};

struct fetched_context {
	uint64_t key;
	struct op_context context;
	uint32_t class;
	bool found;
};

struct context_loader {
	struct op_fleet_load *load;
	OP_VEC(struct context_total) totals;
	struct op_table contexts; /* of struct fetched_context */
	struct op_table classes; /* of the contexts that stand for them */
};

static void loader_deinit(struct context_loader *c)
{
	op_vec_deinit(&c->totals);
	op_table_deinit(&c->contexts);
	op_table_deinit(&c->classes);
}

OP_DEFINE_ORDER(compare_totals, struct context_total,
		op_cmp(a->pool, b->pool) ?: op_cmp(a->key, b->key))

static op_must_check struct op_error *fetch_totals(struct context_loader *c,
						   const struct op_fleet_part *part, bool timed)
{
	struct op_fleet_load *load = c->load;
	struct op_fleet_client *client = &load->client;
	struct op_fleet_rows rows;

	op_sql(client, "SELECT toUInt32(%s) AS pool, %s.context AS context", load->pools.data,
	       part->array);
	if (timed)
		op_fleet_put_bin(load, part);
	op_fleet_put_sums(load, part);
	op_sql(client, " GROUP BY pool, context%s", timed ? ", bin" : "");
	OP_TRY(op_fleet_select(client, &rows));
	while (op_fleet_next(&rows)) {
		struct context_total total = { .pool = op_read_u32(&rows.r) };

		total.key = op_read_u64(&rows.r);
		total.sum.time = timed ? op_fleet_bin_time(load, op_read_u64(&rows.r)) : 0;
		op_fleet_read_sums(&rows.r, &total.sum);
		if (total.pool >= load->profile->origins.n)
			op_reader_fail(&rows.r);
		OP_TRY(op_vec_push(&c->totals, total));
		OP_TRY_ALLOC(op_table_put(&c->contexts, &total.key, NULL));
	}
	return op_fleet_rows_end(client, &rows);
}

static op_must_check struct op_error *read_context(struct context_loader *c, struct op_reader *r)
{
	struct op_profile *profile = c->load->profile;
	uint32_t index = op_table_find(&c->contexts, &(uint64_t){ op_read_u64(r) });
	struct op_context context = { 0 };
	const char **const texts[] = { &context.app, &context.started_as, &context.comm,
				       &context.cgroup, &context.probe };
	struct op_event event = { 0 };

	snprintf(event.name, sizeof(event.name), "%s", op_read_pooled(r, &profile->strings));
	event.kind = op_read_u8(r);
	event.count = op_read_u64(r);
	event.unit_mask = op_read_u64(r);
	for (size_t i = 0; i < OP_ARRAY_SIZE(texts); i++)
		*texts[i] = op_read_pooled(r, &profile->strings);
	context.tgid = op_read_u32(r);
	context.tid = op_read_u32(r);
	context.cpu = op_read_u32(r);
	context.end = op_min((uint32_t)op_read_u8(r), (uint32_t)OP_END_COUNT);
	context.end = context.end == OP_END_COUNT ? OP_END_OTHER : context.end;
	context.tag = op_read_u32(r);
	if (index == OP_NONE || event.kind > OP_EVENT_PROBE)
		op_reader_fail(r);
	if (r->failed)
		return NULL;
	if (c->load->request->detail == OP_DETAIL_TOTALS)
		context.tgid = context.tid = context.cpu = OP_NONE;
	OP_TRY(op_profile_event(profile, &event, &context.event));

	struct fetched_context *fetched = op_table_at(&c->contexts, index);

	fetched->context = context;
	fetched->found = true;
	return NULL;
}

static op_must_check struct op_error *fetch_contexts(struct context_loader *c)
{
	struct op_fleet_client *client = &c->load->client;
	struct op_fleet_rows rows;

	op_sql(client,
	       "SELECT DISTINCT hash, event, event_kind, event_count, unit_mask, app, started_as, thread, "
	       "cgroup, probe, tgid, tid, cpu, stack_end, tag FROM contexts WHERE ");
	op_fleet_put_days(c->load);
	op_sql(client, " AND hash IN (");
	op_table_each(const struct fetched_context, fetched, &c->contexts) {
		op_put_text(&client->sql, fetched == c->contexts.entries ? "" : ",");
		op_put_numbers(&client->sql, &fetched->key, 1);
	}
	op_sql(client, ")");
	OP_TRY(op_fleet_select(client, &rows));
	while (op_fleet_next(&rows))
		OP_TRY(read_context(c, &rows.r));
	return op_fleet_rows_end(client, &rows);
}

static op_must_check struct op_error *classify(struct context_loader *c)
{
	struct op_fleet_load *load = c->load;
	const struct op_shown *shown = &load->shown;
	bool pools_cgroups = shown->pooled && op_fleet_count_hosts(load) > 1;

	op_table_each(struct fetched_context, fetched, &c->contexts) {
		struct op_context key = fetched->context;

		/* Without its context, not even the event of a sample is known. */
		if (!fetched->found)
			return op_fleet_changed(load);
		fetched->class = OP_NO_CLASS;
		if (shown->want_context && !shown->want_context(shown->data, &key))
			continue;
		key.cgroup = pools_cgroups ? NULL : key.cgroup;
		OP_TRY(op_table_intern(&c->classes, &key, &fetched->class));
		OP_TRY(op_vec_push(&load->wanted, fetched->key));
		OP_TRY(op_vec_push(&load->classes, fetched->class));
	}
	return NULL;
}

static op_must_check struct op_error *add_total(struct context_loader *c,
						const struct context_total *total)
{
	struct op_fleet_load *load = c->load;
	const struct fetched_context *fetched =
		op_table_at(&c->contexts, op_table_find(&c->contexts, &total->key));
	struct op_sample sample = { .caller = OP_NONE,
				    .count = total->sum.count,
				    .weight = total->sum.weight,
				    .peak = total->sum.peak,
				    .cpu_ns = total->sum.cpu_ns };
	struct op_context context = fetched->context;
	const struct op_event *event = &load->profile->events.v[context.event];
	bool added;

	context.origin = total->pool;
	OP_TRY(op_profile_context(load->profile, &context, &sample.context));
	/* Losses and coverage are measured against all samples, whether selected or not. */
	if (fetched->class == OP_NO_CLASS || load->request->survey_segments) {
		OP_TRY(op_fleet_any_site(load, &sample.site));
		return op_profile_add_sample(load->profile, &sample);
	}

	struct op_fleet_class *class = op_table_put(
		&load->class_links,
		&(struct op_fleet_class){ .pool = total->pool, .number = fetched->class }, &added);

	OP_TRY_ALLOC(class);
	class->context = added ? sample.context : class->context;
	if (load->has_sums) {
		struct op_fleet_sum sum = total->sum;

		sum.context = class->context;
		return op_vec_push(&load->sums, sum);
	}
	/* No sample of a timer weighs less than its period, so if the sums agree, all do. */
	load->has_plain_weights &= event->kind == OP_EVENT_TIMER &&
				   total->sum.weight == total->sum.count * event->period;
	load->expected_count += total->sum.count;
	load->expected_weight += total->sum.weight;
	return NULL;
}

struct op_error *op_fleet_load_contexts(struct op_fleet_load *load)
{
	op_cleanup(loader_deinit) struct context_loader c = {
		.load = load,
		.contexts = OP_TABLE_INIT(struct fetched_context, sizeof(uint64_t)),
		.classes = OP_TABLE_INIT(struct op_context, sizeof(struct op_context)),
	};

	load->has_sums = op_fleet_wants_only_tasks(load) &&
			 (!op_fleet_wants_times(load) || load->n_commits <= FEW_COMMITS);

	bool timed = load->has_sums && op_fleet_wants_times(load);
	struct op_fleet_part parts[2];

	for (size_t i = 0, n = op_fleet_split_tasks(load, timed, parts); i < n; i++)
		OP_TRY(fetch_totals(&c, &parts[i], timed));
	op_vec_sort(&c.totals, compare_totals);
	if (!c.totals.n)
		return NULL;
	OP_TRY(fetch_contexts(&c));
	OP_TRY(classify(&c));
	load->drops_contexts = load->wanted.n < c.contexts.n;
	load->has_plain_weights = load->profile->traits & OP_FIXED_PERIODS;
	op_vec_each(total, &c.totals)
		OP_TRY(add_total(&c, total));
	return NULL;
}
