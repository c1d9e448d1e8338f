// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/opreport/text/symbol_table.h"

#include <inttypes.h>
#include <math.h>

#include "libop/base/text.h"
#include "libop/query/compare.h"
#include "utils/common/layout.h"

/* What a field needs in order to be shown. */
enum field_condition {
	ALWAYS = 0,
	ADDRESSES = 1 << 0,
	ACCUMULATED = 1 << 1,
	COMPARED = 1 << 2,
	LINES = 1 << 3,
	DEPENDENTS = 1 << 4,
	SEVERAL_APPS = 1 << 5,
	CHILDREN = 1 << 6,
	SELF_COMPARED = 1 << 7, /* a comparison without --children */
};

enum field_scope {
	/* Adjacent fields of this scope repeat together, once for each column. */
	LINE, /* once in every line */
	COLUMN,
	NAME /* once in every line but those of addresses */
};

struct table_cell {
	const struct op_symbol_table *table;
	const struct op_line *line;
	struct op_source_frame source;
	size_t column;
};

/* With --children, a comparison is of the totals. */
static uint64_t compared_value(const struct op_row *row, size_t column, bool old)
{
	if (row->total)
		return (old ? row->old_total : row->total)[column];
	return (old ? row->old_self : row->self)[column];
}

/* Whether the function has samples only on the old side of a comparison. */
static bool is_gone(const struct op_row *row, size_t column)
{
	return row->old_self && compared_value(row, column, true) &&
	       !compared_value(row, column, false);
}

/* OProfile shows such a function's old samples in place of its new ones. */
static bool shows_old_samples(const struct op_row *row, size_t column)
{
	return is_gone(row, column) && !row->total;
}

/* How much the share has changed, in percent of itself. */
static double change_of(const struct op_symbol_table *table, const struct op_row *row,
			size_t column)
{
	double before = op_percent(compared_value(row, column, true), table->old_totals[column]);
	double after = op_percent(compared_value(row, column, false), table->rows.totals[column]);

	return before == after ? 0 : before ? 100 * (after - before) / before : INFINITY;
}

static void put_address(struct op_buffer *b, const struct table_cell *c)
{
	const struct op_line *line = c->line;

	op_put_format(b, "%0*" PRIx64, c->table->address_digits,
		      line->address ? op_result_vaddr(line->row->image, line->address->offset) :
				      line->row->symbol->vaddr);
}

static void put_samples(struct op_buffer *b, const struct table_cell *c)
{
	const struct op_row *row = c->line->row;

	op_put_format(
		b, "%" PRIu64,
		(shows_old_samples(row, c->column) ? row->old_self : c->line->values)[c->column]);
}

static void put_total(struct op_buffer *b, const struct table_cell *c)
{
	op_put_format(b, "%" PRIu64, c->line->row->total[c->column]);
}

static void put_total_share(struct op_buffer *b, const struct table_cell *c)
{
	op_put_percent(b, c->line->row->total[c->column], c->line->group->whole[c->column]);
}

static void put_old_total(struct op_buffer *b, const struct table_cell *c)
{
	op_put_format(b, "%" PRIu64, c->line->row->old_total[c->column]);
}

static void put_old_total_share(struct op_buffer *b, const struct table_cell *c)
{
	op_put_percent(b, c->line->row->old_total[c->column], c->table->old_totals[c->column]);
}

static void put_old_samples(struct op_buffer *b, const struct table_cell *c)
{
	op_put_format(b, "%" PRIu64, c->line->row->old_self[c->column]);
}

static void put_sum(struct op_buffer *b, const struct table_cell *c)
{
	op_put_format(b, "%" PRIu64, c->line->group->sums[c->column]);
}

static void put_share(struct op_buffer *b, const struct table_cell *c)
{
	if (shows_old_samples(c->line->row, c->column))
		op_put_text(b, "---");
	else
		op_put_percent(b, c->line->values[c->column], c->line->group->whole[c->column]);
}

static void put_summed_share(struct op_buffer *b, const struct table_cell *c)
{
	const struct op_line_group *group = c->line->group;

	op_put_percent(b, group->sums[c->column], group->whole[c->column]);
}

static void put_change(struct op_buffer *b, const struct table_cell *c)
{
	const struct op_result *result = c->table->report->result;
	const struct op_row *row = c->line->row;
	double change = change_of(c->table, row, c->column);

	if (is_gone(row, c->column))
		op_put_text(b, "---");
	else if (isinf(change))
		op_put_text(b, "+++");
	else
		op_put_change(b, change);
	if (!(result->profile.traits & OP_CLASSIC_REPORTS) &&
	    op_is_noise(result, c->column, compared_value(row, c->column, true),
			compared_value(row, c->column, false)))
		op_put_text(b, "~");
}

static void put_location(struct op_buffer *b, const struct table_cell *c)
{
	const char *file = c->source.file;

	if (!file) {
		op_put_text(b, "(no location information)");
		return;
	}
	op_put_printable(b, c->table->report->long_filenames ? file : op_basename(file), NULL);
	op_put_format(b, ":%" PRIu32, c->source.line);
}

static void put_file_name(struct op_buffer *b, const struct table_cell *c, const char *name)
{
	const struct op_result *result = c->table->report->result;
	const struct op_result_image *image = c->line->row->image;
	bool is_new = image->index < result->images.n && image == &result->images.v[image->index];

	op_put_image_name(b, is_new ? result : result->old, name, c->table->report->long_filenames);
}

static void put_whole_place(struct op_buffer *b, const struct op_symbol *symbol)
{
	op_put_printable(b, symbol->file, NULL);
	if (symbol->needs_line)
		op_put_format(b, ":%" PRIu32, symbol->line);
}

static void put_image(struct op_buffer *b, const struct table_cell *c)
{
	const struct op_symbol *symbol = c->line->row->symbol;

	if (!symbol->place)
		put_file_name(b, c, c->line->row->image->name);
	else if (c->table->report->long_filenames && symbol->file)
		put_whole_place(b, symbol);
	else
		op_put_printable(b, symbol->place, NULL);
}

static void put_app(struct op_buffer *b, const struct table_cell *c)
{
	put_file_name(b, c, c->line->row->app);
}

static void put_symbol(struct op_buffer *b, const struct table_cell *c)
{
	op_put_printable(b, c->line->row->symbol->name, NULL);
	if (c->line->self)
		op_put_text(b, " [self]");
}

static const struct table_field {
	const char *title;
	size_t width;
	uint32_t condition;
	enum field_scope scope;
	void (*put)(struct op_buffer *b, const struct table_cell *cell);
} fields[] = {
	{ "vma", 9, ADDRESSES, LINE, put_address },
	{ "total", 9, CHILDREN, COLUMN, put_total },
	{ "total %", 9, CHILDREN, COLUMN, put_total_share },
	{ "old total", 10, CHILDREN | COMPARED, COLUMN, put_old_total },
	{ "old %", 9, CHILDREN | COMPARED, COLUMN, put_old_total_share },
	{ "diff %", 10, CHILDREN | COMPARED, COLUMN, put_change },
	{ "samples", 9, ALWAYS, COLUMN, put_samples },
	{ "cum. samples", 14, ACCUMULATED, COLUMN, put_sum },
	{ "%", 9, ALWAYS, COLUMN, put_share },
	{ "cum. %", 11, ACCUMULATED, COLUMN, put_summed_share },
	{ "diff %", 10, SELF_COMPARED, COLUMN, put_change },
	{ "old samples", 12, CHILDREN | COMPARED, COLUMN, put_old_samples },
	{ "linenr info", 28, LINES, LINE, put_location },
	{ "image name", 25, DEPENDENTS, NAME, put_image },
	{ "app name", 25, SEVERAL_APPS, NAME, put_app },
	{ "symbol name", 0, ALWAYS, NAME, put_symbol },
};

/* Writes one line, or the titles if @cell has no line. */
static op_must_check struct op_error *put_fields(struct op_symbol_table *table,
						 struct table_cell *cell)
{
	const struct table_field *const end = fields + OP_ARRAY_SIZE(fields), *repeat = NULL,
					*last = NULL;
	struct op_buffer *b = &table->text;
	size_t start = 0;

	for (const struct table_field *field = fields; field < end; field++) {
		if (field->scope == COLUMN)
			repeat = repeat ?: field;
		else if (repeat && ++cell->column < table->report->result->columns.n)
			field = repeat;
		else
			repeat = NULL;
		if (field->condition & ~table->shown ||
		    (field->scope == NAME && cell->line && cell->line->address))
			continue;
		if (last)
			op_put_padding(b, start, last->width);
		start = b->size;
		last = field;
		if (cell->line)
			field->put(b, cell);
		else
			op_put_text(b, field->title);
	}
	/* A line of a runtime's function has no address to be known by. */
	if (last && cell->line && cell->line->address && cell->line->row->symbol->place &&
	    !(table->shown & LINES)) {
		op_put_padding(b, start, last->width);
		put_location(b, cell);
	}
	op_put_text(b, "\n");
	return op_write_buffer(table->report->out, b);
}

struct op_error *op_symbol_table_line(struct op_symbol_table *table, const struct op_line *line)
{
	const struct op_symbol *symbol = line->row->symbol;
	struct table_cell cell = { .table = table,
				   .line = line,
				   .source = { .file = symbol->file, .line = symbol->line } };

	if (line->address && (table->shown & LINES || symbol->place))
		OP_TRY(op_result_line(table->report->result, line->address->site, &cell.source));
	for (size_t i = 0; i < table->report->result->columns.n; i++)
		line->group->sums[i] += line->values[i];
	op_put_text(&table->text, line->indented ? "  " : "");
	return put_fields(table, &cell);
}

struct op_error *op_line_group_begin(struct op_symbol_table *table, struct op_line_group *group,
				     const uint64_t *whole)
{
	size_t n = table->report->result->columns.n;

	group->whole = table->report->global_percent ? table->rows.totals : whole;
	group->sums = group->sums ?: op_rows_alloc(&table->rows, n, sizeof(uint64_t));
	OP_TRY_ALLOC(group->sums);
	memset(group->sums, 0, n * sizeof(uint64_t));
	return NULL;
}

/* In a comparison the threshold applies to the change, so a new function always passes. */
static bool passes_threshold(const struct op_symbol_table *table, const struct op_row *row)
{
	if (!row->old_self)
		return op_report_shows(table->report, row, table->rows.totals);
	for (size_t i = 0; i < table->report->result->columns.n; i++)
		if (fabs(change_of(table, row, i)) >= table->report->args.threshold)
			return true;
	return false;
}

static bool needs_64_bits(const struct op_row *row)
{
	uint64_t last = row->n_addresses ? row->addresses[row->n_addresses - 1].offset : 0;

	return row->symbol->vaddr >> 32 || (last && op_result_vaddr(row->image, last) >> 32);
}

static void choose_fields(struct op_symbol_table *table)
{
	const struct op_report *report = table->report;
	const char *app = NULL;

	table->shown = (report->show_address || report->details ? ADDRESSES : 0) |
		       (report->accumulated ? ACCUMULATED : 0) | (report->children ? CHILDREN : 0) |
		       (report->result->old ? COMPARED : 0) | (report->debug_info ? LINES : 0);
	if (report->result->old && !report->children)
		table->shown |= SELF_COMPARED;
	table->address_digits = 8;
	op_vec_each(it, &table->rows) {
		const struct op_row *row = *it;

		if (row->symbol->flags & OP_SYMBOL_MARK)
			continue;
		/* Each side of a comparison has its own string pool, so compare the text. */
		if (app && row->app != app &&
		    (!report->result->old || strcmp(op_basename(row->app), op_basename(app)) != 0))
			table->shown |= SEVERAL_APPS;
		if (row->app != row->image->name || row->symbol->place)
			table->shown |= DEPENDENTS;
		if (needs_64_bits(row))
			table->address_digits = 16;
		app = row->app;
	}
}

struct op_error *op_symbol_table_begin(struct op_symbol_table *table,
				       const struct op_report *report, uint32_t rows_flags)
{
	const struct op_result *result = report->result;
	struct op_rows *rows = &table->rows;

	table->report = report;
	OP_TRY(op_rows_by_symbol(result, rows_flags | (result->old ? OP_ROWS_COMPARED : 0), rows));
	table->old_totals = op_rows_alloc(rows, result->columns.n, sizeof(uint64_t));
	OP_TRY_ALLOC(table->old_totals);
	op_vec_each(row, rows)
		for (size_t i = 0; (*row)->old_self && i < result->columns.n; i++)
			table->old_totals[i] += (*row)->old_self[i];
	op_vec_keep(row, rows, passes_threshold(table, *row));
	op_rows_sort(rows, &report->order);
	choose_fields(table);
	if (report->no_header)
		return NULL;
	op_put_header(&table->text, result, "");
	return put_fields(table, &(struct table_cell){ .table = table });
}

void op_symbol_table_deinit(struct op_symbol_table *table)
{
	op_rows_deinit(&table->rows);
	op_buffer_deinit(&table->text);
}
