/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command line of a report command: its own options, the shared ones, and a specification. */
#ifndef OP_UTILS_COMMON_QUERY_ARGS_H
#define OP_UTILS_COMMON_QUERY_ARGS_H

#include "libop/query/query.h"
#include "utils/common/options.h"

/* Beside --session-dir, -p, -R, --vmlinux, -V, -v, --help and --usage, which all commands have. */
enum op_args_group {
	OP_ARGS_DEPENDENT = 1 << 0, /* -x */
	OP_ARGS_THRESHOLD = 1 << 1, /* -t */
	OP_ARGS_SYMBOLS = 1 << 2, /* -i, -e, -m, -D, --focus, --ignore, --wall */
	OP_ARGS_ALL = (1 << 3) - 1
};

struct op_query_args {
	struct op_query query; /* the caller adds what it wants */
	double threshold; /* percent */
	bool has_threshold;
	uint32_t verbose;
	bool done; /* help or the version was printed: there is nothing more to do */
	char *merge; /* as it was given, or NULL */
	char *command_line; /* every word followed by a blank, from the command's base name on */
};

/**
 * op_query_args_parse() - read a command line into an all-zero @args
 * @own: options that store through their own pointers, with a val of 0; popt allocates strings
 */
op_must_check struct op_error *op_query_args_parse(struct op_query_args *args, int argc,
						   const char **argv, const struct poptOption *own,
						   uint32_t groups);
void op_query_args_deinit(struct op_query_args *args);
/* With --verbose, names on stderr the sessions and the files that were read. */
void op_query_args_explain(const struct op_query_args *args, const struct op_result *result);

/* A number from 0 up, with or without a percent sign. */
bool op_parse_percent(const char *text, double *percent);

struct op_choice {
	const char *word;
	uint32_t value;
};

/* Looks @word up in @choices, which end with a NULL word; the error lists them. */
op_must_check struct op_error *op_choose(const char *option, const char *word,
					 const struct op_choice *choices, uint32_t *value);

#endif
