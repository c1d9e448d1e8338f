// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "libop/base/cleanup.h"

static struct op_error out_of_memory = { ENOMEM, "out of memory", NULL };

static op_must_check op_printf(4, 0) struct op_error *build(int code, const char *cure,
							    const char *why, const char *fmt,
							    va_list args)
{
	op_auto_free char *what = NULL;

	if (vasprintf(&what, fmt, args) < 0) {
		what = NULL;
		return &out_of_memory;
	}

	size_t message_size = strlen(what) + (why ? strlen(why) + 2 : 0) + 1;
	size_t cure_size = cure ? strlen(cure) + 1 : 0;
	struct op_error *err = malloc(sizeof(*err) + message_size + cure_size);

	if (!err)
		return &out_of_memory;

	char *text = (char *)(err + 1);

	snprintf(text, message_size, "%s%s%s", what, why ? ": " : "", why ? why : "");
	err->code = code;
	err->message = text;
	err->cure = cure ? memcpy(text + message_size, cure, cure_size) : NULL;
	return err;
}

#define BUILD(code, cure, why, fmt)                                         \
	({                                                                  \
		va_list args;                                               \
		va_start(args, fmt);                                        \
		struct op_error *built = build(code, cure, why, fmt, args); \
		va_end(args);                                               \
		built;                                                      \
	})

struct op_error *op_error_new(int code, const char *cure, const char *fmt, ...)
{
	return BUILD(code, cure, NULL, fmt);
}

struct op_error *op_error_os(int code, const char *cure, const char *fmt, ...)
{
	char why[128];

	return BUILD(code, cure, strerror_r(code, why, sizeof(why)), fmt);
}

struct op_error *op_error_corrupt(const char *fmt, ...)
{
	return BUILD(EBADMSG, NULL, NULL, fmt);
}

struct op_error *op_error_nomem(void)
{
	return &out_of_memory;
}

struct op_error *op_error_wrap(struct op_error *err, const char *fmt, ...)
{
	struct op_error *outer = err ? BUILD(err->code, err->cure, err->message, fmt) : NULL;

	op_error_destroy(err);
	return outer;
}

struct op_error *op_error_with_cure(struct op_error *err, const char *cure)
{
	struct op_error *cured = err ? op_error_new(err->code, cure, "%s", err->message) : NULL;

	op_error_destroy(err);
	return cured;
}

struct op_error *op_error_except(struct op_error *err, int code)
{
	return err && err->code == code && op_failed(err) ? NULL : err;
}

void op_error_destroy(struct op_error *err)
{
	if (err != &out_of_memory)
		free(err);
}

void op_warn(const struct op_notices *to, struct op_error *warning)
{
	if (warning && to && to->warn)
		to->warn(to->data, warning);
	op_error_destroy(warning);
}

void op_progress(const struct op_notices *to, const char *what, unsigned long long done,
		 unsigned long long total)
{
	if (to && to->progress)
		to->progress(to->data, what, done, total);
}
