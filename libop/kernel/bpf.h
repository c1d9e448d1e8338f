/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Names the code that the kernel generates at run time: BPF programs and trampolines. */
#ifndef OP_KERNEL_BPF_H
#define OP_KERNEL_BPF_H

#include "libop/kernel/image.h"
#include "libop/kernel/kernel.h"

struct op_generated_function {
	uint64_t start, size;
	uint64_t loaded_at; /* when it was loaded (monotonic); 0 if unknown */
	struct op_kimage *image; /* NULL if only its bounds are known */
};

/* These are sorted by address, and do not overlap. */
typedef OP_VEC(struct op_generated_function) op_generated_functions;

/* What is known from each of three sources. All zero is empty. */
struct op_generated {
	op_generated_functions announced; /* from the load and unload records among the samples */
	op_generated_functions listed; /* from kallsyms, as it was at @listed_at */
	op_generated_functions programs; /* from the bpf() system call, as it was at @queried_at */
	uint64_t listed_at, queried_at;
	bool may_query; /* the last query by bpf() was permitted */
};

/* Applies a record that says that a function was loaded or unloaded. */
op_must_check struct op_error *op_generated_note(struct op_generated *generated,
						 const struct op_kernel_code *code);
/* Looks among the functions that records have announced. The image is valid until the next call. */
struct op_kimage *op_generated_announced(const struct op_generated *generated, uint64_t address);
/*
 * Looks among the functions that no record has announced, such as those that were loaded before
 * recording began. The image is valid until the next call.
 */
struct op_kimage *op_generated_find(struct op_generated *generated, uint64_t address,
				    uint64_t time);
void op_generated_deinit(struct op_generated *generated);

/* Whether @module is a pseudo-module under which kallsyms lists generated code. */
bool op_is_generated(const char *module);

#endif
