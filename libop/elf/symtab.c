// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/symtab.h"

#include "libop/elf/dynamic.h"

static size_t entry_size(const struct op_elf *elf)
{
	return elf->word_size == 4 ? sizeof(Elf32_Sym) : sizeof(Elf64_Sym);
}

void op_symtab_init(struct op_symtab *table, const struct op_elf *elf, uint32_t type)
{
	const struct op_elf_section *section = op_elf_section_of_type(elf, type);

	table->elf = elf;
	table->entries = table->names = (struct op_span){ 0 };
	table->strings = NULL;
	if (section) {
		table->entries = section->span;
		if (section->link < elf->sections.n &&
		    elf->sections.v[section->link].type == SHT_STRTAB)
			table->names = elf->sections.v[section->link].span;
	} else if (elf->segments.n && !elf->sections.n && type == SHT_DYNSYM) {
		table->entries = op_dynamic_symbols(elf);
		table->names = op_dynamic_strings(elf);
	}
	table->count = table->entries.size / entry_size(elf);
	op_window_init(&table->window, elf->fd, elf->big_endian);
}

void op_symtab_deinit(struct op_symtab *table)
{
	free(op_take(table->strings));
}

bool op_symtab_get(struct op_symtab *table, uint64_t index, Elf64_Sym *out)
{
	if (index >= OP_SYMTAB_ENTRIES_MAX)
		return false;

	const struct op_elf *elf = table->elf;
	struct op_reader r =
		op_window_entry(&table->window, table->entries, index, entry_size(elf));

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

const char *op_symtab_name(struct op_symtab *table, const Elf64_Sym *symbol)
{
	if (symbol->st_name >= table->names.size)
		return NULL;
	if (!table->strings)
		table->strings = op_elf_load(table->elf, table->names, OP_SYMTAB_STRINGS_MAX);
	if (!table->strings) {
		table->names.size = 0; /* so that the next symbol does not try again */
		return NULL;
	}
	return table->strings[symbol->st_name] ? table->strings + symbol->st_name : NULL;
}
