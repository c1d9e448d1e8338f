/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the instructions of one function. A breakpoint anywhere but at the start of an instruction
 * would corrupt the program. So bytes count as an instruction only if control flow reaches them, or
 * if a linear sweep of the whole function agrees with the control flow.
 *
 * Limits: callers pass at most OP_BODY_MAX bytes, and at most one instruction starts at each byte.
 */
#ifndef OP_PROBE_BODY_H
#define OP_PROBE_BODY_H

#include "libop/arch/insn.h"
#include "libop/base/vec.h"

#define OP_BODY_MAX (16 << 20)

struct op_body_insn {
	uint64_t address;
	struct op_insn insn;
};

struct op_body {
	uint64_t start, size;
	OP_VEC(struct op_body_insn) insns; /* by address; one inside another is not probeable */
	bool falls_through; /* control runs past its last byte, into the next function */
};

/* Deinit @body after a failure too. */
op_must_check struct op_error *op_body_init(struct op_body *body, const uint8_t *code, size_t size,
					    uint64_t start, unsigned int word_size);
void op_body_deinit(struct op_body *body);

/* NULL if no instruction is known to start there. */
const struct op_body_insn *op_body_at(const struct op_body *body, uint64_t address);

/**
 * op_body_entry() - find the instruction at which to count calls
 * @is_go: Go restarts a function after growing the stack, so count after the stack check
 * @loops: set if the function also jumps there, so that a hit is not always a call
 *
 * Return: the first instruction that can be probed, if each call gets there with the stack
 * pointer unchanged; else NULL.
 */
const struct op_body_insn *op_body_entry(const struct op_body *body, bool is_go, bool *loops);

#endif
