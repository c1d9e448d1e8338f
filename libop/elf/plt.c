// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/plt.h"

#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/elf/dynamic.h"
#include "libop/elf/symtab.h"

typedef OP_VEC(struct op_plt_stub) stub_list;

static op_must_check struct op_error *decode_section(stub_list *stubs, const struct op_elf *elf,
						     const struct op_elf_section *plt)
{
	const struct op_elf_section *got =
		op_elf_section(elf, ".got.plt") ?: op_elf_section(elf, ".got");
	struct op_window window;

	op_window_init(&window, elf->fd, false);
	for (uint64_t at = 0, n = 0; at < plt->span.size && n < OP_PLT_STUBS_MAX; n++) {
		struct op_reader r =
			op_window_at(&window, plt->span.offset + at,
				     op_min(plt->span.size - at, (uint64_t)OP_PLT_STUB_MAX));
		struct op_plt_stub stub = elf->arch->decode_stub(
			elf->machine, r.data, r.size, plt->vaddr + at, got ? got->vaddr : 0);

		if (stub.kind != OP_PLT_UNKNOWN && stubs->n < OP_PLT_STUBS_MAX)
			OP_TRY(op_vec_push(stubs, stub));
		at += stub.size;
	}
	return NULL;
}

OP_DEFINE_ORDER(by_target, struct op_plt_stub,
		op_cmp((int)a->kind, (int)b->kind) ?: op_cmp(a->target, b->target))

/* A stub, and the index in .dynsym of the symbol that it leads to. */
struct import {
	const struct op_plt_stub *stub;
	uint32_t symbol;
};

typedef OP_VEC(struct import) import_list;

OP_DEFINE_ORDER(by_symbol, struct import, op_cmp(a->symbol, b->symbol))

/* Matches the relocation with the stub that has the kind and target of @key, if there is one. */
static op_must_check struct op_error *match_stub(struct op_symbols *symbols, const stub_list *stubs,
						 struct op_plt_stub key,
						 const struct op_relocations *relocation,
						 import_list *imports)
{
	size_t at = op_partition_point(i, stubs->n, by_target(&stubs->v[i], &key) < 0);
	struct op_table_symbol symbol = { .kind = OP_SYMBOL_IFUNC_STUB };
	const struct op_elf_arch *arch = relocation->elf->arch;

	if (at == stubs->n || by_target(&stubs->v[at], &key) || imports->n >= OP_PLT_STUBS_MAX)
		return NULL;
	if (relocation->type != arch->irelative)
		return op_vec_push(imports, (struct import){ .stub = &stubs->v[at],
							     .symbol = relocation->symbol });
	if (!op_symbols_start_of(symbols, relocation->addend & ~arch->mode_bits, &symbol.name))
		return NULL;
	return op_symbols_add(symbols, symbol, stubs->v[at].vaddr, stubs->v[at].size);
}

/* In the table's own order, many symbols share one read. */
static op_must_check struct op_error *name_imports(struct op_symbols *symbols,
						   const struct op_elf *elf, import_list *imports)
{
	struct op_symtab dynsym;
	Elf64_Sym entry;

	op_symtab_init(&dynsym, elf, SHT_DYNSYM);
	op_vec_sort(imports, by_symbol);
	op_vec_each(import, imports) {
		if (!op_symtab_get(&dynsym, import->symbol, &entry))
			break;

		struct op_table_symbol symbol = { .kind = OP_SYMBOL_STUB, .name = entry.st_name };

		OP_TRY(op_symbols_add_names(symbols, elf->fd, dynsym.names, &symbol));
		OP_TRY(op_symbols_add(symbols, symbol, import->stub->vaddr, import->stub->size));
	}
	return NULL;
}

struct op_error *op_symbols_read_stubs(struct op_symbols *symbols, const struct op_elf *elf)
{
	static const char *const sections[] = { ".plt", ".plt.sec", ".plt.got", ".iplt" };
	op_auto_vec stub_list stubs = { 0 };
	op_auto_vec import_list imports = { 0 };
	struct op_relocations it;

	for (size_t i = 0; elf->arch && i < OP_ARRAY_SIZE(sections); i++) {
		const struct op_elf_section *plt = op_elf_section(elf, sections[i]);

		if (plt)
			OP_TRY(decode_section(&stubs, elf, plt));
	}
	if (!stubs.n)
		return NULL;
	op_vec_sort(&stubs, by_target);

	bool has_index_stubs = stubs.v[stubs.n - 1].kind == OP_PLT_INDEX;

	op_relocations_init(&it, elf, NULL);
	op_relocations_skip_relative(&it);
	while (op_relocations_next(&it)) {
		struct op_plt_stub by_slot = { .kind = OP_PLT_SLOT, .target = it.place };
		struct op_plt_stub by_index = { .kind = OP_PLT_INDEX, .target = it.index };

		if (!it.symbol && it.type != elf->arch->irelative)
			continue;
		OP_TRY(match_stub(symbols, &stubs, by_slot, &it, &imports));
		if (has_index_stubs && op_ends_with(it.section->name, ".plt"))
			OP_TRY(match_stub(symbols, &stubs, by_index, &it, &imports));
	}
	return name_imports(symbols, elf, &imports);
}
