/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Disassembles with an installed objdump, for the instruction sets that this build's libopcodes
 * lacks. Debian's has only that of its own machine.
 *
 * Limits: objdump may print OP_OBJDUMP_OUTPUT_MAX bytes for one function.
 */
#ifndef OP_DISASM_OBJDUMP_H
#define OP_DISASM_OBJDUMP_H

#include "libop/arch/disasm.h"
#include "libop/disasm/code.h"

#define OP_OBJDUMP_OUTPUT_MAX (1U << 30)

/* The name of an installed objdump that knows @set, or NULL. */
const char *op_find_objdump(const struct op_disassembler *set);

/* What objdump printed for some code. It starts as all zeros. */
struct op_objdump_output {
	struct op_buffer text;
	size_t off; /* the start of the first line that has not been taken */
};

/* Replaces @out by the disassembly of @bytes, from the byte at @within to the one before @end. */
op_must_check struct op_error *op_objdump_run(const char *objdump, const struct op_bytes *bytes,
					      size_t within, size_t end,
					      struct op_objdump_output *out);

struct op_objdump_line {
	const char *text; /* up to the address operand, or all of it */
	const char *rest; /* what follows that operand, or NULL if there is none */
	uint64_t operand;
	uint64_t size; /* the distance to the next instruction; 0 for the last */
};

/* Takes the next instruction if it is the one at @address. @line points into @output. */
bool op_objdump_take(struct op_objdump_output *output, uint64_t address,
		     struct op_objdump_line *line);

#endif
