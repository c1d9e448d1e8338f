// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport --format=json. doc/exports.md has the schema. */
#include <inttypes.h>

#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/profile/machine.h"
#include "libop/query/calltree.h"
#include "libop/query/compare.h"
#include "utils/opreport/export/json_tasks.h"
#include "utils/opreport/export/json_writer.h"
#include "utils/opreport/report.h"

#define SCHEMA_VERSION 1

enum measure {
	OF_STACK, /* by branch; the others are by function */
	SELF,
	TOTAL,
	MEASURES
};

struct column_sums {
	op_values of[OP_SIDES][MEASURES];
};

/* An entry of the new side, at a line of a runtime's function. */
struct line_hit {
	uint32_t function, line;
	const struct op_result_entry *entry;
};

struct json_report {
	const struct op_report *report;
	const struct op_result *result;
	struct op_calltree tree;
	OP_VEC(struct column_sums) columns;
	OP_VEC(uint32_t) numbers; /* by function: its index in the output, which omits threads */
	OP_VEC(struct line_hit) hits; /* sorted */
	struct op_buffer b;
};

static void writer_deinit(struct json_report *w)
{
	op_vec_each(sums, &w->columns)
		for (int side = 0; side < OP_SIDES; side++)
			for (int measure = 0; measure < MEASURES; measure++)
				op_vec_deinit(&sums->of[side][measure]);
	op_vec_deinit(&w->columns);
	op_vec_deinit(&w->numbers);
	op_vec_deinit(&w->hits);
	op_calltree_deinit(&w->tree);
	op_buffer_deinit(&w->b);
}

static op_must_check struct op_error *add_up(struct json_report *w)
{
	uint32_t caller, callee;

	OP_TRY(op_calltree_init(&w->tree, w->result, OP_CALLTREE_THREADS));
	op_vec_each(pair, &w->result->pairs)
		OP_TRY(op_calltree_pair(&w->tree, pair, &caller, &callee));
	OP_TRY(op_calltree_order(&w->tree, NULL));
	OP_TRY(op_vec_resize(&w->numbers, w->tree.functions.n));
	OP_TRY(op_vec_resize(&w->columns, w->result->columns.n));
	for (uint32_t i = 0; i < w->columns.n; i++) {
		for (enum op_side side = OP_SIDE_NEW; side < OP_SIDES; side++) {
			op_values *of = w->columns.v[i].of[side];

			OP_TRY(op_calltree_self(&w->tree, side, i, &of[OF_STACK]));
			OP_TRY(op_calltree_by_function(&w->tree, &of[OF_STACK], &of[SELF],
						       &of[TOTAL]));
		}
	}
	return NULL;
}

OP_DEFINE_ORDER(compare_hits, struct line_hit,
		op_cmp(a->function, b->function) ?: op_cmp(a->line, b->line))

static op_must_check struct op_error *list_hits(struct json_report *w)
{
	for (size_t i = 0; i < w->result->entries.n; i++) {
		const struct op_result_entry *entry = &w->result->entries.v[i];
		uint64_t offset = op_site_at(&w->result->profile, entry->shown_site)->offset;
		struct line_hit hit = {
			.function =
				op_branch_at(&w->tree, w->tree.leaves[OP_SIDE_NEW].v[i])->function,
			.line = op_runtime_line(offset),
			.entry = entry,
		};

		if (op_function_at(&w->tree, hit.function)->symbol->flags & OP_SYMBOL_RUNTIME)
			OP_TRY(op_vec_push(&w->hits, hit));
	}
	op_vec_sort(&w->hits, compare_hits);
	return NULL;
}

static void put_lines(struct json_report *w, uint32_t function)
{
	const struct line_hit *hits = w->hits.v;
	size_t first = op_partition_point(i, w->hits.n, hits[i].function < function), end = first;

	op_json_open(&w->b, "lines", "[");
	for (; first < w->hits.n && hits[first].function == function; first = end) {
		while (end < w->hits.n && !compare_hits(&hits[end], &hits[first]))
			end++;
		op_json_open(&w->b, NULL, "{");
		op_json_number(&w->b, "line", hits[first].line);
		op_json_open(&w->b, "self", "[");
		for (uint32_t column = 0; column < w->columns.n; column++) {
			uint64_t sum = 0;

			for (size_t i = first; i < end; i++)
				sum += hits[i].entry->column == column ? hits[i].entry->value : 0;
			op_json_number(&w->b, NULL, sum);
		}
		op_put_text(&w->b, "]}");
	}
	op_put_text(&w->b, "]");
}

static void put_values(struct json_report *w, const char *key, enum measure measure, uint32_t index)
{
	for (enum op_side side = OP_SIDE_NEW; side < OP_SIDES && w->tree.sides[side]; side++) {
		op_put_format(&w->b, ",\"%s%s\":[", side == OP_SIDE_OLD ? "old_" : "", key);
		op_vec_each(sums, &w->columns)
			op_json_number(&w->b, NULL, sums->of[side][measure].v[index]);
		op_put_text(&w->b, "]");
	}
	if (!w->result->old)
		return;
	op_put_format(&w->b, ",\"%s_is_noise\":[", key);
	for (size_t i = 0; i < w->columns.n; i++) {
		const struct column_sums *sums = &w->columns.v[i];

		op_json_next(&w->b);
		op_put_text(&w->b,
			    op_is_noise(w->result, i, sums->of[OP_SIDE_OLD][measure].v[index],
					sums->of[OP_SIDE_NEW][measure].v[index]) ?
				    "true" :
				    "false");
	}
	op_put_text(&w->b, "]");
}

/* Starts an object on a new line, and writes out what came before it. */
static op_must_check struct op_error *begin_object(struct json_report *w)
{
	op_json_next(&w->b);
	OP_TRY(op_write_buffer(w->report->out, &w->b));
	op_put_text(&w->b, "\n{");
	return NULL;
}

/* An address is a string, because many readers cannot hold a number of 64 bits. */
static void put_address(struct json_report *w, uint64_t address)
{
	op_put_format(&w->b, ",\"address\":\"0x%" PRIx64 "\"", address);
}

static op_must_check struct op_error *put_functions(struct json_report *w)
{
	uint32_t n = 0;

	op_json_open(&w->b, "functions", "[");
	for (uint32_t i = 0; i < w->tree.functions.n; i++) {
		const struct op_callee *function = op_function_at(&w->tree, i);
		const struct op_symbol *symbol = function->symbol;
		char id[2 * OP_ID_MAX + 1];

		if (!symbol)
			continue;

		const struct op_ident *ident = symbol->image->ident;

		w->numbers.v[i] = n++;
		OP_TRY(begin_object(w));
		op_json_text(&w->b, "name", function->name);
		op_json_text(&w->b, "kind", op_symbol_kind(symbol));
		op_json_text(&w->b, "image", ident->path);
		op_json_text(&w->b, "build_id",
			     ident->id_kind == OP_ID_BUILD && !function->several_builds ?
				     op_hex(id, ident->id, ident->id_size) :
				     NULL);
		if (op_machine_name(ident->machine) && !function->several_builds &&
		    !symbol->image->path_only)
			op_json_text(&w->b, "machine", op_machine_name(ident->machine));
		if (op_symbol_language(symbol))
			op_json_text(&w->b, "language", op_symbol_language(symbol));
		else if (function->key.start)
			put_address(w, symbol->vaddr);
		if (function->app)
			op_json_text(&w->b, "app", function->app);
		if (symbol->file) {
			op_json_text(&w->b, "file", symbol->file);
			op_json_number(&w->b, "line", symbol->line);
		}
		put_values(w, "self", SELF, i);
		if (symbol->flags & OP_SYMBOL_RUNTIME)
			put_lines(w, i);
		if (!(w->result->profile.traits & OP_NO_STACKS))
			put_values(w, "total", TOTAL, i);
		op_put_text(&w->b, "}");
	}
	op_put_text(&w->b, "]");
	return NULL;
}

static bool was_sampled(const struct json_report *w, uint32_t branch)
{
	op_vec_each(sums, &w->columns)
		for (int side = 0; side < OP_SIDES; side++)
			if (sums->of[side][OF_STACK].v[branch])
				return true;
	return false;
}

static op_must_check struct op_error *put_stacks(struct json_report *w)
{
	op_auto_vec OP_VEC(uint32_t) path = { 0 };

	op_json_open(&w->b, "stacks", "[");
	op_vec_each(branch, &w->tree.order) {
		OP_TRY(op_vec_resize(&path, w->tree.depths.v[*branch]));
		OP_TRY(op_vec_push(&path, op_branch_at(&w->tree, *branch)->function));
		if (!was_sampled(w, *branch))
			continue;
		OP_TRY(begin_object(w));
		op_json_text(&w->b, "thread", op_function_at(&w->tree, path.v[0])->name);
		op_json_open(&w->b, "frames", "[");
		for (size_t i = 1; i < path.n; i++)
			op_json_number(&w->b, NULL, w->numbers.v[path.v[i]]);
		op_put_text(&w->b, "]");
		put_values(w, "value", OF_STACK, *branch);
		op_put_text(&w->b, "}");
	}
	op_put_text(&w->b, "]");
	return NULL;
}

static op_must_check struct op_error *put_pairs(struct json_report *w)
{
	const uint32_t *functions = w->tree.by_symbol[OP_SIDE_NEW].v;

	op_json_open(&w->b, "pairs", "[");
	op_vec_each(pair, &w->result->pairs) {
		OP_TRY(begin_object(w));
		op_json_number(&w->b, "caller", w->numbers.v[functions[pair->caller] - 1]);
		op_json_number(&w->b, "callee", w->numbers.v[functions[pair->callee] - 1]);
		op_json_number(&w->b, "event", pair->column);
		op_json_number(&w->b, "value", pair->value);
		op_put_text(&w->b, "}");
	}
	op_put_text(&w->b, "]");
	return NULL;
}

struct op_error *op_report_json(const struct op_report *report)
{
	op_cleanup(writer_deinit) struct json_report w = { .report = report,
							   .result = report->result };

	OP_TRY(add_up(&w));
	OP_TRY(list_hits(&w));
	op_put_text(&w.b, "{");
	op_json_text(&w.b, "format", "oprof");
	op_json_number(&w.b, "version", SCHEMA_VERSION);
	op_json_profile(&w.b, w.result);
	if (report->processes)
		OP_TRY(op_json_processes(&w.b, w.result));
	if (report->threads)
		OP_TRY(op_json_threads(&w.b, w.result));
	OP_TRY(put_functions(&w));
	OP_TRY(put_stacks(&w));
	if (w.result->profile.traits & OP_NO_STACKS)
		OP_TRY(put_pairs(&w));
	op_put_text(&w.b, "}\n");
	return op_write_buffer(report->out, &w.b);
}
