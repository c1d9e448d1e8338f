// SPDX-License-Identifier: GPL-2.0-or-later
/* The relocation types and PLT stubs of x86-64 and i386. */
#include "libop/arch/elf.h"

#include <string.h>

#include "libop/base/reader.h"

enum {
	STUB_SIZE = 16,
	SHORT_STUB_SIZE = 8, /* only a jump and a two-byte nop, as in .plt.got */
};

/* Moves past the next bytes if they are @text. */
static bool take(struct op_reader *r, const char *text)
{
	size_t size = strlen(text);

	return op_reader_left(r) >= size && !memcmp(r->data + r->off, text, size) &&
	       op_read_bytes(r, size);
}

/*
 * GNU ld, gold, lld and mold all write a stub as: an optional endbr, in mold's case a move of the
 * relocation's index to a scratch register, and a jump through the GOT. With indirect branch
 * tracking the jump moves to .plt.sec, and .plt keeps "endbr; push INDEX" for lazy binding.
 * These few forms are matched by their bytes, since a build for another machine has no decoder.
 */
static struct op_plt_stub decode_stub(uint16_t machine, const uint8_t *code, size_t size,
				      uint64_t vaddr, uint64_t got)
{
	bool is_64bit = machine == EM_X86_64;
	const struct op_plt_stub unknown = { .size = STUB_SIZE, .vaddr = vaddr };
	struct op_plt_stub stub = { .kind = OP_PLT_SLOT, .size = STUB_SIZE, .vaddr = vaddr };
	struct op_reader r = op_reader_of(code, size < STUB_SIZE ? size : STUB_SIZE);

	take(&r, is_64bit ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb");
	if (take(&r, is_64bit ? "\x41\xbb" : "\xb9")) /* a move to r11d, or to ecx */
		op_read_bytes(&r, sizeof(uint32_t));
	if (r.off && take(&r, "\x68")) {
		/* i386 pushes the relocation's byte offset, not its index. */
		stub.kind = OP_PLT_INDEX;
		stub.target = op_read_u32(&r) / (is_64bit ? 1 : sizeof(Elf32_Rel));
		return r.failed ? unknown : stub;
	}
	take(&r, "\xf2"); /* bnd */

	/* Position-independent i386 code has the GOT's address in ebx. */
	bool is_from_got = !is_64bit && take(&r, "\xff\xa3");

	if (!is_from_got && !take(&r, "\xff\x25"))
		return unknown;

	uint64_t displacement = (uint64_t)(int32_t)op_read_u32(&r);

	stub.target = is_64bit ? vaddr + r.off + displacement :
				 (uint32_t)((is_from_got ? got : 0) + displacement);
	if (r.off + 2 == SHORT_STUB_SIZE && take(&r, "\x66\x90"))
		stub.size = SHORT_STUB_SIZE;
	return r.failed ? unknown : stub;
}

/* The calls of rt_sigreturn() and sigreturn(). */
static const struct op_code_bytes signal_returns_64[] = {
	OP_CODE_BYTES("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"),
	OP_CODE_BYTES("\xb8\x0f\0\0\0\x0f\x05"),
	{ 0 },
};
static const struct op_code_bytes signal_returns_32[] = {
	OP_CODE_BYTES("\xb8\xad\0\0\0\xcd\x80"),
	OP_CODE_BYTES("\xb8\x77\0\0\0\xcd\x80"),
	{ 0 },
};

const struct op_elf_arch op_elf_x86_64 = {
	.glob_dat = R_X86_64_GLOB_DAT,
	.jump_slot = R_X86_64_JUMP_SLOT,
	.irelative = R_X86_64_IRELATIVE,
	.absolute = R_X86_64_64,
	.signal_returns = signal_returns_64,
	.decode_stub = decode_stub,
};

const struct op_elf_arch op_elf_i386 = {
	.glob_dat = R_386_GLOB_DAT,
	.jump_slot = R_386_JMP_SLOT,
	.irelative = R_386_IRELATIVE,
	.absolute = R_386_32,
	.signal_returns = signal_returns_32,
	.decode_stub = decode_stub,
};
