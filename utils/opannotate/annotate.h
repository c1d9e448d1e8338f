/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The state of an opannotate run, which the source mode and the assembly mode share. */
#ifndef OP_UTILS_OPANNOTATE_ANNOTATE_H
#define OP_UTILS_OPANNOTATE_ANNOTATE_H

#include "libop/disasm/listing.h"
#include "libop/disasm/source.h"
#include "utils/common/annotated.h"
#include "utils/common/query_args.h"

/* How the counts in the margin are shown. */
struct op_page_style {
	size_t n_columns;
	const uint64_t *totals;
	bool colour;
};

struct op_annotation {
	struct op_query_args args;
	int source, assembly;
	size_t hot; /* the number of hot regions to show; 0 shows everything */
	char *output_dir;
	struct op_words search_dirs, base_dirs, include_files, exclude_files;
	struct op_words objdump_params; /* if any are given, objdump does the disassembly */

	struct op_result *result;
	struct op_code *code;
	struct op_rows rows; /* the sampled functions with their addresses, hottest first */
	struct op_sources sources;
	struct op_page_style style;
	struct op_buffer preamble; /* the comment that describes the run */
	bool preamble_printed; /* the preamble need not be printed before the next page */
	OP_VEC(struct op_page) kept_pages; /* for --hot, which compares all pages at the end */
	size_t n_pages;
	OP_VEC(struct op_error *) left_out; /* for each image, why it cannot be shown, or NULL */
};

/* Whether @values reach the threshold in some column. */
bool op_annotation_shows(const struct op_annotation *a, const uint64_t *values);
/* Prints @page, or with --hot keeps it for later. Either way @page is left empty. */
op_must_check struct op_error *op_annotation_add(struct op_annotation *a, struct op_page *page);
/* Records why @row cannot be shown, and consumes @why. Each image keeps its first reason. */
void op_annotation_leave_out(struct op_annotation *a, const struct op_row *row,
			     struct op_error *why);
/* Prints the pages that were kept and warns about what was left out. Fails if nothing was shown. */
op_must_check struct op_error *op_annotation_finish(struct op_annotation *a);
void op_annotation_deinit(struct op_annotation *a);

/* Appends a count and its percentage for each column. */
void op_put_counts(struct op_buffer *b, const struct op_page_style *style, const uint64_t *values);
/* Appends the comment with a function's totals, which ends the function's first line. */
void op_put_total(struct op_buffer *b, const struct op_page_style *style, const char *name,
		  const uint64_t *values);
/* Appends the lines that are not hidden, or nothing if only the heading is left. */
void op_put_page(struct op_buffer *b, const struct op_page *page,
		 const struct op_page_style *style);

/* With @a->assembly, this leaves out the native functions, whose listings have their source. */
op_must_check struct op_error *op_annotate_source(struct op_annotation *a);
op_must_check struct op_error *op_annotate_assembly(struct op_annotation *a);
/* Fills @page with objdump's disassembly of the addresses that @listing covers. */
op_must_check struct op_error *op_annotate_by_objdump(struct op_annotation *a,
						      const struct op_row *row,
						      const struct op_listing *listing,
						      struct op_page *page);

#endif
