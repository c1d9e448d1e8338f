// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/optop/top.h"

#include <inttypes.h>
#include <string.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/query/identity.h"
#include "libop/base/units.h"
#include "libop/control/packet.h"
#include "libop/control/protocol.h"
#include "utils/common/layout.h"

enum {
	IMAGE_WIDTH = 24,
	PRINTED_FUNCTIONS = 20,
	PRINTED_OTHERS = 5
};

static void make_status(struct op_top *top)
{
	const struct op_result *result = top->result;
	const struct op_health *health = &result->health;
	struct op_buffer *b = &top->status;

	op_buffer_cut(b, 0);
	op_put_format(
		b, "%" PRIu64 " %s", result->columns.n ? result->columns.v[0].total : 0,
		op_unit_name(result->columns.n ? result->columns.v[0].unit : OP_UNIT_SAMPLES));
	if (result->columns.n)
		op_put_between(b, " of ", result->columns.v[0].event->name, "");
	op_put_text(b, " in the last ");
	op_put_quantity(b, op_units_ms, top->window_ms);
	op_put_format(b, ", %" PRIu64 " lost", op_stats_lost(&result->profile.stats));
	if (health->truncated)
		op_put_format(b, ", %.1f%% truncated",
			      op_percent(health->truncated, health->samples));
}

struct op_error *op_top_refresh(struct op_top *top)
{
	struct op_query *query = &top->args.query;
	op_auto_free char *since = op_format("since:-%" PRIu64 "s", top->window_ms / 1000);
	struct op_result *result;

	struct op_error *err = op_request(top->control_fd, OP_REQUEST_DUMP, NULL, NULL);

	/* EREMOTE means that the daemon is alive but cannot write, which shows as lost samples. */
	top->ended = err && err->code != EREMOTE;
	op_ignore_error(err);
	OP_TRY(since ? op_words_add(&query->spec, since) : op_error_nomem());

	err = op_query_run(query, &result);

	free(query->spec.v[--query->spec.n]);
	OP_TRY(err);
	op_result_destroy(top->result);
	top->result = result;
	make_status(top);
	return op_buffer_error(&top->status);
}

/* Identifies a function's row in text, which stays the same from one query to the next. */
static char *row_key(const struct op_row *row)
{
	return op_format("%s\n%s\n%s\n%" PRIx64, row->app, op_symbol_path(row->symbol),
			 row->symbol->mangled, op_function_key(row->symbol, row->app).start);
}

static op_must_check struct op_error *add_line(struct op_top *top, const struct op_row *row,
					       uint64_t value, const uint64_t *total)
{
	op_auto_buffer struct op_buffer b = { 0 };
	uint64_t whole = top->result->columns.v[0].total;
	const char *name = row->symbol ? row->symbol->name :
			   row->image  ? row->image->name :
					 row->app;

	op_put_format(&b, "%8" PRIu64 " %6.2f%%  ", value, op_percent(value, whole));
	if (total)
		op_put_format(&b, "%6.2f%%  ", op_percent(*total, whole));

	size_t start = b.size;

	if (row->symbol) {
		op_put_printable(&b, row->symbol->place ?: op_basename(row->image->name), NULL);
		op_put_padding(&b, start, IMAGE_WIDTH);
	}
	op_put_printable(&b, name, NULL);
	OP_TRY(op_buffer_error(&b));
	if (!strcasestr(b.data + start, top->filter))
		return NULL;

	op_auto_free char *key = row->symbol ? row_key(row) : NULL;
	struct op_top_line line = { .text = op_strings_add(&top->strings, b.data),
				    .name = row->symbol ? name : NULL,
				    .key = key ? op_strings_add(&top->strings, key) : NULL };

	OP_TRY_ALLOC(line.text && (line.key || !row->symbol));
	return op_vec_push(&top->lines, line);
}

static op_must_check struct op_error *list_callers(struct op_top *top, const struct op_rows *rows)
{
	op_vec_each(at, rows) {
		const struct op_row *row = *at;

		if (strcmp(row->symbol->name, top->callee) != 0)
			continue;

		op_auto_free char *key = row_key(row);

		OP_TRY_ALLOC(key);
		if (strcmp(key, top->callee_key) != 0)
			continue;
		for (size_t i = row->n_callers; i-- > 0;)
			OP_TRY(add_line(top, row->callers[i].row, row->callers[i].value[0], NULL));
	}
	return NULL;
}

struct op_error *op_top_list(struct op_top *top, enum op_top_view view, size_t max)
{
	static const char *const titles[] = {
		[OP_TOP_APPS] = " samples       %  application",
		[OP_TOP_IMAGES] = " samples       %  image",
		[OP_TOP_FUNCTIONS] = " samples  self %  total %  image                   function",
		[OP_TOP_CALLERS] = " samples       %  image                   caller",
	};
	op_auto_rows struct op_rows rows = { 0 };

	top->titles = titles[view];
	top->lines.n = 0;
	op_strings_deinit(&top->strings);
	if (!top->result->entries.n)
		return NULL;
	if (view == OP_TOP_CALLERS)
		return op_rows_by_symbol(top->result, OP_ROWS_CALLS, &rows) ?:
			       list_callers(top, &rows);
	if (view == OP_TOP_APPS)
		OP_TRY(op_rows_by_program(top->result, &rows));
	else if (view == OP_TOP_IMAGES)
		OP_TRY(op_rows_by_image(top->result, &rows));
	else
		OP_TRY(op_rows_by_symbol(top->result, OP_ROWS_INCLUSIVE, &rows));
	op_rows_sort(&rows, &(struct op_order){ 0 });
	for (size_t i = 0; i < rows.n && top->lines.n < max; i++)
		if (rows.v[i]->self[0] || *top->filter)
			OP_TRY(add_line(top, rows.v[i], rows.v[i]->self[0], rows.v[i]->total));
	return NULL;
}

struct op_error *op_top_print(struct op_top *top)
{
	op_auto_buffer struct op_buffer b = { 0 };
	const struct pollfd ends[] = { { .fd = top->control_fd, .events = POLLRDHUP },
				       { .fd = STDOUT_FILENO } };

	for (bool last = false; !last;) {
		OP_TRY(op_target_wait(&top->target, ends, OP_ARRAY_SIZE(ends),
				      op_clock_ns(CLOCK_MONOTONIC) + top->delay_ms * OP_NS_PER_MS));
		OP_TRY(op_top_refresh(top));
		last = op_top_is_over(top) || (top->updates && !--top->updates);
		op_put_time(&b, op_clock_ns(CLOCK_REALTIME));
		op_put_format(&b, "  %s\n", top->status.data);
		for (enum op_top_view view = OP_TOP_APPS; view <= OP_TOP_FUNCTIONS; view++) {
			OP_TRY(op_top_list(top, view,
					   view == OP_TOP_FUNCTIONS ? PRINTED_FUNCTIONS :
								      PRINTED_OTHERS));
			op_put_format(&b, "%s\n", top->titles);
			op_vec_each(line, &top->lines)
				op_put_format(&b, "%s\n", line->text);
		}
		op_put_text(&b, "\n");
		OP_TRY(op_buffer_error(&b));
		if (!op_write_all(STDOUT_FILENO, b.data, b.size))
			return errno == EPIPE ? NULL : op_error_write("cannot write");
		op_buffer_cut(&b, 0);
	}
	return NULL;
}

bool op_top_is_over(const struct op_top *top)
{
	return top->ended || top->target.ended;
}

void op_top_deinit(struct op_top *top)
{
	op_result_destroy(top->result);
	op_query_args_deinit(&top->args);
	op_buffer_deinit(&top->status);
	op_strings_deinit(&top->strings);
	op_vec_deinit(&top->lines);
	op_closep(&top->control_fd);
	free(top->callee);
	free(top->callee_key);
}
