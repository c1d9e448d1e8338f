// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * Names for PLT stubs. Linkers order and shape them as they like, so each stub is decoded to find
 * the slot that it jumps through, and the relocation of that slot says what it calls.
 */
#include "libop/base/text.h"
#include "libop/elf/symtab.h"

enum {
	STUBS_MAX = 1 << 18,
	RELOCATIONS_MAX = 8 << 20,
	STUB_SIZE = 16,
	SHORT_STUB_SIZE = 8,
	/* In a stub's slot: the rest is the index of its relocation. */
	BY_INDEX = 63,
};

struct stub {
	uint64_t slot, vaddr;
	uint32_t size;
};

struct stubs {
	const struct op_elf *elf;
	uint64_t got; /* what %ebx holds in 32-bit position-independent code */
	OP_VEC(struct stub) all;
};

static bool skip(struct op_reader *r, const char *bytes, size_t size)
{
	if (op_reader_left(r) < size || memcmp(r->data + r->off, bytes, size) != 0)
		return false;
	r->off += size;
	return true;
}

/* The slot of the x86 stub at @vaddr, or 0. Leaves @r after the instruction that told. */
static uint64_t decode(const struct stubs *stubs, struct op_reader *r, uint64_t vaddr)
{
	bool wide = stubs->elf->machine == EM_X86_64;
	bool marked = skip(r, wide ? "\xf3\x0f\x1e\xfa" : "\xf3\x0f\x1e\xfb", 4); /* endbr */

	/* push: the half of a split stub that calls the resolver */
	if (marked && skip(r, "\x68", 1))
		return 1ULL << BY_INDEX | op_read_u32(r) / (wide ? 1 : sizeof(Elf32_Rel));
	/* mov to a scratch register: mold's way to pass the index */
	if (wide ? skip(r, "\x41\xbb", 2) : skip(r, "\xb9", 1))
		op_read_bytes(r, 4);
	skip(r, "\xf2", 1); /* bnd */
	if (skip(r, "\xff\x25", 2)) {
		uint32_t operand = op_read_u32(r);

		return wide ? vaddr + r->off + (uint64_t)(int32_t)operand : operand;
	}
	if (!wide && skip(r, "\xff\xa3", 2))
		return (uint32_t)(stubs->got + op_read_u32(r));
	return 0;
}

static op_must_check struct op_error *collect(struct stubs *stubs,
					      const struct op_elf_section *section)
{
	struct op_window window;

	op_window_init(&window, stubs->elf->fd, false);
	for (uint64_t at = 0, n = 0; at < section->span.size && n < STUBS_MAX; n++) {
		struct op_reader r = op_window_at(&window, section->span.offset + at,
						  op_min(section->span.size - at, 16UL));
		struct stub stub = { .vaddr = section->vaddr + at, .size = STUB_SIZE };

		stub.slot = decode(stubs, &r, stub.vaddr);
		/* A jump and two bytes of padding */
		if (r.off == 6 && skip(&r, "\x66\x90", 2))
			stub.size = SHORT_STUB_SIZE;
		if (stub.slot && !r.failed && stubs->all.n < STUBS_MAX)
			OP_TRY(op_vec_push(&stubs->all, stub));
		at += stub.size;
	}
	return NULL;
}

static int by_slot(const void *a, const void *b)
{
	const struct stub *x = a, *y = b;

	return op_cmp(x->slot, y->slot);
}

static const struct stub *stub_of(const struct stubs *stubs, uint64_t slot)
{
	struct stub key = { .slot = slot };

	return bsearch(&key, stubs->all.v, stubs->all.n, sizeof(key), by_slot);
}

struct relocation {
	uint64_t slot, symbol, addend;
	bool indirect;
};

static struct relocation read_relocation(const struct op_elf *elf, struct op_reader r)
{
	struct relocation out = { .slot = op_read_uint(&r, elf->word_size) };
	uint64_t info = op_read_uint(&r, elf->word_size);
	uint64_t type = elf->word_size == 4 ? ELF32_R_TYPE(info) : ELF64_R_TYPE(info);

	out.symbol = elf->word_size == 4 ? ELF32_R_SYM(info) : ELF64_R_SYM(info);
	out.indirect = type == (elf->machine == EM_386 ? R_386_IRELATIVE : R_X86_64_IRELATIVE);
	out.addend = op_read_uint(&r, elf->word_size);
	if (r.failed && out.indirect) { /* the addend is in the slot */
		uint32_t addend = 0;

		op_read_at(elf->fd, op_elf_span_at(elf, out.slot).offset, &addend, sizeof(addend));
		out.addend = le32toh(addend);
	}
	return out;
}

static op_must_check struct op_error *name_stubs(struct op_symbols *symbols,
						 const struct stubs *stubs,
						 const struct op_elf_section *section,
						 uint64_t *budget)
{
	const struct op_elf *elf = stubs->elf;
	struct op_symtab table = op_symtab_of_type(elf, SHT_DYNSYM);
	size_t size = (section->type == SHT_RELA ? 3 : 2) * elf->word_size;
	bool lazy = op_ends_with(section->name, ".plt");
	struct op_window window, symbol_window;
	struct op_table_symbol symbol = { 0 };

	op_window_init(&window, elf->fd, false);
	op_window_init(&symbol_window, elf->fd, false);
	OP_TRY(op_symbols_add_names(symbols, elf->fd, table.names, &symbol));
	for (uint64_t i = 0; i < section->span.size / size && *budget; i++, --*budget) {
		struct relocation r = read_relocation(
			elf, op_window_at(&window, section->span.offset + i * size, size));
		GElf_Sym sym = { 0 };

		if (!r.symbol && !r.indirect)
			continue;

		const struct stub *found[] = { stub_of(stubs, r.slot),
					       lazy ? stub_of(stubs, 1ULL << BY_INDEX | i) : NULL };

		if (!found[0] && !found[1])
			continue;
		if (r.indirect ? !op_symbols_place(symbols, r.addend, &sym.st_name) :
				 !op_symtab_get(elf, &table, &symbol_window, r.symbol, &sym))
			continue;
		symbol.kind = r.indirect ? OP_SYMBOL_INDIRECT_STUB : OP_SYMBOL_STUB;
		symbol.name = sym.st_name;
		for (size_t k = 0; k < OP_ARRAY_SIZE(found); k++)
			if (found[k])
				OP_TRY(op_symbols_add(symbols, symbol, found[k]->vaddr,
						      found[k]->size));
	}
	return NULL;
}

static op_must_check struct op_error *read_stubs(struct op_symbols *symbols, struct stubs *stubs)
{
	static const char *const homes[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	uint64_t budget = RELOCATIONS_MAX;

	for (size_t i = 0; i < OP_ARRAY_SIZE(homes); i++) {
		const struct op_elf_section *section = op_elf_section(stubs->elf, homes[i]);

		if (section)
			OP_TRY(collect(stubs, section));
	}
	op_vec_sort(&stubs->all, by_slot);
	op_vec_each(section, &stubs->elf->sections)
		if (stubs->all.n && (section->type == SHT_RELA || section->type == SHT_REL) &&
		    (section->flags & SHF_ALLOC))
			OP_TRY(name_stubs(symbols, stubs, section, &budget));
	return NULL;
}

struct op_error *op_symbols_read_stubs(struct op_symbols *symbols, const struct op_elf *elf)
{
	const struct op_elf_section *got =
		op_elf_section(elf, ".got.plt") ?: op_elf_section(elf, ".got");
	struct stubs stubs = { .elf = elf, .got = got ? got->vaddr : 0 };
	struct op_error *err = NULL;

	if (elf->machine == EM_X86_64 || elf->machine == EM_386)
		err = read_stubs(symbols, &stubs);
	op_vec_deinit(&stubs.all);
	return err;
}
