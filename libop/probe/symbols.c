// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/probe/symbols.h"

#include "libop/base/file.h"
#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/elf/dynamic.h"

/* Adds the functions that @table defines: all of them if @name is NULL, else those of that name. */
static op_must_check struct op_error *read_table(const struct op_probe_file *file,
						 struct op_symtab *table, const char *name,
						 op_probe_symbols *into)
{
	uint64_t offset;
	Elf64_Sym entry;

	for (uint64_t i = 0; op_symtab_get(table, i, &entry); i++) {
		struct op_probe_symbol symbol = {
			.address = entry.st_value,
			.size = entry.st_size,
			.indirect = ELF64_ST_TYPE(entry.st_info) == STT_GNU_IFUNC,
		};

		if ((ELF64_ST_TYPE(entry.st_info) != STT_FUNC && !symbol.indirect) ||
		    entry.st_shndx == SHN_UNDEF ||
		    !op_probe_file_offset(file, symbol.address, &offset))
			continue;
		symbol.name = op_symtab_name(table, &entry);
		if (symbol.name && (!name || !strcmp(name, symbol.name)))
			OP_TRY(op_vec_push(into, symbol));
	}
	return NULL;
}

static op_must_check struct op_error *open_binary(struct op_probe_file *file)
{
	static const struct op_search search = { .offline = true };
	struct op_ident ident = { .kind = OP_IMAGE_FILE, .path = file->handle };

	if (file->binary)
		return NULL;
	/* A debug file may lie beside the real path, so use that if it names the same file here. */
	if (op_is_same_file(file->path, &file->status))
		ident.path = file->path;
	OP_TRY(op_binary_open(&search, &ident, &file->binary));
	file->go = op_pclntab_open(&file->elf, op_fd_reader(file->elf.fd));
	return NULL;
}

OP_DEFINE_ORDER(by_address, struct op_probe_symbol, op_cmp(a->address, b->address))

/* Adds the names from debug files, MiniDebugInfo and Go's table, which have no aliases. */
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
	OP_TRY(read_table(file, &file->dynsym, NULL, &file->symbols));
	OP_TRY(read_table(file, &file->symtab, NULL, &file->symbols));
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

struct op_error *op_probe_file_exports(struct op_probe_file *file, const char *name,
				       op_probe_symbols *into)
{
	return read_table(file, &file->dynsym, name, into);
}

bool op_probe_file_import(struct op_probe_file *file, uint64_t slot, struct op_probe_symbol *out)
{
	struct op_relocations it;
	Elf64_Sym entry;

	for (op_relocations_init(&it, &file->elf, NULL); op_relocations_next(&it);) {
		if (it.place != slot)
			continue;
		*out = (struct op_probe_symbol){ .address = it.addend,
						 .indirect = it.type == file->elf.arch->irelative };
		if (op_symtab_get(&file->dynsym, it.symbol, &entry))
			out->name = op_symtab_name(&file->dynsym, &entry);
		return out->name || out->indirect;
	}
	return false;
}
