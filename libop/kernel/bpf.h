/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Code that the kernel generates: BPF programs and trampolines. All zero is empty. */
#ifndef OP_KERNEL_BPF_H
#define OP_KERNEL_BPF_H

#include "libop/kernel/image.h"
#include "libop/kernel/kernel.h"

struct op_generated_function {
	uint64_t start, size;
	uint64_t since; /* when it was loaded (monotonic); 0 if unknown */
	struct op_kimage *image; /* NULL if only its bounds are known */
};

/* Sorted and disjoint. */
typedef OP_VEC(struct op_generated_function) op_generated_functions;

struct op_generated {
	op_generated_functions noted; /* as notes have told */
	op_generated_functions listed; /* as kallsyms had it at @listed_at */
	op_generated_functions programs; /* as the bpf() call had it at @asked_at */
	uint64_t listed_at, asked_at;
	bool may_ask;
};

op_must_check struct op_error *op_generated_note(struct op_generated *generated,
						 const struct op_kernel_code *code);
/* Among the functions that notes have told of. Valid until the next call, like the following. */
struct op_kimage *op_generated_noted(const struct op_generated *generated, uint64_t address);
/* Among those that came before recording began, or without a note. */
struct op_kimage *op_generated_find(struct op_generated *generated, uint64_t address,
				    uint64_t time);
void op_generated_deinit(struct op_generated *generated);

/* Whether kallsyms gives @module for code that is in no module. */
bool op_is_generated(const char *module);

#endif
