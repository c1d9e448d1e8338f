// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/names.h"

#include "libop/elf/decompress.h"
#include "libop/elf/plt.h"
#include "libop/elf/symtab.h"

/* Adds @sym if it names code. @symbol already says which string table has its name. */
static op_must_check struct op_error *add_function(struct op_symbols *symbols,
						   const struct op_elf *elf, const Elf64_Sym *sym,
						   struct op_table_symbol symbol)
{
	int type = ELF64_ST_TYPE(sym->st_info), binding = ELF64_ST_BIND(sym->st_info);
	const struct op_elf_section *section =
		sym->st_shndx < elf->sections.n ? &elf->sections.v[sym->st_shndx] : NULL;
	bool function = type == STT_FUNC || type == STT_GNU_IFUNC;
	uint64_t vaddr = sym->st_value, size = sym->st_size;

	if (sym->st_shndx == SHN_UNDEF || !sym->st_name || (!function && type != STT_NOTYPE))
		return NULL;
	/* Without a section table, only a function with a size is known to be code. */
	if (section ? !op_elf_is_code(section) : elf->sections.n || !function || !size)
		return NULL;
	if (section && elf->type == ET_REL)
		vaddr += section->vaddr;
	if (function && elf->arch)
		vaddr &= ~elf->arch->mode_bits;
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

/* A mapping symbol is "$x", or "$x.anything". @names is a window for the table's strings. */
static bool is_mapping_symbol(const struct op_symtab *table, struct op_window *names,
			      const Elf64_Sym *sym)
{
	const struct op_elf_arch *arch = table->elf->arch;

	if (!arch || !arch->mapping_symbols || sym->st_size ||
	    sym->st_info != ELF64_ST_INFO(STB_LOCAL, STT_NOTYPE))
		return false;

	struct op_reader r = op_window_at(names, table->names.offset + sym->st_name, 3);
	const char *name = op_read_bytes(&r, 3);

	return name && name[0] == '$' && name[1] && strchr(arch->mapping_symbols, name[1]) &&
	       (!name[2] || name[2] == '.');
}

static op_must_check struct op_error *read_table(struct op_symbols *symbols,
						 const struct op_elf *elf, uint32_t type)
{
	struct op_table_symbol symbol = { 0 };
	struct op_symtab table;
	struct op_window names;
	Elf64_Sym sym = { 0 };

	op_window_init(&names, elf->fd, false);
	op_symtab_init(&table, elf, type);
	if (!table.count)
		return NULL;
	if (table.count > OP_SYMTAB_ENTRIES_MAX)
		return op_error_new(EFBIG, NULL, "it has more than %d symbols",
				    OP_SYMTAB_ENTRIES_MAX);
	OP_TRY(op_symbols_add_names(symbols, elf->fd, table.names, &symbol));
	for (uint64_t i = 1; op_symtab_get(&table, i, &sym); i++) {
		if (sym.st_name && sym.st_name >= table.names.size)
			return op_error_corrupt("its symbol table is damaged");
		if (!is_mapping_symbol(&table, &names, &sym))
			OP_TRY(add_function(symbols, elf, &sym, symbol));
	}
	return NULL;
}

/* MiniDebugInfo is a compressed ELF file in .gnu_debugdata that has only a symbol table. */
static op_must_check struct op_error *read_minidebuginfo(struct op_names *names,
							 const struct op_elf *binary)
{
	const struct op_elf_section *section = op_elf_section(binary, ".gnu_debugdata");
	struct op_elf *embedded = &names->embedded;
	int fd;

	if (!section)
		return NULL;
	OP_TRY(op_decompress(binary->fd, section->span,
			     names->symbols.limit * OP_MINIDEBUGINFO_PER_FUNCTION, &fd));
	if (!op_elf_init(embedded, fd))
		return op_error_corrupt("it is not an ELF file");
	OP_TRY(op_elf_read_sections(embedded));
	return read_table(&names->symbols, embedded, SHT_SYMTAB);
}

/* The state of reading several tables, each of which is taken whole or not at all. */
struct table_merge {
	struct op_symbols *symbols;
	size_t committed;
	struct op_error *first_error;
};

/* Keeps the symbols that the last table added, or drops them if reading it failed with @err. */
static bool commit(struct table_merge *merge, struct op_error *err)
{
	if (!err) {
		merge->committed = merge->symbols->all.n;
		return true;
	}
	merge->symbols->all.n = merge->committed;
	merge->first_error = op_error_first(merge->first_error, err);
	return false;
}

static uint64_t table_size(const struct op_elf *elf, uint32_t type)
{
	struct op_symtab table;

	op_symtab_init(&table, elf, type);
	return table.entries.size;
}

/* Reads .symtab. Returns its size, or 0 if it is missing or was dropped. */
static uint64_t merge_symtab(struct table_merge *merge, const struct op_elf *elf)
{
	bool kept = elf && commit(merge, read_table(merge->symbols, elf, SHT_SYMTAB));

	return kept ? table_size(elf, SHT_SYMTAB) : 0;
}

struct op_error *op_names_init(struct op_names *names, const struct op_name_sources *sources)
{
	const struct op_elf *binary = sources->binary;
	struct op_symbols *symbols = &names->symbols;
	struct table_merge merge = { .symbols = symbols };

	names->embedded = (struct op_elf){ .fd = -1 };
	op_symbols_init(symbols, sources->loads, sources->n_loads, sources->limit);

	uint64_t symtab_size = merge_symtab(&merge, sources->debug) ?: merge_symtab(&merge, binary);

	if (binary) {
		/* .symtab repeats all of .dynsym, unless the file was stripped selectively. */
		if (symtab_size < table_size(binary, SHT_DYNSYM))
			commit(&merge, read_table(symbols, binary, SHT_DYNSYM));
		if (!symtab_size)
			commit(&merge, op_error_wrap(read_minidebuginfo(names, binary),
						     "its MiniDebugInfo"));
		commit(&merge, op_symbols_read_stubs(symbols, binary));
		symbols->fdes = op_fdes_open(binary, op_fd_reader(binary->fd));
		symbols->go = op_pclntab_open(binary, op_fd_reader(binary->fd));
	}
	op_symbols_sort(symbols);
	return merge.first_error;
}

void op_names_deinit(struct op_names *names)
{
	op_symbols_deinit(&names->symbols);
	op_elf_close(&names->embedded);
}

size_t op_names_bytes(const struct op_names *names)
{
	return names->symbols.all.n * sizeof(struct op_table_symbol) +
	       op_fdes_bytes(names->symbols.fdes) + names->embedded.size;
}
