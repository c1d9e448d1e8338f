// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/symtab.h"

enum {
	DYNAMIC_MAX = 1024,
	/* Of any kind; a bound on the time that a sparse file can take. */
	ENTRIES_MAX = 32 << 20,
};

static size_t entry_size(const struct op_elf *elf)
{
	return elf->word_size == 4 ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
}

static bool points_to_table(uint64_t tag)
{
	static const uint64_t tags[] = { DT_STRTAB,  DT_HASH, DT_GNU_HASH, DT_VERSYM, DT_VERDEF,
					 DT_VERNEED, DT_RELA, DT_REL,	   DT_JMPREL };

	for (size_t i = 0; i < OP_ARRAY_SIZE(tags); i++)
		if (tag == tags[i])
			return true;
	return false;
}

/* With no section table, the loader's symbols end where the next of its tables begins. */
static struct op_symtab loaded_symtab(const struct op_elf *elf)
{
	const GElf_Phdr *dynamic = op_elf_segment(elf, PT_DYNAMIC);
	uint64_t values[DT_NUM] = { 0 }, end = UINT64_MAX;
	struct op_symtab table = { 0 };
	struct op_window window;

	if (!dynamic)
		return table;
	op_window_init(&window, elf->fd, elf->big_endian);
	for (int pass = 0; pass < 2; pass++) {
		struct op_reader r =
			op_window_at(&window, dynamic->p_offset, DYNAMIC_MAX * 2 * elf->word_size);

		for (uint64_t tag; (tag = op_read_uint(&r, elf->word_size));) {
			uint64_t value = op_read_uint(&r, elf->word_size);

			if (tag < DT_NUM)
				values[tag] = value;
			if (pass && points_to_table(tag) && value > values[DT_SYMTAB])
				end = op_min(end, value);
		}
	}
	if (!values[DT_SYMTAB] || end == UINT64_MAX)
		return table;
	table.entries = op_elf_span_at(elf, values[DT_SYMTAB]);
	table.entries.size = op_min(table.entries.size, end - values[DT_SYMTAB]);
	table.names = op_elf_span_at(elf, values[DT_STRTAB]);
	table.names.size = op_min(table.names.size, values[DT_STRSZ]);
	return table;
}

struct op_symtab op_symtab_of_type(const struct op_elf *elf, uint32_t type)
{
	const struct op_elf_section *section = op_elf_section_of_type(elf, type);
	struct op_symtab table = { 0 };

	if (!elf->sections.n && type == SHT_DYNSYM)
		return loaded_symtab(elf);
	if (!section)
		return table;
	table.entries = section->span;
	if (section->link < elf->sections.n && elf->sections.v[section->link].type == SHT_STRTAB)
		table.names = elf->sections.v[section->link].span;
	return table;
}

bool op_symtab_get(const struct op_elf *elf, const struct op_symtab *table,
		   struct op_window *window, uint64_t index, GElf_Sym *out)
{
	size_t size = entry_size(elf);

	if (index >= table->entries.size / size)
		return false;

	struct op_reader r = op_window_at(window, table->entries.offset + index * size, size);

	out->st_name = op_read_u32(&r);
	if (elf->word_size == 4) {
		out->st_value = op_read_u32(&r);
		out->st_size = op_read_u32(&r);
	}
	out->st_info = op_read_u8(&r);
	out->st_other = op_read_u8(&r);
	out->st_shndx = op_read_u16(&r);
	if (elf->word_size == 8) {
		out->st_value = op_read_u64(&r);
		out->st_size = op_read_u64(&r);
	}
	return !r.failed;
}

static op_must_check struct op_error *add(struct op_symbols *symbols, const struct op_elf *elf,
					  const GElf_Sym *sym, struct op_table_symbol symbol)
{
	int type = GELF_ST_TYPE(sym->st_info), binding = GELF_ST_BIND(sym->st_info);
	const struct op_elf_section *section =
		sym->st_shndx < elf->sections.n ? &elf->sections.v[sym->st_shndx] : NULL;
	bool function = type == STT_FUNC || type == STT_GNU_IFUNC;
	uint64_t vaddr = sym->st_value, size = sym->st_size;

	if (sym->st_shndx == SHN_UNDEF || !sym->st_name || (!function && type != STT_NOTYPE))
		return NULL;
	if (section ? !op_elf_is_code(section) : elf->sections.n || !function || !size)
		return NULL;
	if (section && elf->type == ET_REL)
		vaddr += section->vaddr;
	if (elf->machine == EM_ARM && function)
		vaddr &= ~1ULL; /* the Thumb bit */
	symbol.name = sym->st_name;
	symbol.rank = !function ? 3 : binding == STB_LOCAL ? 2 : binding == STB_WEAK;
	if (!size) {
		if (vaddr - section->vaddr >= section->span.size)
			return NULL;
		symbol.kind = OP_SYMBOL_LABEL;
		size = section->vaddr + section->span.size - vaddr;
	}
	return op_symbols_add(symbols, symbol, vaddr, size);
}

struct op_error *op_symbols_read_table(struct op_symbols *symbols, const struct op_elf *elf,
				       const struct op_symtab *table)
{
	struct op_table_symbol symbol = { 0 };
	struct op_window window;
	GElf_Sym sym = { 0 };

	if (!table->entries.size)
		return NULL;
	if (table->entries.size / entry_size(elf) > ENTRIES_MAX)
		return op_error_new(EFBIG, NULL, "it has more than %d symbols", ENTRIES_MAX);
	OP_TRY(op_symbols_add_names(symbols, elf->fd, table->names, &symbol));
	op_window_init(&window, elf->fd, elf->big_endian);
	for (uint64_t i = 1; op_symtab_get(elf, table, &window, i, &sym); i++) {
		if (sym.st_name && sym.st_name >= table->names.size)
			return op_error_corrupt("its symbol table is damaged");
		OP_TRY(add(symbols, elf, &sym, symbol));
	}
	return NULL;
}
