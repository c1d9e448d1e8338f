/* SPDX-License-Identifier: GPL-2.0-or-later */
/* libopcodes, loaded on demand: most commands that could disassemble never do. */
#ifndef OP_DISASM_DECODE_H
#define OP_DISASM_DECODE_H

#include <stdint.h>

#include "libop/base/buffer.h"

enum {
	OP_INSTRUCTION_MAX = 15 /* bytes */
};

enum op_flow {
	OP_FLOW_ON, /* to the next instruction; calls too */
	OP_FLOW_BRANCH, /* there, or to the target */
	OP_FLOW_JUMP,
	OP_FLOW_INDIRECT,
	OP_FLOW_END,
};

struct op_decoder {
	uint16_t machine; /* EM_* */
	uint8_t word_size;
	/* Appends what is to follow an address, such as " <main+0x10>". */
	void (*name_address)(void *data, uint64_t address, struct op_buffer *text);
	void *data;

	/* Of the last instruction. The caller frees @text. */
	struct op_buffer text;
	uint32_t size;
	enum op_flow flow;
	uint64_t target;
};

/* Decodes the instruction at the start of @bytes; what is none takes one byte. @size is not 0. */
op_must_check struct op_error *op_decode(struct op_decoder *decoder, const void *bytes, size_t size,
					 uint64_t address);

/* binutils' name for the format of such code, as "elf64-x86-64". */
const char *op_format_name(uint16_t machine, uint8_t word_size);

#endif
