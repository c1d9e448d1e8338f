// SPDX-License-Identifier: GPL-2.0-or-later
/* Evaluates the instructions of each TLS model, and of what the linker relaxes it to. */
#include "libop/arch/thread_local.h"

#include "libop/arch/x86/decode.h"

/* The sum of @place, and of the thread pointer if @has_thread. */
struct tls_value {
	bool is_known, has_thread;
	struct op_thread_local place;
};

struct tls_registers {
	struct tls_value r[ZYDIS_REGISTER_R15 - ZYDIS_REGISTER_RAX + 1];
};

static struct tls_value *value_of(struct tls_registers *all, ZydisRegister reg)
{
	reg = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
	return reg >= ZYDIS_REGISTER_RAX && reg <= ZYDIS_REGISTER_R15 ?
		       &all->r[reg - ZYDIS_REGISTER_RAX] :
		       NULL;
}

static struct tls_value constant(uint64_t number)
{
	return (struct tls_value){ .is_known = true, .place.offset = (int64_t)number };
}

static bool is_constant(const struct tls_value *v)
{
	return v->is_known && !v->has_thread && !v->place.module_slot && !v->place.offset_slot;
}

static void add(struct tls_value *to, const struct tls_value *v)
{
	if (!v || !v->is_known || (to->has_thread && v->has_thread) ||
	    (to->place.offset_slot && v->place.offset_slot)) {
		to->is_known = false;
		return;
	}
	to->has_thread |= v->has_thread;
	to->place.module_slot |= v->place.module_slot;
	to->place.offset_slot |= v->place.offset_slot;
	to->place.offset = (int64_t)((uint64_t)to->place.offset + (uint64_t)v->place.offset);
}

static struct tls_value address_of(struct tls_registers *all, const ZydisDecodedOperand *operand,
				   uint64_t next)
{
	struct tls_value sum = constant((uint64_t)operand->mem.disp.value +
					(operand->mem.base == ZYDIS_REGISTER_RIP ? next : 0));

	sum.has_thread = operand->mem.segment == ZYDIS_REGISTER_FS;
	if (operand->mem.base && operand->mem.base != ZYDIS_REGISTER_RIP)
		add(&sum, value_of(all, operand->mem.base));
	if (operand->mem.index)
		add(&sum, operand->mem.scale == 1 ? value_of(all, operand->mem.index) : NULL);
	return sum;
}

/* Variables lie below the thread pointer. Above it are the pointer itself and the canary. */
static bool is_variable(const struct tls_value *at)
{
	return at->is_known &&
	       (at->place.module_slot ||
		(at->has_thread && (at->place.offset_slot || at->place.offset < 0)));
}

static struct tls_value load(const struct tls_value *at)
{
	if (is_constant(at))
		return (struct tls_value){ .is_known = true,
					   .place.offset_slot = (uint64_t)at->place.offset };
	return (struct tls_value){ .is_known = at->is_known && at->has_thread && !at->place.offset,
				   .has_thread = true };
}

/* A call is to __tls_get_addr(), or through a TLS descriptor, whose second word is the offset. */
static void call(struct tls_registers *all, const ZydisDecodedOperand *target)
{
	struct tls_value *ax = value_of(all, ZYDIS_REGISTER_RAX);
	bool by_descriptor =
		target->type == ZYDIS_OPERAND_TYPE_MEMORY && target->mem.base == ZYDIS_REGISTER_RAX;
	struct tls_value slot = by_descriptor ? *ax : *value_of(all, ZYDIS_REGISTER_RDI);

	*ax = (struct tls_value){ .is_known = is_constant(&slot) };
	if (by_descriptor)
		ax->place.offset_slot = (uint64_t)slot.place.offset + sizeof(uint64_t);
	else
		ax->place.module_slot = (uint64_t)slot.place.offset;
}

static struct tls_value source_of(struct tls_registers *all, const struct op_x86_insn *insn,
				  uint64_t next)
{
	const ZydisDecodedOperand *from = &insn->operands[1];
	const struct tls_value *reg;
	struct tls_value at;

	switch (from->type) {
	case ZYDIS_OPERAND_TYPE_IMMEDIATE:
		return constant(from->imm.value.u);
	case ZYDIS_OPERAND_TYPE_MEMORY:
		at = address_of(all, from, next);
		return insn->info.mnemonic == ZYDIS_MNEMONIC_LEA ? at : load(&at);
	case ZYDIS_OPERAND_TYPE_REGISTER:
		reg = value_of(all, from->reg.value);
		return reg ? *reg : (struct tls_value){ 0 };
	default:
		return (struct tls_value){ 0 };
	}
}

static void execute(struct tls_registers *all, const struct op_x86_insn *insn, uint64_t next)
{
	const ZydisDecodedOperand *first = &insn->operands[0];
	ZydisMnemonic mnemonic = insn->info.mnemonic;
	struct tls_value *to = NULL, from = source_of(all, insn, next);

	if (first->type == ZYDIS_OPERAND_TYPE_REGISTER &&
	    first->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
		to = value_of(all, first->reg.value);
	if (mnemonic == ZYDIS_MNEMONIC_CALL)
		call(all, first);
	else if (to && (mnemonic == ZYDIS_MNEMONIC_MOV || mnemonic == ZYDIS_MNEMONIC_LEA))
		*to = from;
	else if (to)
		add(to, mnemonic == ZYDIS_MNEMONIC_ADD ? &from : NULL);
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
			struct tls_value from = address_of(&all, &insn.operands[1], address + at);

			if (is_variable(&from)) {
				*out = from.place;
				return true;
			}
		}
		execute(&all, &insn, address + at);
	}
	return false;
}
