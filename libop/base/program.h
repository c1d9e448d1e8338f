/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Other programs: finding one as execvp() would, and running one for what it prints. */
#ifndef OP_BASE_PROGRAM_H
#define OP_BASE_PROGRAM_H

#include "libop/base/buffer.h"

/* Returns the real path of what execvp() would run, to be freed, or NULL with execvp()'s errno. */
char *op_find_program(const char *name);

#define OP_PASSED_FD 3

struct op_program {
	char *const *argv;
	char *const *environment;
	int captured; /* STDOUT_FILENO or STDERR_FILENO */
	size_t most; /* the limit on the captured output, in bytes */
	int passed; /* a descriptor that the program gets as OP_PASSED_FD, or -1 */
	const char *cure; /* for the error, if it cannot be started */
};

/* Runs the program, with no shell, and waits. @succeeded says whether it exited with 0. */
op_must_check struct op_error *op_run_program(const struct op_program *program,
					      struct op_buffer *output, bool *succeeded);

#endif
