// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/code.h"

#include "libop/base/cleanup.h"
#include "libop/elf/eh_frame.h"

static bool find_part(const struct op_elf *elf, struct op_fdes *fdes, uint64_t address,
		      struct op_load *out)
{
	uint64_t start, end, offset;

	if (!op_fdes_bounds(fdes, address, &start, &end) || end - start > OP_CODE_MAX ||
	    !op_loads_offset(elf->loads, elf->n_loads, start, &offset))
		return false;
	*out = (struct op_load){ .offset = offset, .vaddr = start, .size = end - start };
	return true;
}

static uint8_t *load_part(const struct op_elf *elf, const struct op_load *part)
{
	return op_elf_load(elf, (struct op_span){ .offset = part->offset, .size = part->size },
			   OP_CODE_MAX);
}

/* Decodes the instruction at *@at in the @code of @part, which may be NULL, and moves past it. */
static bool next_insn(const uint8_t *code, const struct op_load *part, size_t *at,
		      struct op_insn *out)
{
	if (!code || *at >= part->size ||
	    !op_insn_decode(code + *at, part->size - *at, part->vaddr + *at, sizeof(uint64_t), out))
		return false;
	*at += out->length;
	return true;
}

static bool is_outside(const struct op_load *part, uint64_t address)
{
	return address - part->vaddr >= part->size;
}

static void scan(const struct op_elf *elf, struct op_fdes *fdes, struct op_native_function *f)
{
	op_auto_free uint8_t *code = load_part(elf, &f->hot);
	uint64_t cold = 0;
	struct op_insn insn;

	for (size_t at = 0; next_insn(code, &f->hot, &at, &insn);) {
		if (insn.kind == OP_INSN_JUMP_COMPUTED && !f->n_computed_jumps++)
			f->computed_jump = f->hot.vaddr + at - insn.length;
		if (insn.kind == OP_INSN_BRANCH && is_outside(&f->hot, insn.target))
			cold = insn.target;
	}
	if (cold)
		find_part(elf, fdes, cold, &f->cold);
}

bool op_native_function_at(struct op_exports *file, uint64_t address,
			   struct op_native_function *out)
{
	struct op_fdes *fdes = op_fdes_open(file->elf, op_fd_reader(file->elf->fd));

	*out = (struct op_native_function){ 0 };

	bool found = find_part(file->elf, fdes, address, &out->hot) && out->hot.vaddr == address;

	if (found)
		scan(file->elf, fdes, out);
	op_fdes_close(fdes);
	return found;
}

static void note(struct op_references *all, uint64_t address)
{
	for (uint32_t i = 0; i < all->n; i++)
		if (all->addresses[i] == address)
			return;
	if (address && all->n < OP_REFERENCES_MAX)
		all->addresses[all->n++] = address;
}

void op_native_references(struct op_exports *file, const struct op_native_function *function,
			  struct op_references *callees, struct op_references *data)
{
	op_auto_free uint8_t *code = load_part(file->elf, &function->hot);
	struct op_insn insn;

	for (size_t at = 0; next_insn(code, &function->hot, &at, &insn);) {
		if (insn.kind == OP_INSN_PLAIN)
			note(data, insn.refers_to);
		else if ((insn.kind == OP_INSN_CALL || insn.kind == OP_INSN_JUMP) &&
			 is_outside(&function->hot, insn.target) &&
			 is_outside(&function->cold, insn.target))
			note(callees, insn.target);
	}
}
