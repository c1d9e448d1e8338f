// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/arch/disasm.h"

#include <dis-asm.h>

#include "libop/base/text.h"

#ifdef HAVE_PRINT_INSN_I386
/*
 * libopcodes is linked statically. Its disassembler() would bring in libbfd and every instruction
 * set, so we call the function that it returns for x86. configure checks that this links.
 */
int print_insn_i386(bfd_vma address, struct disassemble_info *info);

static int print(const struct op_disassembler *self, uint64_t address,
		 struct disassemble_info *info)
{
	info->arch = bfd_arch_i386;
	if (self == &op_disassembler_i386)
		info->mach = bfd_mach_i386_i386;
	else
		info->mach = self == &op_disassembler_x32 ? bfd_mach_x64_32 : bfd_mach_x86_64;
	info->endian = info->endian_code = BFD_ENDIAN_LITTLE;
	return print_insn_i386(address, info);
}
#define PRINT print
#else
#define PRINT NULL
#endif

/* Every word is tried, because prefixes such as "bnd" come before the mnemonic. */
static bool has_word(const char *text, const char *start)
{
	for (; *text; text += strspn(text, " ")) {
		if (op_starts_with(text, start))
			return true;
		text += strcspn(text, " ");
	}
	return false;
}

static enum op_flow flow_of(const char *text, bool has_address)
{
	/* An address after "#" is that of a memory operand, not the target of a jump. */
	bool direct = has_address && !strchr(text, '#');

	if (has_word(text, "jmp"))
		return direct ? OP_FLOW_JUMP : OP_FLOW_INDIRECT;
	if (direct)
		return has_word(text, "call") ? OP_FLOW_ON : OP_FLOW_BRANCH;
	return has_word(text, "ret") || has_word(text, "ud2") ? OP_FLOW_END : OP_FLOW_ON;
}

#define DISASSEMBLER(name)                        \
	{ .unit = 1,                              \
	  .format = (name),                       \
	  .objdump = "x86_64-linux-gnu-objdump",  \
	  .package = "binutils-x86-64-linux-gnu", \
	  .print = PRINT,                         \
	  .flow_of = flow_of }

const struct op_disassembler op_disassembler_x86_64 = DISASSEMBLER("elf64-x86-64");
const struct op_disassembler op_disassembler_x32 = DISASSEMBLER("elf32-x86-64");
const struct op_disassembler op_disassembler_i386 = DISASSEMBLER("elf32-i386");
