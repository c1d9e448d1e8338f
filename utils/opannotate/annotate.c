// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/opannotate/annotate.h"

#include "utils/common/output.h"

#define REASONS_SHOWN 8

bool op_annotation_shows(const struct op_annotation *a, const uint64_t *values)
{
	for (size_t i = 0; i < a->style.n_columns; i++)
		if (op_percent(values[i], a->style.totals[i]) >= a->args.threshold)
			return true;
	return false;
}

static op_must_check struct op_error *write_page(struct op_annotation *a,
						 const struct op_page *page)
{
	op_auto_buffer struct op_buffer b = { 0 };

	if (!a->preamble_printed)
		op_put_text(&b, op_buffer_text(&a->preamble));
	a->preamble_printed = true;
	op_put_page(&b, page, &a->style);
	return op_write_buffer(stdout, &b);
}

struct op_error *op_annotation_add(struct op_annotation *a, struct op_page *page)
{
	a->n_pages++;
	if (a->hot) {
		OP_TRY(op_vec_push(&a->kept_pages, *page));
	} else {
		OP_TRY(write_page(a, page));
		op_page_deinit(page);
	}
	*page = (struct op_page){ 0 };
	return NULL;
}

void op_annotation_leave_out(struct op_annotation *a, const struct op_row *row,
			     struct op_error *why)
{
	struct op_error **reason = &a->left_out.v[row->image->index];

	*reason = op_error_first(*reason, why);
}

/*
 * Warns about the images that were left out, hottest first. If nothing was shown at all, the first
 * reason is returned as the error.
 */
static op_must_check struct op_error *report_left_out(struct op_annotation *a)
{
	const struct op_notices *notices = a->args.query.notices;
	size_t n = 0;

	op_vec_each(row, &a->rows) {
		struct op_error *reason = op_take(a->left_out.v[(*row)->image->index]);

		if (reason && !a->n_pages)
			return reason;
		if (reason && n++ < REASONS_SHOWN)
			op_warn(notices, reason);
		else
			op_ignore_error(reason);
	}
	if (n > REASONS_SHOWN)
		op_warnf(notices, ENODATA, "name one to see why", "%zu more images are left out",
			 n - REASONS_SHOWN);
	if (a->n_pages)
		return NULL;
	return op_error_new(ENODATA,
			    "lower --threshold, or check the names against 'opreport -l -g'",
			    "no sampled %s is selected", a->assembly ? "function" : "source file");
}

struct op_error *op_annotation_finish(struct op_annotation *a)
{
	if (a->kept_pages.n)
		op_pages_keep_hot(a->kept_pages.v, a->kept_pages.n, a->hot);
	op_vec_each(page, &a->kept_pages)
		OP_TRY(write_page(a, page));
	fflush(stdout);
	return report_left_out(a);
}

void op_annotation_deinit(struct op_annotation *a)
{
	op_vec_each(page, &a->kept_pages)
		op_page_deinit(page);
	op_vec_deinit(&a->kept_pages);
	op_vec_each(reason, &a->left_out)
		op_ignore_error(*reason);
	op_vec_deinit(&a->left_out);
	op_buffer_deinit(&a->preamble);
	op_sources_deinit(&a->sources);
	op_rows_deinit(&a->rows);
	op_code_destroyp(&a->code);
	op_result_destroyp(&a->result);
	op_words_deinit(&a->search_dirs);
	op_words_deinit(&a->base_dirs);
	op_words_deinit(&a->include_files);
	op_words_deinit(&a->exclude_files);
	op_words_deinit(&a->objdump_params);
	free(a->output_dir);
	op_query_args_deinit(&a->args);
}
