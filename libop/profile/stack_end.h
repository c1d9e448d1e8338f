/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a stack ends. The numbers are stored in sessions, and the names are in reports. */
#ifndef OP_PROFILE_STACK_END_H
#define OP_PROFILE_STACK_END_H

#include <stdbool.h>

enum op_stack_end {
	OP_END_NO_STACK = 0, /* stacks were not recorded */
	OP_END_COMPLETE = 1,
	OP_END_DEPTH = 2, /* the limit on frames was reached */
	OP_END_COPY = 3, /* the next frame lies outside the bytes that were copied */
	OP_END_NO_RULE = 4, /* no unwind rule, and no plausible frame pointer */
	OP_END_BAD_RULE = 5, /* the rule is corrupt, or leads somewhere impossible */
	OP_END_UNMAPPED = 6, /* an address lies in no executable mapping */
	OP_END_NO_FILE = 7, /* the code's file could not be read */
	OP_END_KERNEL = 8, /* the kernel's part of the stack is incomplete */
	OP_END_DAMAGED = 9, /* the stored callers are in a damaged block */
	OP_END_OTHER = 10, /* a reason from a later release */
	OP_END_REWRITTEN = 11, /* an exception or a jump was rewriting the callers' frames */
	OP_END_UNTRUSTED = 12, /* notes were lost, so the mappings at that time are unknown */
	OP_END_EVICTED = 13, /* the daemon dropped the process's mappings to bound its memory */
	OP_END_OUTSIDE = 14, /* the task has no ID in the daemon's pid namespace */
	OP_END_NOT_COPIED = 15, /* a thread was found blocked, but its user stack was not read */
	OP_END_NO_REGISTER = 16, /* the next frame needs a register that /proc does not show */
	OP_END_INSTRUCTION_SET = 17, /* code of its instruction set is not unwound */
	OP_END_FRAME_POINTERS = 18, /* an imported chain of them ends before the outermost frame */
	OP_END_COUNT,
	/* Only inside the unwinder: the frame has a caller. It is never stored, and has no name. */
	OP_END_NOT_YET = 255
};

static inline const char *op_stack_end_name(enum op_stack_end end)
{
	static const char *const names[OP_END_COUNT] = {
		"no_stack",    "complete",	    "depth",	      "stack_copy",
		"no_rule",     "bad_rule",	    "unmapped",	      "no_file",
		"kernel",      "damaged",	    "other",	      "rewritten",
		"notes_lost",  "too_many_mappings", "pid_namespace",  "not_copied",
		"no_register", "instruction_set",   "frame_pointers",
	};

	return names[end];
}

static inline bool op_stack_is_truncated(enum op_stack_end end)
{
	return end > OP_END_COMPLETE;
}

#endif
