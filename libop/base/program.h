/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Other programs: finding one as execvp() would, and running one for what it prints. */
#ifndef OP_BASE_PROGRAM_H
#define OP_BASE_PROGRAM_H

#include "libop/base/buffer.h"

/* The real path of what execvp() would run, to be freed; or NULL, with the errno that it would give. */
char *op_find_program(const char *name);

enum {
	OP_PASSED_FD = 3
};

struct op_program {
	char *const *argv;
	char *const *environment;
	int captured; /* STDOUT_FILENO or STDERR_FILENO */
	size_t most; /* bytes of that */
	int passed; /* becomes its OP_PASSED_FD; or -1 */
	const char *cure; /* if it cannot be started */
};

/* Runs it to its end, with no shell. @succeeded says whether it exited with 0. */
op_must_check struct op_error *op_run_program(const struct op_program *program,
					      struct op_buffer *output, bool *succeeded);

#endif
