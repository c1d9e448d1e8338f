// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * libdw's own search wants a whole section in memory, which is tens of megabytes for a browser or
 * a compiler. Here it is given one entry at a time.
 */
#include "libop/elf/eh_frame.h"

#include <dwarf.h>

#include "libop/base/reader.h"
#include "libop/base/vec.h"

enum {
	BLOCK_ROWS = 64, /* of a search table, read at once */
	ROWS_MAX = 1 << 24,
	INDEX_MAX = 1 << 20, /* rows gathered from a section that has no search table */
	FIRST_READ = 256, /* holds most entries whole */
	SCAN_READ = 32 << 10,
	CIES_KEPT = 4,
	UNREAD = 0,
};

/* As in .eh_frame_hdr: both are relative to a base. */
struct row {
	int32_t start, entry;
};

struct cie {
	uint64_t end; /* its place in the section, plus one; 0 if the slot is free */
	Dwarf_CIE parsed;
	uint8_t encoding; /* of addresses in its FDEs */
	uint8_t bytes[OP_CIE_MAX];
};

struct section {
	struct op_extent extent;
	bool is_eh;
	unsigned char ident[EI_NIDENT];
	uint64_t start_base, entry_base;

	struct op_extent table; /* the file's search table, if it has one */
	int32_t *block_starts; /* the first start of each of its blocks, or UNREAD */
	struct row block[BLOCK_ROWS];
	size_t block_number, block_rows;

	OP_VEC(struct row) index; /* otherwise */
	bool indexed;

	OP_VEC(uint8_t) window; /* the bytes last read */
	uint64_t window_at;
	struct cie cies[CIES_KEPT];
	unsigned int next_cie;
};

struct op_fdes {
	struct section *sections[2];
};

static size_t word_size(const struct section *s)
{
	return s->ident[EI_CLASS] == ELFCLASS32 ? 4 : 8;
}

static uint64_t sign_extend(uint64_t value, size_t bits)
{
	return bits >= 64 ? value : (uint64_t)((int64_t)(value << (64 - bits)) >> (64 - bits));
}

/* A DW_EH_PE_* value; @base is the address of the reader's first byte. */
static uint64_t read_pointer(const struct section *s, struct op_reader *r, uint8_t encoding,
			     uint64_t base)
{
	size_t from = r->off, format = encoding & 0x07;
	uint64_t value = 0;

	if (format > DW_EH_PE_udata8 || (encoding & 0x70) > DW_EH_PE_pcrel)
		op_reader_fail(r);
	else if (format == DW_EH_PE_uleb128)
		value = op_read_varint(r);
	else
		value = op_read_uint(r, format ? 1U << (format - 1) : word_size(s));
	if (r->failed)
		return 0;
	if (encoding & DW_EH_PE_signed)
		value = sign_extend(value, (r->off - from) * (format == DW_EH_PE_uleb128 ? 7 : 8));
	if (encoding & DW_EH_PE_pcrel)
		value += base + from;
	return word_size(s) == 4 ? (uint32_t)value : value;
}

static bool read_augmentation(const struct section *s, struct cie *cie)
{
	const char *letter = cie->parsed.augmentation;
	struct op_reader r =
		op_reader_of(cie->parsed.augmentation_data, cie->parsed.augmentation_data_size);

	cie->encoding = DW_EH_PE_absptr;
	if (*letter != 'z')
		return !*letter || !strcmp(letter, "S");
	for (letter++; *letter; letter++) {
		if (*letter == 'R')
			cie->encoding = op_read_u8(&r);
		else if (*letter == 'L')
			op_read_bytes(&r, 1);
		else if (*letter == 'P')
			read_pointer(s, &r, op_read_u8(&r) & 0x0f, 0);
	}
	return !r.failed;
}

static const struct cie *find_cie(struct section *s, uint64_t at)
{
	if (at >= s->extent.size)
		return NULL;
	for (struct cie *cie = s->cies; cie < s->cies + CIES_KEPT; cie++)
		if (cie->end == at + 1)
			return cie;

	struct cie *cie = &s->cies[s->next_cie++ % CIES_KEPT];
	/* Zeros follow what is read, since libdw may look a little past a damaged entry. */
	size_t room = sizeof(cie->bytes) - 32;
	Elf_Data data = { .d_buf = cie->bytes,
			  .d_size = op_extent_read(&s->extent, at, cie->bytes, room) };
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	cie->end = 0;
	if (dwarf_next_cfi(s->ident, &data, s->is_eh, 0, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return NULL;
	cie->parsed = entry.cie;
	if (entry.cie.initial_instructions > entry.cie.initial_instructions_end ||
	    !read_augmentation(s, cie))
		return NULL;
	cie->end = at + 1;
	return cie;
}

/* A cursor over @size bytes at @at, or fewer at the end. A read takes at least @ahead. */
static struct op_reader view(struct section *s, uint64_t at, size_t size, size_t ahead)
{
	if (at < s->window_at || at - s->window_at > s->window.n ||
	    s->window.n - (at - s->window_at) < size) {
		ahead = op_max(size, ahead);
		s->window.n = 0;
		if (!op_vec_reserve(&s->window, ahead))
			return op_reader_of(NULL, 0);
		s->window.n = op_extent_read(&s->extent, at, s->window.v, ahead);
		s->window_at = at;
	}
	return op_reader_of(s->window.v + (at - s->window_at),
			    op_min(size, s->window.n - (at - s->window_at)));
}

/* Whether a sound FDE stands at @at. @next receives the place of the next entry, or 0. */
static bool read_fde(struct section *s, uint64_t at, size_t ahead, struct op_fde *out,
		     uint64_t *next)
{
	struct op_reader r = view(s, at, 12, ahead);
	uint64_t length = op_read_u32(&r);
	size_t id_size = length == UINT32_MAX ? 8 : 4;

	if (id_size == 8)
		length = op_read_u64(&r);

	size_t header = r.off;

	*next = r.failed || !length || length > s->extent.size ? 0 : at + header + length;
	if (!*next || length > OP_FDE_MAX)
		return false;
	r = view(s, at, header + length, ahead);
	op_read_bytes(&r, header);

	uint64_t id = op_read_uint(&r, id_size);

	if (r.size != header + length || (s->is_eh && !id))
		return false;

	const struct cie *cie = find_cie(s, s->is_eh ? at + header - id : id);

	if (!cie)
		return false;
	out->cie = &cie->parsed;
	out->start = read_pointer(s, &r, cie->encoding, s->extent.vaddr + at);
	out->size = read_pointer(s, &r, cie->encoding & 0x0f, 0);
	if (cie->parsed.augmentation[0] == 'z')
		op_read_bytes(&r, op_read_varint(&r));
	out->instructions_size = op_reader_left(&r);
	out->instructions = op_read_bytes(&r, out->instructions_size);
	return !r.failed;
}

static int compare_rows(const void *a, const void *b)
{
	return op_cmp(((const struct row *)a)->start, ((const struct row *)b)->start);
}

/* What the linker would have put in a search table: where each entry is. */
static void make_index(struct section *s)
{
	uint64_t at = 0, next;

	s->indexed = true;
	for (size_t n = 0; n < INDEX_MAX && at <= INT32_MAX; n++, at = next) {
		struct op_fde fde;

		/* A start of 0 marks code that the linker dropped. */
		if (read_fde(s, at, SCAN_READ, &fde, &next) && fde.start && fde.size) {
			int64_t start = (int64_t)(fde.start - s->start_base);

			if (start == (int32_t)start &&
			    op_failed(op_vec_push(&s->index, (struct row){ start, (int32_t)at })))
				break;
		}
		if (!next)
			break;
	}
	op_vec_sort(&s->index, compare_rows);
	op_vec_deinit(&s->window);
}

/* The last row that starts at or before @key. */
static const struct row *search_rows(const struct row *rows, size_t n, int64_t key)
{
	size_t low = 0;

	while (low < n) {
		size_t middle = (low + n) / 2;

		if (rows[middle].start <= key)
			low = middle + 1;
		else
			n = middle;
	}
	return low ? &rows[low - 1] : NULL;
}

static size_t count_blocks(const struct section *s)
{
	return (s->table.size + sizeof(s->block) - 1) / sizeof(s->block);
}

static const struct row *search_table(struct section *s, int64_t key)
{
	size_t low = 0, high = count_blocks(s);

	while (high - low > 1) {
		size_t middle = (low + high) / 2;
		int32_t *start = &s->block_starts[middle];

		if (*start == UNREAD)
			op_extent_read(&s->table, middle * sizeof(s->block), start, sizeof(*start));
		if (*start <= key)
			low = middle;
		else
			high = middle;
	}
	if (low != s->block_number || !s->block_rows) {
		s->block_number = low;
		s->block_rows = op_extent_read(&s->table, low * sizeof(s->block), s->block,
					       sizeof(s->block)) /
				sizeof(struct row);
	}
	return search_rows(s->block, s->block_rows, key);
}

static const struct row *find_row(struct section *s, uint64_t vaddr)
{
	int64_t key = (int64_t)(vaddr - s->start_base);

	if (!s->block_starts && !s->indexed)
		make_index(s);
	return s->indexed ? search_rows(s->index.v, s->index.n, key) : search_table(s, key);
}

static bool find_in(struct section *s, uint64_t vaddr, struct op_fde *out)
{
	const struct row *row = find_row(s, vaddr);
	uint64_t next;

	return row && read_fde(s, s->entry_base + row->entry, FIRST_READ, out, &next) &&
	       vaddr - out->start < out->size;
}

/* Keeps the bounds between the entries on either side of @vaddr. */
static void narrow_to_gap(struct section *s, uint64_t vaddr, uint64_t *start, uint64_t *end)
{
	const struct row *row = find_row(s, vaddr);
	size_t after = 0;
	struct row next;
	struct op_fde fde;
	uint64_t ignored;

	if (row && read_fde(s, s->entry_base + row->entry, FIRST_READ, &fde, &ignored) &&
	    fde.start + fde.size <= vaddr)
		*start = op_max(*start, fde.start + fde.size);
	if (row)
		after = 1 + (s->indexed ? (size_t)(row - s->index.v) :
					  s->block_number * BLOCK_ROWS + (size_t)(row - s->block));
	if (s->indexed && after < s->index.n)
		next = s->index.v[after];
	else if (op_extent_read(&s->table, after * sizeof(next), &next, sizeof(next)) <
		 sizeof(next))
		return;
	if (s->start_base + next.start > vaddr)
		*end = op_min(*end, s->start_base + next.start);
}

/* Goes by the program headers, which a file keeps even when it has lost its sections. */
static bool open_by_header(struct section *s, Elf *elf, struct op_file_reader file)
{
	struct op_extent segment;
	uint8_t bytes[24];

	if (!op_extent_segment(&segment, elf, file, PT_GNU_EH_FRAME))
		return false;

	struct op_reader r = op_reader_of(bytes, op_extent_read(&segment, 0, bytes, sizeof(bytes)));
	uint8_t version = op_read_u8(&r), pointer_encoding = op_read_u8(&r);
	uint8_t count_encoding = op_read_u8(&r), row_encoding = op_read_u8(&r);
	uint64_t vaddr = read_pointer(s, &r, pointer_encoding, segment.vaddr);

	if (r.failed || version != 1 || !op_extent_loaded(&s->extent, elf, file, vaddr))
		return false;

	uint64_t rows = read_pointer(s, &r, count_encoding, segment.vaddr);

	if (!rows || rows > ROWS_MAX || row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return true;
	s->table = (struct op_extent){ .file = file,
				       .offset = segment.offset + r.off,
				       .size = rows * sizeof(struct row) };
	s->block_starts = calloc(count_blocks(s), sizeof(*s->block_starts));
	if (s->block_starts) {
		s->start_base = segment.vaddr;
		s->entry_base = segment.vaddr - vaddr;
	}
	return true;
}

static struct section *open_section(Elf *elf, struct op_file_reader file, bool is_eh)
{
	op_auto_free struct section *s = calloc(1, sizeof(*s));
	GElf_Ehdr header;
	struct op_extent load;

	if (!s || !gelf_getehdr(elf, &header) || header.e_ident[EI_DATA] != ELFDATA2LSB)
		return NULL;
	memcpy(s->ident, header.e_ident, EI_NIDENT);
	s->is_eh = is_eh;
	s->start_base = op_extent_segment(&load, elf, file, PT_LOAD) ? load.vaddr : 0;
	if ((is_eh && open_by_header(s, elf, file)) ||
	    op_extent_section(&s->extent, elf, file, is_eh ? ".eh_frame" : ".debug_frame"))
		return op_take(s);
	return NULL;
}

struct op_fdes *op_fdes_open(Elf *elf, struct op_file_reader file)
{
	op_auto_free struct op_fdes *fdes = malloc(sizeof(*fdes));

	if (!fdes)
		return NULL;
	fdes->sections[0] = open_section(elf, file, true);
	fdes->sections[1] = open_section(elf, file, false);
	return fdes->sections[0] || fdes->sections[1] ? op_take(fdes) : NULL;
}

void op_fdes_close(struct op_fdes *fdes)
{
	for (size_t i = 0; fdes && i < OP_ARRAY_SIZE(fdes->sections); i++) {
		struct section *s = fdes->sections[i];

		if (!s)
			continue;
		op_extent_deinit(&s->extent);
		op_vec_deinit(&s->index);
		op_vec_deinit(&s->window);
		free(s->block_starts);
		free(s);
	}
	free(fdes);
}

bool op_fdes_find(struct op_fdes *fdes, uint64_t vaddr, struct op_fde *out)
{
	for (size_t i = 0; fdes && i < OP_ARRAY_SIZE(fdes->sections); i++)
		if (fdes->sections[i] && find_in(fdes->sections[i], vaddr, out))
			return true;
	return false;
}

bool op_fdes_bounds(struct op_fdes *fdes, uint64_t vaddr, uint64_t *start, uint64_t *end)
{
	struct op_fde fde;
	bool covered = op_fdes_find(fdes, vaddr, &fde);

	*start = covered ? fde.start : 0;
	*end = covered ? fde.start + fde.size : UINT64_MAX;
	for (size_t i = 0; fdes && !covered && i < OP_ARRAY_SIZE(fdes->sections); i++)
		if (fdes->sections[i])
			narrow_to_gap(fdes->sections[i], vaddr, start, end);
	return covered;
}

size_t op_fdes_bytes(const struct op_fdes *fdes)
{
	size_t bytes = 0;

	for (size_t i = 0; fdes && i < OP_ARRAY_SIZE(fdes->sections); i++) {
		const struct section *s = fdes->sections[i];

		if (s)
			bytes += sizeof(*s) + s->window.cap + s->index.cap * sizeof(struct row) +
				 count_blocks(s) * sizeof(*s->block_starts) +
				 (s->extent.inflated ? s->extent.size : 0);
	}
	return bytes;
}
