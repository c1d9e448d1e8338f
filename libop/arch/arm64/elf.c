// SPDX-License-Identifier: GPL-2.0-or-later
/* The relocation types and PLT stubs of arm64 and of 32-bit Arm. */
#include "libop/arch/elf.h"

#include "libop/arch/arm64/encoding.h"

#define BTI_C 0xd503245fU
#define AUTIA1716 0xd503219fU
#define AUTIB1716 0xd50321dfU
#define BR_X17 0xd61f0220U
#define NOP 0xd503201fU

enum {
	INSN_SIZE = 4,
	X16 = 16,
	ARM_PC_AHEAD = 8, /* a 32-bit instruction reads the PC as its own address plus this */
};

/* The instruction at @at; past the end, 0, which no stub has. */
static uint32_t insn_at(const uint8_t *code, size_t size, size_t at)
{
	return at + INSN_SIZE <= size ? op_a64_word(code + at) : 0;
}

/*
 * Every linker writes "adrp x16; ldr x17, [x16, #offset]; br x17". A landing pad may come first.
 * Before the branch may come an add that leaves the slot's address in x16 for the lazy resolver,
 * and a check of the pointer's signature. Stubs take 12 to 24 bytes, with nops as padding.
 *
 * The PLT's header ends in the same way, but its slot has no relocation, and so gets no name.
 */
static struct op_plt_stub decode_stub(uint16_t machine, const uint8_t *code, size_t size,
				      uint64_t vaddr, uint64_t got)
{
	struct op_plt_stub stub = { .size = INSN_SIZE, .vaddr = vaddr };
	size_t at = insn_at(code, size, 0) == BTI_C ? INSN_SIZE : 0;
	uint32_t adrp = insn_at(code, size, at), load = insn_at(code, size, at + INSN_SIZE);
	uint64_t slot = op_a64_page(adrp, vaddr + at) + op_a64_imm12(load) * sizeof(uint64_t);

	if (!op_a64_is_adrp(adrp) || op_a64_rd(adrp) != X16 || (load & 0xffc003ff) != 0xf9400211)
		return stub;
	at += 2 * INSN_SIZE;
	if (op_a64_is_add(insn_at(code, size, at)))
		at += INSN_SIZE;
	if (insn_at(code, size, at) == AUTIA1716 || insn_at(code, size, at) == AUTIB1716)
		at += INSN_SIZE;
	if (insn_at(code, size, at) != BR_X17)
		return stub;
	do
		at += INSN_SIZE;
	while (insn_at(code, size, at) == NOP);
	return (struct op_plt_stub){
		.kind = OP_PLT_SLOT, .size = (uint32_t)at, .vaddr = vaddr, .target = slot
	};
}

/* The immediate of a 32-bit add is a byte, rotated to the right. */
static uint32_t rotated_immediate(uint32_t insn)
{
	uint32_t byte = insn & 0xff, by = insn >> 7 & 30;

	return byte >> by | byte << (-by & 31);
}

/* A stub is "add ip, pc, #n", one or two of "add ip, ip, #n", and "ldr pc, [ip, #n]!". */
static struct op_plt_stub decode_arm_stub(uint16_t machine, const uint8_t *code, size_t size,
					  uint64_t vaddr, uint64_t got)
{
	struct op_plt_stub stub = { .size = INSN_SIZE, .vaddr = vaddr };
	uint32_t slot = (uint32_t)vaddr + ARM_PC_AHEAD;
	size_t at = 0;

	for (uint32_t add = 0xe28fc; insn_at(code, size, at) >> 12 == add; add = 0xe28cc) {
		slot += rotated_immediate(insn_at(code, size, at));
		at += INSN_SIZE;
	}
	if (!at || insn_at(code, size, at) >> 12 != 0xe5bcf)
		return stub;
	return (struct op_plt_stub){ .kind = OP_PLT_SLOT,
				     .size = (uint32_t)at + INSN_SIZE,
				     .vaddr = vaddr,
				     .target = slot + (insn_at(code, size, at) & 0xfff) };
}

/* "mov x8, #139; svc #0" */
static const struct op_code_bytes signal_returns[] = {
	OP_CODE_BYTES("\x68\x11\x80\xd2\x01\0\0\xd4"), { 0 }
};

const struct op_elf_arch op_elf_arm64 = {
	.glob_dat = R_AARCH64_GLOB_DAT,
	.jump_slot = R_AARCH64_JUMP_SLOT,
	.irelative = R_AARCH64_IRELATIVE,
	.absolute = R_AARCH64_ABS64,
	.mapping_symbols = "xd",
	.signal_returns = signal_returns,
	.decode_stub = decode_stub,
};

const struct op_elf_arch op_elf_arm = {
	.glob_dat = R_ARM_GLOB_DAT,
	.jump_slot = R_ARM_JUMP_SLOT,
	.irelative = R_ARM_IRELATIVE,
	.absolute = R_ARM_ABS32,
	.mode_bits = 1, /* Thumb */
	.mapping_symbols = "atd",
	.decode_stub = decode_arm_stub,
};
