// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/names.h"

#include "libop/elf/decompress.h"
#include "libop/elf/symtab.h"

enum {
	/* Unpacked bytes of MiniDebugInfo for each function allowed. */
	EMBEDDED_PER_FUNCTION = 16
};

static op_must_check struct op_error *read_embedded(struct op_names *names,
						    const struct op_elf *binary)
{
	const struct op_elf_section *section = op_elf_section(binary, ".gnu_debugdata");
	struct op_elf *embedded = &names->embedded;
	int fd;

	if (!section)
		return NULL;
	OP_TRY(op_unpack(binary->fd, section->span, names->symbols.limit * EMBEDDED_PER_FUNCTION,
			 &fd));
	if (!op_elf_init(embedded, fd))
		return op_error_corrupt("it is not an ELF file");
	OP_TRY(op_elf_read_sections(embedded));

	struct op_symtab table = op_symtab_of_type(embedded, SHT_SYMTAB);

	return op_symbols_read_table(&names->symbols, embedded, &table);
}

static size_t read_binary(void *data, uint64_t offset, void *to, size_t size)
{
	const struct op_elf *binary = data;
	ssize_t got = pread(binary->fd, to, size, (off_t)offset);

	return got > 0 ? (size_t)got : 0;
}

/* The tables that are searched where they lie. */
static void open_runtime_tables(struct op_symbols *symbols, const struct op_elf *binary)
{
	struct op_file_reader file = { read_binary, (void *)binary };
	Elf *handle = binary->type == ET_REL ? NULL : op_elf_begin(binary->fd);

	if (!handle)
		return;
	symbols->fdes = op_fdes_open(handle, file);
	symbols->go = op_pclntab_open(handle, file);
	elf_end(handle);
}

struct reading {
	struct op_symbols *symbols;
	size_t kept;
	struct op_error *first;
};

/* Keeps what a reader added, unless it failed. */
static bool settle(struct reading *reading, struct op_error *err)
{
	if (!err) {
		reading->kept = reading->symbols->all.n;
		return true;
	}
	reading->symbols->all.n = reading->kept;
	if (reading->first)
		op_error_destroy(err);
	else
		reading->first = err;
	return false;
}

/* Returns the size of the table taken. */
static uint64_t read_full_table(struct reading *reading, const struct op_elf *elf)
{
	struct op_symtab table = op_symtab_of_type(elf, SHT_SYMTAB);

	return settle(reading, op_symbols_read_table(reading->symbols, elf, &table)) ?
		       table.entries.size :
		       0;
}

struct op_error *op_names_init(struct op_names *names, const struct op_name_sources *sources)
{
	const struct op_elf *binary = sources->binary;
	struct op_symbols *symbols = &names->symbols;
	struct reading reading = { .symbols = symbols };
	uint64_t full = 0;

	names->embedded = (struct op_elf){ .fd = -1 };
	op_symbols_init(symbols, sources->loads, sources->n_loads, sources->limit);
	if (sources->debug)
		full = read_full_table(&reading, sources->debug);
	if (binary && !full)
		full = read_full_table(&reading, binary);
	if (binary) {
		struct op_symtab dynamic = op_symtab_of_type(binary, SHT_DYNSYM);

		/* A full table repeats the loader's, unless it was stripped selectively. */
		if (full < dynamic.entries.size)
			settle(&reading, op_symbols_read_table(symbols, binary, &dynamic));
		if (!full) {
			struct op_error *err = read_embedded(names, binary);

			settle(&reading, err ? op_error_wrap(err, "its MiniDebugInfo") : NULL);
		}
		settle(&reading, op_symbols_read_stubs(symbols, binary));
		open_runtime_tables(symbols, binary);
	}
	op_symbols_sort(symbols);
	return reading.first;
}

void op_names_deinit(struct op_names *names)
{
	op_symbols_deinit(&names->symbols);
	op_elf_deinit(&names->embedded);
	op_closep(&names->embedded.fd);
}

size_t op_names_bytes(const struct op_names *names)
{
	return op_symbols_bytes(&names->symbols) + names->embedded.size;
}
