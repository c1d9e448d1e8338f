/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every command does alike: printing errors, warnings and progress, and reading options. */
#ifndef OP_UTILS_COMMON_CLI_H
#define OP_UTILS_COMMON_CLI_H

#include "libop/base/command_line.h"

/*
 * Options that popt stores by itself: in an int, a string, or a NULL-terminated array of strings.
 */
#define OP_FLAG(name, letter, to, help) { name, letter, POPT_ARG_NONE, &(to), 0, help, NULL }
#define OP_VALUE(name, letter, to, what, help) \
	{ name, letter, POPT_ARG_STRING, &(to), 0, help, what }
#define OP_LIST(name, letter, to, what, help) { name, letter, POPT_ARG_ARGV, &(to), 0, help, what }

/* Prints warnings on stderr. If that is a terminal, it shows progress too, after one second. */
extern const struct op_notices op_cli_notices;

/* Prints @err as one line and consumes it, unless it is NULL. Returns the exit status. */
int op_cli_status(struct op_error *err);
/* Prints the line for --version. */
void op_cli_version(void);
/* Whether @out is a terminal whose user wants colour. */
bool op_cli_has_colour(FILE *out);

#endif
