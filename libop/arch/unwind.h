/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the unwinder needs to know of an instruction set, besides native.h. Each architecture's
 * folder implements it. An @offset is a file offset: that of an interrupted instruction if
 * @interrupted, and otherwise that of a return address. @word is the word size in bytes.
 */
#ifndef OP_ARCH_UNWIND_H
#define OP_ARCH_UNWIND_H

#include "libop/arch/code_window.h"
#include "libop/arch/rule.h"

/*
 * The register with a DWARF @number, or OP_REG_COUNT if the unwinder does not track it.
 * The general registers must be numbered from 0 without a gap.
 */
enum op_reg op_arch_dwarf_reg(unsigned int word, uint64_t number);

/* The rule of a Go function that is @depth bytes down its stack, @frame_size by its prologue. */
struct op_rule op_arch_go_rule(uint32_t depth, uint32_t frame_size, unsigned int word);
/* Turns such a rule into that of a function whose call a signal handler has faked. */
void op_arch_go_injected(struct op_rule_draft *out);

/* Whether the FDEs of a CIE with this factor may be wrong inside prologues and epilogues. */
bool op_arch_fde_may_lag(uint64_t code_alignment);

/* Recognises signal trampolines and the start of a thread or coroutine by their bytes. */
bool op_arch_idiom(struct op_code_window *code, uint64_t offset, bool interrupted,
		   struct op_rule_draft *out);

/* The offsets of one function, or else of a stretch of code that no FDE covers. */
struct op_code_range {
	uint64_t start, end;
	bool is_function;
	bool is_generated; /* it need not keep to the ABI, and ends a call that never returns by a trap */
};

#define OP_ALL_CODE ((struct op_code_range){ .end = UINT64_MAX })

static inline bool op_code_range_has(struct op_code_range range, uint64_t offset)
{
	return offset >= range.start && offset < range.end;
}

/* What the code after an address shows of its frame, from the weakest evidence to the strongest. */
enum op_code_evidence {
	OP_CODE_NOTHING,
	OP_CODE_TAIL_JUMP, /* it jumps through a register: the rule holds if that is a tail call */
	OP_CODE_SWITCH, /* it resumes another context; there is no rule */
	OP_CODE_FRAMELESS, /* there is no rule, and the frame pointer is not its own */
	OP_CODE_LEAVE, /* it pops a frame by the frame pointer, and does not plainly return */
	OP_CODE_RETURN,
};

/* Derives the rule by following the code onwards within @range. */
enum op_code_evidence op_arch_rule_from_exit(struct op_code_window *code,
					     struct op_code_range range, uint64_t offset,
					     bool interrupted, struct op_rule *out);
/* The same for OP_CODE_RETURN alone. On failure @out is unchanged. */
bool op_arch_rule_from_return(struct op_code_window *code, struct op_code_range range,
			      uint64_t offset, bool interrupted, struct op_rule *out);
/*
 * Derives the rule by following @function from its entry. The rule ends the stack if the code has
 * lost track of its caller on the way. Returns false if no way leads to @offset.
 */
bool op_arch_rule_from_entry(struct op_code_window *code, struct op_code_range function,
			     uint64_t offset, struct op_rule *out);
/* Derives the rule from a prologue that sets up a frame pointer and leads to @offset. */
bool op_arch_rule_from_prologue(struct op_code_window *code, struct op_code_range range,
				uint64_t offset, bool interrupted, struct op_rule *out);
/* Whether such a prologue starts at @offset. */
bool op_arch_is_prologue(struct op_code_window *code, uint64_t offset);
/* Narrows @gap, which no FDE covers, to the nearest prologues on either side of @offset. */
struct op_code_range op_arch_between_prologues(struct op_code_window *code,
					       struct op_code_range gap, uint64_t offset);

enum op_dispatch {
	OP_DISPATCH_NO,
	OP_DISPATCH_MAYBE, /* it may also be in a function without a frame that comes next */
	OP_DISPATCH_SURELY,
};

/* Whether @offset comes after a computed goto of @function, and has that function's frame. */
enum op_dispatch op_arch_dispatch_at(struct op_code_window *code, struct op_code_range function,
				     uint64_t offset);
/* Whether the code at @start reaches @offset without a branch, as a program's _start does. */
bool op_arch_runs_to(struct op_code_window *code, uint64_t start, uint64_t offset);

/* Whether a function that saves these DWARF registers, a bit each, may jump to a landing pad. */
bool op_arch_may_land_exceptions(uint64_t saved_columns, unsigned int word);
/* Whether every way on from @offset replaces the stack pointer, and none returns or fails. */
bool op_arch_only_lands(struct op_code_window *code, struct op_code_range function,
			uint64_t offset);
/*
 * Whether the instruction at @offset is part of an inlined leap to another frame, as by
 * __builtin_longjmp() or OCaml's raise, which takes away the register that the plain @rule rests on.
 */
bool op_arch_is_leaping(struct op_code_window *code, struct op_code_range function, uint64_t offset,
			const struct op_rule *rule);
/* Whether the code has replaced the stack pointer shortly before, and has run straight on. */
bool op_arch_follows_switch(struct op_code_window *code, struct op_code_range range,
			    uint64_t offset);

enum op_call_kind {
	OP_CALL_NONE,
	OP_CALL_DIRECT,
	OP_CALL_UNKNOWN, /* a call whose target the code does not show */
};

/* What kind of call ends at @offset. A direct one sets @target. */
enum op_call_kind op_arch_call_before(struct op_code_window *code, uint64_t offset,
				      uint64_t *target);
/*
 * Visits each address outside @function to which it jumps or runs on. Returns false if @visit
 * does, or if the function may also leave for an address that the code does not show.
 */
bool op_arch_each_exit(struct op_code_window *code, struct op_code_range function,
		       bool (*visit)(void *data, uint64_t target), void *data);
/*
 * Whether @function plainly ends in a jump to @target on some way. This is quicker than decoding it,
 * and may miss the jump.
 */
bool op_arch_tail_calls(struct op_code_window *code, struct op_code_range function,
			uint64_t target);
/* False only if it is certain that no jumps lead from @start into @goal. */
bool op_arch_may_reach(struct op_code_window *code, uint64_t start, struct op_code_range goal);

#endif
