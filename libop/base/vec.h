/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Growable arrays. A zeroed one is empty. Growing moves the elements. */
#ifndef OP_BASE_VEC_H
#define OP_BASE_VEC_H

#include <stdlib.h>
#include <string.h>

#include "libop/base/cleanup.h"
#include "libop/base/error.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define OP_VEC(type)           \
	struct {               \
		type *v;       \
		size_t n, cap; \
	}

/* The elements come first, so freeing the first word frees the array. */
#define op_auto_vec op_auto_free

/* Reallocates the array that @elements points to, for at least @need elements of @size bytes. */
bool op_vec_grow(void *elements, size_t *cap, size_t need, size_t size);

/* NOLINTNEXTLINE(bugprone-sizeof-expression) */
#define op_vec_stride(vec) sizeof(*(vec)->v)

/* Makes room for @more elements; false if there is no memory. */
#define op_vec_reserve(vec, more)                   \
	((vec)->cap - (vec)->n >= (size_t)(more) || \
	 op_vec_grow(&(vec)->v, &(vec)->cap, (vec)->n + (more), op_vec_stride(vec)))

static inline op_must_check struct op_error *op_vec_status(bool had_memory)
{
	return had_memory ? NULL : op_error_nomem();
}

/* Appends a value, which may be a compound literal. Yields an error or NULL. */
#define op_vec_push(vec, ...) \
	op_vec_status(op_vec_reserve(vec, 1) && ((vec)->v[(vec)->n] = (__VA_ARGS__), ++(vec)->n))

/* Sets the length. New elements are zero, and @v is not NULL afterwards. Yields an error or NULL. */
#define op_vec_resize(vec, length)                                                               \
	op_vec_status(({                                                                         \
		size_t vec_n = (length);                                                         \
		bool vec_ok = ((vec)->v && vec_n <= (vec)->cap) ||                               \
			      op_vec_grow(&(vec)->v, &(vec)->cap, vec_n, op_vec_stride(vec));    \
		if (vec_ok && vec_n > (vec)->n)                                                  \
			memset((vec)->v + (vec)->n, 0, (vec_n - (vec)->n) * op_vec_stride(vec)); \
		if (vec_ok)                                                                      \
			(vec)->n = vec_n;                                                        \
		vec_ok;                                                                          \
	}))

/* NOLINTNEXTLINE(bugprone-macro-parentheses) */
#define op_vec_each(it, vec) for (__auto_type it = (vec)->v; it && it < (vec)->v + (vec)->n; it++)

/* Keeps the elements @it that meet @condition, in order. There it[-1] is still the one before. */
#define op_vec_keep(it, vec, condition)                       \
	({                                                    \
		size_t vec_kept = 0;                          \
		op_vec_each(it, vec)                          \
			if (condition)                        \
				(vec)->v[vec_kept++] = *(it); \
		(vec)->n = vec_kept;                          \
	})

#define op_vec_sort(vec, compare) \
	((vec)->n > 1 ? qsort((vec)->v, (vec)->n, op_vec_stride(vec), compare) : (void)0)

#define op_vec_deinit(vec) (free((vec)->v), (vec)->v = NULL, (vec)->n = (vec)->cap = 0)

#endif
