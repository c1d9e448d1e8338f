/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Whether the target of a direct call can lead, by tail calls, to the frame that lies below it. */
#ifndef OP_UNWIND_REACH_H
#define OP_UNWIND_REACH_H

#include "libop/unwind/files.h"

enum op_reach {
	OP_REACH_NEVER,
	OP_REACH_POSSIBLE,
	OP_REACH_ANYWHERE, /* the target may lead to any function, as a PLT stub does */
};

/* The last verdict for each start, since a function has many callers. All zero is empty. */
struct op_reaches {
	struct op_known_reach {
		uint32_t opening; /* of the file */
		enum op_reach verdict;
		uint64_t start, goal_start, goal_end;
	} v[512];
};

/* @start and @goal are offsets in @file. An empty @goal stands for code in another file. */
enum op_reach op_reach(struct op_reaches *known, struct op_unwind_file *file,
		       struct op_code_window *code, uint64_t start, struct op_code_range goal);

#endif
