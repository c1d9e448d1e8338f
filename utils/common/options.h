/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rows of popt tables whose options come back from poptGetNextOpt(), and the common answers. */
#ifndef OP_UTILS_COMMON_OPTIONS_H
#define OP_UTILS_COMMON_OPTIONS_H

#include "utils/common/cli.h"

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

/* If @option asks for the version, the help or the usage, prints that and returns true. */
static inline bool op_print_info(poptContext popt, int option, FILE *help_to)
{
	if (option == OP_OPTION_VERSION)
		op_cli_version();
	else if (option == OP_OPTION_HELP)
		poptPrintHelp(popt, help_to, 0);
	else if (option == OP_OPTION_USAGE)
		poptPrintUsage(popt, help_to, 0);
	else
		return false;
	return true;
}

#endif
