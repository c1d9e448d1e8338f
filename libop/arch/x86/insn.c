// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/arch/insn.h"

#include <Zydis/Zydis.h>

enum {
	OPCODE_NOP = 0x90,
	GO_STACK_GUARD = 16 /* in a goroutine's structure */
};

struct decoded {
	ZydisDecodedInstruction insn;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool is_system(const ZydisDecodedInstruction *insn)
{
	switch (insn->meta.category) {
	case ZYDIS_CATEGORY_IO:
	case ZYDIS_CATEGORY_IOSTRINGOP:
	case ZYDIS_CATEGORY_SYSRET:
		return true;
	default:
		return insn->meta.branch_type == ZYDIS_BRANCH_TYPE_FAR ||
		       insn->mnemonic == ZYDIS_MNEMONIC_CLI ||
		       insn->mnemonic == ZYDIS_MNEMONIC_STI ||
		       insn->mnemonic == ZYDIS_MNEMONIC_IRETD;
	}
}

/* Some of these the kernel refuses without a word, and some it takes for other instructions. */
static bool is_probeable(const struct decoded *d, enum op_insn_kind kind)
{
	const ZydisDecodedInstruction *insn = &d->insn;

	if (insn->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY || kind == OP_INSN_TRAP ||
	    is_system(insn) || insn->meta.category == ZYDIS_CATEGORY_INTERRUPT ||
	    insn->meta.category == ZYDIS_CATEGORY_SYSCALL)
		return false;
	/* A step ends after one round of a repeated instruction. */
	if (insn->attributes &
	    (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
		return false;
	for (int i = 0; i < insn->raw.prefix_count; i++) {
		uint8_t prefix = insn->raw.prefixes[i].value;

		/* LOCK, the four old segments, and a narrow branch. */
		if (prefix == 0xf0 || (prefix & 0xe7) == 0x26 ||
		    (prefix == 0x66 && kind >= OP_INSN_CALL))
			return false;
	}
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_XCHG:
		return insn->opcode != OPCODE_NOP;
	case ZYDIS_MNEMONIC_PUSHF:
	case ZYDIS_MNEMONIC_PUSHFD:
	case ZYDIS_MNEMONIC_PUSHFQ:
	case ZYDIS_MNEMONIC_XBEGIN:
		return false;
	default:
		return !insn->operand_count || d->operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
		       ZydisRegisterGetClass(d->operands[0].reg.value) != ZYDIS_REGCLASS_SEGMENT;
	}
}

static enum op_insn_kind kind_of(const struct decoded *d, const struct op_insn *out)
{
	switch (d->insn.mnemonic) {
	case ZYDIS_MNEMONIC_ENDBR32:
	case ZYDIS_MNEMONIC_ENDBR64:
		return OP_INSN_LANDING;
	case ZYDIS_MNEMONIC_CALL:
		return OP_INSN_CALL;
	case ZYDIS_MNEMONIC_RET:
		return OP_INSN_RETURN;
	case ZYDIS_MNEMONIC_JMP:
		if (out->target)
			return OP_INSN_JUMP;
		return out->refers_to ? OP_INSN_JUMP_SLOT : OP_INSN_JUMP_COMPUTED;
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return OP_INSN_TRAP;
	default:
		return out->target ? OP_INSN_BRANCH : OP_INSN_PLAIN;
	}
}

static void read_operand(const struct decoded *d, const ZydisDecodedOperand *operand,
			 uint64_t address, struct op_insn *out)
{
	ZyanU64 value;
	bool fixed = ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&d->insn, operand, address, &value));

	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		out->moves_stack |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
				    (operand->reg.value == ZYDIS_REGISTER_RSP ||
				     operand->reg.value == ZYDIS_REGISTER_ESP);
	} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		if (fixed && operand->mem.segment != ZYDIS_REGISTER_FS &&
		    operand->mem.segment != ZYDIS_REGISTER_GS)
			out->refers_to = value;
		out->checks_go_stack =
			d->insn.mnemonic == ZYDIS_MNEMONIC_CMP &&
			operand->mem.disp.value == GO_STACK_GUARD * d->insn.stack_width / 64;
	} else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative &&
		   fixed) {
		out->target = value;
	}
}

bool op_insn_decode(const uint8_t *bytes, size_t size, uint64_t address, unsigned int word_size,
		    struct op_insn *out)
{
	ZydisDecoder decoder;
	struct decoded d;

	if (word_size == 8)
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	else
		ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32, ZYDIS_STACK_WIDTH_32);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, bytes, size, &d.insn, d.operands)))
		return false;
	*out = (struct op_insn){ .length = d.insn.length };
	for (int i = 0; i < d.insn.operand_count; i++)
		read_operand(&d, &d.operands[i], address, out);
	out->kind = kind_of(&d, out);
	if (out->kind == OP_INSN_JUMP_SLOT)
		out->target = out->refers_to;
	out->probeable = is_probeable(&d, out->kind);
	out->unlikely = is_system(&d.insn) || (!bytes[0] && !bytes[1]);
	return true;
}

/* A few features of each level, which no processor has without the others. */
static unsigned int levels_lacking(void)
{
	if (!__builtin_cpu_supports("sse4.2") || !__builtin_cpu_supports("popcnt"))
		return 3;
	if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("bmi2") ||
	    !__builtin_cpu_supports("fma"))
		return 2;
	return !__builtin_cpu_supports("avx512vl") || !__builtin_cpu_supports("avx512bw");
}

const char *const *op_cpu_levels(unsigned int word_size)
{
	static const char *const levels[] = { "x86-64-v4", "x86-64-v3", "x86-64-v2", NULL };

	return levels + (word_size == 8 ? levels_lacking() : 3);
}

const char *const *op_library_directories(unsigned int word_size)
{
	static const char *const wide[] = { "lib/x86_64-linux-gnu", "lib64", "lib", NULL };
	static const char *const narrow[] = { "lib/i386-linux-gnu", "lib32", "lib", NULL };

	return word_size == 8 ? wide : narrow;
}

const char *op_system_call_prefix(void)
{
	return "__x64_sys_";
}
