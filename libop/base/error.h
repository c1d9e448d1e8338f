/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Errors are returned objects: NULL is success, and whoever receives one owns it. */
#ifndef OP_BASE_ERROR_H
#define OP_BASE_ERROR_H

#include <stdbool.h>
#include <stddef.h>

#define op_printf(fmt, args) __attribute__((format(printf, fmt, args)))
/* Every function that returns an error has this, so that dropping the error does not compile. */
#define op_must_check __attribute__((warn_unused_result))
#define op_never_null __attribute__((returns_nonnull))

struct op_error {
	int code; /* an errno; EBADMSG for damaged input, EINVAL for a bad request */
	const char *message; /* one line: what failed, on what, and why */
	const char *cure; /* what to try, or NULL */
};

/* None of the constructors returns NULL. @cure is copied, and may be NULL. */
op_must_check struct op_error *op_error_new(int code, const char *cure, const char *fmt, ...)
	op_printf(3, 4) op_never_null;
/* As op_error_new(), with ": strerror(code)" after the message. */
op_must_check struct op_error *op_error_os(int code, const char *cure, const char *fmt, ...)
	op_printf(3, 4) op_never_null;
op_must_check struct op_error *op_error_corrupt(const char *fmt, ...) op_printf(1, 2) op_never_null;
op_must_check struct op_error *op_error_nomem(void) op_never_null;

/* The next three consume @err, and return NULL if that is NULL. */
/* Returns @err with "context: " in front. */
op_must_check struct op_error *op_error_wrap(struct op_error *err, const char *fmt, ...)
	op_printf(2, 3);
/* Returns @err with @cure in place of its own. */
op_must_check struct op_error *op_error_with_cure(struct op_error *err, const char *cure);
/* Drops @err if it has this @code, and returns any other. */
op_must_check struct op_error *op_error_except(struct op_error *err, int code);
void op_error_destroy(struct op_error *err);

/* Drops the error, if any, of a step whose failure changes nothing for the caller. */
#define op_ignore_error(...) op_error_destroy(__VA_ARGS__)

/* For a step that is allowed to fail: drops @err and says whether there was one. */
static inline op_must_check bool op_failed(struct op_error *err)
{
	if (!err)
		return false;
	op_error_destroy(err);
	return true;
}

static inline op_must_check struct op_error *op_error_copy(const struct op_error *err)
{
	return op_error_new(err->code, err->cure, "%s", err->message);
}

/* Returns @first, or @second if that is NULL. The other is dropped. */
static inline op_must_check struct op_error *op_error_first(struct op_error *first,
							    struct op_error *second)
{
	op_error_destroy(first ? second : NULL);
	return first ?: second;
}

/* Returns from the calling function if @expr fails. */
#define OP_TRY(expr)                                  \
	do {                                          \
		struct op_error *op_try_err = (expr); \
		if (op_try_err)                       \
			return op_try_err;            \
	} while (0)

/* Returns "out of memory" from the calling function if @result is NULL or false. */
#define OP_TRY_ALLOC(result) OP_TRY((result) ? NULL : op_error_nomem())

/* Where a library sends what is worth saying but is no failure. Both are optional. */
struct op_notices {
	void (*warn)(void *data, const struct op_error *warning);
	/* @total is 0 if unknown; a NULL @what ends the display. */
	void (*progress)(void *data, const char *what, unsigned long long done,
			 unsigned long long total);
	void *data;
};

/* Consumes @warning. Either argument may be NULL. */
void op_warn(const struct op_notices *to, struct op_error *warning);
/* Warns of a new error; the arguments after @to are those of op_error_new(). */
#define op_warnf(to, ...) op_warn(to, op_error_new(__VA_ARGS__))
void op_progress(const struct op_notices *to, const char *what, unsigned long long done,
		 unsigned long long total);

#endif
