/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Disassembles one instruction at a time with binutils, so that the text is objdump's. */
#ifndef OP_DISASM_DECODE_H
#define OP_DISASM_DECODE_H

#include "libop/disasm/objdump.h"

struct op_decoder {
	/* Appends what is to follow an address, such as " <main+0x10>". */
	void (*name_address)(void *data, uint64_t address, struct op_buffer *text);
	void *data;

	const struct op_bytes *bytes;
	const struct op_disassembler *set;
	const char *objdump; /* the program that does the work, or NULL if libopcodes does */
	struct op_objdump_output output;
	struct op_upper_parts parts;

	/* These describe the last instruction decoded. */
	struct op_buffer text;
	uint32_t size;
	enum op_flow flow;
	bool has_operand; /* its text has an address, which is @target */
	uint64_t target;
	enum op_address_part part;
};

/*
 * Starts on @bytes, which must stay as they are while they are decoded. @objdump is needed if their
 * instruction set has no print().
 */
void op_decoder_start(struct op_decoder *decoder, const struct op_bytes *bytes,
		      const char *objdump);
/* Decodes the instruction at byte @within. An invalid one takes the least length that any has. */
op_must_check struct op_error *op_decode(struct op_decoder *decoder, size_t within);
void op_decoder_deinit(struct op_decoder *decoder);

/* binutils' name for the format of such code, as "elf64-x86-64". */
const char *op_format_name(uint16_t machine, uint8_t word_size);

#endif
