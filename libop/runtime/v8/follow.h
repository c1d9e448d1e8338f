/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Every frame of V8 has a frame pointer. But builtins build theirs only on the paths that need one.
 * So the code is followed until it builds a frame, leaves one, returns or makes a tail call, while
 * noting where each value was at the start. A struct op_v8_rule says that for any value.
 */
#ifndef OP_RUNTIME_V8_FOLLOW_H
#define OP_RUNTIME_V8_FOLLOW_H

#include "libop/runtime/v8/rule.h"

enum {
	OP_V8_SLOTS_MAX = 24,
	OP_V8_BRANCHES_MAX = 12,
	OP_V8_STEPS_MAX = 600,
};

#define OP_V8_LOST ((struct op_v8_rule){ .kind = OP_V8_MISLAID })

struct op_v8_path {
	uint64_t offset;
	int32_t sp; /* from the stack pointer at the start, unless that is lost */
	bool is_sp_lost;
	unsigned int n_slots;
	struct op_v8_rule regs[OP_REG_IP];
	struct {
		int32_t at;
		struct op_v8_rule value;
	} slots[OP_V8_SLOTS_MAX]; /* the latest stores, as a ring */
};

struct op_v8_search {
	struct op_code_window *code;
	bool is_builtin;
	struct op_v8_path branches[OP_V8_BRANCHES_MAX];
	unsigned int n_branches, n_visited;
	uint64_t visited[OP_V8_STEPS_MAX];
	struct op_v8_rule result;
};

enum op_v8_outcome {
	OP_V8_GOES_ON,
	OP_V8_ENDS, /* this path has no more to say, though it may have left a guess */
	OP_V8_DECIDES,
};

static inline void op_v8_lose_sp(struct op_v8_path *p)
{
	p->is_sp_lost = true;
	p->n_slots = 0;
}

/* @at is like @p->sp. */
struct op_v8_rule op_v8_load(const struct op_v8_path *p, int32_t at);
void op_v8_store(struct op_v8_path *p, int32_t at, struct op_v8_rule value);

enum op_v8_outcome op_v8_decide(struct op_v8_search *s, struct op_v8_rule rule);
enum op_v8_outcome op_v8_has_frame(struct op_v8_search *s);
enum op_v8_outcome op_v8_branch(struct op_v8_search *s, struct op_v8_path *p, uint64_t target,
				bool is_taken);

/* Runs the path's next instruction. Each instruction set defines it. */
enum op_v8_outcome op_v8_advance(struct op_v8_search *s, struct op_v8_path *p);

#endif
