/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows a recipe from outside the process, where the kernel has not done so in the sample. */
#ifndef OP_RUNTIME_FOLLOW_H
#define OP_RUNTIME_FOLLOW_H

#include "libop/base/pread.h"
#include "libop/unwind/unwind.h"
#include "module/uapi.h"

#define OP_RESIDENT_BITS 11

struct op_follow {
	struct op_recipe recipe;
	uint32_t tid;
	struct op_regs regs;
	int64_t fuel; /* as in module/recipe.h */
	/* The last thread's pointer, which saves two system calls. It starts zeroed. */
	struct {
		uint64_t tag, pointer;
		uint32_t tid;
	} known;
	uint64_t resident[1 << OP_RESIDENT_BITS]; /* hashes of pages that were found in memory */
	/* The result. */
	uint32_t n_words;
	uint64_t words[OP_RECIPE_WORDS_MAX];
};

/* It may block for as long as @memory does. As in the kernel, a page that is absent is a fault. */
void op_follow(struct op_follow *follow, struct op_file_reader memory);

#endif
