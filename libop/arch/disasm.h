/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a listing needs to know of an instruction set: its part of libopcodes, and its jumps. */
#ifndef OP_ARCH_DISASM_H
#define OP_ARCH_DISASM_H

#include <stdbool.h>
#include <stdint.h>

#define OP_INSTRUCTION_MAX 15 /* bytes, in any instruction set */

/* Where control goes after an instruction. */
enum op_flow {
	OP_FLOW_ON, /* to the next instruction; a call counts as this */
	OP_FLOW_BRANCH, /* to the next instruction, or to the target */
	OP_FLOW_JUMP,
	OP_FLOW_INDIRECT,
	OP_FLOW_END,
};

struct disassemble_info;

struct op_disassembler {
	uint16_t machine; /* EM_* */
	uint8_t word_size;
	const char *format; /* as objdump names it */
	/* Prints the instruction at @address through @info, and returns its length. */
	int (*print)(const struct op_disassembler *self, uint64_t address,
		     struct disassemble_info *info);
	/* @text is the printed instruction, up to its address operand if it has one. */
	enum op_flow (*flow_of)(const char *text, bool has_address);
};

/* Returns NULL for code that this build cannot disassemble. */
const struct op_disassembler *op_disassembler_for(uint16_t machine, uint8_t word_size);

#endif
