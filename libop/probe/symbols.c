// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/probe/symbols.h"

#include "libop/base/text.h"

/* A section of fixed entries. */
struct table {
	Elf_Scn *section;
	GElf_Shdr header;
	Elf_Data *data;
};

static bool load_table(Elf_Scn *section, struct table *table)
{
	table->section = section;
	table->data = gelf_getshdr(section, &table->header) ? elf_getdata(section, NULL) : NULL;
	return table->data;
}

/* Moves @table, which starts all zero, to the next section of that type. */
static bool next_table(Elf *elf, uint32_t type, struct table *table)
{
	while ((table->section = elf_nextscn(elf, table->section)))
		if (gelf_getshdr(table->section, &table->header) && table->header.sh_type == type &&
		    load_table(table->section, table))
			return true;
	return false;
}

/* All the functions of a table, or those that are exported as @name. */
static op_must_check struct op_error *read_table(const struct op_probe_file *file, uint32_t type,
						 const char *name, op_probe_symbols *into)
{
	struct table table = { 0 };
	uint64_t offset;
	GElf_Sym entry;

	if (!next_table(file->elf, type, &table))
		return NULL;
	for (int i = 0; gelf_getsym(table.data, i, &entry); i++) {
		struct op_probe_symbol symbol = {
			.address = entry.st_value,
			.size = entry.st_size,
			.indirect = GELF_ST_TYPE(entry.st_info) == STT_GNU_IFUNC,
		};

		if ((GELF_ST_TYPE(entry.st_info) != STT_FUNC && !symbol.indirect) ||
		    entry.st_shndx == SHN_UNDEF ||
		    !op_probe_file_offset(file, symbol.address, &offset))
			continue;
		symbol.name = elf_strptr(file->elf, table.header.sh_link, entry.st_name);
		if (symbol.name && *symbol.name && (!name || !strcmp(name, symbol.name)))
			OP_TRY(op_vec_push(into, symbol));
	}
	return NULL;
}

static size_t read_bytes(void *data, uint64_t offset, void *to, size_t size)
{
	ssize_t got = pread(((struct op_probe_file *)data)->fd, to, size, (off_t)offset);

	return got < 0 ? 0 : (size_t)got;
}

static op_must_check struct op_error *open_binary(struct op_probe_file *file)
{
	static const struct op_search search = { .offline = true };
	struct op_ident ident = { .kind = OP_IMAGE_FILE, .path = file->handle };
	struct stat status;

	if (file->binary)
		return NULL;
	/* A debug file may lie beside it, unless the path means something else to this process. */
	if (!stat(file->path, &status) && status.st_ino == file->status.st_ino &&
	    status.st_dev == file->status.st_dev)
		ident.path = file->path;
	OP_TRY(op_binary_open(&search, &ident, &file->binary));
	file->go = op_pclntab_open(file->elf, (struct op_file_reader){ read_bytes, file });
	return NULL;
}

static int by_address(const void *a, const void *b)
{
	return op_cmp(((const struct op_probe_symbol *)a)->address,
		      ((const struct op_probe_symbol *)b)->address);
}

/* The image library has one name for each function, but from more places than the file itself. */
static op_must_check struct op_error *add_other_names(struct op_probe_file *file)
{
	size_t n, own = 0, n_own = file->symbols.n;
	const struct op_function *all = op_binary_functions(file->binary, &n);

	for (size_t i = 0; i < n; i++) {
		struct op_probe_symbol symbol = { .name = all[i].name, .size = all[i].size };

		/* Go's own table gives a function's name to the padding after it too. */
		bool continues = i && all[i - 1].start + all[i - 1].size == all[i].start &&
				 !strcmp(all[i - 1].name, all[i].name);

		if (continues || op_ends_with(symbol.name, "@plt") ||
		    !op_probe_file_address(file, all[i].start, &symbol.address))
			continue;
		while (own < n_own && file->symbols.v[own].address < symbol.address)
			own++;
		symbol.indirect = own < n_own && file->symbols.v[own].address == symbol.address &&
				  file->symbols.v[own].indirect;
		OP_TRY(op_vec_push(&file->symbols, symbol));
	}
	return NULL;
}

struct op_error *op_probe_file_list(struct op_probe_file *file)
{
	if (file->symbols.n)
		return NULL;
	OP_TRY(open_binary(file));
	OP_TRY(read_table(file, SHT_DYNSYM, NULL, &file->symbols));
	OP_TRY(read_table(file, SHT_SYMTAB, NULL, &file->symbols));
	op_vec_sort(&file->symbols, by_address);
	return add_other_names(file);
}

struct op_error *op_probe_file_function(struct op_probe_file *file, uint64_t address,
					struct op_probe_symbol *out)
{
	struct op_function function;
	uint64_t offset;

	*out = (struct op_probe_symbol){ .address = address };
	OP_TRY(open_binary(file));
	if (op_probe_file_offset(file, address, &offset) &&
	    op_binary_function(file->binary, offset, &function))
		*out = (struct op_probe_symbol){ .name = function.name,
						 .address = address - (offset - function.start),
						 .size = function.size };
	return NULL;
}

bool op_probe_file_is_go(struct op_probe_file *file, uint64_t address)
{
	struct op_go_function function;

	return op_pclntab_find(file->go, address, &function);
}

struct op_error *op_probe_file_exports(const struct op_probe_file *file, const char *name,
				       op_probe_symbols *into)
{
	return read_table(file, SHT_DYNSYM, name, into);
}

static bool get_relocation(const struct table *table, int index, GElf_Rela *out)
{
	GElf_Rel plain;

	if (table->header.sh_type == SHT_RELA)
		return gelf_getrela(table->data, index, out);
	if (!gelf_getrel(table->data, index, &plain))
		return false;
	*out = (GElf_Rela){ .r_offset = plain.r_offset, .r_info = plain.r_info };
	return true;
}

static bool describe(const struct op_probe_file *file, const struct table *table,
		     const GElf_Rela *relocation, struct op_probe_symbol *out)
{
	struct table symbols;
	GElf_Sym symbol;

	*out = (struct op_probe_symbol){ .address = (uint64_t)relocation->r_addend };
	if (!GELF_R_SYM(relocation->r_info)) {
		out->indirect = GELF_R_TYPE(relocation->r_info) == R_X86_64_IRELATIVE;
		return out->indirect;
	}
	if (load_table(elf_getscn(file->elf, table->header.sh_link), &symbols) &&
	    gelf_getsym(symbols.data, (int)GELF_R_SYM(relocation->r_info), &symbol))
		out->name = elf_strptr(file->elf, symbols.header.sh_link, symbol.st_name);
	return out->name;
}

bool op_probe_file_import(const struct op_probe_file *file, uint64_t slot,
			  struct op_probe_symbol *out)
{
	struct table table = { 0 };
	GElf_Rela relocation;

	while (next_table(file->elf, file->word_size == 8 ? SHT_RELA : SHT_REL, &table))
		for (int i = 0; get_relocation(&table, i, &relocation); i++)
			if (relocation.r_offset == slot)
				return describe(file, &table, &relocation, out);
	return false;
}
