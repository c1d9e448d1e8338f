// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/arch/disasm.h"

#include <dis-asm.h>
#include <elf.h>

#include "libop/base/text.h"

/*
 * libopcodes is linked statically. Its disassembler() would bring in libbfd and every instruction
 * set, so we call the function that it returns for x86. configure checks that this links.
 */
int print_insn_i386(bfd_vma address, struct disassemble_info *info);

static int print(const struct op_disassembler *self, uint64_t address,
		 struct disassemble_info *info)
{
	info->arch = bfd_arch_i386;
	if (self->machine == EM_386)
		info->mach = bfd_mach_i386_i386;
	else
		info->mach = self->word_size == 4 ? bfd_mach_x64_32 : bfd_mach_x86_64;
	info->endian = info->endian_code = BFD_ENDIAN_LITTLE;
	return print_insn_i386(address, info);
}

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

const struct op_disassembler *op_disassembler_for(uint16_t machine, uint8_t word_size)
{
	static const struct op_disassembler all[] = {
		{ EM_X86_64, 8, "elf64-x86-64", print, flow_of },
		{ EM_X86_64, 4, "elf32-x86-64", print, flow_of },
		{ EM_386, 4, "elf32-i386", print, flow_of },
	};

	for (const struct op_disassembler *d = all; d < all + OP_ARRAY_SIZE(all); d++)
		if (d->machine == machine && d->word_size == word_size)
			return d;
	return NULL;
}
