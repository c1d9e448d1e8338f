// SPDX-License-Identifier: GPL-2.0-or-later
/* x86's register numbers, and the few pieces of code that are known by sight. */
#include <dwarf.h>
#include <string.h>

#include "libop/base/cleanup.h"
#include "libop/unwind/arch.h"
#include "libop/unwind/x86/decode.h"

#define BYTES(text) text, sizeof(text) - 1
#define ENDBR "\xf3\x0f\x1e"

uint16_t op_arch_machine(unsigned int word)
{
	return word == 4 ? EM_386 : EM_X86_64;
}

enum op_reg op_arch_dwarf_reg(unsigned int word, uint64_t number)
{
	static const uint8_t narrow[] = { OP_REG_AX, OP_REG_CX, OP_REG_DX, OP_REG_BX, OP_REG_SP,
					OP_REG_BP, OP_REG_SI, OP_REG_DI, OP_REG_IP };

	if (word == 4)
		return number < sizeof(narrow) ? narrow[number] : OP_REG_COUNT;
	return number < OP_REG_COUNT ? number : OP_REG_COUNT;
}

bool op_arch_follows_call(struct op_code *code, uint64_t offset)
{
	static const uint8_t lengths[] = { 5, 2, 3, 6, 7, 4 }; /* without prefixes */
	const uint8_t *last = op_code_at(code, offset - 1);

	for (size_t i = 0; last && i < sizeof(lengths); i++) {
		const uint8_t *first = last + 1 - lengths[i];
		struct op_x86_insn insn;

		if ((*first == 0xe8 || *first == 0xff) && op_x86_decode(first, code->word, &insn) &&
		    insn.length == lengths[i] && op_x86_is_call(&insn))
			return true;
	}
	return false;
}

enum {
	ROOT = -1
};

static const struct idiom {
	uint8_t word;
	int16_t context; /* where the kernel put the registers, from the stack pointer; or ROOT */
	const char *bytes;
	size_t size;
} idioms[] = {
	/* rt_sigreturn() and sigreturn() */
	{ 8, 40, BYTES("\x48\xc7\xc0\x0f\0\0\0\x0f\x05") },
	{ 8, 40, BYTES("\xb8\x0f\0\0\0\x0f\x05") },
	{ 4, 176, BYTES("\xb8\xad\0\0\0\xcd\x80") },
	{ 4, 16, BYTES("\xb8\x77\0\0\0\xcd\x80") },
	{ 4, 20, BYTES("\x58\xb8\x77\0\0\0\xcd\x80") },
	/* Where glibc's makecontext() has a function return to. */
	{ 8, ROOT, BYTES("\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff") },
	{ 4, ROOT, BYTES("\x8d\x24\x9c\x83\x3c\x24\0") },
	/* The child's side of musl's clone(), up to the call of the thread's function. */
	{ 8, ROOT, BYTES("\x31\xed\x5f\x41\xff\xd1\x89\xc7\x31\xc0\xb0\x3c\x0f\x05") },
};

static void add_signal_rule(struct op_draft *out, unsigned int word, int64_t context)
{
	static const uint8_t order[][OP_REG_COUNT + 1] = {
		{ OP_REG_DI, OP_REG_SI, OP_REG_BP, OP_REG_SP, OP_REG_BX, OP_REG_DX, OP_REG_CX,
		  OP_REG_AX, OP_X86_NO_REG, OP_X86_NO_REG, OP_REG_IP },
		{ OP_REG_R8, OP_REG_R9, OP_REG_R10, OP_REG_R11, OP_REG_R12, OP_REG_R13, OP_REG_R14,
		  OP_REG_R15, OP_REG_DI, OP_REG_SI, OP_REG_BP, OP_REG_BX, OP_REG_DX, OP_REG_AX,
		  OP_REG_CX, OP_REG_SP, OP_REG_IP },
	};

	out->rule = (struct op_rule){ .kind = OP_RULE_PROGRAM,
				      .flags = OP_RULE_INTERRUPTS | OP_RULE_TRAMPOLINE };
	out->n_steps = 0;
	for (const uint8_t *reg = order[word == 8];; reg++, context += word) {
		if (*reg == OP_X86_NO_REG)
			continue;
		op_draft_add(out, DW_OP_bregx, OP_REG_SP, context);
		op_draft_add(out, OP_STEP_LOAD, *reg, 0);
		if (*reg == OP_REG_IP)
			break;
	}
}

/* How far into @idiom the code at @at is, up to @most; -1 if it is not there. */
static int find_idiom(const struct idiom *idiom, const uint8_t *at, int most)
{
	for (int into = 0; into <= most; into++)
		if (at[-into] == (uint8_t)*idiom->bytes &&
		    !memcmp(at - into, idiom->bytes, idiom->size))
			return into;
	return -1;
}

bool op_arch_idiom(struct op_code *code, uint64_t offset, bool interrupted, struct op_draft *out)
{
	const uint8_t *at = op_code_at(code, offset - 1);

	if (!at)
		return false;
	at += !memcmp(at + 1, BYTES(ENDBR)) ? 5 : 1;
	for (const struct idiom *i = idioms; i < idioms + OP_ARRAY_SIZE(idioms); i++) {
		int most = interrupted || i->context == ROOT ? (int)i->size : 0;
		int into = i->word == code->word ? find_idiom(i, at, most) : -1;

		if (into < 0)
			continue;
		if (i->context != ROOT) {
			add_signal_rule(out, code->word, i->context);
		} else {
			out->rule = op_rule_end(OP_END_COMPLETE);
			out->rule.flags = into ? 0 : OP_RULE_TRAMPOLINE;
		}
		return true;
	}
	return false;
}

/* glibc ends clone()'s unwind entry before the system call; musl has none. */
bool op_arch_follows_clone(struct op_code *code, uint64_t offset)
{
	static const struct idiom calls[] = {
		{ 8, ROOT, BYTES("\x0f\x05\x48\x85\xc0\x7c") },
		{ 8, ROOT, BYTES("\x0f\x05\x85\xc0\x7c") },
		{ 8, ROOT, BYTES("\x0f\x05\x85\xc0\x75\x0f\x31\xed") },
		{ 4, ROOT, BYTES("\xcd\x80\x5f\x5e\x5b\x85\xc0") },
		{ 4, ROOT, BYTES("\xcd\x80\x5e\x5b\x85\xc0") },
	};
	const uint8_t *at = op_code_at(code, offset);

	for (const struct idiom *i = calls; at && i < calls + OP_ARRAY_SIZE(calls); i++)
		if (i->word == code->word && find_idiom(i, at, (int)i->size + 6) >= 2)
			return true;
	return false;
}
