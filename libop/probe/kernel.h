/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The running kernel's functions, by name. */
#ifndef OP_PROBE_KERNEL_H
#define OP_PROBE_KERNEL_H

#include "libop/base/buffer.h"
#include "libop/probe/file.h"

/* All zero is unread. */
struct op_kernel_names {
	struct op_buffer text, traceable_text;
	op_probe_symbols all, traceable; /* only their names are set; in order of those */
};

void op_kernel_names_deinit(struct op_kernel_names *names);

/* As op_match_functions(). A system call may go by its own name. */
op_must_check struct op_error *op_kernel_names_match(struct op_kernel_names *names,
						     const char *pattern, op_probe_symbols *into,
						     bool *is_glob);
/* Why a function that has matched cannot be probed; NULL if nothing is known against it. */
const char *op_kernel_names_objection(const struct op_kernel_names *names, const char *name,
				      bool by_glob);

#endif
