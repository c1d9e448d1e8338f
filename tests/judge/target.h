/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs the unwinder on a process that a debugger has stopped. */
#ifndef OP_TESTS_JUDGE_TARGET_H
#define OP_TESTS_JUDGE_TARGET_H

#include <stdio.h>
#include <sys/types.h>

#include "libop/unwind/unwind.h"

enum {
	TARGET_FRAMES_MAX = 1024
};

struct target {
	struct op_images *images;
	struct op_unwinder *unwinder;
	struct op_address_space space;
	/* $LEAF_ONLY is set: imitate an unwinder that finds no caller, to test the judges. */
	bool leaf_only;

	/* The last stack. A caller's address is its return address, or one less. */
	struct op_user_frame frames[TARGET_FRAMES_MAX];
	uint64_t addresses[TARGET_FRAMES_MAX];
	uint32_t n;
	enum op_stack_end end;
};

struct op_error *target_init(struct target *target);
void target_deinit(struct target *target);
struct op_error *target_read_maps(struct target *target, pid_t tid);
void target_unwind(struct target *target, const struct op_regs *regs, const void *stack,
		   size_t size);
/* Prints an address as " path+0xoffset". */
void target_print(const struct target *target, uint64_t address, FILE *to);

#endif
