// SPDX-License-Identifier: GPL-2.0-or-later
/* Where x86 code calls and jumps to, by which a pair of frames is checked. */
#include "libop/arch/x86/path.h"

enum op_call_kind op_arch_call_before(struct op_code_window *code, uint64_t offset,
				      uint64_t *target)
{
	static const uint8_t indirect_lengths[] = { 2, 3, 6, 7, 4 }; /* without prefixes */
	const uint8_t *last = op_code_window_at(code, offset - 1);

	if (!last)
		return OP_CALL_NONE;
	/* The bytes may also read as a direct call, but that would claim more than is known. */
	for (size_t i = 0; i < sizeof(indirect_lengths); i++) {
		uint8_t length = indirect_lengths[i];
		const uint8_t *first = last + 1 - length;
		struct op_x86_insn insn;

		if (*first == 0xff && op_x86_decode(first, length, code->word, &insn) &&
		    insn.info.length == length && insn.info.mnemonic == ZYDIS_MNEMONIC_CALL &&
		    !op_x86_is_system(&insn))
			return OP_CALL_UNKNOWN;
	}
	if (last[1 - OP_X86_CALL_SIZE] != OP_X86_CALL)
		return OP_CALL_NONE;

	int32_t distance = op_x86_rel32(last + 2 - OP_X86_CALL_SIZE);

	/* The loader fills in the distance of a call that has a text relocation. */
	if (distance <= 0 && distance > -OP_X86_CALL_SIZE)
		return OP_CALL_UNKNOWN;
	*target = offset + distance;
	return OP_CALL_DIRECT;
}

static bool is_endbr(const struct op_x86_insn *insn)
{
	return insn->info.mnemonic == ZYDIS_MNEMONIC_ENDBR32 ||
	       insn->info.mnemonic == ZYDIS_MNEMONIC_ENDBR64;
}

/* Whether the file does not show where the instruction leads. The first one has no @previous. */
static bool is_opaque(const struct op_x86_insn *insn, ZydisMnemonic previous)
{
	switch (insn->info.mnemonic) {
	case ZYDIS_MNEMONIC_NOP: /* room for a live patch */
		return previous == ZYDIS_MNEMONIC_INVALID;
	case ZYDIS_MNEMONIC_JMP:
		return !op_x86_is_direct(insn);
	case ZYDIS_MNEMONIC_CALL:
		return op_x86_is_direct(insn) && op_x86_is_retpoline(insn->info.raw.imm[0].value.s);
	case ZYDIS_MNEMONIC_RET:
		return previous == ZYDIS_MNEMONIC_PUSH;
	default:
		return false;
	}
}

bool op_arch_each_exit(struct op_code_window *code, struct op_code_range function,
		       bool (*visit)(void *data, uint64_t target), void *data)
{
	ZydisMnemonic previous = ZYDIS_MNEMONIC_INVALID;
	bool falls_through = true;
	struct op_x86_insn insn;

	for (uint64_t at = function.start; at < function.end;) {
		const uint8_t *bytes = op_code_window_at(code, at);

		if (!bytes || !op_x86_decode(bytes, OP_INSN_MAX, code->word, &insn) ||
		    is_opaque(&insn, previous))
			return false;
		at += insn.info.length;
		if (is_endbr(&insn) || insn.info.mnemonic == ZYDIS_MNEMONIC_NOP)
			continue;
		previous = insn.info.mnemonic;
		/* A call at the end of a function does not return. */
		falls_through = previous != ZYDIS_MNEMONIC_RET && previous != ZYDIS_MNEMONIC_JMP &&
				previous != ZYDIS_MNEMONIC_CALL && !op_x86_is_trap(&insn);

		uint64_t target = at + insn.info.raw.imm[0].value.s;

		if (op_x86_is_direct(&insn) && previous != ZYDIS_MNEMONIC_CALL &&
		    !op_code_range_has(function, target) && !visit(data, target))
			return false;
	}
	return !falls_through || visit(data, function.end);
}

/* Other bytes could spell that opcode and that very distance only by a chance of 1 in 2^32. */
bool op_arch_tail_calls(struct op_code_window *code, struct op_code_range function, uint64_t target)
{
	uint8_t bytes[OP_READ_BLOCK];
	size_t size = code->file.read(code->file.data, function.start, bytes,
				      op_min(function.end - function.start, sizeof(bytes)));

	for (const uint8_t *at = bytes, *end = bytes + size;
	     (at = memchr(at, OP_X86_JUMP, end - at)) && end - at >= OP_X86_CALL_SIZE; at++)
		if (function.start + (at - bytes) + OP_X86_CALL_SIZE + op_x86_rel32(at + 1) ==
		    target)
			return true;
	return false;
}

bool op_arch_may_reach(struct op_code_window *code, uint64_t start, struct op_code_range goal)
{
	struct op_x86_search s;

	op_x86_search_init(&s, code, OP_ALL_CODE, start);
	while (!op_code_range_has(goal, s.path.at) && !s.is_partial)
		if (!op_x86_go_on(&s, op_x86_step(&s)))
			return s.is_partial;
	return true;
}
