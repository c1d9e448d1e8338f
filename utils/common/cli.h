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

/* An option without a value and one with a value. poptGetNextOpt() returns @id for them. */
#define OP_SWITCH(name, letter, id, help) { name, letter, POPT_ARG_NONE, NULL, id, help, NULL }
#define OP_ARGUMENT(name, letter, id, what, help) \
	{ name, letter, POPT_ARG_STRING, NULL, id, help, what }
#define OP_INCLUDE(table, title) \
	{ NULL, 0, POPT_ARG_INCLUDE_TABLE, (void *)(table), 0, title, NULL }

/* These IDs lie above ASCII, so that a command can use its options' letters as their IDs. */
enum {
	OP_OPTION_VERSION = 0x80,
	OP_OPTION_HELP,
	OP_OPTION_USAGE
};

/* The error for a bad command line. @command is a string literal; a printf format follows it. */
#define op_usage_error(command, ...) op_error_new(EINVAL, "see '" command " --help'", __VA_ARGS__)

/* Prints warnings on stderr. If that is a terminal, it shows progress too, after one second. */
extern const struct op_notices op_cli_notices;

/* Prints @err as one line and consumes it, unless it is NULL. Returns the exit status. */
int op_cli_status(struct op_error *err);
/* If @option asks for the version, the help or the usage, prints that and returns true. */
bool op_print_info(poptContext popt, int option, FILE *help_to);
/* Whether @out is a terminal whose user wants colour. */
bool op_cli_has_colour(FILE *out);

#endif
