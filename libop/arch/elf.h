/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the ELF reader needs to know about an instruction set: its relocation types and its PLT
 * stubs. A report may read the files of another machine, so the file's e_machine selects these.
 */
#ifndef OP_ARCH_ELF_H
#define OP_ARCH_ELF_H

#include <elf.h>
#include <stddef.h>
#include <stdint.h>

#define OP_PLT_STUB_MAX 24 /* how many bytes of a stub are decoded */

struct op_plt_stub {
	enum {
		OP_PLT_UNKNOWN, /* the PLT's header, padding, or a form that is not recognised */
		OP_PLT_SLOT, /* @target is the address of the GOT slot that it jumps through */
		OP_PLT_INDEX, /* @target is the index of its relocation in .rela.plt or .rel.plt */
	} kind;
	uint32_t size; /* the distance to the next stub; never 0 */
	uint64_t vaddr, target;
};

struct op_code_bytes {
	const char *bytes;
	size_t size;
};

#define OP_CODE_BYTES(text) { text, sizeof(text) - 1 }

struct op_elf_arch {
	/* The numbers of the relocation types that every machine has. */
	uint32_t glob_dat, jump_slot; /* a GOT slot gets the symbol's address */
	uint32_t irelative; /* it gets the result of the IFUNC resolver at the addend */
	uint32_t absolute; /* a whole word gets the symbol's address plus the addend */
	/* The bits of a function's address that choose an instruction set, and are no part of it. */
	uint64_t mode_bits;
	/*
	 * Optional. Symbols named "$" and one of these letters mark where code and data alternate.
	 * They are no functions.
	 */
	const char *mapping_symbols;
	/* Optional. The code to which a signal's handler returns. The last has a size of 0. */
	const struct op_code_bytes *signal_returns;
	/* Decodes the @size bytes at address @vaddr, in a file whose GOT is at address @got. */
	struct op_plt_stub (*decode_stub)(uint16_t machine, const uint8_t *code, size_t size,
					  uint64_t vaddr, uint64_t got);
};

extern const struct op_elf_arch op_elf_x86_64, op_elf_i386, op_elf_arm64, op_elf_arm;

/* Returns NULL for a machine that is not supported. */
static inline const struct op_elf_arch *op_elf_arch_of(uint16_t machine)
{
	switch (machine) {
	case EM_X86_64:
		return &op_elf_x86_64;
	case EM_386:
		return &op_elf_i386;
	case EM_AARCH64:
		return &op_elf_arm64;
	case EM_ARM:
		return &op_elf_arm;
	default:
		return NULL;
	}
}

#endif
