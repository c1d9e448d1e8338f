/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Disassembles one instruction at a time with libopcodes, so that the text is objdump's. */
#ifndef OP_DISASM_DECODE_H
#define OP_DISASM_DECODE_H

#include "libop/arch/disasm.h"
#include "libop/base/buffer.h"

struct op_decoder {
	uint16_t machine; /* EM_* */
	uint8_t word_size;
	/* Appends what is to follow an address, such as " <main+0x10>". */
	void (*name_address)(void *data, uint64_t address, struct op_buffer *text);
	void *data;

	/* These describe the last instruction decoded. The caller frees @text. */
	struct op_buffer text;
	uint32_t size;
	enum op_flow flow;
	uint64_t target;
};

/* Decodes the instruction at the start of @bytes; an invalid one takes a byte. @size must not be 0. */
op_must_check struct op_error *op_decode(struct op_decoder *decoder, const void *bytes, size_t size,
					 uint64_t address);

/* binutils' name for the format of such code, as "elf64-x86-64". */
const char *op_format_name(uint16_t machine, uint8_t word_size);

#endif
