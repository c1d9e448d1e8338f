// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * libdw's own search wants a whole section in memory, which is tens of megabytes for a browser or
 * a compiler. So the search is done here, and libdw is given one CIE or FDE at a time.
 */
#include "libop/elf/eh_frame.h"

#include <dwarf.h>

#include "libop/base/search.h"
#include "libop/elf/decompress.h"

enum {
	BLOCK_SIZE = 4096, /* how much of the search table is read at once */
	FIRST_READ = 256, /* bytes, which is enough for most FDEs */
	SCAN_READ = 32 << 10,
	CIES_KEPT = 4,
};

/* A row of a search table, as in .eh_frame_hdr. Each field is relative to a base. */
struct row {
	int32_t start; /* the address of the function */
	int32_t fde; /* the position of its FDE in the section */
};

struct cie {
	uint64_t key; /* its position in the section plus one, or 0 if the slot is free */
	Dwarf_CIE parsed;
	uint8_t encoding; /* of addresses in its FDEs */
	uint8_t bytes[OP_CIE_MAX];
};

struct section {
	struct op_extent extent;
	bool is_eh; /* whether it is .eh_frame rather than .debug_frame */
	unsigned char ident[EI_NIDENT]; /* the class and byte order, as libdw wants them */
	uint64_t start_base, fde_base;

	struct op_extent table; /* the file's search table, if it has one */
	/* The rows: those of @table, zero until they are read, or else those that a scan found. */
	OP_VEC(struct row) rows;
	size_t bytes_read;
	bool has_rows;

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

/* Reads a pointer in a DW_EH_PE_* encoding. @base is the address of the reader's first byte. */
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
	if (at >= s->extent.span.size)
		return NULL;
	for (struct cie *cie = s->cies; cie < s->cies + CIES_KEPT; cie++)
		if (cie->key == at + 1)
			return cie;

	struct cie *cie = &s->cies[s->next_cie++ % CIES_KEPT];
	/* libdw may read a little past the end of a damaged CIE, so zeros follow the data. */
	size_t room = sizeof(cie->bytes) - 32;
	Elf_Data data = { .d_buf = cie->bytes,
			  .d_size = op_extent_read(&s->extent, at, cie->bytes, room) };
	Dwarf_CFI_Entry entry;
	Dwarf_Off next;

	cie->key = 0;
	if (dwarf_next_cfi(s->ident, &data, s->is_eh, 0, &next, &entry) || !dwarf_cfi_cie_p(&entry))
		return NULL;
	cie->parsed = entry.cie;
	if (entry.cie.initial_instructions > entry.cie.initial_instructions_end ||
	    !read_augmentation(s, cie))
		return NULL;
	cie->key = at + 1;
	return cie;
}

/* Returns a cursor over up to @size bytes at @at. If it must read, it reads at least @ahead. */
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

/* Returns whether a valid FDE is at @at. @next gets the position of the next CIE or FDE, or 0. */
static bool read_fde(struct section *s, uint64_t at, size_t ahead, struct op_fde *out,
		     uint64_t *next)
{
	struct op_reader r = view(s, at, 12, ahead);
	uint64_t length = op_read_u32(&r);
	size_t id_size = length == UINT32_MAX ? 8 : 4;

	if (id_size == 8)
		length = op_read_u64(&r);

	size_t header = r.off;

	*next = r.failed || !length || length > s->extent.span.size ? 0 : at + header + length;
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

OP_DEFINE_ORDER(compare_rows, struct row, op_cmp(a->start, b->start))

/* Scans the section to build the search table that the linker did not provide. */
static void make_index(struct section *s)
{
	uint64_t at = 0, next;

	for (size_t n = 0; n < OP_FDE_SCAN_MAX && at <= INT32_MAX; n++, at = next) {
		struct op_fde fde;

		/* A start of 0 marks code that the linker dropped. */
		if (read_fde(s, at, SCAN_READ, &fde, &next) && fde.start && fde.size) {
			int64_t start = (int64_t)(fde.start - s->start_base);

			if (start == (int32_t)start &&
			    op_failed(op_vec_push(
				    &s->rows, (struct row){ .start = start, .fde = (int32_t)at })))
				break;
		}
		if (!next)
			break;
	}
	op_vec_sort(&s->rows, compare_rows);
	op_vec_deinit(&s->window);
}

/* An FDE never stands at the start of .eh_frame_hdr, so a row that has been read is not zero. */
static struct row row_at(struct section *s, size_t i)
{
	size_t block = i * sizeof(struct row) / BLOCK_SIZE * BLOCK_SIZE;

	if (s->table.span.size && !s->rows.v[i].fde)
		s->bytes_read +=
			op_extent_read(&s->table, block, (char *)s->rows.v + block, BLOCK_SIZE);
	return s->rows.v[i];
}

/* Returns the number of rows that start at or before @vaddr. */
static size_t rows_up_to(struct section *s, uint64_t vaddr)
{
	int64_t key = (int64_t)(vaddr - s->start_base);

	if (s->table.span.size && (!s->has_rows || s->bytes_read > OP_FDE_TABLE_KEPT)) {
		/* The table takes memory only where it is read. A huge one starts afresh here. */
		free(s->rows.v);
		s->rows.v = calloc(1, s->table.span.size);
		s->rows.n = s->rows.v ? s->table.span.size / sizeof(struct row) : 0;
		s->bytes_read = 0;
	} else if (!s->has_rows) {
		make_index(s);
	}
	s->has_rows = true;
	return op_partition_point(i, s->rows.n, row_at(s, i).start <= key);
}

/* Reads the FDE of the last of the first @n rows. */
static bool read_last_fde(struct section *s, size_t n, struct op_fde *out)
{
	uint64_t at = n ? s->fde_base + row_at(s, n - 1).fde : 0, next;

	return n && read_fde(s, at, op_read_ahead(s->extent.span.offset + at, 1, FIRST_READ), out,
			     &next);
}

/* Shrinks the bounds to the gap between the FDEs on either side of @vaddr. */
static void clamp_to_gap(struct section *s, uint64_t vaddr, uint64_t *start, uint64_t *end)
{
	size_t n = rows_up_to(s, vaddr);
	struct op_fde fde;

	if (read_last_fde(s, n, &fde) && fde.start + fde.size <= vaddr)
		*start = op_max(*start, fde.start + fde.size);
	if (n < s->rows.n && s->start_base + row_at(s, n).start > vaddr)
		*end = op_min(*end, s->start_base + row_at(s, n).start);
}

/* Finds .eh_frame through PT_GNU_EH_FRAME, which a file keeps even if it has lost its sections. */
static bool open_by_header(struct section *s, const struct op_elf *elf)
{
	const struct op_elf_segment *header = op_elf_segment(elf, PT_GNU_EH_FRAME);
	struct op_file_reader file = s->extent.file;
	uint8_t bytes[24];

	if (!header)
		return false;

	struct op_load segment = header->load;
	struct op_reader r = op_reader_of(bytes, file.read(file.data, segment.offset, bytes,
							   op_min(segment.size, sizeof(bytes))));
	uint8_t version = op_read_u8(&r), pointer_encoding = op_read_u8(&r);
	uint8_t count_encoding = op_read_u8(&r), row_encoding = op_read_u8(&r);
	uint64_t vaddr = read_pointer(s, &r, pointer_encoding, segment.vaddr);

	s->extent.vaddr = vaddr;
	s->extent.span = op_elf_span_at(elf, vaddr);
	if (r.failed || version != 1 || !s->extent.span.size)
		return false;

	uint64_t rows = read_pointer(s, &r, count_encoding, segment.vaddr);

	if (!rows || rows > OP_FDE_TABLE_MAX ||
	    row_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return true;
	s->table = (struct op_extent){ .file = file,
				       .span = { .offset = segment.offset + r.off,
						 .size = rows * sizeof(struct row) } };
	s->start_base = segment.vaddr;
	s->fde_base = segment.vaddr - vaddr;
	return true;
}

static bool open_by_name(struct section *s, const struct op_elf *elf)
{
	const struct op_elf_section *found =
		op_elf_section(elf, s->is_eh ? ".eh_frame" : ".debug_frame");

	if (!found && !s->is_eh)
		found = op_elf_section(elf, ".zdebug_frame");
	if (!found)
		return false;
	s->extent.vaddr = found->vaddr;
	s->extent.span = found->span;
	if (!op_elf_is_compressed(found))
		return true;
	s->extent.inflated = op_elf_inflate(elf, found, OP_FDE_INFLATED_MAX, &s->extent.span.size);
	return s->extent.inflated;
}

static struct section *new_section(unsigned int word, bool is_eh)
{
	struct section *s = calloc(1, sizeof(*s));

	if (!s)
		return NULL;
	s->ident[EI_CLASS] = word == 4 ? ELFCLASS32 : ELFCLASS64;
	s->ident[EI_DATA] = ELFDATA2LSB;
	s->is_eh = is_eh;
	return s;
}

static struct section *open_section(const struct op_elf *elf, struct op_file_reader file,
				    bool is_eh)
{
	const struct op_elf_segment *first = op_elf_segment(elf, PT_LOAD);
	op_auto_free struct section *s = new_section(elf->word_size, is_eh);

	if (!s || elf->big_endian || elf->type == ET_REL)
		return NULL;
	s->extent.file = file;
	s->start_base = first ? first->load.vaddr : 0;
	return (is_eh && open_by_header(s, elf)) || open_by_name(s, elf) ? op_take(s) : NULL;
}

struct op_fdes *op_fdes_open(const struct op_elf *elf, struct op_file_reader file)
{
	op_auto_free struct op_fdes *fdes = malloc(sizeof(*fdes));

	if (!fdes)
		return NULL;
	fdes->sections[0] = open_section(elf, file, true);
	fdes->sections[1] = open_section(elf, file, false);
	return fdes->sections[0] || fdes->sections[1] ? op_take(fdes) : NULL;
}

struct op_fdes *op_fdes_in_memory(uint8_t *bytes, size_t size, uint64_t vaddr, unsigned int word)
{
	op_auto_free struct op_fdes *fdes = calloc(1, sizeof(*fdes));
	struct section *s = fdes ? new_section(word, true) : NULL;

	if (!s) {
		free(bytes);
		return NULL;
	}
	s->extent = (struct op_extent){ .span.size = size, .vaddr = vaddr, .inflated = bytes };
	s->start_base = vaddr;
	fdes->sections[0] = s;
	return op_take(fdes);
}

void op_fdes_close(struct op_fdes *fdes)
{
	for (size_t i = 0; fdes && i < OP_ARRAY_SIZE(fdes->sections); i++) {
		struct section *s = fdes->sections[i];

		if (!s)
			continue;
		free(s->extent.inflated);
		op_vec_deinit(&s->rows);
		op_vec_deinit(&s->window);
		free(s);
	}
	free(fdes);
}

bool op_fdes_find(struct op_fdes *fdes, uint64_t vaddr, struct op_fde *out)
{
	for (size_t i = 0; fdes && i < OP_ARRAY_SIZE(fdes->sections); i++) {
		struct section *s = fdes->sections[i];

		if (s && read_last_fde(s, rows_up_to(s, vaddr), out) &&
		    vaddr - out->start < out->size)
			return true;
	}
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
			clamp_to_gap(fdes->sections[i], vaddr, start, end);
	return covered;
}

/*
 * The operands of a call frame instruction, or NULL if it is unknown: 'r' is a register, 'n'
 * another LEB128 number, 'b' a block with its length, and a digit that many bytes.
 */
static const char *operands_of(uint8_t opcode)
{
	switch (opcode & 0xc0 ?: opcode) {
	case DW_CFA_nop:
	case DW_CFA_advance_loc:
	case DW_CFA_restore:
	case DW_CFA_remember_state:
	case DW_CFA_restore_state:
	case DW_CFA_GNU_window_save:
		return "";
	case DW_CFA_advance_loc1:
		return "1";
	case DW_CFA_advance_loc2:
		return "2";
	case DW_CFA_advance_loc4:
		return "4";
	case DW_CFA_set_loc: /* op_cfi_rule() presents every FDE with 64-bit addresses */
		return "8";
	case DW_CFA_offset:
	case DW_CFA_def_cfa_offset:
	case DW_CFA_def_cfa_offset_sf:
	case DW_CFA_GNU_args_size:
		return "n";
	case DW_CFA_restore_extended ... DW_CFA_same_value:
	case DW_CFA_def_cfa_register:
		return "r";
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
	case DW_CFA_GNU_negative_offset_extended:
	case DW_CFA_val_offset ... DW_CFA_val_offset_sf:
	case DW_CFA_register:
	case DW_CFA_def_cfa:
	case DW_CFA_def_cfa_sf:
		return "rn";
	case DW_CFA_def_cfa_expression:
		return "b";
	case DW_CFA_expression:
	case DW_CFA_val_expression:
		return "rb";
	default:
		return NULL;
	}
}

/* Returns whether the instructions are valid. Adds the registers that they save to @saved. */
static bool scan_instructions(const uint8_t *instructions, size_t size, uint64_t *saved)
{
	struct op_reader r = op_reader_of(instructions, size);
	unsigned int states = 0;

	while (op_reader_left(&r)) {
		uint8_t opcode = op_read_u8(&r);
		const char *operand = operands_of(opcode);

		if (!operand || (opcode == DW_CFA_remember_state && ++states > OP_FDE_STATES_MAX))
			return false;
		if (opcode == DW_CFA_restore_state && states)
			states--;
		if ((opcode & 0xc0) == DW_CFA_offset)
			*saved |= 1ULL << (opcode & 0x3f);
		for (; *operand; operand++) {
			uint64_t value = *operand <= '8' ? op_read_uint(&r, *operand - '0') :
							   op_read_varint(&r);

			if (*operand == 'r' && value >= OP_FDE_REGISTERS_MAX)
				return false;
			if (*operand == 'b')
				op_read_bytes(&r, value);
		}
	}
	return !r.failed;
}

bool op_fde_is_valid(const struct op_fde *fde)
{
	const uint8_t *initial = fde->cie->initial_instructions;
	uint64_t saved = 0;

	return scan_instructions(initial, fde->cie->initial_instructions_end - initial, &saved) &&
	       scan_instructions(fde->instructions, fde->instructions_size, &saved);
}

uint64_t op_fde_saved_columns(const struct op_fde *fde)
{
	uint64_t saved = 0;

	return scan_instructions(fde->instructions, fde->instructions_size, &saved) ? saved : 0;
}

size_t op_fdes_bytes(const struct op_fdes *fdes)
{
	size_t bytes = 0;

	for (size_t i = 0; fdes && i < OP_ARRAY_SIZE(fdes->sections); i++) {
		const struct section *s = fdes->sections[i];

		if (s)
			bytes += sizeof(*s) + s->window.cap + s->rows.cap * sizeof(struct row) +
				 op_min(s->table.span.size, (uint64_t)OP_FDE_TABLE_KEPT) +
				 (s->extent.inflated ? s->extent.span.size : 0);
	}
	return bytes;
}
