/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decodes an A64 instruction as far as it bears on the flow of control and on general registers. */
#ifndef OP_ARCH_ARM64_DECODE_H
#define OP_ARCH_ARM64_DECODE_H

#include "libop/arch/code_window.h"
#include "libop/arch/native.h"

enum {
	OP_A64_SIZE = 4,
	OP_A64_WORD = 8,
	OP_A64_ZERO = OP_REG_COUNT, /* the zero register, which shares its number with sp */
};

enum op_a64_kind {
	OP_A64_OTHER,
	OP_A64_HINT, /* a nop, a landing pad, or the signing or checking of an address */
	OP_A64_ADD, /* @rd = @rn + @imm */
	OP_A64_ADD_SCALED, /* @rd = @rn + @rm * @imm */
	OP_A64_INSERT, /* the 16 bits of @rd from bit @rm on become @imm */
	OP_A64_XOR, /* @rd = @rn ^ something */
	/* These move a whole @rd at @rn + @imm, and @rm at the next word if @is_pair. */
	OP_A64_LOAD,
	OP_A64_STORE,
	/* From here on, control need not go on to the next instruction. @imm is the distance. */
	OP_A64_CALL,
	OP_A64_CALL_REGISTER,
	OP_A64_BRANCH,
	OP_A64_JUMP,
	OP_A64_JUMP_REGISTER, /* to @rn */
	OP_A64_RETURN, /* to @rn */
	OP_A64_TRAP,
};

struct op_a64_insn {
	uint32_t bits;
	enum op_a64_kind kind;
	uint8_t rd, rn, rm; /* enum op_reg, or OP_A64_ZERO */
	bool is_pair;
	int64_t imm;
	int32_t writeback; /* is added to @rn afterwards, whatever the kind */
	uint64_t clobbers; /* a bit for each register that gets a value not described above */
};

struct op_a64_insn op_a64_decode(uint32_t bits);
/* What is not code, or is not aligned, reads as 0, which is a trap. */
uint32_t op_a64_bits_at(struct op_code_window *code, uint64_t offset);

static inline struct op_a64_insn op_a64_at(struct op_code_window *code, uint64_t offset)
{
	return op_a64_decode(op_a64_bits_at(code, offset));
}

static inline bool op_a64_transfers(const struct op_a64_insn *insn)
{
	return insn->kind >= OP_A64_CALL;
}

static inline bool op_a64_is_call(const struct op_a64_insn *insn)
{
	return insn->kind == OP_A64_CALL || insn->kind == OP_A64_CALL_REGISTER;
}

/* Whether it loads or stores @reg, as @kind says, at an address in the stack pointer. */
static inline bool op_a64_moves(const struct op_a64_insn *insn, enum op_a64_kind kind,
				enum op_reg reg)
{
	return insn->kind == kind && insn->rn == OP_REG_SP &&
	       (insn->rd == reg || (insn->is_pair && insn->rm == reg));
}

/* How far it moves the stack pointer up. Only the sign is right for a distance in a register. */
static inline int64_t op_a64_stack_move(const struct op_a64_insn *insn)
{
	bool adds = insn->kind == OP_A64_ADD || insn->kind == OP_A64_ADD_SCALED;

	if (insn->rn != OP_REG_SP)
		return 0;
	return adds && insn->rd == OP_REG_SP ? insn->imm : insn->writeback;
}

#endif
