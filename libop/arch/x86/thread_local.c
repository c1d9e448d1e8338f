// SPDX-License-Identifier: GPL-2.0-or-later
/* Evaluates the instructions of each TLS model, and of what the linker relaxes it to. */
#include "libop/arch/thread_local.h"

#include "libop/arch/tls_value.h"
#include "libop/arch/x86/decode.h"

enum {
	TCB_ALIGNMENT = 64,
	TCB_SEARCH_BYTES = 1024,
};

const struct op_thread_layout op_thread_layout = { .dtv = 8, .first_key = 0x318 };

bool op_is_static_tls_offset(int64_t offset)
{
	return offset < 0;
}

/* The descriptor starts at the thread pointer, with its own address. */
uint64_t op_find_thread_pointer(uint64_t robust_list, struct op_file_reader memory)
{
	uint64_t at = (robust_list - 1) & -(uint64_t)TCB_ALIGNMENT, word;

	for (; robust_list && robust_list - at <= TCB_SEARCH_BYTES; at -= TCB_ALIGNMENT)
		if (memory.read(memory.data, at, &word, sizeof(word)) == sizeof(word) && word == at)
			return at;
	return 0;
}

struct tls_registers {
	struct op_tls_value r[ZYDIS_REGISTER_R15 - ZYDIS_REGISTER_RAX + 1];
};

static struct op_tls_value *value_of(struct tls_registers *all, ZydisRegister reg)
{
	reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	return reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15 ?
		       &all->r[reg - ZYDIS_REGISTER_RAX] :
		       NULL;
}

static struct op_tls_value address_of(struct tls_registers *all, const ZydisDecodedOperand *operand,
				      uint64_t next)
{
	struct op_tls_value sum =
		op_tls_constant((uint64_t)operand->mem.disp.value +
				(operand->mem.base == ZYDIS_REGISTER_RIP ? next : 0));

	sum.has_thread = operand->mem.segment == ZYDIS_REGISTER_FS;
	if (operand->mem.base && operand->mem.base != ZYDIS_REGISTER_RIP)
		op_tls_add(&sum, value_of(all, operand->mem.base));
	if (operand->mem.index)
		op_tls_add(&sum,
			   operand->mem.scale == 1 ? value_of(all, operand->mem.index) : NULL);
	return sum;
}

/* Variables lie below the thread pointer. Above it are the pointer itself and the canary. */
static bool is_variable(const struct op_tls_value *at)
{
	return at->is_known &&
	       (at->place.module_slot ||
		(at->has_thread && (at->place.offset_slot || at->place.offset < 0)));
}

static struct op_tls_value load(const struct op_tls_value *at)
{
	if (op_tls_is_constant(at))
		return (struct op_tls_value){ .is_known = true,
					      .place.offset_slot = (uint64_t)at->place.offset };
	return (struct op_tls_value){ .is_known =
					      at->is_known && at->has_thread && !at->place.offset,
				      .has_thread = true };
}

static void call(struct tls_registers *all, const ZydisDecodedOperand *target)
{
	struct op_tls_value *ax = value_of(all, ZYDIS_REGISTER_RAX);
	bool by_descriptor =
		target->type == ZYDIS_OPERAND_TYPE_MEMORY && target->mem.base == ZYDIS_REGISTER_RAX;
	struct op_tls_value slot = by_descriptor ? *ax : *value_of(all, ZYDIS_REGISTER_RDI);

	*ax = op_tls_called(&slot, by_descriptor);
}

static struct op_tls_value source_of(struct tls_registers *all, const struct op_x86_insn *insn,
				     uint64_t next)
{
	const ZydisDecodedOperand *from = &insn->operands[1];
	const struct op_tls_value *reg;
	struct op_tls_value at;

	switch (from->type) {
	case ZYDIS_OPERAND_TYPE_IMMEDIATE:
		return op_tls_constant(from->imm.value.u);
	case ZYDIS_OPERAND_TYPE_MEMORY:
		at = address_of(all, from, next);
		return insn->info.mnemonic == ZYDIS_MNEMONIC_LEA ? at : load(&at);
	case ZYDIS_OPERAND_TYPE_REGISTER:
		reg = value_of(all, from->reg.value);
		return reg ? *reg : (struct op_tls_value){ 0 };
	default:
		return (struct op_tls_value){ 0 };
	}
}

static void execute(struct tls_registers *all, const struct op_x86_insn *insn, uint64_t next)
{
	const ZydisDecodedOperand *first = &insn->operands[0];
	ZydisMnemonic mnemonic = insn->info.mnemonic;
	struct op_tls_value *to = NULL, from = source_of(all, insn, next);

	if (first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	    first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		to = value_of(all, first->reg.value);
	if (mnemonic == ZYDIS_MNEMONIC_CALL)
		call(all, first);
	else if (to && (mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_LEA))
		*to = from;
	else if (to)
		op_tls_add(to, mnemonic == ZYDIS_MNEMONIC_ADD ? &from : NULL);
}

bool op_thread_local_in(const uint8_t *code, size_t size, uint64_t address,
			struct op_thread_local *out)
{
	struct tls_registers all = { 0 };

	for (size_t at = 0; at < size;) {
		struct op_x86_insn insn = { 0 };

		if (!op_x86_decode(code + at, size - at, sizeof(uint64_t), &insn) ||
		    !op_x86_decode_operands(&insn, insn.info.operand_count_visible) ||
		    (insn.info.meta.branch_type && insn.info.mnemonic != ZYDIS_MNEMONIC_CALL))
			return false;
		at += insn.info.length;
		if (insn.info.mnemonic == ZYDIS_MNEMONIC_MOV &&
		    insn.operands[1].type == ZYDIS_OPERAND_TYPE_MEMORY) {
			struct op_tls_value from =
				address_of(&all, &insn.operands[1], address + at);

			if (is_variable(&from)) {
				*out = from.place;
				return true;
			}
		}
		execute(&all, &insn, address + at);
	}
	return false;
}
