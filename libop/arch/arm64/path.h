/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Follows the ways through A64 code, and tracks the stack pointer, the frame pointer and the
 * return address through registers and stack slots. Only the code is read, never the stack.
 */
#ifndef OP_ARCH_ARM64_PATH_H
#define OP_ARCH_ARM64_PATH_H

#include "libop/arch/arm64/decode.h"
#include "libop/arch/unwind.h"

enum {
	OP_A64_INSNS_MAX = 4096, /* in one search, over all its paths */
	OP_A64_SEEN_BITS = 13,
	OP_A64_PENDING_MAX = 96,
	OP_A64_SLOTS_MAX = 24,
};

/* What a value is based on, besides a register at the start of the path and OP_A64_ZERO. */
enum {
	OP_A64_FOREIGN = OP_A64_ZERO + 1, /* it was loaded from outside the stack */
	OP_A64_UNKNOWN,
};

/* @base plus @offset; if @is_loaded, the word that was stored there at the start of the path. */
struct op_a64_value {
	int32_t offset;
	uint8_t base;
	bool is_loaded;
};

struct op_a64_slot {
	struct op_a64_value address, value;
};

/* The state along one way through the code. */
struct op_a64_path {
	uint64_t at;
	struct op_a64_value regs[OP_A64_ZERO + 1];
	struct op_a64_slot slots[OP_A64_SLOTS_MAX]; /* where it stored callee-saved registers */
	uint8_t n_slots;
	uint8_t target; /* the register of the last indirect jump or return */
	bool has_branched, has_called;
	bool has_switched; /* it has set the stack pointer to a value from outside its frame */
	bool is_unbounded; /* it has jumped out of the search's range */
};

/*
 * A call may never return, and the code after it then has another frame. So the paths that go on
 * from a call wait until all others have been tried.
 */
struct op_a64_search {
	struct op_code_window *code;
	struct op_code_range range;
	struct op_a64_path path, pending[OP_A64_PENDING_MAX]; /* a ring, taken from the end */
	unsigned int first, n_pending, n_seen;
	bool is_partial; /* the code may go somewhere that the search does not */
	uint32_t seen[1 << OP_A64_SEEN_BITS]; /* a hash set of the addresses visited */
};

enum op_a64_outcome {
	OP_A64_CONTINUES,
	OP_A64_RETURNS,
	OP_A64_JUMPS, /* through a register, which may be a tail call */
	OP_A64_JOINS, /* another path has been here, or this one is put off */
	OP_A64_ENDS,
};

void op_a64_path_init(struct op_a64_path *p, uint64_t at);
/* Moves the path to the instruction after @insn, as if no branch were taken. */
void op_a64_execute(struct op_a64_path *p, const struct op_a64_insn *insn);

void op_a64_search_init(struct op_a64_search *s, struct op_code_window *code,
			struct op_code_range range, uint64_t at);
/* Moves the current path past one instruction. */
enum op_a64_outcome op_a64_step(struct op_a64_search *s);
/* Takes the next path unless this one continues. Returns false when the search is over. */
bool op_a64_go_on(struct op_a64_search *s, enum op_a64_outcome last);
/* Searches for a path from @start to @goal, and leaves it in @s->path. */
bool op_a64_reach(struct op_a64_search *s, struct op_code_window *code, struct op_code_range range,
		  uint64_t start, uint64_t goal);
/* The rule for the end of a path that began at a function's entry. */
bool op_a64_rule_from_start(const struct op_a64_path *p, struct op_rule *out);

static inline bool op_a64_is_stack_address(struct op_a64_value value)
{
	return !value.is_loaded && (value.base == OP_REG_SP || value.base == OP_REG_FP);
}

/* Whether it is what @reg held at the start of the path. */
static inline bool op_a64_is_original(struct op_a64_value value, enum op_reg reg)
{
	return value.base == reg && !value.offset && !value.is_loaded;
}

#endif
