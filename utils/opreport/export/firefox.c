// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * opreport --format=firefox: version 47 of the Firefox Profiler's processed format, which its later
 * releases upgrade. Each thread has tables of its own, and each table is an array for each column.
 */
#include <inttypes.h>

#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/query/calltree.h"
#include "libop/query/slices.h"
#include "utils/opreport/export/json_writer.h"
#include "utils/opreport/report.h"

enum {
	PROCESSED_VERSION = 47,
	GECKO_VERSION = 27,
	RESOURCE_UNKNOWN = 0,
	/* The profiler draws a sample one interval wide, so a weight up to this becomes that many. */
	SPREAD_MAX = 1000
};

/* The first is the default, which must be grey. "transparent" is how the profiler shows idle time. */
static const struct {
	const char *kind, *name, *colour;
} categories[] = {
	{ "", "Other", "grey" },
	{ "program", "Program", "yellow" },
	{ "library", "Library", "green" },
	{ "kernel", "Kernel", "orange" },
	{ "runtime", "Script", "purple" },
	{ "jit", "Generated code", "magenta" },
	{ "mark", "Waiting", "transparent" },
};

struct firefox_thread {
	const char *host, *app, *comm;
	uint32_t pid, tid; /* OP_NONE if unknown */
};

struct firefox_sample {
	const struct op_result_entry *entry;
	uint32_t thread, branch;
	uint64_t time, value;
};

struct firefox_writer {
	const struct op_result *result;
	const struct op_column *column;
	FILE *out;
	struct op_calltree tree;
	struct op_table threads, tids;
	OP_VEC(struct firefox_sample) samples;
	uint64_t start, step;
	/* The current thread's tables, which number the tree's branches, functions and strings anew. */
	struct op_table stacks, functions, strings, resources;
	OP_VEC(uint32_t) pending;
	struct op_buffer b;
};

static void writer_deinit(struct firefox_writer *w)
{
	op_calltree_deinit(&w->tree);
	op_table_deinit(&w->threads);
	op_table_deinit(&w->tids);
	op_vec_deinit(&w->samples);
	op_table_deinit(&w->stacks);
	op_table_deinit(&w->functions);
	op_table_deinit(&w->strings);
	op_table_deinit(&w->resources);
	op_vec_deinit(&w->pending);
	op_buffer_deinit(&w->b);
}

OP_DEFINE_ORDER(compare_samples, struct firefox_sample,
		op_cmp(a->thread, b->thread)	 ?:
			op_cmp(a->time, b->time) ?:
						   op_cmp(a->branch, b->branch))

static op_must_check struct op_error *
find_thread(struct firefox_writer *w, const struct op_result_entry *entry, uint32_t *index)
{
	const struct op_profile *profile = &w->result->profile;
	const struct op_context *context = op_context_at(profile, entry->context);
	const struct op_profile_process *process =
		op_sample_process(profile, op_sample_at(profile, entry->sample));
	struct firefox_thread thread = { .host = profile->origins.v[context->origin].host,
					 .app = context->app,
					 .comm = context->comm,
					 .pid = process ? process->pid : context->tgid,
					 .tid = context->tid };

	return op_table_intern(&w->threads, &thread, index);
}

OP_DEFINE_ORDER(compare_times, struct firefox_sample,
		op_cmp(a->time, b->time) ?: op_cmp(a->entry, b->entry))

/* Threads are numbered as they first ran, and slices added up, whatever the order of reading. */
static op_must_check struct op_error *list_samples(struct firefox_writer *w)
{
	const struct op_result *result = w->result;
	op_auto_slices struct op_slices slices = { 0 };
	struct op_slice slice;
	size_t kept = 0;

	OP_TRY(op_slices_init(&slices, result));
	while (op_slices_next(&slices, &slice)) {
		struct firefox_sample sample = {
			.entry = slice.entry,
			.branch = w->tree.leaves[OP_SIDE_NEW].v[slice.entry - result->entries.v],
			.time = slice.time,
			.value = slice.value,
		};

		if (slice.value && &result->columns.v[slice.entry->column] == w->column)
			OP_TRY(op_vec_push(&w->samples, sample));
	}
	op_vec_sort(&w->samples, compare_times);
	op_vec_each(sample, &w->samples)
		OP_TRY(find_thread(w, sample->entry, &sample->thread));
	op_vec_sort(&w->samples, compare_samples);
	op_vec_each(sample, &w->samples) {
		if (kept && !compare_samples(&w->samples.v[kept - 1], sample))
			w->samples.v[kept - 1].value += sample->value;
		else
			w->samples.v[kept++] = *sample;
	}
	w->samples.n = kept;
	return NULL;
}

/* Numbers a branch and its callers, the outermost first, and their functions and names. */
static op_must_check struct op_error *add_stack(struct firefox_writer *w, uint32_t branch)
{
	uint32_t index;

	for (; branch != OP_NONE && op_table_find(&w->stacks, &branch) == OP_NONE;
	     branch = op_branch_at(&w->tree, branch)->parent)
		OP_TRY(op_vec_push(&w->pending, branch));
	while (w->pending.n) {
		branch = w->pending.v[--w->pending.n];

		const struct op_callee *function = op_branch_function(&w->tree, branch);

		OP_TRY(op_table_intern(&w->stacks, &branch, &index));
		OP_TRY(op_table_intern(&w->functions, &op_branch_at(&w->tree, branch)->function,
				       &index));
		OP_TRY(op_table_intern(&w->strings, &function->name, &index));
		OP_TRY(op_table_intern(&w->strings, &function->image, &index));
		OP_TRY(op_table_intern(&w->resources, &function->image, &index));
		if (function->symbol->file)
			OP_TRY(op_table_intern(&w->strings, &function->symbol->file, &index));
	}
	return NULL;
}

static void put_index(struct op_buffer *b, uint32_t index)
{
	if (index == OP_NONE)
		op_json_text(b, NULL, NULL);
	else
		op_json_number(b, NULL, index);
}

static uint32_t category_of(const struct op_callee *function)
{
	for (uint32_t i = 0; i < OP_ARRAY_SIZE(categories); i++)
		if (!strcmp(categories[i].kind, op_symbol_kind(function->symbol)))
			return i;
	return 0;
}

/* Appends a column of numbers. In @index, which may be OP_NONE for null, "row" points to a row. */
#define PUT_COLUMN(w, name, type, table, index)       \
	({                                            \
		op_json_open(&(w)->b, name, "[");     \
		op_table_each(type, row, &(w)->table) \
			put_index(&(w)->b, index);    \
		op_put_text(&(w)->b, "]");            \
	})

static void put_constant(struct op_buffer *b, const char *name, const char *value, size_t n)
{
	op_json_open(b, name, "[");
	for (size_t i = 0; i < n; i++)
		op_put_format(b, "%s%s", i ? "," : "", value);
	op_put_text(b, "]");
}

static void end_table(struct op_buffer *b, size_t length)
{
	op_json_number(b, "length", length);
	op_put_text(b, "}");
}

static void put_stack_table(struct firefox_writer *w)
{
	op_json_open(&w->b, "stackTable", "{");
	PUT_COLUMN(w, "prefix", const uint32_t, stacks,
		   op_table_find(&w->stacks, &op_branch_at(&w->tree, *row)->parent));
	PUT_COLUMN(w, "frame", const uint32_t, stacks,
		   op_table_find(&w->functions, &op_branch_at(&w->tree, *row)->function));
	PUT_COLUMN(w, "category", const uint32_t, stacks,
		   category_of(op_branch_function(&w->tree, *row)));
	put_constant(&w->b, "subcategory", "0", w->stacks.n);
	end_table(&w->b, w->stacks.n);
}

/* Each function has one frame, of the same number. */
static void put_frame_table(struct firefox_writer *w)
{
	static const char *const constants[][2] = {
		{ "address", "-1" },	    { "inlineDepth", "0" },   { "subcategory", "0" },
		{ "nativeSymbol", "null" }, { "innerWindowID", "0" }, { "implementation", "null" },
		{ "line", "null" },	    { "column", "null" },
	};

	op_json_open(&w->b, "frameTable", "{");
	PUT_COLUMN(w, "func", const uint32_t, functions, op_table_index(&w->functions, row));
	PUT_COLUMN(w, "category", const uint32_t, functions,
		   category_of(op_function_at(&w->tree, *row)));
	for (size_t i = 0; i < OP_ARRAY_SIZE(constants); i++)
		put_constant(&w->b, constants[i][0], constants[i][1], w->functions.n);
	end_table(&w->b, w->functions.n);
}

static void put_function_table(struct firefox_writer *w)
{
	const struct op_calltree *tree = &w->tree;

	op_json_open(&w->b, "funcTable", "{");
	PUT_COLUMN(w, "name", const uint32_t, functions,
		   op_table_find(&w->strings, &op_function_at(tree, *row)->name));
	PUT_COLUMN(w, "resource", const uint32_t, functions,
		   op_table_find(&w->resources, &op_function_at(tree, *row)->image));
	PUT_COLUMN(w, "fileName", const uint32_t, functions,
		   op_table_find(&w->strings, &op_function_at(tree, *row)->symbol->file));
	PUT_COLUMN(w, "lineNumber", const uint32_t, functions,
		   op_function_at(tree, *row)->symbol->line ?: OP_NONE);
	/* The profiler's "JavaScript only" then shows the functions of any language's runtime. */
	op_json_open(&w->b, "isJS", "[");
	op_table_each(const uint32_t, function, &w->functions)
		op_json_bool(&w->b, NULL,
			     op_function_at(tree, *function)->symbol->flags & OP_SYMBOL_RUNTIME);
	op_put_text(&w->b, "]");
	put_constant(&w->b, "relevantForJS", "false", w->functions.n);
	put_constant(&w->b, "columnNumber", "null", w->functions.n);
	end_table(&w->b, w->functions.n);
}

/* No resource is a library, so that the profiler never asks a server for names that it has. */
static void put_names(struct firefox_writer *w)
{
	op_json_open(&w->b, "resourceTable", "{");
	PUT_COLUMN(w, "name", const char *const, resources, op_table_find(&w->strings, row));
	PUT_COLUMN(w, "type", const char *const, resources, RESOURCE_UNKNOWN);
	put_constant(&w->b, "lib", "null", w->resources.n);
	put_constant(&w->b, "host", "null", w->resources.n);
	end_table(&w->b, w->resources.n);
	op_json_open(&w->b, "stringArray", "[");
	op_table_each(const char *const, text, &w->strings)
		op_json_text(&w->b, NULL, *text);
	op_put_text(&w->b, "]");
}

static void put_ms(struct op_buffer *b, uint64_t us)
{
	op_json_next(b);
	op_put_format(b, us % 1000 ? "%" PRIu64 ".%03" PRIu64 : "%" PRIu64, us / 1000, us % 1000);
}

static uint64_t pieces_of(const struct firefox_writer *w, const struct firefox_sample *sample)
{
	bool spread = w->column->unit == OP_UNIT_SAMPLES && w->step <= OP_NS_PER_S;

	return spread && sample->value <= SPREAD_MAX ? sample->value : 1;
}

/* The order within a bin is not known, so its samples are set evenly across it. */
static void put_times(struct firefox_writer *w, const struct firefox_sample *first,
		      const struct firefox_sample *end)
{
	op_json_open(&w->b, "time", "[");
	for (const struct firefox_sample *next = first; first < end; first = next) {
		uint64_t n = 0;

		for (; next < end && next->time == first->time; next++)
			n += pieces_of(w, next);
		for (uint64_t i = 0; i < n; i++)
			put_ms(&w->b, (first->time - w->start + w->step / n * i) / OP_NS_PER_US);
	}
	op_put_text(&w->b, "]");
}

/* The profiler draws a thread's activity from these, and ranks threads by them. */
static void put_cpu_times(struct firefox_writer *w, const struct firefox_sample *first,
			  const struct firefox_sample *end)
{
	bool is_time = w->column->unit == OP_UNIT_MICROSECONDS;

	op_json_open(&w->b, "threadCPUDelta", "[");
	for (const struct firefox_sample *sample = first; sample < end; sample++) {
		const struct op_symbol *leaf = op_branch_function(&w->tree, sample->branch)->symbol;
		uint64_t n = pieces_of(w, sample);
		uint64_t us = is_time ? sample->value :
					sample->value / n * w->column->period / OP_NS_PER_US;

		while (n--)
			op_json_number(&w->b, NULL, leaf->flags & OP_SYMBOL_MARK ? 0 : us);
	}
	op_put_text(&w->b, "]");
}

static void put_samples(struct firefox_writer *w, const struct firefox_sample *first,
			const struct firefox_sample *end)
{
	bool is_time = w->column->unit == OP_UNIT_MICROSECONDS;
	size_t length = 0;

	op_json_open(&w->b, "samples", "{");
	op_json_text(&w->b, "weightType", is_time ? "tracing-ms" : "samples");
	put_times(w, first, end);
	op_json_open(&w->b, "stack", "[");
	for (const struct firefox_sample *sample = first; sample < end; sample++)
		for (uint64_t i = 0; i < pieces_of(w, sample); i++, length++)
			op_json_number(&w->b, NULL, op_table_find(&w->stacks, &sample->branch));
	op_put_text(&w->b, "]");
	op_json_open(&w->b, "weight", "[");
	for (const struct firefox_sample *sample = first; sample < end; sample++) {
		for (uint64_t i = 0, n = pieces_of(w, sample); i < n; i++) {
			if (is_time)
				put_ms(&w->b, sample->value);
			else
				op_json_number(&w->b, NULL, sample->value / n);
		}
	}
	op_put_text(&w->b, "]");
	if (w->column->event->kind == OP_EVENT_TIMER || w->result->query->wall)
		put_cpu_times(w, first, end);
	end_table(&w->b, length);
}

/* The profiler wants each thread's ID to be unique, and takes a text where no number is known. */
static op_must_check struct op_error *put_identity(struct firefox_writer *w, uint32_t index)
{
	const struct firefox_thread *thread = op_table_at(&w->threads, index);
	const char *app = op_basename(thread->app);
	bool is_new;

	OP_TRY_ALLOC(op_table_put(&w->tids, &thread->tid, &is_new));
	op_json_text(&w->b, "name", *thread->comm ? thread->comm : app);
	op_json_text(&w->b, "processName", app);
	if (thread->pid == OP_NONE)
		op_json_text(&w->b, "pid", thread->app);
	else
		op_put_format(&w->b, ",\"pid\":\"%" PRIu32 "\"", thread->pid);
	if (thread->tid == OP_NONE)
		op_put_format(&w->b, ",\"tid\":\"unknown.%" PRIu32 "\"", index);
	else if (is_new)
		op_json_number(&w->b, "tid", thread->tid);
	else
		op_put_format(&w->b, ",\"tid\":\"%" PRIu32 ".%" PRIu32 "\"", thread->tid, index);
	op_json_bool(&w->b, "isMainThread", thread->tid != OP_NONE && thread->tid == thread->pid);
	return NULL;
}

static op_must_check struct op_error *put_thread(struct firefox_writer *w,
						 const struct firefox_sample *first,
						 const struct firefox_sample *end)
{
	op_table_clear(&w->stacks);
	op_table_clear(&w->functions);
	op_table_clear(&w->strings);
	op_table_clear(&w->resources);
	for (const struct firefox_sample *sample = first; sample < end; sample++)
		OP_TRY(add_stack(w, sample->branch));
	op_put_text(&w->b, first == w->samples.v ? "\n{" : ",\n{");
	OP_TRY(put_identity(w, first->thread));
	op_put_text(
		&w->b,
		",\"processType\":\"default\",\"processStartupTime\":0,"
		"\"processShutdownTime\":null,\"registerTime\":0,\"unregisterTime\":null,"
		"\"pausedRanges\":[],\"markers\":{\"data\":[],\"name\":[],\"startTime\":[],"
		"\"endTime\":[],\"phase\":[],\"category\":[],\"length\":0},\"nativeSymbols\":"
		"{\"libIndex\":[],\"address\":[],\"name\":[],\"functionSize\":[],\"length\":0}");
	put_samples(w, first, end);
	put_stack_table(w);
	put_frame_table(w);
	put_function_table(w);
	put_names(w);
	op_put_text(&w->b, "}");
	return op_write_buffer(w->out, &w->b);
}

/* The time that a sample stands for, as far as the event tells; else the length of a bin. */
static uint64_t interval_ns(const struct firefox_writer *w)
{
	const struct op_event *event = w->column->event;

	if (w->column->unit != OP_UNIT_SAMPLES || w->step > OP_NS_PER_S)
		return w->step;
	return event->kind == OP_EVENT_TIMER ? w->column->period :
					       OP_NS_PER_S / (event->frequency ?: OP_DEFAULT_HZ);
}

static void put_meta(struct firefox_writer *w)
{
	const struct op_origin *origin = w->result->origin;
	struct op_buffer *b = &w->b;

	op_json_open(b, "meta", "{");
	op_json_number(b, "version", GECKO_VERSION);
	op_json_number(b, "preprocessedProfileVersion", PROCESSED_VERSION);
	op_json_text(b, "product", *origin->command ? origin->command : origin->host);
	op_json_text(b, "importedFrom", "oprof");
	op_json_number(b, "startTime", w->start / OP_NS_PER_MS);
	op_put_format(b, ",\"interval\":%.6f",
		      (double)op_max(interval_ns(w), (uint64_t)OP_NS_PER_US) / OP_NS_PER_MS);
	op_put_text(b, ",\"processType\":0,\"stackwalk\":1,\"symbolicated\":true,"
		       "\"symbolicationNotSupported\":true,\"usesOnlyOneStackType\":false,"
		       "\"sourceCodeIsNotOnSearchfox\":true,\"markerSchema\":[],"
		       "\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\","
		       "\"threadCPUDelta\":\"\\u00b5s\"}");
	op_json_open(b, "categories", "[");
	for (size_t i = 0; i < OP_ARRAY_SIZE(categories); i++) {
		op_json_open(b, NULL, "{");
		op_json_text(b, "name", categories[i].name);
		op_json_text(b, "color", categories[i].colour);
		op_put_text(b, ",\"subcategories\":[\"Other\"]}");
	}
	op_put_text(b, "]}");
}

struct op_error *op_report_firefox(const struct op_report *report)
{
	const struct op_result *result = report->result;
	op_cleanup(writer_deinit) struct firefox_writer w = {
		.result = result,
		.column = &result->columns.v[op_report_one_column(report)],
		.out = report->out,
		.threads = OP_TABLE_INIT(struct firefox_thread, sizeof(struct firefox_thread)),
		.tids = OP_TABLE_INIT(uint32_t, sizeof(uint32_t)),
		.stacks = OP_TABLE_INIT(uint32_t, sizeof(uint32_t)),
		.functions = OP_TABLE_INIT(uint32_t, sizeof(uint32_t)),
		.strings = OP_TABLE_INIT(const char *, sizeof(const char *)),
		.resources = OP_TABLE_INIT(const char *, sizeof(const char *)),
		.start = op_result_first_time(result),
		.step = op_result_grid(result).step,
	};

	OP_TRY(op_calltree_init(&w.tree, result, 0));
	OP_TRY(list_samples(&w));
	op_put_text(&w.b, "{");
	put_meta(&w);
	op_put_text(&w.b, ",\"libs\":[],\"threads\":[");
	for (size_t first = 0, end = 0; first < w.samples.n; first = end) {
		while (end < w.samples.n && w.samples.v[end].thread == w.samples.v[first].thread)
			end++;
		OP_TRY(put_thread(&w, w.samples.v + first, w.samples.v + end));
	}
	op_put_text(&w.b, "]}\n");
	return op_write_buffer(report->out, &w.b);
}
