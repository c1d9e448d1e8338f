// SPDX-License-Identifier: GPL-2.0-or-later
/* The relocation types and PLT stubs of x86-64 and i386. */
#include "libop/arch/elf.h"

#include <Zydis/Zydis.h>
#include <stdbool.h>

enum {
	STUB_SIZE = 16,
	SHORT_STUB_SIZE = 8, /* only a jump and a nop, as in .plt.got */
};

/*
 * GNU ld, gold, lld and mold all write a stub as: an optional endbr, in mold's case a move of the
 * relocation's index to a scratch register, and a jump through the GOT. With indirect branch
 * tracking the jump moves to .plt.sec, and .plt keeps "endbr; push INDEX" for lazy binding.
 */
static struct op_plt_stub decode_stub(uint16_t machine, const uint8_t *code, size_t size,
				      uint64_t vaddr, uint64_t got)
{
	bool is_64bit = machine == EM_X86_64;
	struct op_plt_stub stub = { .size = STUB_SIZE, .vaddr = vaddr };
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	const ZydisDecodedOperand *first = operands;
	ZydisDecodedInstruction insn;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder,
			 is_64bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
			 is_64bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	for (size_t at = 0;
	     ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code + at, size - at, &insn, operands));
	     at += insn.length) {
		if (stub.kind == OP_PLT_SLOT) {
			if (insn.mnemonic == ZYDIS_MNEMONIC_NOP &&
			    at + insn.length == SHORT_STUB_SIZE)
				stub.size = SHORT_STUB_SIZE;
			break;
		}
		if (insn.mnemonic == ZYDIS_MNEMONIC_PUSH && at &&
		    first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
			/* i386 pushes the relocation's byte offset, not its index. */
			stub.kind = OP_PLT_INDEX;
			stub.target = first->imm.value.u / (is_64bit ? 1 : sizeof(Elf32_Rel));
			break;
		}
		if (insn.mnemonic == ZYDIS_MNEMONIC_JMP &&
		    first->type == ZYDIS_OPERAND_TYPE_MEMORY) {
			/* Position-independent i386 code keeps the GOT's address in %ebx. */
			if (first->mem.base == ZYDIS_REGISTER_EBX)
				stub.target = (uint32_t)(got + (uint64_t)first->mem.disp.value);
			else if (!ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&insn, first, vaddr + at,
									&stub.target)))
				break;
			stub.kind = OP_PLT_SLOT;
		} else if (insn.mnemonic != ZYDIS_MNEMONIC_ENDBR32 &&
			   insn.mnemonic != ZYDIS_MNEMONIC_ENDBR64 &&
			   insn.mnemonic != ZYDIS_MNEMONIC_MOV) {
			break;
		}
	}
	return stub;
}

const struct op_elf_arch op_elf_x86_64 = {
	.glob_dat = R_X86_64_GLOB_DAT,
	.jump_slot = R_X86_64_JUMP_SLOT,
	.irelative = R_X86_64_IRELATIVE,
	.absolute = R_X86_64_64,
	.decode_stub = decode_stub,
};

const struct op_elf_arch op_elf_i386 = {
	.glob_dat = R_386_GLOB_DAT,
	.jump_slot = R_386_JMP_SLOT,
	.irelative = R_386_IRELATIVE,
	.absolute = R_386_32,
	.decode_stub = decode_stub,
};
