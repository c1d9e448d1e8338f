/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Enough of an x86 instruction to step over it, and to see what it does to the stack. */
#ifndef OP_ARCH_X86_DECODE_H
#define OP_ARCH_X86_DECODE_H

#include <stdbool.h>
#include <stdint.h>

#include "libop/arch/native.h"

enum {
	OP_X86_NO_REG = OP_REG_COUNT,
	OP_X86_0F =
		0x100, /* added to the opcodes of the second map; twice and thrice for the next */
	OP_X86_VEX = 0x800,
};

struct op_x86_insn {
	uint8_t length;
	uint16_t opcode;
	bool is_wide; /* its operands are whole words */
	bool has_rex;
	uint8_t group; /* the middle field of ModRM, as a number */
	uint8_t reg; /* enum op_reg: that field, or the register in the opcode */
	uint8_t rm; /* the other operand, if that is a register */
	uint8_t base; /* else its base if it has no index: OP_REG_IP for a fixed address */
	int32_t displacement;
	int64_t immediate;
};

/* Reads up to 32 bytes. False for what is no instruction of user code. */
bool op_x86_decode(const uint8_t *bytes, unsigned int word, struct op_x86_insn *out);
/* Whether it may write @reg as an operand that it names. */
bool op_x86_writes(const struct op_x86_insn *insn, enum op_reg reg);
bool op_x86_is_call(const struct op_x86_insn *insn);

#endif
