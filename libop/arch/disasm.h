/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What a listing needs to know of an instruction set: its part of binutils, and its jumps. A
 * session may come from any machine, so every build describes them all.
 */
#ifndef OP_ARCH_DISASM_H
#define OP_ARCH_DISASM_H

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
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

/* An instruction's part in an address that takes two instructions to form. */
enum op_address_part {
	OP_PART_NONE,
	OP_PART_UPPER, /* its operand is only the upper part, so a symbol there means nothing */
	OP_PART_LOWER, /* it completes an address, which its text does not show */
};

/* The upper parts that registers hold, when control falls through. It starts as all zeros. */
struct op_upper_parts {
	uint64_t values[32];
	uint32_t known; /* a bit for each register */
};

struct disassemble_info;

struct op_disassembler {
	uint8_t unit; /* every instruction's length is a multiple of this */
	const char *format; /* as objdump names it */
	const char *objdump, *package; /* the one for these instructions on any machine */
	const char *comment; /* what objdump puts before a remark on an instruction */
	/*
	 * Prints the instruction at @address through @info, and returns its length. It is NULL
	 * if this build's libopcodes lacks the instruction set.
	 */
	int (*print)(const struct op_disassembler *self, uint64_t address,
		     struct disassemble_info *info);
	/* @text is the printed instruction, up to its address operand if it has one. */
	enum op_flow (*flow_of)(const char *text, bool has_address);
	/* Optional. Sees each instruction in turn, and sets @whole for OP_PART_LOWER. */
	enum op_address_part (*part_of)(struct op_upper_parts *parts, const uint8_t *code,
					uint64_t address, uint64_t *whole);
};

extern const struct op_disassembler op_disassembler_x86_64, op_disassembler_x32,
	op_disassembler_i386, op_disassembler_arm64;

/* Returns NULL for code that cannot be disassembled. */
static inline const struct op_disassembler *op_disassembler_for(uint16_t machine, uint8_t word_size)
{
	switch (machine) {
	case EM_X86_64:
		return word_size == 4 ? &op_disassembler_x32 : &op_disassembler_x86_64;
	case EM_386:
		return word_size == 4 ? &op_disassembler_i386 : NULL;
	case EM_AARCH64:
		return word_size == 8 ? &op_disassembler_arm64 : NULL;
	default:
		return NULL;
	}
}

#endif
