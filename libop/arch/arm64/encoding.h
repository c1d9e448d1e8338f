/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The instructions with which arm64 code forms an address. This is built on every machine. */
#ifndef OP_ARCH_ARM64_ENCODING_H
#define OP_ARCH_ARM64_ENCODING_H

#include <endian.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

/* Instructions are little-endian, whatever the order of data. */
static inline uint32_t op_a64_word(const uint8_t *code)
{
	uint32_t insn;

	memcpy(&insn, code, sizeof(insn));
	return le32toh(insn);
}

static inline unsigned int op_a64_rd(uint32_t insn)
{
	return insn & 31;
}

static inline unsigned int op_a64_rn(uint32_t insn)
{
	return insn >> 5 & 31;
}

static inline uint32_t op_a64_imm12(uint32_t insn)
{
	return insn >> 10 & 0xfff;
}

static inline bool op_a64_is_adrp(uint32_t insn)
{
	return (insn & 0x9f000000) == 0x90000000;
}

/* Whether it adds an immediate that is not shifted to a 64-bit register. */
static inline bool op_a64_is_add(uint32_t insn)
{
	return (insn & 0xffc00000) == 0x91000000;
}

/* The result of the adrp at @address. */
static inline uint64_t op_a64_page(uint32_t insn, uint64_t address)
{
	uint64_t pages = (insn >> 3 & 0x1ffffc) | (insn >> 29 & 3), sign = 1 << 20;

	return (address & ~0xfffULL) + (((pages ^ sign) - sign) << 12);
}

#endif
