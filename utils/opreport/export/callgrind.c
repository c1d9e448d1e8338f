// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport --format=callgrind. Calls are not counted, so "calls=" is the samples under the call. */
#include <inttypes.h>
#include <string.h>

#include "libop/base/text.h"
#include "libop/query/identity.h"
#include "utils/opreport/report.h"

enum name_space {
	OBJECTS,
	FILES,
	SPACES
};

/* The functions that have one name, and no known source file. */
struct namesakes {
	const char *name;
	struct op_function_key first;
	bool several;
};

struct callgrind_writer {
	const struct op_result *result;
	struct op_strings pool;
	struct op_table names[SPACES], functions, namesakes;
	struct op_buffer b;
};

static void writer_deinit(struct callgrind_writer *w)
{
	for (int space = 0; space < SPACES; space++)
		op_table_deinit(&w->names[space]);
	op_table_deinit(&w->functions);
	op_table_deinit(&w->namesakes);
	op_strings_deinit(&w->pool);
	op_buffer_deinit(&w->b);
}

/*
 * Uses callgrind's name compression: a name is written once, and by its number after that. @table
 * numbers the things that are named, by @identity.
 */
static void put_numbered(struct callgrind_writer *w, const char *key, struct op_table *table,
			 const void *identity, const char *name)
{
	bool added = false;
	const void *entry = name ? op_table_put(table, identity, &added) : NULL;

	w->b.failed |= !entry;
	if (!entry)
		return;
	op_put_format(&w->b, "%s=(%u)%s", key, op_table_index(table, entry) + 1, added ? " " : "");
	op_put_between(&w->b, "", !added ? "" : *name ? name : "???", "\n");
}

static void put_name(struct callgrind_writer *w, const char *key, enum name_space space,
		     const char *name)
{
	const char *pooled = name ? op_strings_add(&w->pool, name) : NULL;

	put_numbered(w, key, &w->names[space], &pooled, pooled);
}

static op_must_check struct op_error *find_namesakes(struct callgrind_writer *w,
						     const struct op_rows *rows)
{
	op_vec_each(row, rows) {
		const struct op_symbol *symbol = (*row)->symbol;
		struct op_function_key key = op_function_key(symbol, (*row)->app);
		bool added;

		if (symbol->file)
			continue;

		struct namesakes *known = op_table_put(&w->namesakes, &symbol->name, &added);

		OP_TRY_ALLOC(known);
		if (added)
			known->first = key;
		known->several |= memcmp(&known->first, &key, sizeof(key)) != 0;
	}
	return NULL;
}

/*
 * Writes a function's object, file and name under the given keys. callgrind_annotate tells functions
 * apart by file and name alone, so each of several namesakes gets an unknown file of its own,
 * and those in one file get their line.
 */
static void put_place(struct callgrind_writer *w, const struct op_row *row, const char *object_key,
		      const char *file_key, const char *function_key)
{
	const struct op_symbol *symbol = row->symbol;
	struct op_function_key key = op_function_key(symbol, row->app);
	uint32_t index = symbol->file ? OP_NONE : op_table_find(&w->namesakes, &symbol->name);

	put_name(w, object_key, OBJECTS, row->image->name);
	if (index != OP_NONE && ((struct namesakes *)op_table_at(&w->namesakes, index))->several) {
		op_auto_free char *file = op_format(
			"???@%s+0x%" PRIx64, key.app ? row->app : row->image->name, key.start);

		put_name(w, file_key, FILES, file);
	} else {
		put_name(w, file_key, FILES, symbol->file ?: "???");
	}

	op_auto_free char *name = symbol->needs_line ?
					  op_format("%s:%" PRIu32, symbol->name, symbol->line) :
					  strdup(symbol->name);

	put_numbered(w, function_key, &w->functions, &key, name);
}

static void put_costs(struct callgrind_writer *w, uint32_t line, const uint64_t *values)
{
	op_put_format(&w->b, "%" PRIu32, line);
	for (size_t i = 0; i < w->result->columns.n; i++)
		op_put_format(&w->b, " %" PRIu64, values[i]);
	op_put_text(&w->b, "\n");
}

static op_must_check struct op_error *put_function(struct callgrind_writer *w,
						   const struct op_row *row)
{
	const struct op_symbol *symbol = row->symbol;
	struct op_source_frame at;

	op_put_text(&w->b, "\n");
	put_place(w, row, "ob", "fl", "fn");
	for (size_t i = 0; i < row->n_addresses; i++) {
		OP_TRY(op_result_own_line(w->result, row->addresses[i].site, symbol, &at));
		put_costs(w,
			  at.file && symbol->file && !strcmp(at.file, symbol->file) ? at.line : 0,
			  row->addresses[i].self);
	}
	for (size_t i = 0; i < row->n_callees; i++) {
		const struct op_call *call = &row->callees[i];

		put_place(w, call->row, "cob", "cfi", "cfn");
		op_put_format(&w->b, "calls=%" PRIu64 " %" PRIu32 "\n", call->value[0] ?: 1,
			      call->row->symbol->line);
		put_costs(w, call->line ?: symbol->line, call->value);
	}
	return NULL;
}

struct op_error *op_report_callgrind(const struct op_report *report)
{
	op_cleanup(writer_deinit) struct callgrind_writer w = {
		.result = report->result,
		.functions = OP_TABLE_INIT(struct op_function_key, sizeof(struct op_function_key)),
		.namesakes = OP_TABLE_INIT(struct namesakes, sizeof(const char *)),
	};
	op_auto_rows struct op_rows rows = { 0 };

	for (int space = 0; space < SPACES; space++)
		w.names[space] = OP_TABLE_INIT(const char *, sizeof(const char *));
	OP_TRY(op_rows_by_symbol(w.result, OP_ROWS_DETAILS | OP_ROWS_CALLS | OP_ROWS_CALL_LINES,
				 &rows));
	op_rows_sort(&rows, &report->order);
	OP_TRY(find_namesakes(&w, &rows));
	op_put_text(&w.b,
		    "# callgrind format\nversion: 1\ncreator: oprof " PACKAGE_VERSION "\ncmd: ");
	op_put_printable(
		&w.b, *w.result->origin->command ? w.result->origin->command : "(a session)", NULL);
	op_put_text(&w.b, "\npositions: line\nevents:");
	op_vec_each(column, &w.result->columns) {
		op_put_text(&w.b, " ");
		op_put_printable(&w.b, column->event->name, " ");
	}
	op_put_text(&w.b, "\nsummary:");
	op_vec_each(column, &w.result->columns)
		op_put_format(&w.b, " %" PRIu64, column->total);
	op_put_text(&w.b, "\n");
	op_vec_each(row, &rows) {
		if ((*row)->n_addresses || (*row)->n_callees)
			OP_TRY(put_function(&w, *row));
		OP_TRY(op_write_buffer(report->out, &w.b));
	}
	return op_write_buffer(report->out, &w.b);
}
