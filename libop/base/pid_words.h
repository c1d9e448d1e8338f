/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Makes sense of "--pid $(pidof nginx)", which the shell splits into several words. */
#ifndef OP_BASE_PID_WORDS_H
#define OP_BASE_PID_WORDS_H

#include "libop/base/command_line.h"
#include "libop/base/vec.h"

typedef OP_VEC(const char *) op_argument_vec;

/**
 * op_pid_words_parse() - begin to parse a command line whose options may be followed by a command
 * @table: has a row for --pid; other rows with the same ID are its synonyms
 * @words: an empty vector, which must outlive @popt
 *
 * Each number that follows the value of --pid is parsed as if it had a --pid of its own.
 */
op_must_check struct op_error *op_pid_words_parse(int argc, const char **argv,
						  const struct poptOption *table,
						  op_argument_vec *words, poptContext *popt);

#endif
