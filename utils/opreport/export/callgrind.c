// SPDX-License-Identifier: GPL-2.0-or-later
/* opreport --format=callgrind. Calls are not counted, so "calls=" is the samples under the call. */
#include <inttypes.h>
#include <string.h>

#include "libop/base/text.h"
#include "utils/opreport/report.h"

enum name_space {
	OBJECTS,
	FILES,
	FUNCTIONS,
	SPACES
};

struct callgrind_writer {
	const struct op_result *result;
	struct op_strings pool;
	struct op_table names[SPACES];
	struct op_buffer b;
};

static void writer_deinit(struct callgrind_writer *w)
{
	for (int space = 0; space < SPACES; space++)
		op_table_deinit(&w->names[space]);
	op_strings_deinit(&w->pool);
	op_buffer_deinit(&w->b);
}

/* Uses callgrind's name compression: a name is written once, and by its number after that. */
static void put_name(struct callgrind_writer *w, const char *key, enum name_space space,
		     const char *name)
{
	const char *pooled = op_strings_add(&w->pool, name && *name ? name : "???");
	bool added = false;
	const void *entry = pooled ? op_table_put(&w->names[space], &pooled, &added) : NULL;

	w->b.failed |= !entry;
	if (!entry)
		return;
	op_put_format(&w->b, "%s=(%u)%s", key, op_table_index(&w->names[space], entry) + 1,
		      added ? " " : "");
	op_put_between(&w->b, "", added ? pooled : "", "\n");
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
	put_name(w, "ob", OBJECTS, row->image->name);
	put_name(w, "fl", FILES, symbol->file);
	put_name(w, "fn", FUNCTIONS, symbol->name);
	for (size_t i = 0; i < row->n_addresses; i++) {
		OP_TRY(op_result_own_line(w->result, row->addresses[i].site, symbol, &at));
		put_costs(w,
			  at.file && symbol->file && !strcmp(at.file, symbol->file) ? at.line : 0,
			  row->addresses[i].self);
	}
	for (size_t i = 0; i < row->n_callees; i++) {
		const struct op_call *call = &row->callees[i];
		put_name(w, "cob", OBJECTS, call->row->image->name);
		put_name(w, "cfi", FILES, call->row->symbol->file);
		put_name(w, "cfn", FUNCTIONS, call->row->symbol->name);
		op_put_format(&w->b, "calls=%" PRIu64 " %" PRIu32 "\n", call->value[0] ?: 1,
			      call->row->symbol->line);
		put_costs(w, symbol->line, call->value);
	}
	return NULL;
}

struct op_error *op_report_callgrind(const struct op_report *report)
{
	op_cleanup(writer_deinit) struct callgrind_writer w = { .result = report->result };
	op_auto_rows struct op_rows rows = { 0 };

	for (int space = 0; space < SPACES; space++)
		w.names[space] = OP_TABLE_INIT(const char *, sizeof(const char *));
	OP_TRY(op_rows_by_symbol(w.result, OP_ROWS_ADDRESSES | OP_ROWS_CALLS, &rows));
	op_rows_sort(&rows, &report->order);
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
