// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Reads code without an FDE in the order in which it lies. That reaches the targets of computed
 * gotos, to which no way through the code leads.
 */
#include "libop/arch/x86/path.h"

enum {
	SWEEP_MAX = 32 << 10, /* in each direction */
	CHUNK = 4096,
	ENDBR_SIZE = 4,
	PUSH_BP = 0x55,
	POP_BP = 0x5d,
};

/* The first or the last prologue that starts in at most CHUNK bytes of code, or 0. */
static uint64_t prologue_in(struct op_code_window *code, uint64_t from, uint64_t to, bool last)
{
	uint8_t bytes[ENDBR_SIZE + CHUNK + ENDBR_SIZE + OP_CODE_AHEAD] = { 0 };
	uint8_t *first = bytes + ENDBR_SIZE, *past = first + (to - from), *at = first;
	size_t before = op_min(from, (uint64_t)ENDBR_SIZE);
	uint64_t found = 0;

	code->file.read(code->file.data, from - before, first - before,
			before + (to - from) + ENDBR_SIZE + OP_CODE_AHEAD);
	for (; (last || !found) && (at = memchr(at, PUSH_BP, past + ENDBR_SIZE - at)); at++) {
		const uint8_t *start = op_x86_is_endbr(at - ENDBR_SIZE) ? at - ENDBR_SIZE : at;

		if (start >= first && start < past && op_x86_is_prologue(at, code->word))
			found = from + (start - first);
	}
	return found;
}

struct op_code_range op_arch_between_prologues(struct op_code_window *code,
					       struct op_code_range gap, uint64_t offset)
{
	uint64_t lowest = op_max(gap.start, offset - op_min(offset, (uint64_t)SWEEP_MAX));
	uint64_t start = 0, end = 0;

	for (uint64_t to = offset + 1, from; !start && to > lowest; to = from) {
		from = to - op_min(to - lowest, (uint64_t)CHUNK);
		start = prologue_in(code, from, to, true);
	}
	if (!start)
		return gap;

	uint64_t highest = op_min(gap.end, start + SWEEP_MAX);

	for (uint64_t from = offset + 1; !end && from < highest; from += CHUNK)
		end = prologue_in(code, from, op_min(from + CHUNK, highest), false);
	return (struct op_code_range){ .start = start, .end = end ?: gap.end };
}

struct sweep {
	uint64_t at;
	bool has_pushed,
		has_popped; /* the frame pointer; the latter since the last jump or return */
	bool has_dispatched; /* it made an indirect jump with the frame in place */
	bool has_left; /* it popped the frame, and went on by other means than a return */
	bool uses_frame; /* it has addressed the frame since the last jump, call or return */
};

static bool addresses_frame(const ZydisDecodedInstruction *info)
{
	return info->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY &&
	       info->mnemonic != ZYDIS_MNEMONIC_NOP && info->attributes & ZYDIS_ATTRIB_HAS_MODRM &&
	       info->raw.modrm.rm == 5 && (info->raw.modrm.mod == 1 || info->raw.modrm.mod == 2) &&
	       !info->raw.rex.B;
}

/* Returns false at what belongs to another function. */
static bool advance(struct op_code_window *code, struct sweep *s)
{
	const uint8_t *at = op_code_window_at(code, s->at);
	struct op_x86_insn insn;

	if (!at || !op_x86_decode(at, OP_INSN_MAX, code->word, &insn) ||
	    insn.info.mnemonic == ZYDIS_MNEMONIC_INT3 || (*at == PUSH_BP && s->has_pushed))
		return false;
	s->at += insn.info.length;
	s->has_pushed |= *at == PUSH_BP;
	s->has_popped |= *at == POP_BP || insn.info.mnemonic == ZYDIS_MNEMONIC_LEAVE;
	if (insn.info.meta.branch_type != ZYDIS_BRANCH_TYPE_NONE || op_x86_is_trap(&insn))
		s->uses_frame = false;
	else
		s->uses_frame |= s->has_popped || addresses_frame(&insn.info);
	if (insn.info.mnemonic == ZYDIS_MNEMONIC_RET) {
		if (!s->has_popped)
			return false;
		s->has_popped = false;
	} else if (insn.info.mnemonic == ZYDIS_MNEMONIC_JMP) {
		s->has_dispatched |= !s->has_popped && !s->has_left && !op_x86_is_direct(&insn);
		s->has_left |= s->has_popped;
		s->has_popped = false;
	}
	return true;
}

enum op_dispatch op_arch_dispatch_at(struct op_code_window *code, struct op_code_range function,
				     uint64_t offset)
{
	struct sweep s = { .at = function.start };

	if (offset - s.at > SWEEP_MAX || !op_arch_is_prologue(code, s.at))
		return OP_DISPATCH_NO;
	while (s.at < offset)
		if (!advance(code, &s))
			return OP_DISPATCH_NO;
	if (s.at != offset || s.has_popped || !s.has_dispatched)
		return OP_DISPATCH_NO;
	while (!s.uses_frame)
		if (s.at >= op_min(function.end, offset + SWEEP_MAX) || !advance(code, &s))
			return OP_DISPATCH_MAYBE;
	return s.has_left ? OP_DISPATCH_MAYBE : OP_DISPATCH_SURELY;
}
