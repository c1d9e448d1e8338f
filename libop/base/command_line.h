/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The texts that the commands and the daemon print alike. The caller does the printing. */
#ifndef OP_BASE_COMMAND_LINE_H
#define OP_BASE_COMMAND_LINE_H

#include <popt.h>

#include "libop/base/buffer.h"

OP_DEFINE_CLEANUP(poptContext, poptFreeContext)
#define op_auto_popt op_cleanup(poptFreeContextp)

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
