// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/opreport/page/code.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "libop/base/hash.h"
#include "libop/base/search.h"
#include "libop/disasm/listing.h"
#include "libop/disasm/source.h"
#include "utils/common/annotated.h"
#include "utils/opreport/export/json_writer.h"

enum {
	FUNCTIONS_MAX = 20,
	HOT_REGIONS = 8,
	WHOLE_MAX = 80, /* a function with more instructions shows only its hot regions */
	ASKED_WHOLE_MAX = 5000, /* the same, for a function that is asked for */
	CONTEXT_LINES = 2,
	SCRIPT_LINES = 20,
	TAB_WIDTH = 8,
	LINE_MAX_BYTES = 1000,
	ID_BITS = 40
};

struct sampled_line {
	const char *file;
	uint32_t line;
	const uint64_t *values;
};

typedef OP_VEC(struct sampled_line) sampled_lines;

struct code_writer {
	struct op_buffer *b;
	const struct op_result *result;
	struct op_code *code;
	struct op_rows rows;
	struct op_sources sources;
	bool whole; /* lines and instructions without samples are wanted too */
};

static void writer_deinit(struct code_writer *w)
{
	op_sources_deinit(&w->sources);
	op_rows_deinit(&w->rows);
	op_code_destroyp(&w->code);
}

/* Appends [label, text, count for each event...]. A file name or a gap has an empty label. */
static void put_line(struct code_writer *w, const char *label, const char *text,
		     const uint64_t *values)
{
	op_auto_buffer struct op_buffer expanded = { 0 };

	for (size_t i = 0; text[i] && i < LINE_MAX_BYTES; i++) {
		if (text[i] == '\t')
			op_put_format(&expanded, "%*s",
				      TAB_WIDTH - (int)(expanded.size % TAB_WIDTH), "");
		else
			op_put_bytes(&expanded, &text[i], 1);
	}
	if (strlen(text) > LINE_MAX_BYTES)
		op_put_text(&expanded, "...");
	op_json_open(w->b, NULL, "[");
	op_json_text(w->b, NULL, label);
	op_json_text(w->b, NULL, op_buffer_text(&expanded));
	for (size_t i = 0; values && i < w->result->columns.n; i++)
		op_json_number(w->b, NULL, values[i]);
	op_put_text(w->b, "]");
}

static op_must_check struct op_error *put_assembly(struct code_writer *w,
						   const struct op_listing *listing)
{
	op_auto_page struct op_page page = { 0 };
	char address[24];

	op_vec_each(instruction, &listing->instructions) {
		OP_TRY(op_page_end_line(&page, instruction->self, false));
		page.lines.v[page.lines.n - 1].loop = instruction->loop;
	}
	if (page.lines.n > (w->whole ? ASKED_WHOLE_MAX : WHOLE_MAX))
		op_pages_keep_hot(&page, 1, HOT_REGIONS);
	op_json_open(w->b, "assembly", "[");
	for (size_t i = 0; i < page.lines.n; i++) {
		const struct op_instruction *at = &listing->instructions.v[i];

		snprintf(address, sizeof(address), "%" PRIx64, at->address);
		if (!page.lines.v[i].hidden)
			put_line(w, address, at->text, at->self);
		else if (!i || !page.lines.v[i - 1].hidden)
			put_line(w, "", "...", NULL);
	}
	op_put_text(w->b, "]");
	return NULL;
}

OP_DEFINE_ORDER(compare_lines, struct sampled_line,
		strcmp(a->file, b->file) ?: op_cmp(a->line, b->line))

/* Appends the sampled lines of one file, from @next to @end, with a few lines around each. */
static op_must_check struct op_error *put_file(struct code_writer *w,
					       const struct op_source_text *source,
					       const struct sampled_line *next,
					       const struct sampled_line *end)
{
	op_auto_vec op_values sum = { 0 };
	uint32_t until = 0;
	char number[16];

	put_line(w, "", next->file, NULL);
	for (uint32_t line = 1; line <= source->lines.n && (next < end || line <= until); line++) {
		if (line > until && line + CONTEXT_LINES < next->line) {
			line = op_min(next->line - CONTEXT_LINES, (uint32_t)source->lines.n);
			if (until)
				put_line(w, "", "...", NULL);
		}
		sum.n = 0;
		for (; next < end && next->line == line; next++) {
			if (next->values)
				OP_TRY(op_vec_resize(&sum, w->result->columns.n));
			for (size_t i = 0; next->values && i < sum.n; i++)
				sum.v[i] += next->values[i];
			until = line + CONTEXT_LINES;
		}
		snprintf(number, sizeof(number), "%" PRIu32, line);
		put_line(w, number, source->lines.v[line - 1], sum.n ? sum.v : NULL);
	}
	return NULL;
}

static bool is_own_file(const struct op_listing *listing, const struct op_instruction *at)
{
	const char *own = listing->instructions.v[0].file;

	return own && !strcmp(own, at->file) && listing->instructions.n <= ASKED_WHOLE_MAX;
}

/* The end of a runtime's function is not known, so this adds its first lines. */
static op_must_check struct op_error *add_script_lines(sampled_lines *lines,
						       const struct op_row *row)
{
	for (uint32_t i = 0; i < SCRIPT_LINES; i++)
		OP_TRY(op_vec_push(lines, (struct sampled_line){ .file = row->symbol->file,
								 .line = row->symbol->line + i }));
	return NULL;
}

/* A runtime's function has no instructions, so its @listing is empty. */
static op_must_check struct op_error *put_source(struct code_writer *w, const struct op_row *row,
						 const struct op_listing *listing)
{
	op_auto_vec sampled_lines lines = { 0 };
	const struct op_source_text *source;

	for (size_t i = 0; row->symbol->place && row->symbol->file && i < row->n_addresses; i++)
		if (row->addresses[i].offset)
			OP_TRY(op_vec_push(
				&lines,
				(struct sampled_line){ .file = row->symbol->file,
						       .line = (uint32_t)row->addresses[i].offset,
						       .values = row->addresses[i].self }));
	if (w->whole && row->symbol->place && row->symbol->file && row->symbol->line)
		OP_TRY(add_script_lines(&lines, row));
	op_vec_each(at, &listing->instructions)
		if (at->file && at->line && (at->self || (w->whole && is_own_file(listing, at))))
			OP_TRY(op_vec_push(&lines, (struct sampled_line){ .file = at->file,
									  .line = at->line,
									  .values = at->self }));
	op_vec_sort(&lines, compare_lines);
	op_json_open(w->b, "source", "[");
	for (size_t first = 0, end = 0; first < lines.n; first = end) {
		while (end < lines.n && !strcmp(lines.v[end].file, lines.v[first].file))
			end++;
		OP_TRY(op_sources_get(&w->sources, row->symbol->image, lines.v[first].file,
				      &source));
		if (source->path)
			OP_TRY(put_file(w, source, lines.v + first, lines.v + end));
	}
	op_put_text(w->b, "]");
	return NULL;
}

/* Returns the reason why the source of a runtime's function cannot be shown, or NULL. */
static op_must_check struct op_error *check_script(struct code_writer *w,
						   const struct op_symbol *symbol)
{
	const struct op_source_text *source;

	if (!symbol->file)
		return op_error_new(ENOENT, "--native shows the code that ran it",
				    "it is in no source file");
	OP_TRY(op_sources_get(&w->sources, symbol->image, symbol->file, &source));
	if (source->path)
		return NULL;
	return op_error_new(ENOENT,
			    "'opannotate --source --search-dirs=DIR' looks for it elsewhere",
			    "%s is missing or private", symbol->file);
}

/* Appends the members of an object that has been opened. */
static op_must_check struct op_error *put_function(struct code_writer *w, const struct op_row *row)
{
	op_auto_listing struct op_listing listing = { 0 };
	struct op_error *err =
		row->symbol->flags & OP_SYMBOL_RUNTIME ?
			check_script(w, row->symbol) :
			op_code_list(w->code, row, OP_LIST_LINES | OP_LIST_DEMANGLED, &listing);

	if (!err)
		return put_source(w, row, &listing) ?: put_assembly(w, &listing);
	op_json_text(w->b, "message", err->message);
	op_json_text(w->b, "cure", err->cure);
	op_error_destroy(err);
	return NULL;
}

static uint64_t hash_text(const char *text, uint64_t seed)
{
	return XXH3_64bits_withSeed(text, strlen(text), seed);
}

uint64_t op_page_function_id(const struct op_symbol *symbol, const char *name)
{
	uint64_t hash = hash_text(symbol ? symbol->mangled : name, 0);

	if (symbol) {
		struct op_function_key key = op_function_key(symbol, NULL);

		hash = hash_text(symbol->image->ident->path, hash + key.start + key.definition);
		hash = symbol->flags & OP_SYMBOL_RUNTIME ? hash_text(symbol->file ?: "", hash) :
							   op_hash_mix(hash, key.build);
	}
	return hash >> (64 - ID_BITS);
}

/* Fills a zeroed @w, with its rows sorted. */
static op_must_check struct op_error *writer_init(struct code_writer *w, struct op_buffer *b,
						  const struct op_result *result, uint32_t flags)
{
	w->b = b;
	w->result = result;
	w->sources = (struct op_sources){ .result = result, .optional = true };
	OP_TRY(op_code_create(result, &w->code));
	OP_TRY(op_rows_by_symbol(result, OP_ROWS_ADDRESSES | OP_ROWS_ALL_APPS | flags, &w->rows));
	op_rows_sort(&w->rows, &(struct op_order){ 0 });
	return NULL;
}

struct op_error *op_page_put_hottest_code(struct op_buffer *b, struct op_calltree *tree)
{
	const struct op_result *result = tree->sides[OP_SIDE_NEW];
	op_cleanup(writer_deinit) struct code_writer w = { 0 };
	uint32_t function;

	OP_TRY(writer_init(&w, b, result, 0));
	op_json_open(b, "code", "[");
	for (size_t i = 0; i < w.rows.n && i < FUNCTIONS_MAX; i++) {
		const struct op_row *row = w.rows.v[i];

		OP_TRY(op_calltree_function(tree, OP_SIDE_NEW,
					    (uint32_t)(row->symbol - result->symbols.v), row->app,
					    &function));
		op_json_open(b, NULL, "{");
		op_json_number(b, "function", function);
		OP_TRY(put_function(&w, row));
		op_put_text(b, "}");
	}
	op_put_text(b, "]");
	return NULL;
}

struct op_error *op_page_put_code(struct op_buffer *b, const struct op_result *result, uint64_t id)
{
	op_cleanup(writer_deinit) struct code_writer w = { .whole = true };

	OP_TRY(writer_init(&w, b, result, result->want & OP_WANT_CALLS ? OP_ROWS_INCLUSIVE : 0));
	op_vec_each(row, &w.rows) {
		if (op_page_function_id((*row)->symbol, "") != id)
			continue;
		op_json_open(b, NULL, "{");
		OP_TRY(put_function(&w, *row));
		op_put_text(b, "}");
		return op_buffer_error(b);
	}
	return op_error_new(ENODATA, "select a time in which it ran",
			    "that function is in no selected stack");
}
