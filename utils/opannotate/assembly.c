// SPDX-License-Identifier: GPL-2.0-or-later
/* opannotate --assembly: a page for each function, laid out as objdump does. */
#include <inttypes.h>
#include <string.h>

#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/disasm/decode.h"
#include "utils/opannotate/annotate.h"

#define PRECEDING_MAX 5 /* the longest run of source lines shown above an instruction */

struct assembly_writer {
	struct op_annotation *a;
	const struct op_row *row;
	const struct op_listing *listing;
	struct op_page *page;
	const char *file; /* the file and line that were printed last */
	uint32_t line;
	uint32_t last_own_line; /* the highest line printed from the function's own file */
};

static op_must_check struct op_error *put_heading(struct assembly_writer *w)
{
	const struct op_bytes *bytes = &w->listing->bytes;
	struct op_page *page = w->page;
	struct op_buffer *b = &page->text;

	OP_TRY(op_page_end_line(page, NULL, false));
	op_put_printable(b, bytes->path, NULL);
	op_put_format(b, ":     file format %s", op_format_name(bytes->machine, bytes->word_size));
	for (int i = 0; i < 3; i++)
		OP_TRY(op_page_end_line(page, NULL, false));
	op_put_between(b, "Disassembly of section ", bytes->section, ":");
	for (int i = 0; i < 2; i++)
		OP_TRY(op_page_end_line(page, NULL, false));
	op_put_format(b, "%0*" PRIx64 " <", 2 * bytes->word_size,
		      w->listing->instructions.v[0].address);
	op_put_between(b, "", w->row->symbol->mangled, ">:");
	op_put_total(b, &w->a->style, w->row->symbol->name, w->row->self);
	page->n_head = page->lines.n + 1;
	return op_page_end_line(page, NULL, true);
}

/*
 * Prints the source line of the instruction @at, unless it has just been printed. A few lines that
 * produced no code are printed before it, and a line from another file is labelled as such.
 */
static op_must_check struct op_error *put_source(struct assembly_writer *w,
						 const struct op_instruction *at)
{
	const char *own_file = w->listing->instructions.v[0].file;
	const struct op_source_text *source;
	uint32_t first = at->line;

	if (!at->file || !at->line ||
	    (at->line == w->line && w->file && !strcmp(at->file, w->file)))
		return NULL;
	w->file = at->file;
	w->line = at->line;
	OP_TRY(op_sources_get(&w->a->sources, w->row->symbol->image, at->file, &source));
	if (at->line > source->lines.n)
		return NULL;

	bool inlined = !own_file || strcmp(at->file, own_file) != 0;

	if (!inlined && at->line > w->last_own_line) {
		if (!w->last_own_line)
			first = op_max(first - 1, 1U);
		else if (at->line - w->last_own_line <= PRECEDING_MAX)
			first = w->last_own_line + 1;
		w->last_own_line = at->line;
	}
	for (uint32_t line = first; line <= at->line; line++) {
		op_put_source_line(&w->page->text, source->lines.v[line - 1]);
		if (inlined) {
			op_put_between(&w->page->text, " /* ", op_basename(at->file), "");
			op_put_format(&w->page->text, ":%" PRIu32 " */", line);
		}
		OP_TRY(op_page_end_line(w->page, NULL, false));
		w->page->lines.v[w->page->lines.n - 1].source = true;
	}
	return NULL;
}

/* objdump drops leading zeros in groups of four, as far as the section's last address allows. */
static int address_width(const struct op_bytes *bytes)
{
	int all = 2 * bytes->word_size;
	int bits = 64 - __builtin_clzll(bytes->section_end | 1);
	int zeros = all - (bits + 3) / 4;

	return zeros > 0 ? all - ((zeros - 1) & ~3) : all;
}

static op_must_check struct op_error *put_instructions(struct assembly_writer *w)
{
	op_auto_vec OP_VEC(uint32_t) line_of = { 0 };
	const struct op_listing *listing = w->listing;
	struct op_page *page = w->page;
	int width = address_width(&listing->bytes);

	op_vec_each(instruction, &listing->instructions) {
		bool loops = w->a->hot && instruction->loop != OP_NONE;

		OP_TRY(put_source(w, instruction));
		OP_TRY(op_vec_push(&line_of, (uint32_t)page->lines.n));
		op_put_format(&page->text, "%*" PRIx64 ":\t%s", width, instruction->address,
			      instruction->text);
		if (loops)
			op_put_format(&page->text, "  <-- loop back to %" PRIx64,
				      listing->instructions.v[instruction->loop].address);
		OP_TRY(op_page_end_line(page, instruction->self, false));
		if (loops)
			page->lines.v[page->lines.n - 1].loop = line_of.v[instruction->loop];
	}
	return NULL;
}

static op_must_check struct op_error *show_function(struct op_annotation *a,
						    const struct op_row *row,
						    const struct op_result_image **last)
{
	op_auto_listing struct op_listing listing = { 0 };
	op_auto_page struct op_page page = { 0 };
	struct assembly_writer w = { .a = a, .row = row, .listing = &listing, .page = &page };
	/* objdump needs an address range, and a symbol without bounds has none. */
	bool by_objdump = a->objdump_params.n && op_symbol_has_bounds(row->symbol);
	uint32_t flags =
		(a->source && !by_objdump ? OP_LIST_LINES : 0) | (a->hot ? OP_LIST_DEMANGLED : 0);
	struct op_error *err = op_code_list(a->code, row, flags, &listing);
	struct op_binary *binary;

	if (err || !listing.instructions.n) {
		op_annotation_leave_out(a, row, err);
		return NULL;
	}
	if (a->source && !a->sources.optional)
		op_annotation_leave_out(a, row,
					op_code_lines(a->code, row->symbol->image, &binary));
	/* OProfile's layout repeats the preamble for each image. */
	if (!a->hot && row->image != *last)
		a->preamble_printed = false;
	*last = row->image;
	if (by_objdump) {
		OP_TRY(op_annotate_by_objdump(a, row, &listing, &page));
	} else {
		OP_TRY(put_heading(&w));
		OP_TRY(put_instructions(&w));
	}
	return op_annotation_add(a, &page);
}

static uint64_t peak_of(const struct op_row *row)
{
	uint64_t peak = 0;

	for (size_t i = 0; i < row->n_addresses; i++)
		peak = op_max(peak, row->addresses[i].self[0]);
	return peak;
}

struct ranked_function {
	uint64_t rank, order;
	const struct op_row *row;
};

OP_DEFINE_ORDER(compare_ranks, struct ranked_function,
		op_cmp(b->rank, a->rank) ?: op_cmp(a->order, b->order))

/*
 * Functions are grouped by image, and the images are ordered by their hottest function. With --hot,
 * functions are ordered by their hottest instruction instead: the N hottest regions lie in the
 * first N of them, so no others need to be disassembled.
 */
struct op_error *op_annotate_assembly(struct op_annotation *a)
{
	op_auto_vec OP_VEC(struct ranked_function) ranked = { 0 };
	op_auto_vec OP_VEC(uint64_t) image_rank = { 0 };
	const struct op_result_image *last = NULL;

	OP_TRY(op_vec_resize(&image_rank, a->result->images.n));
	for (size_t i = 0; i < a->rows.n; i++) {
		const struct op_row *row = a->rows.v[i];
		uint64_t *rank = &image_rank.v[row->image->index];

		*rank = *rank ?: a->rows.n - i;
		if (op_annotation_shows(a, row->self) && !(row->symbol->flags & OP_SYMBOL_RUNTIME))
			OP_TRY(op_vec_push(&ranked, (struct ranked_function){
							    .rank = a->hot ? peak_of(row) : *rank,
							    .order = i,
							    .row = row }));
	}
	op_vec_sort(&ranked, compare_ranks);
	op_vec_each(next, &ranked)
		if (!a->hot || a->n_pages < a->hot)
			OP_TRY(show_function(a, next->row, &last));
	return NULL;
}
