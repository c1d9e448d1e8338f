/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the running kernel's functions by name, for probes. */
#ifndef OP_PROBE_KERNEL_H
#define OP_PROBE_KERNEL_H

#include "libop/base/buffer.h"
#include "libop/probe/file.h"

/* The lists are read when they are first needed. All zero is the initial state. */
struct op_kernel_names {
	struct op_buffer text, traceable_text;
	op_probe_symbols all, traceable; /* sorted by name, which is the only field set */
};

void op_kernel_names_deinit(struct op_kernel_names *names);

/* As op_match_functions(). A system call also matches as "read" or "sys_read". */
op_must_check struct op_error *op_kernel_names_match(struct op_kernel_names *names,
						     const char *pattern, op_probe_symbols *into,
						     bool *is_glob);
/* Says why a matched function cannot be probed, or returns NULL if no reason is known. */
const char *op_kernel_names_why_refused(const struct op_kernel_names *names, const char *name,
					bool by_glob);

#endif
