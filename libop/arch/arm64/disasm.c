// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/arch/disasm.h"

#include <dis-asm.h>

#include "libop/arch/arm64/encoding.h"
#include "libop/base/reader.h"
#include "libop/base/text.h"

#ifdef HAVE_PRINT_INSN_AARCH64
/*
 * libopcodes is linked statically, and its part for arm64 calls these two functions of libbfd.
 * Taking them from libbfd.a would bring in all of that library, and those that it needs.
 */
int print_insn_aarch64(bfd_vma address, struct disassemble_info *info);
void _bfd_error_handler(const char *format, ...); /* NOLINT(bugprone-reserved-identifier) */

uint64_t bfd_get_bits(const void *bytes, int bits, bool big_endian)
{
	struct op_reader r = op_reader_of(bytes, (size_t)bits / 8);

	r.big_endian = big_endian;
	return op_read_uint(&r, r.size);
}

/* It hears only of unknown options for the disassembler, which is given none. */
void _bfd_error_handler(const char *format, ...) /* NOLINT(bugprone-reserved-identifier) */
{
}

static int print(const struct op_disassembler *self, uint64_t address,
		 struct disassemble_info *info)
{
	info->arch = bfd_arch_aarch64;
	info->mach = bfd_mach_aarch64;
	info->endian = info->endian_code = BFD_ENDIAN_LITTLE;
	return print_insn_aarch64(address, info);
}
#define PRINT print
#else
#define PRINT NULL
#endif

/* Whether the mnemonic that starts @text is one of @list, in which a blank follows each. */
static bool is_one_of(const char *text, const char *list)
{
	size_t length = strcspn(text, " \t");

	for (; *list; list += strcspn(list, " ") + 1)
		if (!strncmp(list, text, length) && list[length] == ' ')
			return true;
	return false;
}

static enum op_flow flow_of(const char *text, bool has_address)
{
	if (is_one_of(text, "b b.al b.nv "))
		return has_address ? OP_FLOW_JUMP : OP_FLOW_INDIRECT;
	if (op_starts_with(text, "b.") || op_starts_with(text, "bc.") ||
	    is_one_of(text, "cbz cbnz tbz tbnz "))
		return has_address ? OP_FLOW_BRANCH : OP_FLOW_ON;
	if (is_one_of(text, "br braa brab braaz brabz "))
		return OP_FLOW_INDIRECT;
	return is_one_of(text, "ret retaa retab eret eretaa eretab brk udf ") ? OP_FLOW_END :
										OP_FLOW_ON;
}

/* The offset that an add, a load or a store adds to the register in its field Rn. */
static bool offset_of(uint32_t insn, uint64_t *offset)
{
	unsigned int scale = insn >> 30;

	if (op_a64_is_add(insn)) {
		*offset = op_a64_imm12(insn);
		return true;
	}
	if ((insn & 0x3b000000) != 0x39000000)
		return false;
	/* A whole vector register. */
	if ((insn & 0xc4800000) == 0x04800000)
		scale = 4;
	*offset = (uint64_t)op_a64_imm12(insn) << scale;
	return true;
}

/* The registers that may hold something else at the next address. It errs towards more. */
static uint32_t written_by(uint32_t insn)
{
	const uint32_t scratch = ((1U << 19) - 1) | 1U << 30;
	uint32_t target = 1U << op_a64_rd(insn);

	if ((insn & 0xfc000000) == 0x94000000 || (insn & 0xfee00000) == 0xd6200000)
		return scratch; /* a call */
	if ((insn & 0xfc000000) == 0x14000000 || (insn & 0xfe000000) == 0xd6000000)
		return UINT32_MAX; /* control does not fall through */
	if ((insn & 0xff000000) == 0x54000000 || (insn & 0x7c000000) == 0x34000000)
		return 0; /* a conditional branch */
	if ((insn & 0xff000000) == 0xd4000000)
		return scratch; /* a system call, or a trap */
	if ((insn & 0x3b000000) == 0x39000000) /* with a plain offset, only a load writes */
		return insn & 0x04000000 || !(insn & 0x00c00000) ? 0 : target;
	if ((insn & 0x3b800000) == 0x29000000) /* likewise for a pair */
		return (insn & 0x04400000) == 0x00400000 ? target | 1U << (insn >> 10 & 31) : 0;
	if ((insn & 0x0a000000) == 0x08000000) /* any other load or store */
		return target | 1U << op_a64_rn(insn) | 1U << (insn >> 10 & 31) |
		       3U << (insn >> 16 & 31);
	return target;
}

/* adrp forms the address of a 4 KB page, and a later instruction adds the offset within it. */
static enum op_address_part part_of(struct op_upper_parts *parts, const uint8_t *code,
				    uint64_t address, uint64_t *whole)
{
	uint32_t insn = op_a64_word(code);
	unsigned int base = op_a64_rn(insn);

	if (op_a64_is_adrp(insn)) {
		parts->values[op_a64_rd(insn)] = op_a64_page(insn, address);
		/* Number 31 is the zero register here, but the stack pointer as a base. */
		parts->known |= 1U << op_a64_rd(insn) & ~(1U << 31);
		return OP_PART_UPPER;
	}

	bool completes = parts->known >> base & 1 && offset_of(insn, whole);

	if (completes)
		*whole += parts->values[base];
	parts->known &= ~written_by(insn);
	return completes ? OP_PART_LOWER : OP_PART_NONE;
}

const struct op_disassembler op_disassembler_arm64 = {
	.unit = 4,
	.format = "elf64-littleaarch64",
	.objdump = "aarch64-linux-gnu-objdump",
	.package = "binutils-aarch64-linux-gnu",
	.comment = "\t// ",
	.print = PRINT,
	.flow_of = flow_of,
	.part_of = part_of,
};
