/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The instructions of one function. A breakpoint in anything else would change the program, so
 * bytes count as an instruction only if the code leads there, or if all of the function reads as
 * one run of instructions.
 */
#ifndef OP_PROBE_BODY_H
#define OP_PROBE_BODY_H

#include "libop/arch/insn.h"
#include "libop/base/vec.h"

enum {
	OP_BODY_MAX = 16 << 20
};

struct op_body_insn {
	uint64_t address;
	struct op_insn insn;
};

struct op_body {
	uint64_t start, size;
	OP_VEC(struct op_body_insn) insns; /* by address; some may overlap, and are not probeable */
	bool runs_on; /* past its last byte, into whatever follows */
};

/* Deinit @body after a failure too. */
op_must_check struct op_error *op_body_init(struct op_body *body, const uint8_t *code, size_t size,
					    uint64_t start, unsigned int word_size);
void op_body_deinit(struct op_body *body);

/* NULL if no instruction is known to start there. */
const struct op_body_insn *op_body_at(const struct op_body *body, uint64_t address);

/**
 * op_body_entry() - where to count the calls
 * @is_go: a goroutine that lacks stack starts the function again, so count after that check
 * @loops: set if the function also jumps there, which is then no call
 *
 * Return: the first instruction that can be probed, if each call gets there with the stack
 * pointer unchanged; else NULL.
 */
const struct op_body_insn *op_body_entry(const struct op_body *body, bool is_go, bool *loops);

#endif
