// SPDX-License-Identifier: GPL-2.0-or-later
/* Function names from a Go program's pclntab, which stripping leaves in place. */
#include "libop/image/symtab.h"

#define GO_1_2 0xfffffffbU
#define GO_1_16 0xfffffffaU
#define GO_1_18 0xfffffff0U
#define GO_1_20 0xfffffff1U

enum {
	HEADER_SIZE = 8 + 8 * 8,
	SEARCH_MAX = 256 << 20,
};

/* Places are offsets in the file. */
struct table {
	uint64_t n;
	uint64_t text; /* what entries count from */
	uint64_t rows, records; /* rows of (entry, offset from @records) */
	struct op_span names;
	size_t field_size;
};

/* The value that the loader puts at @vaddr in a position-independent program, or 0. */
static uint64_t relocated(const struct op_elf *elf, uint64_t vaddr)
{
	const struct op_elf_section *section = op_elf_section_of_type(elf, SHT_RELA);
	size_t word = elf->word_size;
	struct op_window window;

	op_window_init(&window, elf->fd, elf->big_endian);
	for (uint64_t at = 0; section && at < section->span.size && at < SEARCH_MAX;
	     at += 3 * word) {
		struct op_reader r = op_window_at(&window, section->span.offset + at, 3 * word);

		if (op_read_uint(&r, word) == vaddr) {
			op_read_uint(&r, word);
			return op_read_uint(&r, word);
		}
	}
	return 0;
}

/*
 * The newest headers leave the start of the code to the runtime's module record. That begins with
 * the header's address, and has the start as its 23rd word.
 */
static uint64_t module_text(const struct op_elf *elf, uint64_t header)
{
	const struct op_elf_section *section = op_elf_section(elf, ".go.module");
	size_t word = elf->word_size;
	struct op_window window;

	if (!section)
		return 0;
	op_window_init(&window, elf->fd, elf->big_endian);

	struct op_reader r = op_window_at(&window, section->span.offset, 23 * word);

	if ((op_read_uint(&r, word) ?: relocated(elf, section->vaddr)) != header)
		return 0;
	op_reader_seek(&r, 22 * word);
	return op_read_uint(&r, word) ?: relocated(elf, section->vaddr + 22 * word);
}

static bool read_header(const struct op_elf *elf, struct op_window *window, struct op_span span,
			uint64_t vaddr, struct table *t)
{
	struct op_reader r = op_window_at(window, span.offset, HEADER_SIZE);
	uint32_t magic = op_read_u32(&r);
	bool relative = magic == GO_1_18 || magic == GO_1_20;
	size_t word = elf->word_size;
	uint64_t names = 0, rows = 8 + word;

	if ((!relative && magic != GO_1_2 && magic != GO_1_16) || op_read_u16(&r) ||
	    op_read_u8(&r) > 4 || op_read_u8(&r) != word)
		return false;
	*t = (struct table){ .n = op_read_uint(&r, word), .field_size = relative ? 4 : word };
	if (magic != GO_1_2) {
		op_read_uint(&r, word);
		t->text = relative ? op_read_uint(&r, word) : 0;
		names = op_read_uint(&r, word);
		op_read_bytes(&r, 3 * word);
		rows = op_read_uint(&r, word);
	}
	if (r.failed || !t->n || names >= span.size || rows >= span.size ||
	    t->n >= (span.size - rows) / (2 * t->field_size))
		return false;
	t->names = (struct op_span){ span.offset + names, span.size - names };
	t->rows = span.offset + rows;
	t->records = magic == GO_1_2 ? span.offset : t->rows;
	if (relative && !t->text)
		t->text = relocated(elf, vaddr + 8 + 2 * word) ?: module_text(elf, vaddr);
	return !relative || t->text;
}

static bool find_table(const struct op_elf *elf, struct op_window *window, struct table *table)
{
	const struct op_elf_section *s =
		op_elf_section(elf, ".gopclntab") ?: op_elf_section(elf, ".data.rel.ro.gopclntab");

	if (s)
		return read_header(elf, window, s->span, s->vaddr, table);
	/* The system linker merges it with other data. */
	s = op_elf_section(elf, ".data.rel.ro");
	if (!s || (!op_elf_section(elf, ".go.buildinfo") && !op_elf_section(elf, ".noptrdata")))
		return false;
	for (uint64_t at = 0; at < s->span.size && at < SEARCH_MAX; at += elf->word_size)
		if (read_header(elf, window,
				(struct op_span){ s->span.offset + at, s->span.size - at },
				s->vaddr + at, table))
			return true;
	return false;
}

struct op_error *op_symbols_read_go(struct op_symbols *symbols, const struct op_elf *elf)
{
	struct op_symbol symbol = { 0 };
	struct op_window rows, records;
	struct table t;

	op_window_init(&rows, elf->fd, elf->big_endian);
	op_window_init(&records, elf->fd, elf->big_endian);
	if (!find_table(elf, &rows, &t))
		return NULL;
	OP_TRY(op_symbols_add_names(symbols, elf->fd, t.names, &symbol));
	for (uint64_t i = 0; i < op_min(t.n, symbols->limit + 1); i++) {
		size_t size = t.field_size;
		struct op_reader row = op_window_at(&rows, t.rows + 2 * i * size, 3 * size);
		uint64_t entry = op_read_uint(&row, size), at = op_read_uint(&row, size);
		uint64_t end = op_read_uint(&row, size);
		struct op_reader record = op_window_at(&records, t.records + at, size + 4);

		if (op_read_uint(&record, size) != entry || end < entry || row.failed)
			return op_error_corrupt("its Go function table is damaged");
		symbol.name = op_read_u32(&record);
		OP_TRY(op_symbols_add(symbols, symbol, t.text + entry, end - entry));
	}
	return NULL;
}
