/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where the kernel has put the code of our own programs. Samples land there too, and to find it in
 * /proc/kallsyms would take longer than the rest of the daemon's start.
 */
#ifndef OP_BPF_FUNCTIONS_H
#define OP_BPF_FUNCTIONS_H

#include "libop/bpf/object.h"

struct op_bpf_function {
	uint64_t start, size;
	char name[80]; /* as kallsyms has it */
};

typedef OP_VEC(struct op_bpf_function) op_bpf_functions;

/* Appends those of the loaded programs. There are none if the kernel hides its addresses. */
op_must_check struct op_error *op_bpf_list_functions(const struct op_bpf *bpf,
						     op_bpf_functions *to);

#endif
