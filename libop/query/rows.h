/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sums of a result's entries: by image, by symbol, by address and by call. */
#ifndef OP_QUERY_ROWS_H
#define OP_QUERY_ROWS_H

#include "libop/query/result.h"

/* One line of a report. Each array of values has an element for each column. */
struct op_row {
	const char *app; /* see op_result_owner() */
	const struct op_result_image *image; /* NULL in a row for a whole application */
	const struct op_symbol *symbol; /* NULL in a row for an image or an application */
	uint64_t *self;
	/* With OP_ROWS_INCLUSIVE: includes the callees. A recursive stack counts only once. */
	uint64_t *total;
	/*
	 * With OP_ROWS_COMPARED: the old side's values. If the function is only on the old side,
	 * @symbol and @image belong to the old result.
	 */
	uint64_t *old_self, *old_total;
	/* With OP_ROWS_ADDRESSES, in ascending order. */
	struct op_address {
		uint64_t offset; /* in a runtime's function, the line */
		uint32_t site;
		bool is_folded; /* its samples were taken in a frame that is folded into this one */
		bool is_call; /* it lies within a call, whose callees --hide has taken away */
		uint64_t *self;
	} *addresses;
	size_t n_addresses, n_columns;
	/* With OP_ROWS_CALLS, callers in ascending order and callees in descending. */
	struct op_call {
		const struct op_row *row; /* the caller or the callee */
		const uint64_t *value; /* the sum of the stacks that hold this call, each once */
		uint32_t line; /* the caller's, with OP_ROWS_CALL_LINES; or 0 */
	} *callers, *callees;
	size_t n_callers, n_callees;
};

enum op_rows_flag {
	/* Each copy of a function's code gets its own row, unless OP_ROWS_ALL_COPIES is set too. */
	OP_ROWS_ADDRESSES = 1 << 0,
	OP_ROWS_INCLUSIVE = 1 << 1, /* functions that are only callers get rows too */
	/* Callers get rows, and @self goes to the innermost frame, even if that is a mark. */
	OP_ROWS_CALLS = 1 << 2,
	/* Matches the two sides by name, and the base names of image and application. */
	OP_ROWS_COMPARED = 1 << 3,
	/* A row's addresses may then lie outside its @symbol, and their sites in other images. */
	OP_ROWS_ALL_COPIES = 1 << 4,
	/* A runtime's function has a call for each of its lines. Needs OP_WANT_CALL_SITES. */
	OP_ROWS_CALL_LINES = 1 << 5,
	/* A function has one row, under the first application that ran it. */
	OP_ROWS_ALL_APPS = 1 << 6,
	OP_ROWS_DETAILS = OP_ROWS_ADDRESSES | OP_ROWS_ALL_COPIES,
};

struct op_rows {
	struct op_row **v; /* without the excluded symbols */
	size_t n, cap;
	uint64_t *totals; /* the sum of the rows' @self, by column */
	OP_VEC(void *) blocks; /* the memory that the rows own */
};

#define op_auto_rows op_cleanup(op_rows_deinit)

/* Each of these fills a zeroed @rows, unsorted. */
op_must_check struct op_error *op_rows_by_app(const struct op_result *result, struct op_rows *rows);
op_must_check struct op_error *op_rows_by_image(const struct op_result *result,
						struct op_rows *rows);
op_must_check struct op_error *op_rows_by_symbol(const struct op_result *result, uint32_t flags,
						 struct op_rows *rows);
/* Like op_rows_by_app(), but by the program that ran, even if libraries are merged. */
op_must_check struct op_error *op_rows_by_program(const struct op_result *result,
						  struct op_rows *rows);
void op_rows_deinit(struct op_rows *rows);
/* Returns zeroed memory that is freed with @rows, or NULL. */
void *op_rows_alloc(struct op_rows *rows, size_t n, size_t size);

/* A call graph lists a function's own samples among its callees, at this place in their order. */
size_t op_self_position(const struct op_row *row);

/* Indexes the callees as if the function's own samples were inserted at position @self. */
static inline struct op_call op_callee_at(const struct op_row *row, size_t self, size_t index)
{
	return index == self ? (struct op_call){ .row = row, .value = row->self } :
			       row->callees[index - (index > self)];
}

enum op_sort_key {
	OP_SORT_SAMPLE, /* descending, by the first column; the others ascend */
	OP_SORT_IMAGE,
	OP_SORT_APP,
	OP_SORT_SYMBOL,
	OP_SORT_DEBUG,
	OP_SORT_VMA,
	OP_SORT_KEYS
};

/* The keys that are not listed break ties, in the order above. A zeroed order is the default. */
struct op_order {
	enum op_sort_key keys[OP_SORT_KEYS];
	size_t n;
	bool reverse;
	bool full_names; /* sort images and applications by whole path, not by base name first */
	bool inclusive; /* the sample key looks at @total first */
};

void op_rows_sort(struct op_rows *rows, const struct op_order *order);

static inline double op_percent(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

#endif
