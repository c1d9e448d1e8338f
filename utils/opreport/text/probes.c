// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport --probes: how often each probed function was called, and how long the calls took. */
#include <inttypes.h>
#include <string.h>

#include "libop/base/text.h"
#include "libop/base/search.h"
#include "libop/probe/spec.h"
#include "libop/profile/probe_tag.h"
#include "utils/common/layout.h"
#include "utils/opreport/report.h"

enum {
	BAR_WIDTH = 40,
	STACKS_SHOWN = 10,
	TIME_WIDTH = 10
};

/* The calls of one function that share a @key: a latency bucket, or a stack's innermost frame. */
struct call_group {
	uint32_t function, key;
	uint64_t calls, ns;
};

struct probed_function {
	const char *name, *image;
	uint32_t number; /* its index before the table was sorted */
	uint64_t calls, timed, ns, longest;
};

struct probe_report {
	const struct op_report *report;
	struct op_table functions, buckets, stacks;
	struct op_buffer text;
};

static void probe_report_deinit(struct probe_report *t)
{
	op_table_deinit(&t->functions);
	op_table_deinit(&t->buckets);
	op_table_deinit(&t->stacks);
	op_buffer_deinit(&t->text);
}

static op_must_check struct op_error *add_to_group(struct op_table *groups, struct call_group more)
{
	struct call_group *group = op_table_put(groups, &more, NULL);

	OP_TRY_ALLOC(group);
	group->calls += more.calls;
	group->ns += more.ns;
	return NULL;
}

static op_must_check struct op_error *add_entry(struct probe_report *t,
						const struct op_result_entry *entry)
{
	const struct op_result *result = t->report->result;
	const struct op_sample *sample = op_sample_at(&result->profile, entry->sample);
	const struct op_context *context = op_context_at(&result->profile, entry->context);
	const struct op_symbol *symbol = &result->symbols.v[entry->symbol];
	struct probed_function key = { .name = *context->probe ? context->probe : symbol->mangled,
				       .image = symbol->image->name };
	struct probed_function *f = op_table_put(&t->functions, &key, NULL);
	uint64_t calls = context->tag & OP_PROBE_LATE ? 0 : sample->count;
	uint32_t bucket = context->tag & ~(uint32_t)OP_PROBE_LATE;

	OP_TRY_ALLOC(f);
	f->number = op_table_index(&t->functions, f);
	f->calls += calls;
	if (entry->frame != OP_NONE)
		OP_TRY(add_to_group(&t->stacks, (struct call_group){ .function = f->number,
								     .key = entry->frame,
								     .calls = calls,
								     .ns = sample->weight }));
	if (bucket < OP_PROBE_FIRST_BUCKET)
		return NULL;
	f->timed += sample->count;
	f->ns += sample->weight;
	f->longest = op_max(f->longest, sample->peak);
	return add_to_group(&t->buckets, (struct call_group){ .function = f->number,
							      .key = bucket,
							      .calls = sample->count,
							      .ns = sample->weight });
}

OP_DEFINE_ORDER(compare_functions, struct probed_function,
		op_cmp(b->calls, a->calls)	 ?:
			strcmp(a->name, b->name) ?:
						   strcmp(a->image, b->image))

OP_DEFINE_ORDER(compare_buckets, struct call_group,
		op_cmp(a->function, b->function) ?: op_cmp(a->key, b->key))

OP_DEFINE_ORDER(compare_stacks, struct call_group,
		op_cmp(a->function, b->function)   ?:
			op_cmp(b->calls, a->calls) ?:
						     op_cmp(a->key, b->key))

static void sort(struct op_table *table, int (*compare)(const void *, const void *))
{
	if (table->n)
		qsort(table->entries, table->n, table->entry_size, compare);
}

struct call_groups {
	const struct call_group *v;
	size_t n;
};

static struct call_groups groups_of(const struct op_table *sorted, uint32_t function)
{
	const struct call_group *all = sorted->entries;
	size_t first = op_partition_point(i, sorted->n, all[i].function < function);
	size_t end = op_partition_point(i, sorted->n, all[i].function <= function);

	return (struct call_groups){ .v = first < end ? all + first : NULL, .n = end - first };
}

/*
 * Estimates a percentile by the mean of the bucket that it falls in. There are eight buckets for
 * each doubling of the time, so the error is at most an eighth.
 */
static uint64_t percentile(struct call_groups buckets, uint64_t timed, uint64_t percent)
{
	uint64_t rank = (timed * percent + 99) / 100, seen = 0;

	op_vec_each(bucket, &buckets) {
		seen += bucket->calls;
		if (seen >= rank && bucket->calls)
			return bucket->ns / bucket->calls;
	}
	return 0;
}

static void put_duration(struct op_buffer *b, uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s" };
	size_t start = b->size, unit = 0;
	double value = (double)ns;

	for (; value >= 1000 && unit + 1 < OP_ARRAY_SIZE(units); unit++)
		value /= 1000;
	op_put_format(b, "%.*f%s", unit ? 2 : 0, value, units[unit]);
	op_put_padding(b, start, TIME_WIDTH);
}

static void put_name(struct probe_report *t, const char *mangled)
{
	bool raw = t->report->args.query.demangling == OP_DEMANGLE_NONE;
	op_auto_free char *name = raw ? NULL : op_probe_demangle(mangled);

	op_put_printable(&t->text, name ?: mangled, NULL);
}

static void put_row(struct probe_report *t, const struct probed_function *f,
		    struct call_groups buckets)
{
	const uint64_t times[] = { f->ns, f->ns / (f->timed ?: 1),
				   percentile(buckets, f->timed, 50),
				   percentile(buckets, f->timed, 99), f->longest };
	struct op_buffer *b = &t->text;

	op_put_format(b, "%-9" PRIu64 " ", f->calls);
	for (size_t i = 0; i < OP_ARRAY_SIZE(times); i++) {
		if (f->timed)
			put_duration(b, times[i]);
		else
			op_put_format(b, "%-*s", TIME_WIDTH, "-");
	}
	op_put_format(b, "%-9" PRIu64 " ", f->calls - op_min(f->timed, f->calls));

	size_t start = b->size;

	op_put_image_name(b, t->report->result, f->image, t->report->long_filenames);
	op_put_padding(b, start, 25);
	put_name(t, f->name);
	op_put_text(b, "\n");
}

/* Prints a histogram with a line for each power of two of nanoseconds. */
static void put_histogram(struct op_buffer *b, struct call_groups buckets)
{
	uint64_t calls[64] = { 0 }, most = 1;
	int first = 63, last = -1;

	op_vec_each(bucket, &buckets) {
		int power = 63 - __builtin_clzll(op_probe_bucket_floor(bucket->key) | 1);

		calls[power] += bucket->calls;
		most = op_max(most, calls[power]);
		first = op_min(first, power);
		last = op_max(last, power);
	}
	for (int power = first; power <= last; power++) {
		op_put_text(b, "  from ");
		put_duration(b, power ? 1ULL << power : 0);
		op_put_format(b, "%9" PRIu64 " |", calls[power]);
		for (uint64_t i = 0; i * most < calls[power] * BAR_WIDTH; i++)
			op_put_text(b, "#");
		op_put_text(b, "\n");
	}
}

static void put_stacks(struct probe_report *t, const struct probed_function *f,
		       struct call_groups stacks)
{
	const struct op_query_args *args = &t->report->args;
	const struct op_result *result = t->report->result;
	struct op_buffer *b = &t->text;
	uint64_t rest = 0;

	op_vec_each(stack, &stacks) {
		if (args->has_threshold ? op_percent(stack->calls, f->calls) < args->threshold :
					  stack - stacks.v >= STACKS_SHOWN) {
			rest += stack->calls;
			continue;
		}
		op_put_format(b, "  %-7" PRIu64 " ", stack->calls);
		put_duration(b, stack->ns);
		for (uint32_t i = stack->key; (i = op_frame_at(result, i)->parent) != OP_NONE;) {
			op_put_text(b, " < ");
			op_put_printable(b, result->symbols.v[op_frame_at(result, i)->symbol].name,
					 NULL);
		}
		op_put_text(b, "\n");
	}
	if (rest)
		op_put_format(b, "  %-7" PRIu64 " from other callers\n", rest);
}

static bool has_callers(const struct op_result *result)
{
	op_vec_each(entry, &result->entries)
		if (op_context_at(&result->profile, entry->context)->end != OP_END_NO_STACK)
			return true;
	return !result->entries.n;
}

struct op_error *op_report_probes(const struct op_report *report)
{
	const struct op_result *result = report->result;
	op_cleanup(probe_report_deinit) struct probe_report t = {
		.report = report,
		.functions = OP_TABLE_INIT(struct probed_function,
					   offsetof(struct probed_function, number)),
		.buckets = OP_TABLE_INIT(struct call_group, offsetof(struct call_group, calls)),
		.stacks = OP_TABLE_INIT(struct call_group, offsetof(struct call_group, calls)),
	};

	if (report->callgraph && !has_callers(result))
		return op_error_new(ENODATA, "record with --probe-stacks",
				    "the probes were recorded without their callers");
	op_vec_each(entry, &result->entries)
		OP_TRY(add_entry(&t, entry));
	sort(&t.functions, compare_functions);
	sort(&t.buckets, compare_buckets);
	sort(&t.stacks, compare_stacks);
	if (!report->no_header)
		op_put_format(&t.text,
			      "Probed calls; missed hits: %" PRIu64 "\n"
			      "calls     total     mean      median    p99       longest   "
			      "untimed   image name               function\n",
			      result->profile.stats.n[OP_STAT_PROBES_MISSED]);
	op_table_each(const struct probed_function, f, &t.functions) {
		struct call_groups buckets = groups_of(&t.buckets, f->number);

		put_row(&t, f, buckets);
		if (report->details)
			put_histogram(&t.text, buckets);
		if (report->callgraph)
			put_stacks(&t, f, groups_of(&t.stacks, f->number));
	}
	return op_write_buffer(report->out, &t.text);
}
