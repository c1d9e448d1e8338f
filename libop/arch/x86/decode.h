/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The one x86 decoder: a thin wrapper around Zydis. */
#ifndef OP_ARCH_X86_DECODE_H
#define OP_ARCH_X86_DECODE_H

#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <string.h>

#include "libop/arch/native.h"

#define OP_X86_ENDBR "\xf3\x0f\x1e" /* the first three bytes of ENDBR32 and ENDBR64 */

enum {
	OP_X86_NO_REG = OP_REG_COUNT,
	OP_X86_CALL = 0xe8, /* the opcode of a direct call */
	OP_X86_JUMP = 0xe9, /* and of a jump of the same size */
	OP_X86_CALL_SIZE = 5,
};

struct op_x86_insn {
	ZydisDecodedInstruction info;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecoder decoder;
	ZydisDecoderContext context;
};

/* Fills in @out->info. Returns false if the bytes are not a valid instruction. */
static inline bool op_x86_decode(const uint8_t *bytes, size_t size, unsigned int word_size,
				 struct op_x86_insn *out)
{
	if (word_size == 8)
		ZydisDecoderInit(&out->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else
		ZydisDecoderInit(&out->decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
				 ZYDIS_STACK_WIDTH_32);
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&out->decoder, &out->context, bytes, size,
							  &out->info));
}

/* Fills in the first @n operands. This is a separate step because it doubles the cost. */
static inline bool op_x86_decode_operands(struct op_x86_insn *insn, uint8_t n)
{
	return !n || ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&insn->decoder, &insn->context,
							     &insn->info, insn->operands, n));
}

static inline bool op_x86_is_endbr(const uint8_t *at)
{
	return !memcmp(at, OP_X86_ENDBR, strlen(OP_X86_ENDBR));
}

/* Whether it is a jump, a branch or a call whose distance is in @insn->info.raw.imm[0]. */
static inline bool op_x86_is_direct(const struct op_x86_insn *insn)
{
	return insn->info.raw.imm[0].is_relative && insn->info.mnemonic != ZYDIS_MNEMONIC_XBEGIN;
}

static inline int32_t op_x86_rel32(const uint8_t *at)
{
	int32_t distance;

	memcpy(&distance, at, sizeof(distance));
	return distance;
}

/* A retpoline calls over a short trap, and then replaces the return address by its target. */
static inline bool op_x86_is_retpoline(int64_t call_distance)
{
	return call_distance > 0 && call_distance < 32;
}

/* Whether compilers use this instruction to mark code that is never reached. */
static inline bool op_x86_is_trap(const struct op_x86_insn *insn)
{
	ZydisMnemonic mnemonic = insn->info.mnemonic;

	return mnemonic == ZYDIS_MNEMONIC_HLT || mnemonic == ZYDIS_MNEMONIC_INT3 ||
	       mnemonic == ZYDIS_MNEMONIC_UD0 || mnemonic == ZYDIS_MNEMONIC_UD1 ||
	       mnemonic == ZYDIS_MNEMONIC_UD2;
}

/* Whether it is port I/O or a change of segment or privilege, which programs do not contain. */
static inline bool op_x86_is_system(const struct op_x86_insn *insn)
{
	ZydisInstructionCategory category = insn->info.meta.category;

	return category == ZYDIS_CATEGORY_IO || category == ZYDIS_CATEGORY_IOSTRINGOP ||
	       category == ZYDIS_CATEGORY_SYSRET ||
	       insn->info.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
	       insn->info.mnemonic == ZYDIS_MNEMONIC_IRETD;
}

#endif
