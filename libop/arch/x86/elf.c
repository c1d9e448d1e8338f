// SPDX-License-Identifier: GPL-2.0-or-later
/* The relocation types and PLT stubs of x86-64 and i386. */
#include "libop/arch/elf.h"

#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <string.h>

enum {
	STUB_SIZE = 16,
	SHORT_STUB_SIZE = 8, /* only a jump and a two-byte nop, as in .plt.got */
	/* Values of the ModRM byte's fields. */
	MOD_NO_DISPLACEMENT = 0,
	RM_EBX = 3,
	RM_DISPLACEMENT_ONLY = 5,
};

/* Finds the GOT slot that a jump reads. @next is the address of the instruction after it. */
static bool slot_of(const ZydisDecodedInstruction *jump, uint64_t next, uint64_t got,
		    uint64_t *slot)
{
	bool is_64bit = jump->machine_mode == ZYDIS_MACHINE_MODE_LONG_64;
	uint64_t displacement = (uint64_t)jump->raw.disp.value;

	if (jump->raw.disp.size != 32)
		return false;
	if (jump->raw.modrm.mod == MOD_NO_DISPLACEMENT &&
	    jump->raw.modrm.rm == RM_DISPLACEMENT_ONLY)
		*slot = is_64bit ? next + displacement : (uint32_t)displacement;
	else if (!is_64bit && jump->raw.modrm.rm == RM_EBX) /* which holds the GOT's address */
		*slot = (uint32_t)(got + displacement);
	else
		return false;
	return true;
}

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
	ZydisDecodedInstruction insn;
	ZydisDecoder decoder;
	size_t end = 0;

	ZydisDecoderInit(&decoder,
			 is_64bit ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
			 is_64bit ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
	do {
		if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code + end,
								size - end, &insn)))
			return stub;
		end += insn.length;
	} while (insn.mnemonic == ZYDIS_MNEMONIC_ENDBR32 ||
		 insn.mnemonic == ZYDIS_MNEMONIC_ENDBR64 || insn.mnemonic == ZYDIS_MNEMONIC_MOV);

	if (insn.mnemonic == ZYDIS_MNEMONIC_PUSH && insn.raw.imm[0].size && end > insn.length) {
		/* i386 pushes the relocation's byte offset, not its index. */
		stub.kind = OP_PLT_INDEX;
		stub.target = insn.raw.imm[0].value.u / (is_64bit ? 1 : sizeof(Elf32_Rel));
	} else if (insn.mnemonic == ZYDIS_MNEMONIC_JMP &&
		   slot_of(&insn, vaddr + end, got, &stub.target)) {
		stub.kind = OP_PLT_SLOT;
		if (end + 2 == SHORT_STUB_SIZE && size >= SHORT_STUB_SIZE &&
		    !memcmp(code + end, "\x66\x90", 2))
			stub.size = SHORT_STUB_SIZE;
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
