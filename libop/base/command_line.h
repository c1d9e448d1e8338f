/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The options and texts that the commands and the daemon share. The caller does the printing. */
#ifndef OP_BASE_COMMAND_LINE_H
#define OP_BASE_COMMAND_LINE_H

#include <popt.h>

#include "libop/base/buffer.h"

OP_DEFINE_CLEANUP(poptContext, poptFreeContext)
#define op_auto_popt op_cleanup(poptFreeContextp)

/*
 * Options that popt stores by itself: in an int, a string, or a NULL-terminated array of strings.
 */
#define OP_FLAG(name, letter, to, help) { name, letter, POPT_ARG_NONE, &(to), 0, help, NULL }
#define OP_VALUE(name, letter, to, what, help) \
	{ name, letter, POPT_ARG_STRING, &(to), 0, help, what }
#define OP_LIST(name, letter, to, what, help) { name, letter, POPT_ARG_ARGV, &(to), 0, help, what }

/* An option without a value and one with a value. poptGetNextOpt() returns @id for them. */
#define OP_SWITCH(name, letter, id, help) { name, letter, POPT_ARG_NONE, NULL, id, help, NULL }
#define OP_ARGUMENT(name, letter, id, what, help) \
	{ name, letter, POPT_ARG_STRING, NULL, id, help, what }
#define OP_INCLUDE(table, title) \
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)(table), 0, title, NULL }

/* The error for a bad command line. @command is a string literal; a printf format follows it. */
#define op_usage_error(command, ...) op_error_new(EINVAL, "see '" command " --help'", __VA_ARGS__)

/* The arguments of a printf() that answers --version. */
#define OP_VERSION_LINE                                                     \
	"%s: oprofile " PACKAGE_VERSION " compiled on " OP_BUILD_DATE "\n", \
		program_invocation_short_name

/**
 * op_error_line() - format @err as "PROGRAM: LEVELmessage; cure\n", safe for a terminal
 * @line: an empty buffer, which holds the result
 * @level: "warning: ", or "" for an error
 */
const char *op_error_line(struct op_buffer *line, const char *level, const struct op_error *err);
/* Returns the error for a negative result of poptGetNextOpt() other than -1. */
op_must_check struct op_error *op_cli_bad_option(poptContext popt, int result);

#endif
