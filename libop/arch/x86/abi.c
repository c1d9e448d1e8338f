// SPDX-License-Identifier: GPL-2.0-or-later
/* x86's DWARF register numbers and Go frames, and the code that is recognised by its bytes. */
#include <dwarf.h>
#include <string.h>

#include "libop/arch/unwind.h"
#include "libop/arch/x86/decode.h"
#include "libop/base/cleanup.h"

#define BYTES(text) text, sizeof(text) - 1

enum op_reg op_arch_dwarf_reg(unsigned int word, uint64_t number)
{
	static const uint8_t i386_regs[] = { OP_REG_AX, OP_REG_CX, OP_REG_DX, OP_REG_BX, OP_REG_SP,
					     OP_REG_BP, OP_REG_SI, OP_REG_DI, OP_REG_IP };

	if (word == 4)
		return number < sizeof(i386_regs) ? i386_regs[number] : OP_REG_COUNT;
	return number < OP_REG_COUNT ? number : OP_REG_COUNT;
}

struct op_rule op_arch_go_rule(uint32_t depth, uint32_t frame_size, unsigned int word)
{
	struct op_rule rule = { .kind = OP_RULE_PLAIN,
				.base = OP_REG_SP,
				.offset = (int32_t)(depth + word) };

	/* A 64-bit function with a frame saves the frame pointer first. 32-bit Go has none. */
	if (depth && word == 8)
		op_rule_save(&rule, OP_REG_BP, 2 * word, word);
	return rule;
}

void op_arch_go_injected(struct op_rule_draft *out)
{
	out->rule.flags = OP_RULE_INTERRUPTS;
}

bool op_arch_fde_may_lag(uint64_t code_alignment)
{
	return false;
}

/* GCC makes a function that uses __builtin_eh_return() save the two registers that it passes. */
bool op_arch_may_land_exceptions(uint64_t saved_columns, unsigned int word)
{
	return (saved_columns & 7) == (word == 8 ? 3 : 5);
}

enum role {
	SIGNAL, /* returns from a signal handler */
	ROOT, /* is the outermost frame */
	FIBER, /* is the outermost frame, if it is a return address that no call precedes */
	THUNK, /* has no frame, whatever the FDE that happens to cover it says */
	LANDING, /* enters a context that is not its caller's */
	CLONE, /* follows clone(), where parent and child have different stacks but one rule */
};

static const struct idiom {
	uint8_t word;
	uint8_t role; /* enum role */
	uint8_t first, last; /* the offsets from its start at which it applies */
	uint8_t context; /* for SIGNAL: the offset of the saved registers from the stack pointer */
	const char *bytes;
	size_t size;
} idioms[] = {
	/* The columns are word, role, first, last, context and the code. */

	/* rt_sigreturn() and sigreturn() */
	{ 8, SIGNAL, 0, 8, 40, BYTES("\x48\xc7\xc0\x0f\0\0\0\x0f\x05") },
	{ 8, SIGNAL, 0, 6, 40, BYTES("\xb8\x0f\0\0\0\x0f\x05") },
	{ 4, SIGNAL, 0, 6, 176, BYTES("\xb8\xad\0\0\0\xcd\x80") },
	{ 4, SIGNAL, 0, 6, 16, BYTES("\xb8\x77\0\0\0\xcd\x80") },
	{ 4, SIGNAL, 0, 0, 20, BYTES("\x58\xb8\x77\0\0\0\xcd\x80") },
	/* glibc's __start_context, to which the function given to makecontext() returns. */
	{ 8, ROOT, 0, 17, 0, BYTES("\x48\x89\xdc\x48\x8b\x3c\x24\x48\x85\xff") },
	{ 4, ROOT, 0, 14, 0, BYTES("\x8d\x24\x9c\x83\x3c\x24\0") },
	/* Boost.Context's "finish", which is the return address of a fiber's function. */
	{ 8, FIBER, 0, 0, 0, BYTES("\x48\x31\xff\xe8") },
	/* The end of glibc's setcontext(), which has an FDE of its own. */
	{ 8, LANDING, 7, 9, 0, BYTES("\x48\x8b\x92\x88\0\0\0\x31\xc0\xc3") },
	/* The child's side of musl's clone(). */
	{ 8, ROOT, 0, 14, 0, BYTES("\x31\xed\x5f\x41\xff\xd1\x89\xc7\x31\xc0\xb0\x3c\x0f\x05") },
	/* The thunk with which glibc's _start finds its own address. */
	{ 4, THUNK, 1, 4, 0, BYTES("\xf4\x8b\x1c\x24\xc3") },
	/* glibc's clone() and clone3(), then musl's. */
	{ 8, CLONE, 7, 12, 0, BYTES("\xb8\x38\0\0\0\x0f\x05\x48\x85\xc0\x7c") },
	{ 8, CLONE, 7, 12, 0, BYTES("\xb8\xb3\x01\0\0\x0f\x05\x48\x85\xc0\x7c") },
	{ 4, CLONE, 4, 15, 0, BYTES("\x89\x19\xcd\x80\x5f\x5e\x5b\x85\xc0") },
	{ 4, CLONE, 7, 9, 0, BYTES("\xb8\xb3\x01\0\0\xcd\x80\x85\xc0\x74") },
	{ 8, CLONE, 2, 4, 0, BYTES("\x0f\x05\x85\xc0\x75\x0f\x31\xed") },
};

static void add_signal_rule(struct op_rule_draft *out, unsigned int word, int64_t context)
{
	/* The fields of struct sigcontext, for 32 and for 64 bits. */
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
	/* A real signal frame has a user code segment, 0x23 or 0x33. Otherwise, divide by zero. */
	op_draft_add(out, DW_OP_consts, 0, 1);
	op_draft_add(out, DW_OP_bregx, OP_REG_SP, context + (word == 8 ? 16 : 4));
	op_draft_add(out, DW_OP_deref_size, 0, 1);
	op_draft_add(out, DW_OP_consts, 0, 0x10);
	op_draft_add(out, DW_OP_or, 0, 0);
	op_draft_add(out, DW_OP_consts, 0, 0x33);
	op_draft_add(out, DW_OP_eq, 0, 0);
	op_draft_add(out, DW_OP_div, 0, 0);
}

/* Whether @at is between @idiom->first and @last bytes into the idiom. */
static bool is_within(const struct idiom *idiom, const uint8_t *at, int last)
{
	for (int into = idiom->first; into <= last; into++)
		if (at[-into] == (uint8_t)*idiom->bytes &&
		    !memcmp(at - into, idiom->bytes, idiom->size))
			return true;
	return false;
}

static const struct idiom *find_idiom(const uint8_t *at, unsigned int word, bool interrupted)
{
	/* During sigreturn() the IP is just past the trampoline. Accept that only in padding. */
	bool is_padding = memchr("\x0f\x66\x8d\x90\xcc", *at, 6);

	for (const struct idiom *i = idioms; i < idioms + OP_ARRAY_SIZE(idioms); i++) {
		int last = i->last + (i->role == SIGNAL && i->last && is_padding);

		if (i->word == word && is_within(i, at, interrupted || i->role == ROOT ? last : 0))
			return i;
	}
	return NULL;
}

bool op_arch_idiom(struct op_code_window *code, uint64_t offset, bool interrupted,
		   struct op_rule_draft *out)
{
	const uint8_t *at = op_code_window_at(code, offset - 1);

	if (!at)
		return false;
	at += op_x86_is_endbr(at + 1) ? 5 : 1;

	const struct idiom *idiom = find_idiom(at, code->word, interrupted);

	if (!idiom)
		return false;
	switch (idiom->role) {
	case FIBER:
		if (interrupted ||
		    op_arch_call_before(code, offset, &(uint64_t){ 0 }) != OP_CALL_NONE)
			return false;
		out->rule = op_rule_end(OP_END_COMPLETE);
		out->rule.flags = OP_RULE_TRAMPOLINE;
		break;
	case LANDING:
		out->rule = op_rule_end(OP_END_REWRITTEN);
		break;
	case SIGNAL:
		add_signal_rule(out, code->word, idiom->context);
		break;
	case ROOT:
		out->rule = op_rule_end(OP_END_COMPLETE);
		out->rule.flags = is_within(idiom, at, 0) ? OP_RULE_TRAMPOLINE : 0;
		break;
	default:
		if (!op_arch_rule_from_return(code, OP_ALL_CODE, offset, true, &out->rule))
			out->rule = op_rule_end(OP_END_NO_RULE);
		out->rule.flags = idiom->role == CLONE ? OP_RULE_NEW_THREAD : 0;
	}
	return true;
}
