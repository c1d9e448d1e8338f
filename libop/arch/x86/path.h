/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Follows the ways through x86 code, and tracks what the instructions do to the stack pointer and
 * the frame pointer. Only the code is read, never the stack.
 */
#ifndef OP_ARCH_X86_PATH_H
#define OP_ARCH_X86_PATH_H

#include "libop/arch/unwind.h"
#include "libop/arch/x86/decode.h"

enum {
	OP_X86_INSNS_MAX = 2048, /* in one search, over all its paths */
	OP_X86_SEEN_BITS = 12,
	OP_X86_BRANCHES_MAX = 64,
	OP_X86_FRAME_MAX = 1 << 28,
	OP_X86_NO_CALL = -2 * OP_X86_FRAME_MAX,
};

/* What @base held at the start of the path, plus @offset; if @is_loaded, the word stored there. */
struct op_x86_value {
	int32_t offset;
	uint8_t base; /* OP_X86_NO_REG if the value is unknown */
	bool is_loaded;
};

/* The state along one way through the code. */
struct op_x86_path {
	uint64_t at;
	struct op_x86_value regs[OP_REG_IP];
	struct op_x86_value saved_at[OP_REG_IP]; /* where the path first stored each register */
	struct op_x86_value spilled_bp, spilled_at; /* the last store of a changed frame pointer */
	/* Code that adds or drops its own arguments moves the word on top of the stack. */
	struct op_x86_value moved_from, moved_to;
	int32_t highest_sp; /* the highest offset that the stack pointer has had */
	int32_t highest_call; /* the same at any call, or OP_X86_NO_CALL */
	uint8_t sum; /* the register to which the last instruction added another */
	bool after_call, after_push;
	bool after_leave; /* the last instruction popped the word that the frame pointer addressed */
	bool has_branched, has_called;
	bool called_at_once; /* it made a call before any branch or push */
	bool has_switched; /* a known stack pointer was replaced by an unrelated value */
	bool is_unbounded; /* it has jumped out of the search's range */
};

/* A depth-first search. @branches are the paths that are still to be tried. */
struct op_x86_search {
	struct op_code_window *code;
	struct op_code_range range;
	struct op_x86_path path, branches[OP_X86_BRANCHES_MAX];
	unsigned int n_branches, n_seen;
	bool stops_at_padding; /* for searches that cannot otherwise tell where a function ends */
	bool is_partial; /* the code may go somewhere that the search does not */
	uint32_t seen[1 << OP_X86_SEEN_BITS]; /* a hash set of the addresses visited */
};

enum op_x86_outcome {
	OP_X86_CONTINUES,
	OP_X86_RETURNS, /* or makes a tail call through the GOT */
	OP_X86_JUMPS, /* through a register, which may be a tail call */
	OP_X86_RESUMES, /* jumps to an address that it took from the stack */
	OP_X86_JOINS, /* another path has been here */
	OP_X86_ENDS,
};

void op_x86_search_init(struct op_x86_search *s, struct op_code_window *code,
			struct op_code_range range, uint64_t at);
/* Moves the current path past one instruction. */
enum op_x86_outcome op_x86_step(struct op_x86_search *s);
/* Takes the next branch unless the path continues. Returns false when the search is over. */
bool op_x86_go_on(struct op_x86_search *s, enum op_x86_outcome last);
/*
 * Whether the code of a window saves the frame pointer at @at, and then points it at that word.
 * A compiler may put other work between the two.
 */
bool op_x86_is_prologue(const uint8_t *at, unsigned int word);
/* Treats the path's start as a return address. */
void op_x86_begin_after_call(struct op_x86_search *s);

static inline bool op_x86_is_known(struct op_x86_value value)
{
	return value.base != OP_X86_NO_REG;
}

/* The sum is known only for an address in the stack. */
static inline struct op_x86_value op_x86_plus(struct op_x86_value value, int64_t offset)
{
	offset += value.offset;
	if (value.is_loaded || (value.base != OP_REG_SP && value.base != OP_REG_BP) ||
	    offset < -OP_X86_FRAME_MAX || offset > OP_X86_FRAME_MAX)
		return (struct op_x86_value){ .base = OP_X86_NO_REG };
	value.offset = (int32_t)offset;
	return value;
}

static inline bool op_x86_is_untouched(const struct op_x86_path *p, enum op_reg reg)
{
	return p->regs[reg].base == reg && !p->regs[reg].offset && !p->regs[reg].is_loaded;
}

#endif
