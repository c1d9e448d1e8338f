// SPDX-License-Identifier: GPL-2.0-or-later
/* Has the server sum the samples, from the smallest of a commit's arrays that will do. */
#include "libop/base/search.h"
#include "libop/fleet/read/load.h"

/* Which of a sum's keys are fetched. */
struct sum_plan {
	const char *offset; /* the column, or NULL */
	bool image, stack, process, time;
};

static struct sum_plan make_plan(const struct op_fleet_load *load)
{
	const struct op_load_request *request = load->request;
	enum op_grain grain = load->shown.grain;

	return (struct sum_plan){
		.offset = grain == OP_GRAIN_ADDRESS  ? "offset" :
			  grain == OP_GRAIN_FUNCTION ? "function" :
						       NULL,
		.image = grain != OP_GRAIN_TASK,
		.stack = request->stacks || request->runtime_stacks,
		.process = request->processes,
		.time = op_fleet_wants_times(load),
	};
}

static void put_keys(struct op_fleet_load *load, const struct sum_plan *plan,
		     const struct op_fleet_part *part)
{
	struct op_fleet_client *client = &load->client;
	const char *array = part->array;
	char context[32];

	op_sql(client, "SELECT toUInt32(%s) AS pool, toUInt32(", load->pools.data);
	snprintf(context, sizeof(context), "%s.context", array);
	op_put_mapping(&client->sql, context, &load->wanted, &load->classes, OP_NO_CLASS);
	op_sql(client, ") AS class");
	if (plan->image)
		op_sql(client, ", %s.image AS image", array);
	if (plan->offset)
		op_sql(client, ", %s.%s AS place", array, plan->offset);
	if (plan->stack && load->request->stacks)
		op_sql(client, ", %s.stack AS callers", array);
	else if (plan->stack && load->whole_stacks)
		op_sql(client, ", if(%s.fold != 0, %s.stack, 0) AS callers", array, array);
	else if (plan->stack)
		op_sql(client, ", %s.fold AS callers", array);
	if (plan->process)
		op_sql(client, ", %s.process AS process", array);
	if (plan->time)
		op_fleet_put_bin(load, part);
}

static op_must_check struct op_error *read_sum(struct op_fleet_load *load,
					       const struct sum_plan *plan, struct op_reader *r)
{
	struct op_fleet_class key = { .pool = op_read_u32(r) };
	struct op_fleet_sum sum = { 0 };

	key.number = op_read_u32(r);
	sum.leaf.image = plan->image ? op_read_u64(r) : 0;
	sum.leaf.offset = plan->offset ? op_read_u64(r) : 0;
	sum.stack = plan->stack ? op_read_u64(r) : 0;
	sum.process = plan->process ? op_read_u64(r) : 0;
	sum.time = plan->time ? op_fleet_bin_time(load, op_read_u64(r)) : 0;
	op_fleet_read_sums(r, &sum);
	if (r->failed)
		return NULL;

	uint32_t found = op_table_find(&load->class_links, &key);

	if (found == OP_NONE)
		return op_fleet_changed(load);
	sum.context =
		((const struct op_fleet_class *)op_table_at(&load->class_links, found))->context;
	if (load->has_plain_weights)
		sum.weight =
			sum.count *
			load->profile->events.v[op_context_at(load->profile, sum.context)->event]
				.period;
	load->expected_count -= sum.count;
	load->expected_weight -= sum.weight;
	return op_vec_push(&load->sums, sum);
}

static op_must_check struct op_error *fetch(struct op_fleet_load *load, const struct sum_plan *plan,
					    const struct op_fleet_part *part)
{
	struct op_fleet_client *client = &load->client;
	struct op_fleet_rows rows;

	put_keys(load, plan, part);
	op_fleet_put_sums(load, part);
	if (load->drops_contexts)
		op_sql(client, " AND class != %u", OP_NO_CLASS);
	op_sql(client, " GROUP BY pool, class%s%s%s%s%s", plan->image ? ", image" : "",
	       plan->offset ? ", place" : "", plan->stack ? ", callers" : "",
	       plan->process ? ", process" : "", plan->time ? ", bin" : "");
	OP_TRY(op_fleet_select(client, &rows));
	while (op_fleet_next(&rows))
		OP_TRY(read_sum(load, plan, &rows.r));
	return op_fleet_rows_end(client, &rows);
}

static op_must_check struct op_error *fetch_processes(struct op_fleet_load *load)
{
	struct op_fleet_client *client = &load->client;
	struct op_fleet_rows rows;

	op_sql(client,
	       "SELECT DISTINCT processes.hash, processes.pid, processes.uid, processes.started_ns, "
	       "processes.name, processes.command_line FROM commits FINAL ARRAY JOIN processes WHERE %s",
	       load->commits.data);
	OP_TRY(op_fleet_select(client, &rows));
	while (op_fleet_next(&rows)) {
		struct op_fleet_link link = { .key = op_read_u64(&rows.r) };
		struct op_profile_process process = { .pid = op_read_u32(&rows.r) };

		process.uid = op_read_u32(&rows.r);
		process.started = op_read_u64(&rows.r);
		process.comm = op_read_pooled(&rows.r, &load->profile->strings);
		process.command_line = op_read_pooled(&rows.r, &load->profile->strings);
		OP_TRY(op_profile_add_process(load->profile, &process, &link.index));
		OP_TRY(op_fleet_add_link(&load->processes, link));
	}
	return op_fleet_rows_end(client, &rows);
}

OP_DEFINE_ORDER(compare_times, struct op_fleet_sum, op_cmp(a->time, b->time))

struct op_error *op_fleet_fetch_sums(struct op_fleet_load *load)
{
	struct sum_plan plan = make_plan(load);
	bool functions_will_do = load->shown.grain != OP_GRAIN_ADDRESS && !load->request->stacks &&
				 !load->whole_stacks && !plan.process && !plan.time;
	struct op_fleet_part parts[2];
	size_t n = op_fleet_wants_only_tasks(load) ?
			   op_fleet_split_tasks(load, plan.time, parts) :
			   op_fleet_split(load, functions_will_do ? "by_function" : NULL,
					  "by_address", parts);

	if (plan.process)
		OP_TRY(fetch_processes(load));
	for (size_t i = 0; i < n && load->classes.n && !load->has_sums; i++)
		OP_TRY(fetch(load, &plan, &parts[i]));
	op_buffer_deinit(&load->client.answer);
	if (plan.time)
		op_vec_sort(&load->sums, compare_times);
	return load->expected_count || load->expected_weight ? op_fleet_changed(load) : NULL;
}

/* A sample whose stack is missing from the fleet keeps its leaf, and is marked as damaged. */
static op_must_check struct op_error *find_callers(struct op_fleet_load *load, uint64_t stack,
						   struct op_sample *sample)
{
	const struct op_fleet_link *link = stack ? op_fleet_link_of(&load->stacks, stack, 0) : NULL;

	sample->caller = link ? link->index : OP_NONE;
	if (!stack || sample->caller != OP_NONE)
		return NULL;

	struct op_context context = *op_context_at(load->profile, sample->context);

	context.end = OP_END_DAMAGED;
	load->lacks_rows = true;
	return op_profile_context(load->profile, &context, &sample->context);
}

static op_must_check struct op_error *add_sum(struct op_fleet_load *load,
					      const struct op_fleet_sum *sum)
{
	const struct op_load_request *request = load->request;
	const struct op_fleet_link *process =
		sum->process ? op_fleet_link_of(&load->processes, sum->process, 0) : NULL;
	struct op_sample sample = { .context = sum->context,
				    .process = process ? process->index : 0,
				    .time = sum->time,
				    .count = sum->count,
				    .weight = sum->weight,
				    .peak = sum->peak,
				    .cpu_ns = sum->cpu_ns };

	OP_TRY(find_callers(load, sum->stack, &sample));
	OP_TRY(load->shown.grain == OP_GRAIN_TASK ? op_fleet_any_site(load, &sample.site) :
						    op_fleet_site(load, sum->leaf, &sample.site));

	const struct op_context *context = op_context_at(load->profile, sample.context);

	if (request->want_series &&
	    request->want_series(request->data, context, &load->profile->events.v[context->event]))
		return op_profile_add_to_series(load->profile, &sample);
	sample.time = request->times ? sample.time : 0;
	return op_profile_add_sample(load->profile, &sample);
}

struct op_error *op_fleet_add_sums(struct op_fleet_load *load)
{
	op_vec_each(sum, &load->sums)
		OP_TRY(add_sum(load, sum));
	op_vec_deinit(&load->sums);
	return NULL;
}
