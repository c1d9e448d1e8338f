/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A report command's arguments: its own options, shared ones, and a profile specification. */
#ifndef OP_UTILS_COMMON_QUERY_ARGS_H
#define OP_UTILS_COMMON_QUERY_ARGS_H

#include "libop/query/query.h"
#include "utils/common/cli.h"

/*
 * Optional groups of shared options. Every command has --session-dir, -p, -R, --vmlinux, -V, -v,
 * --help and --usage.
 */
enum op_args_group {
	OP_ARGS_DEPENDENT = 1 << 0, /* -x */
	OP_ARGS_THRESHOLD = 1 << 1, /* -t */
	OP_ARGS_SYMBOLS = 1 << 2, /* -i, -e, -m, -D, --focus, --ignore, --hide, --wall, --native */
	OP_ARGS_FLEET = 1 << 3, /* --fleet, --password-file, --ca-file */
	OP_ARGS_ALL = (1 << 4) - 1
};

struct op_query_args {
	struct op_query query; /* the caller fills in query.want */
	struct op_fleet_access access;
	double threshold; /* percent */
	bool has_threshold;
	uint32_t verbose;
	bool done; /* the help or the version was printed, so the command should exit */
	char *merge; /* the text of --merge, or NULL */
	/* The command's base name and its arguments, each followed by a space. */
	char *command_line;
};

/**
 * op_query_args_parse() - parse a command line into a zeroed @args
 * @help: the command's help, without its options
 * @own: the command's own options, or NULL. They must store through their pointers and have a
 *       val of 0. The caller frees the strings that popt stores.
 * @groups: a mask of enum op_args_group
 */
op_must_check struct op_error *op_query_args_parse(struct op_query_args *args, int argc,
						   const char **argv, const struct op_help *help,
						   const struct poptOption *own, uint32_t groups);
void op_query_args_deinit(struct op_query_args *args);
/* With --verbose, lists on stderr the sessions, binaries and debug files that were read. */
void op_query_args_explain(const struct op_query_args *args, const struct op_result *result);

/* Parses a non-negative number, with or without a percent sign. */
bool op_parse_percent(const char *text, double *percent);

struct op_choice {
	const char *word;
	uint32_t value;
};

/* Looks @word up in @choices, which end with a NULL word. The error lists the valid words. */
op_must_check struct op_error *op_choose(const char *option, const char *word,
					 const struct op_choice *choices, uint32_t *value);

#endif
