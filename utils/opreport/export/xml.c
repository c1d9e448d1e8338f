// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * opreport --xml, in OProfile's schema 3.1. Programs that read it depend on OProfile's spaces and
 * line breaks, so those are reproduced exactly.
 */
#include <inttypes.h>

#include "utils/common/layout.h"
#include "utils/opreport/export/xml_head.h"

#define BYTES_MAX (16 << 20)

struct symbol_id {
	const struct op_row *row;
	bool listed; /* it has been written to the symbol table */
};

struct xml_writer {
	const struct op_report *report;
	const struct op_result *result;
	struct op_buffer text;
	struct op_rows rows;
	struct op_table ids; /* the rows referred to so far; a row's index here is its ID */
	uint32_t *classes;
	uint64_t *sums;
};

/* A range of rows and a range of columns. @end and @to are exclusive. */
struct slice {
	struct op_row *const *first, *const *end;
	size_t from, to;
};

static void xml_deinit(struct xml_writer *x)
{
	op_buffer_deinit(&x->text);
	op_rows_deinit(&x->rows);
	op_table_deinit(&x->ids);
}

static bool has_any(const uint64_t *values, struct slice slice)
{
	for (size_t i = slice.from; i < slice.to; i++)
		if (values[i])
			return true;
	return false;
}

static void put_count(struct xml_writer *x, size_t column, uint64_t value,
		      const char *tag_without_class)
{
	if (x->classes[column] == OP_NONE)
		op_put_text(&x->text, tag_without_class);
	else
		op_put_format(&x->text, "<count  class=\"c%" PRIu32 "\">", x->classes[column]);
	op_put_format(&x->text, "\n%" PRIu64 "</count>\n", value);
}

static void put_counts(struct xml_writer *x, const uint64_t *values, struct slice slice)
{
	for (size_t i = slice.from; i < slice.to; i++)
		if (values[i])
			put_count(x, i, values[i], "<count>");
}

static const uint64_t *sum_up(struct xml_writer *x, struct slice slice)
{
	for (size_t i = slice.from; i < slice.to; i++) {
		x->sums[i] = 0;
		for (struct op_row *const *row = slice.first; row < slice.end; row++)
			x->sums[i] += (*row)->self[i];
	}
	return x->sums;
}

static void open_named(struct xml_writer *x, const char *element, const char *name)
{
	op_put_format(&x->text, "<%s ", element);
	op_put_attribute(&x->text, "name", name);
	op_put_text(&x->text, ">\n");
}

/* Leaves the tag open for more attributes. */
static void open_symbol(struct xml_writer *x, const struct op_row *row)
{
	uint32_t id = 0;

	x->text.failed |=
		op_failed(op_table_intern(&x->ids, &(struct symbol_id){ .row = row }, &id));
	op_put_format(&x->text, "<symbol  idref=\"%" PRIu32 "\"", id);
}

static void put_calls(struct xml_writer *x, const struct op_row *row, struct slice slice,
		      bool callees, bool in_module)
{
	size_t n = callees ? row->n_callees + 1 : row->n_callers;
	size_t self = callees ? op_self_position(row) : n;

	op_put_text(&x->text, callees ? "<callees>\n" : "<callers>\n");
	for (size_t i = 0; i < n; i++) {
		struct op_call call = callees ? op_callee_at(row, self, i) : row->callers[i];

		if (i != self && !has_any(call.value, slice))
			continue;
		if (in_module)
			open_named(x, "module", call.row->image->name);
		open_symbol(x, call.row);
		op_put_text(&x->text, i == self ? " self=\"true\">\n" : ">\n");
		put_counts(x, call.value, slice);
		op_put_text(&x->text, in_module ? "</symbol>\n</module>\n" : "</symbol>\n");
	}
	op_put_text(&x->text, callees ? "</callees>\n" : "</callers>\n");
}

/* A symbol's details are numbered column by column. Counts those in the columns before @to. */
static size_t count_details(const struct op_row *row, size_t to)
{
	size_t count = 0;

	for (size_t column = 0; column < to; column++)
		for (size_t i = 0; row->self[column] && i < row->n_addresses; i++)
			count += row->addresses[i].self[column] != 0;
	return count;
}

static bool has_samples(const struct op_row *row, struct slice slice)
{
	for (size_t i = 0; i < row->n_callees; i++)
		if (has_any(row->callees[i].value, slice))
			return true;
	for (size_t i = 0; i < row->n_callers; i++)
		if (has_any(row->callers[i].value, slice))
			return true;
	return has_any(row->self, slice);
}

static bool is_empty(struct slice slice)
{
	while (slice.first < slice.end && !has_samples(*slice.first, slice))
		slice.first++;
	return slice.first == slice.end;
}

static void put_symbols(struct xml_writer *x, struct slice slice, bool in_module)
{
	put_counts(x, sum_up(x, slice), slice);
	for (struct op_row *const *it = slice.first; it < slice.end; it++) {
		const struct op_row *row = *it;

		if (!has_samples(row, slice))
			continue;
		open_symbol(x, row);
		if (row->n_addresses)
			op_put_format(&x->text, " detaillo=\"%zu\" detailhi=\"%zu\"",
				      count_details(row, slice.from),
				      count_details(row, slice.to) - 1);
		op_put_text(&x->text, ">\n");
		if (x->report->callgraph) {
			put_calls(x, row, slice, false, in_module);
			put_calls(x, row, slice, true, in_module);
		}
		put_counts(x, row->self, slice);
		op_put_text(&x->text, "</symbol>\n");
	}
}

/*
 * Advances @slice, which starts zeroed, to the next run of rows in @whole that have the same
 * application and, with @by_image, the same image. Returns false at the end.
 */
static bool next_rows(struct slice *slice, struct slice whole, bool by_image)
{
	whole.first = slice->end ?: whole.first;
	*slice = whole;
	for (slice->end = slice->first; slice->end < whole.end; slice->end++)
		if ((*slice->end)->app != (*slice->first)->app ||
		    (by_image && (*slice->end)->image->name != (*slice->first)->image->name))
			break;
	return slice->first < slice->end;
}

static void put_modules(struct xml_writer *x, struct slice app, const char *except)
{
	for (struct slice image = { 0 }; next_rows(&image, app, true);) {
		const char *name = (*image.first)->image->name;

		if (name == except || is_empty(image))
			continue;
		open_named(x, "module", name);
		put_symbols(x, image, true);
		op_put_text(&x->text, "</module>\n");
	}
}

static void put_binary(struct xml_writer *x, struct slice app)
{
	const char *name = (*app.first)->app;

	open_named(x, "binary", name);
	for (struct slice image = { 0 }; next_rows(&image, app, true);)
		if ((*image.first)->image->name == name)
			put_symbols(x, image, false);
	put_modules(x, app, name);
	op_put_text(&x->text, "</binary>\n");
}

/* Returns the end of the columns at @from that share a process or, with @by_thread, a thread. */
static size_t run_end(const struct op_result *result, size_t from, bool by_thread)
{
	const struct op_column *v = result->columns.v;
	size_t to = from;

	while (to < result->columns.n && v[to].tgid == v[from].tgid &&
	       (!by_thread || v[to].tid == v[from].tid))
		to++;
	return to;
}

static void put_process(struct xml_writer *x, struct slice process)
{
	struct op_buffer *b = &x->text;

	op_put_id(b, "<process  pid=\"", x->result->columns.v[process.from].tgid, "\"");
	op_put_attribute(b, "name", (*process.first)->app);
	op_put_text(b, ">\n");
	put_counts(x, sum_up(x, process), process);
	for (struct slice thread = process; thread.from < process.to; thread.from = thread.to) {
		thread.to = run_end(x->result, thread.from, true);
		if (is_empty(thread))
			continue;
		op_put_id(b, "<thread  tid=\"", x->result->columns.v[thread.from].tid, "\">\n");
		put_counts(x, sum_up(x, thread), thread);
		put_modules(x, thread, NULL);
		op_put_text(b, "</thread>\n");
	}
	op_put_text(b, "</process>\n");
}

static op_must_check struct op_error *put_tree(struct xml_writer *x)
{
	bool by_thread = x->result->columns.v[0].tgid != OP_NONE;
	struct slice all = { .first = x->rows.v, .end = x->rows.v + x->rows.n };

	for (; all.from < x->result->columns.n; all.from = all.to) {
		all.to = run_end(x->result, all.from, false);
		for (struct slice app = { 0 }; next_rows(&app, all, false);) {
			if (!is_empty(app))
				(by_thread ? put_process : put_binary)(x, app);
			OP_TRY(op_write_buffer(x->report->out, &x->text));
		}
	}
	return NULL;
}

static void put_location(struct op_buffer *b, const char *file, uint32_t line)
{
	if (file)
		op_put_attribute(b, "file", file);
	op_put_format(b, " line=\"%" PRIu32 "\"", line);
}

static void list_symbol(struct xml_writer *x, const struct op_row *row)
{
	uint32_t id = op_table_find(&x->ids, &row);
	struct symbol_id *entry = id == OP_NONE ? NULL : op_table_at(&x->ids, id);

	if (!entry || entry->listed)
		return;
	entry->listed = true;
	op_put_format(&x->text, "<symboldata  id=\"%" PRIu32 "\" ", id);
	op_put_attribute(&x->text, "name", row->symbol->name);
	if (row->symbol->file)
		put_location(&x->text, row->symbol->file, row->symbol->line);
	op_put_format(&x->text, "  startingaddr=\"%08" PRIx64 "\"/>\n", row->symbol->vaddr);
}

static void put_symbol_table(struct xml_writer *x)
{
	op_put_text(&x->text, "<symboltable>\n");
	op_vec_each(it, &x->rows) {
		const struct op_row *row = *it;

		list_symbol(x, row);
		for (size_t i = 0; i < row->n_callers; i++)
			list_symbol(x, row->callers[i].row);
		for (size_t i = 0; i < row->n_callees; i++)
			list_symbol(x, row->callees[i].row);
	}
	op_put_text(&x->text, "</symboltable>\n");
}

static op_must_check struct op_error *put_detail(struct xml_writer *x, const struct op_row *row,
						 const struct op_address *address, size_t column,
						 size_t id)
{
	struct op_source_frame source = { 0 };
	const char *own = row->symbol->file;

	if (x->report->debug_info || row->symbol->flags & OP_SYMBOL_RUNTIME)
		OP_TRY(op_result_line(x->result, address->site, &source));
	op_put_format(&x->text, "<detaildata  id=\"%zu\"  vmaoffset=\"%08" PRIx64 "\"", id,
		      op_result_vaddr(row->image, address->offset));
	if (source.file)
		put_location(&x->text, own && !strcmp(own, source.file) ? NULL : source.file,
			     source.line);
	op_put_text(&x->text, ">\n");
	put_count(x, column, address->self[column], "<count  class=\"\">");
	op_put_text(&x->text, "</detaildata>\n");
	return NULL;
}

static op_must_check struct op_error *put_details(struct xml_writer *x, const struct op_row *row,
						  uint32_t id)
{
	size_t n = 0;

	op_put_format(&x->text, "<symboldetails  id=\"%" PRIu32 "\">\n", id);
	for (size_t column = 0; column < x->result->columns.n; column++)
		for (size_t i = 0; row->self[column] && i < row->n_addresses; i++)
			if (row->addresses[i].self[column])
				OP_TRY(put_detail(x, row, &row->addresses[i], column, n++));
	op_put_text(&x->text, "</symboldetails>\n");
	return NULL;
}

/* Writes a function's machine code in hexadecimal, or nothing if it cannot be read. */
static op_must_check struct op_error *put_bytes(struct xml_writer *x, const struct op_row *row,
						uint32_t id)
{
	static const char digits[] = "0123456789ABCDEF";
	const struct op_symbol *symbol = row->symbol;
	struct op_binary *binary;

	if (!symbol->size || symbol->size > BYTES_MAX || symbol->flags & OP_SYMBOL_RUNTIME)
		return NULL;

	op_auto_free uint8_t *code = malloc(symbol->size);

	OP_TRY(code ? op_result_binary(x->result, symbol->image, &binary) : op_error_nomem());
	if (op_failed(op_binary_read(binary, symbol->start, code, symbol->size)))
		return NULL;
	op_put_format(&x->text, "<bytes  id=\"%" PRIu32 "\">\n", id);
	for (size_t i = 0; i < symbol->size; i++) {
		op_put_bytes(&x->text, &digits[code[i] >> 4], 1);
		op_put_bytes(&x->text, &digits[code[i] & 15], 1);
	}
	op_put_text(&x->text, "</bytes>\n");
	return NULL;
}

static op_must_check struct op_error *put_table(
	struct xml_writer *x, const char *element,
	op_must_check struct op_error *(*put)(struct xml_writer *, const struct op_row *, uint32_t))
{
	op_put_format(&x->text, "<%s>\n", element);
	for (uint32_t id = 0; id < x->ids.n; id++) {
		OP_TRY(put(x, ((struct symbol_id *)op_table_at(&x->ids, id))->row, id));
		OP_TRY(op_write_buffer(x->report->out, &x->text));
	}
	op_put_format(&x->text, "</%s>\n", element);
	return NULL;
}

static op_must_check struct op_error *make_rows(struct xml_writer *x)
{
	const struct op_report *report = x->report;

	OP_TRY(op_rows_by_symbol(x->result,
				 (report->details ? OP_ROWS_DETAILS : 0) |
					 (report->callgraph ? OP_ROWS_CALLS : 0),
				 &x->rows));
	op_vec_keep(row, &x->rows, op_report_shows(report, *row, x->rows.totals));
	op_rows_sort(&x->rows,
		     &(struct op_order){ .keys = { OP_SORT_APP, OP_SORT_IMAGE }, .n = 2 });
	x->classes = op_rows_alloc(&x->rows, x->result->columns.n, sizeof(*x->classes));
	x->sums = op_rows_alloc(&x->rows, x->result->columns.n, sizeof(*x->sums));
	return x->classes && x->sums ? NULL : op_error_nomem();
}

struct op_error *op_report_xml(const struct op_report *report)
{
	op_cleanup(xml_deinit) struct xml_writer x = {
		.report = report,
		.result = report->result,
		.ids = OP_TABLE_INIT(struct symbol_id, offsetof(struct symbol_id, listed)),
	};

	OP_TRY(make_rows(&x));
	op_put_xml_head(&x.text, report, x.classes);
	if (x.rows.n)
		OP_TRY(put_tree(&x));
	put_symbol_table(&x);
	if (report->details) {
		OP_TRY(put_table(&x, "detailtable", put_details));
		OP_TRY(put_table(&x, "bytestable", put_bytes));
	}
	op_put_text(&x.text, "</profile>\n");
	return op_write_buffer(report->out, &x.text);
}
