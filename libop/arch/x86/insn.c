// SPDX-License-Identifier: GPL-2.0-or-later
/* What probing needs to know of x86: its instructions, and where its libraries are. */
#include "libop/arch/insn.h"

#include "libop/arch/x86/decode.h"

enum {
	OPCODE_NOP = 0x90,
	GO_STACK_GUARD = 16 /* the offset of stackguard0 in a 64-bit goroutine's structure */
};

static bool is_system(const struct op_x86_insn *insn)
{
	return op_x86_is_system(insn) || insn->info.mnemonic == ZYDIS_MNEMONIC_CLI ||
	       insn->info.mnemonic == ZYDIS_MNEMONIC_STI;
}

/* The kernel silently refuses a uprobe on some instructions, and emulates others wrongly. */
static bool is_probeable(const struct op_x86_insn *d, enum op_insn_kind kind)
{
	const ZydisDecodedInstruction *insn = &d->info;

	if (insn->encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY || kind == OP_INSN_TRAP ||
	    is_system(d) || insn->meta.category == ZYDIS_CATEGORY_INTERRUPT ||
	    insn->meta.category == ZYDIS_CATEGORY_SYSCALL)
		return false;
	/* A single step runs only one iteration of a string instruction. */
	if (insn->attributes &
	    (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE))
		return false;
	for (int i = 0; i < insn->raw.prefix_count; i++) {
		uint8_t prefix = insn->raw.prefixes[i].value;

		/* LOCK, an ES, CS, SS or DS override, or a branch with a 16-bit operand. */
		if (prefix == 0xf0 || (prefix & 0xe7) == 0x26 ||
		    (prefix == 0x66 && kind >= OP_INSN_CALL))
			return false;
	}
	switch (insn->mnemonic) {
	case ZYDIS_MNEMONIC_XCHG:
		return insn->opcode != OPCODE_NOP;
	case ZYDIS_MNEMONIC_PUSHF ... ZYDIS_MNEMONIC_PUSHFQ:
	case ZYDIS_MNEMONIC_XBEGIN:
		return false;
	default:
		return !insn->operand_count || d->operands[0].type != ZYDIS_OPERAND_TYPE_REGISTER ||
		       ZydisRegisterGetClass(d->operands[0].reg.value) != ZYDIS_REGCLASS_SEGMENT;
	}
}

static enum op_insn_kind kind_of(const struct op_x86_insn *d, const struct op_insn *out)
{
	switch (d->info.mnemonic) {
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
	default:
		if (op_x86_is_trap(d))
			return OP_INSN_TRAP;
		return out->target ? OP_INSN_BRANCH : OP_INSN_PLAIN;
	}
}

static void read_operand(const struct op_x86_insn *d, const ZydisDecodedOperand *operand,
			 uint64_t address, struct op_insn *out)
{
	ZyanU64 value;
	bool fixed = ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&d->info, operand, address, &value));

	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		out->moves_stack |= operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE &&
				    (operand->reg.value == ZYDIS_REGISTER_RSP ||
				     operand->reg.value == ZYDIS_REGISTER_ESP);
	} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		if (fixed && operand->mem.segment != ZYDIS_REGISTER_FS &&
		    operand->mem.segment != ZYDIS_REGISTER_GS)
			out->refers_to = value;
		out->checks_go_stack =
			d->info.mnemonic == ZYDIS_MNEMONIC_CMP &&
			operand->mem.disp.value == GO_STACK_GUARD * d->info.stack_width / 64;
	} else if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE && operand->imm.is_relative &&
		   fixed) {
		out->target = value;
	}
}

bool op_insn_decode(const uint8_t *bytes, size_t size, uint64_t address, unsigned int word_size,
		    struct op_insn *out)
{
	struct op_x86_insn d;

	if (!op_x86_decode(bytes, size, word_size, &d) ||
	    !op_x86_decode_operands(&d, d.info.operand_count))
		return false;
	*out = (struct op_insn){ .length = d.info.length };
	for (int i = 0; i < d.info.operand_count; i++)
		read_operand(&d, &d.operands[i], address, out);
	out->kind = kind_of(&d, out);
	if (out->kind == OP_INSN_JUMP_SLOT)
		out->target = out->refers_to;
	out->probeable = is_probeable(&d, out->kind);
	out->unlikely = is_system(&d) || (!bytes[0] && !bytes[1]);
	return true;
}

const char *op_why_unprobeable(unsigned int word_size)
{
	return NULL;
}

/*
 * How many of the levels v4, v3 and v2 this processor lacks. A few features stand for each level,
 * because no processor has them without the rest.
 */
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
	static const char *const for_64_bit[] = { "lib/x86_64-linux-gnu", "lib64", "lib", NULL };
	static const char *const for_32_bit[] = { "lib/i386-linux-gnu", "lib32", "lib", NULL };

	return word_size == 8 ? for_64_bit : for_32_bit;
}

const char *op_system_call_prefix(void)
{
	return "__x64_sys_";
}
