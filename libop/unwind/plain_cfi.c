// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/unwind/plain_cfi.h"

#include <dwarf.h>
#include <string.h>

#include "libop/arch/unwind.h"

enum {
	STATES_MAX = 4,
	FACTORED_MAX = 1 << 20,
};

struct cfi_machine {
	const Dwarf_CIE *cie;
	unsigned int word;
	uint64_t ahead; /* how far the wanted address lies beyond the start of the row */
	bool has_answer, has_return_address;
	struct op_rule row, answer;
	const struct op_rule *initial; /* the CIE's row; NULL while that is being made */
	struct op_rule states[STATES_MAX];
	unsigned int n_states;
};

static bool advance(struct cfi_machine *m, uint64_t delta)
{
	delta *= m->cie->code_alignment_factor;
	if (!m->has_answer && delta > m->ahead) {
		m->answer = m->row;
		m->has_answer = true;
	}
	m->ahead -= delta;
	return m->initial;
}

static bool set_base(struct cfi_machine *m, uint64_t column)
{
	m->row.base = op_arch_dwarf_reg(m->word, column);
	m->row.kind = OP_RULE_PLAIN;
	return m->row.base == OP_REG_SP || m->row.base == OP_REG_FP;
}

static bool set_offset(struct cfi_machine *m, uint64_t offset)
{
	m->row.offset = (int32_t)offset;
	return offset <= INT32_MAX && m->row.kind == OP_RULE_PLAIN;
}

static bool save(struct cfi_machine *m, uint64_t column, uint64_t factored)
{
	enum op_reg reg = op_arch_dwarf_reg(m->word, column);

	if (factored > FACTORED_MAX || column >= OP_FDE_REGISTERS_MAX)
		return false;

	int64_t below = -(int64_t)factored * m->cie->data_alignment_factor;

	if (!OP_HAS_LINK_REGISTER && reg == OP_REG_IP) {
		m->has_return_address |= !m->initial;
		return below == m->word;
	}
	/* No rule follows the vector registers. */
	return reg == OP_REG_COUNT || op_rule_save(&m->row, reg, below, m->word);
}

static bool restore(struct cfi_machine *m, uint64_t column)
{
	static const uint8_t preserved[] = OP_PRESERVED_REGS;
	enum op_reg reg = op_arch_dwarf_reg(m->word, column);

	if (!m->initial || column >= OP_FDE_REGISTERS_MAX)
		return false;
	for (size_t i = 0; i < OP_PRESERVED_COUNT; i++) {
		if (preserved[i] == reg) {
			m->row.saved[i] = m->initial->saved[i];
			return true;
		}
	}
	return reg == OP_REG_COUNT;
}

static bool execute(struct cfi_machine *m, uint8_t opcode, struct op_reader *r)
{
	uint64_t column;

	switch (opcode) {
	case DW_CFA_advance_loc ... DW_CFA_advance_loc + 0x3f:
		return advance(m, opcode & 0x3f);
	case DW_CFA_advance_loc1:
		return advance(m, op_read_u8(r));
	case DW_CFA_advance_loc2:
		return advance(m, op_read_u16(r));
	case DW_CFA_advance_loc4:
		return advance(m, op_read_u32(r));
	case DW_CFA_offset ... DW_CFA_offset + 0x3f:
		return save(m, opcode & 0x3f, op_read_varint(r));
	case DW_CFA_offset_extended:
		column = op_read_varint(r);
		return save(m, column, op_read_varint(r));
	case DW_CFA_restore ... DW_CFA_restore + 0x3f:
		return restore(m, opcode & 0x3f);
	case DW_CFA_restore_extended:
		return restore(m, op_read_varint(r));
	case DW_CFA_def_cfa:
		return set_base(m, op_read_varint(r)) && set_offset(m, op_read_varint(r));
	case DW_CFA_def_cfa_register:
		return m->row.kind == OP_RULE_PLAIN && set_base(m, op_read_varint(r));
	case DW_CFA_def_cfa_offset:
		return set_offset(m, op_read_varint(r));
	case DW_CFA_remember_state:
		if (!m->initial || m->n_states == STATES_MAX)
			return false;
		m->states[m->n_states++] = m->row;
		return true;
	case DW_CFA_restore_state:
		if (!m->n_states)
			return false;
		m->row = m->states[--m->n_states];
		return true;
	case DW_CFA_GNU_args_size:
		op_read_varint(r);
		return true;
	case DW_CFA_GNU_window_save: /* With a link register, this marks a signed return address. */
		return OP_HAS_LINK_REGISTER;
	default:
		return opcode == DW_CFA_nop;
	}
}

static bool run(struct cfi_machine *m, const uint8_t *instructions, size_t size)
{
	struct op_reader r = op_reader_of(instructions, size);

	while (op_reader_left(&r))
		if (!execute(m, op_read_u8(&r), &r))
			return false;
	return !r.failed;
}

static bool is_usual(const Dwarf_CIE *cie, unsigned int word)
{
	return op_arch_dwarf_reg(word, cie->return_address_register) == OP_REG_LINK &&
	       cie->code_alignment_factor - 1 < word && cie->data_alignment_factor < 0 &&
	       cie->data_alignment_factor >= -(int64_t)word && !strchr(cie->augmentation, 'S');
}

bool op_plain_cfi_rule(const struct op_fde *fde, unsigned int word, uint64_t vaddr,
		       struct op_rule *out)
{
	const Dwarf_CIE *cie = fde->cie;
	struct cfi_machine m = { .cie = cie,
				 .word = word,
				 .ahead = vaddr - fde->start,
				 .has_return_address = OP_HAS_LINK_REGISTER };

	if (m.ahead >= fde->size || fde->start > INT64_MAX || fde->size > INT64_MAX ||
	    fde->instructions_size > OP_FDE_MAX || !is_usual(cie, word) ||
	    !run(&m, cie->initial_instructions,
		 cie->initial_instructions_end - cie->initial_instructions) ||
	    !m.has_return_address || m.row.kind != OP_RULE_PLAIN)
		return false;

	const struct op_rule initial = m.row;

	m.initial = &initial;
	if (!run(&m, fde->instructions, fde->instructions_size))
		return false;
	*out = m.has_answer ? m.answer : m.row;
	return true;
}
