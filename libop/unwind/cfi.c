// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * libdw reads call frame information only from an ELF file. We give it a small one in memory, and
 * rewrite its .eh_frame to hold just the FDE in question, so libdw reads and caches nothing else.
 * tests/unit/x86_cfi.c pins what this file assumes of libdw.
 */
#include "libop/unwind/cfi.h"

#include <dwarf.h>
#include <stddef.h>
#include <string.h>

#include "libop/arch/unwind.h"
#include "libop/base/buffer.h"
#include "libop/unwind/plain_cfi.h"

#define SECTION_NAMES "\0.eh_frame"

#define EH_FRAME_MAX (OP_CIE_MAX + OP_FDE_MAX + 128)

struct scratch_elf {
	Elf64_Ehdr header;
	Elf64_Shdr sections[3];
	char names[16];
	uint8_t eh_frame[EH_FRAME_MAX];
};

struct op_cfi {
	unsigned int word;
	Elf *elf;
	struct op_buffer eh_frame;
	struct scratch_elf file;
};

struct op_cfi *op_cfi_create(unsigned int word)
{
	op_auto_free struct op_cfi *cfi = calloc(1, sizeof(*cfi));

	if (!cfi)
		return NULL;
	cfi->word = word;
	cfi->file.header = (Elf64_Ehdr){
		.e_ident = { ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
			     EV_CURRENT },
		.e_type = ET_DYN,
		.e_machine = op_arch_machine(word),
		.e_version = EV_CURRENT,
		.e_shoff = offsetof(struct scratch_elf, sections),
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
		.e_shnum = OP_ARRAY_SIZE(cfi->file.sections),
		.e_shstrndx = 2,
	};
	cfi->file.sections[1] = (Elf64_Shdr){ .sh_name = 1,
					      .sh_type = SHT_PROGBITS,
					      .sh_offset = offsetof(struct scratch_elf, eh_frame),
					      .sh_size = EH_FRAME_MAX };
	cfi->file.sections[2] = (Elf64_Shdr){ .sh_type = SHT_STRTAB,
					      .sh_offset = offsetof(struct scratch_elf, names),
					      .sh_size = sizeof(SECTION_NAMES) };
	memcpy(cfi->file.names, SECTION_NAMES, sizeof(SECTION_NAMES));
	elf_version(EV_CURRENT);
	cfi->elf = elf_memory((char *)&cfi->file, sizeof(cfi->file));
	return cfi->elf ? op_take(cfi) : NULL;
}

void op_cfi_destroy(struct op_cfi *cfi)
{
	if (!cfi)
		return;
	elf_end(cfi->elf);
	op_buffer_deinit(&cfi->eh_frame);
	free(cfi);
}

/* Writes the CIE and FDE anew, with absolute addresses and no augmentation, and a terminator. */
static bool write_eh_frame(struct op_cfi *cfi, const struct op_fde *fde)
{
	const Dwarf_CIE *cie = fde->cie;
	size_t initial = cie->initial_instructions_end - cie->initial_instructions;
	struct op_buffer *b = &cfi->eh_frame;

	/* Each factor is written as a LEB128 of one byte. */
	if (cie->data_alignment_factor < -64 || cie->data_alignment_factor > 63 ||
	    cie->code_alignment_factor > 127 ||
	    op_arch_dwarf_reg(cfi->word, cie->return_address_register) == OP_REG_COUNT)
		return false;
	op_buffer_cut(b, 0);
	op_put_uint(b, 9 + initial, 4); /* length */
	op_put_uint(b, 0, 4); /* CIE ID */
	op_put_uint(b, 1, 1); /* version */
	op_put_string(b, ""); /* augmentation */
	op_put_uint(b, cie->code_alignment_factor, 1);
	op_put_uint(b, cie->data_alignment_factor & 0x7f, 1);
	op_put_uint(b, cie->return_address_register, 1);
	op_put_bytes(b, cie->initial_instructions, initial);

	op_put_uint(b, 20 + fde->instructions_size, 4); /* length */
	op_put_uint(b, b->size, 4); /* distance back to the CIE */
	op_put_uint(b, fde->start, 8);
	op_put_uint(b, fde->size, 8);
	op_put_bytes(b, fde->instructions, fde->instructions_size);
	op_put_uint(b, 0, 4);
	if (b->failed || b->size > EH_FRAME_MAX)
		return false;
	memcpy(cfi->file.eh_frame, b->data, b->size);
	return true;
}

/* Converts the distance of the jump at ops[from] from bytes, as libdw gives it, to steps. */
static bool jump_distance(const Dwarf_Op *ops, size_t n, size_t from, int64_t *distance)
{
	uint64_t target = ops[from].offset + 3 + (int16_t)ops[from].number;
	size_t to = 0;

	while (to < n && ops[to].offset != target)
		to++;
	*distance = (int64_t)to - (int64_t)from - 1;
	return to < n || (int16_t)ops[from].number >= 0;
}

static bool add_operation(struct op_rule_draft *draft, unsigned int word, const Dwarf_Op *ops,
			  size_t n, size_t i)
{
	const Dwarf_Op *op = &ops[i];
	int64_t number = (int64_t)op->number;
	uint64_t reg;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return op_draft_add(draft, DW_OP_consts, 0, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return op_draft_add(draft, DW_OP_consts, 0, number);
	case DW_OP_skip:
	case DW_OP_bra:
		return jump_distance(ops, n, i, &number) &&
		       op_draft_add(draft, op->atom, 0, number);
	case DW_OP_breg0 ... DW_OP_breg31:
		reg = op->atom - DW_OP_breg0;
		break;
	case DW_OP_bregx:
	case DW_OP_regx:
		reg = op->number;
		number = op->atom == DW_OP_bregx ? (int64_t)op->number2 : 0;
		break;
	default:
		return op->atom != OP_STEP_STOP && op_draft_add(draft, op->atom, 0, number);
	}
	reg = op_arch_dwarf_reg(word, reg);
	return reg != OP_REG_COUNT && op_draft_add(draft, DW_OP_bregx, reg, number);
}

static bool add_expression(struct op_rule_draft *draft, unsigned int word, const Dwarf_Op *ops,
			   size_t n, enum op_step_atom last, enum op_reg reg)
{
	if (n && ops[n - 1].atom == DW_OP_stack_value) {
		n--;
		last = last == OP_STEP_LOAD ? OP_STEP_SET : last;
	} else if (n == 1 && ops->atom == DW_OP_regx && last == OP_STEP_LOAD) {
		last = OP_STEP_SET;
	}
	for (size_t i = 0; i < n; i++)
		if (!add_operation(draft, word, ops, n, i))
			return false;
	return n && op_draft_add(draft, last, reg, 0);
}

/* Adds one expression's meaning to the plain @rule. Returns false if that cannot express it. */
static bool simplify(struct op_rule *rule, const struct op_step *steps, size_t n, unsigned int word)
{
	const struct op_step *last = &steps[n - 1];

	if (last->atom == OP_STEP_SET_CFA) {
		rule->base = steps->reg;
		rule->offset = (int32_t)steps->number;
		return n == 2 && steps->atom == DW_OP_bregx && rule->offset == steps->number &&
		       (steps->reg == OP_REG_SP || steps->reg == OP_REG_FP);
	}
	if (OP_HAS_LINK_REGISTER && last->reg == OP_REG_IP && last->atom == OP_STEP_SET)
		return n == 2 && steps->atom == DW_OP_bregx && steps->reg == OP_REG_LINK &&
		       !steps->number;
	if (steps->atom != DW_OP_call_frame_cfa)
		return false;
	if (last->reg == OP_REG_SP)
		return n == 2 && last->atom == OP_STEP_SET;
	if (n != 3 || last->atom != OP_STEP_LOAD || steps[1].atom != DW_OP_plus_uconst ||
	    steps[1].number < INT32_MIN)
		return false;
	if (last->reg == OP_REG_IP && !OP_HAS_LINK_REGISTER)
		return -steps[1].number == word;
	return op_rule_save(rule, last->reg == OP_REG_IP ? OP_REG_LINK : last->reg,
			    -steps[1].number, word);
}

struct translation {
	struct op_rule_draft *draft;
	unsigned int word;
	bool is_plain; /* a plain rule can express all that was translated so far */
	uint64_t unusual; /* a bit for each register for which it cannot */
};

static bool translate(struct translation *r, const Dwarf_Op *ops, size_t n, enum op_step_atom last,
		      enum op_reg reg)
{
	struct op_rule_draft *draft = r->draft;
	size_t from = draft->n_steps;

	if (!add_expression(draft, r->word, ops, n, last, reg))
		return false;
	if (simplify(&draft->rule, draft->steps + from, draft->n_steps - from, r->word))
		return true;
	r->is_plain = false;
	if (last != OP_STEP_SET_CFA)
		r->unusual |= 1ULL << reg;
	return true;
}

static bool translate_return_address(struct translation *r, Dwarf_Frame *frame, bool *is_outermost)
{
	int column = dwarf_frame_info(frame, NULL, NULL, NULL);
	Dwarf_Op storage[3], *ops;
	size_t n;

	if (dwarf_frame_register(frame, column, storage, &ops, &n))
		return false;
	/* Without operations, libdw sets ops for "undefined" and clears it for "same value". */
	*is_outermost = !n && ops;
	/* glibc's resolver of lazy binding leaves out what the PLT has pushed. */
	if (OP_HAS_LINK_REGISTER && n == 2 && ops[0].atom == DW_OP_call_frame_cfa &&
	    ops[1].atom == DW_OP_plus_uconst && (int64_t)ops[1].number > 0)
		return false;
	if (n)
		return translate(r, ops, n, OP_STEP_LOAD, OP_REG_IP);
	/* "Same value": the column is an ordinary register that holds the address. */
	storage[0] = (Dwarf_Op){ .atom = DW_OP_regx, .number = column };
	return *is_outermost || (op_arch_dwarf_reg(r->word, column) != OP_REG_IP &&
				 translate(r, storage, 1, OP_STEP_LOAD, OP_REG_IP));
}

static bool translate_frame(struct op_rule_draft *draft, Dwarf_Frame *frame, unsigned int word)
{
	struct translation r = { .draft = draft, .word = word, .is_plain = true };
	bool is_outermost;
	Dwarf_Op storage[3], *ops;
	size_t n;
	bool has_cfa =
		!dwarf_frame_cfa(frame, &ops, &n) && translate(&r, ops, n, OP_STEP_SET_CFA, 0);

	if (!translate_return_address(&r, frame, &is_outermost))
		return false;
	if (is_outermost) {
		draft->rule = op_rule_end(OP_END_COMPLETE);
		return true;
	}
	/* libdw reports some callee-saved registers as undefined, so treat that as "same value". */
	for (int column = 0;; column++) {
		enum op_reg reg = op_arch_dwarf_reg(word, column);

		if (reg >= OP_REG_IP)
			break;
		if (dwarf_frame_register(frame, column, storage, &ops, &n) ||
		    (n && !translate(&r, ops, n, OP_STEP_LOAD, reg)))
			return false;
	}
	draft->rule.kind = r.is_plain ? OP_RULE_PLAIN : OP_RULE_PROGRAM;
	if (r.unusual >> OP_REG_SP & r.unusual >> OP_REG_IP & 1)
		draft->rule.flags = OP_RULE_SWITCHES;
	return has_cfa;
}

void op_cfi_rule_by_libdw(struct op_cfi *cfi, const struct op_fde *fde, uint64_t vaddr,
			  struct op_rule_draft *out)
{
	bool is_usable = op_fde_is_valid(fde) && write_eh_frame(cfi, fde);
	Dwarf_CFI *table = is_usable ? dwarf_getcfi_elf(cfi->elf) : NULL;
	Dwarf_Frame *frame = NULL;

	out->rule = (struct op_rule){ 0 };
	out->n_steps = 0;
	if (!table || dwarf_cfi_addrframe(table, vaddr, &frame) ||
	    !translate_frame(out, frame, cfi->word))
		out->rule = op_rule_end(OP_END_BAD_RULE);
	else if (strchr(fde->cie->augmentation, 'S'))
		out->rule.flags = OP_RULE_INTERRUPTS | OP_RULE_TRAMPOLINE;
	free(frame);
	dwarf_cfi_end(table);
}

bool op_cfi_rule(struct op_cfi *cfi, const struct op_fde *fde, uint64_t vaddr,
		 struct op_rule_draft *out)
{
	out->n_steps = 0;
	if (op_plain_cfi_rule(fde, cfi->word, vaddr, &out->rule))
		return true;
	op_cfi_rule_by_libdw(cfi, fde, vaddr, out);
	return false;
}
