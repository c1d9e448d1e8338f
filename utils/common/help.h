/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Answers --help, --usage and --version. */
#ifndef OP_UTILS_COMMON_HELP_H
#define OP_UTILS_COMMON_HELP_H

#include "libop/base/command_line.h"

/* These IDs lie above ASCII, so that a command can use its options' letters as their IDs. */
enum {
	OP_OPTION_VERSION = 0x80,
	OP_OPTION_HELP,
	OP_OPTION_USAGE
};

/* The rows for -?, --help and --usage. */
#define OP_HELP_OPTIONS                                           \
	OP_SWITCH("help", '?', OP_OPTION_HELP, "show this help"), \
		OP_SWITCH("usage", 0, OP_OPTION_USAGE, "show the options briefly")

/* A command's help. Up to the last of its commonest options, it must fit a screen of 80 by 24. */
struct op_help {
	const char *usage; /* what follows "Usage: COMMAND " */
	const char *summary; /* whole lines that say what the command does */
	const char *examples; /* whole lines, indented by two spaces */
	/* Long names of options to list first, ending in NULL. Without it, the table's order holds. */
	const char *const *common;
	const struct poptOption *options;
	bool to_stderr;
};

/* If @option asks for the version, the help or the usage, prints that and returns true. */
bool op_print_info(poptContext popt, int option, const struct op_help *help);

#endif
