// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/image/frames.h"

#include <dwarf.h>

enum {
	ENTRIES_MAX = 1 << 19,
	/* Enough of a CIE or an FDE to reach the fields that matter. */
	HEAD_SIZE = 64,
	TABLE_ENCODING = DW_EH_PE_datarel | DW_EH_PE_sdata4,
};

/* @base is the address of the reader's first byte. */
static uint64_t read_pointer(const struct op_elf *elf, struct op_reader *r, uint8_t encoding,
			     uint64_t base)
{
	static const uint8_t sizes[8] = {
		[DW_EH_PE_udata2] = 2, [DW_EH_PE_udata4] = 4, [DW_EH_PE_udata8] = 8
	};
	uint64_t here = base + r->off, value;
	unsigned int size = encoding & 7 ? sizes[encoding & 7] : elf->word_size;

	if (!size || (encoding & 0x70) > DW_EH_PE_pcrel) {
		op_reader_fail(r);
		return 0;
	}
	value = op_read_uint(r, size);
	if ((encoding & DW_EH_PE_signed) && size < 8 && value >> (size * 8 - 1))
		value -= 1ULL << size * 8;
	if (encoding & DW_EH_PE_pcrel)
		value += here;
	return elf->word_size == 4 ? (uint32_t)value : value;
}

/* How the FDEs of a CIE store addresses. */
static uint8_t cie_encoding(const struct op_elf *elf, struct op_reader r)
{
	op_read_bytes(&r, 8);

	uint8_t version = op_read_u8(&r);
	const char *augmentation = op_read_string(&r);

	op_read_varint(&r);
	op_read_varint(&r);
	if (version == 1)
		op_read_bytes(&r, 1);
	else
		op_read_varint(&r);
	for (const char *letter = augmentation; *letter && !r.failed; letter++) {
		if (*letter == 'R')
			return op_read_u8(&r);
		if (*letter == 'z')
			op_read_varint(&r);
		else if (*letter == 'L')
			op_read_bytes(&r, 1);
		else if (*letter == 'P')
			read_pointer(elf, &r, op_read_u8(&r) & 0x0f, 0);
	}
	return r.failed ? DW_EH_PE_omit : DW_EH_PE_absptr;
}

struct entry_reader {
	const struct op_elf *elf;
	struct op_window window;
	uint64_t cie_at;
	uint8_t encoding;
};

static void entry_reader_init(struct entry_reader *reader, const struct op_elf *elf)
{
	reader->elf = elf;
	reader->cie_at = 0;
	reader->encoding = DW_EH_PE_omit;
	op_window_init(&reader->window, elf->fd, elf->big_endian);
}

/* Returns the entry's size, or 0 at the end. @bounds is empty unless it is a sound FDE. */
static uint64_t read_entry(struct entry_reader *reader, uint64_t offset, uint64_t vaddr,
			   struct op_frame_bounds *bounds)
{
	struct op_reader r = op_window_at(&reader->window, offset, HEAD_SIZE);
	uint32_t length = op_read_u32(&r), back = op_read_u32(&r);

	*bounds = (struct op_frame_bounds){ 0 };
	if (r.failed || !length || length == UINT32_MAX)
		return 0;
	if (!back)
		return length + 4ULL;
	if (reader->cie_at != offset + 4 - back) {
		reader->cie_at = offset + 4 - back;
		reader->encoding = cie_encoding(
			reader->elf, op_window_at(&reader->window, reader->cie_at, HEAD_SIZE));
		r = op_window_at(&reader->window, offset, HEAD_SIZE);
		op_read_bytes(&r, 8);
	}

	uint64_t start = read_pointer(reader->elf, &r, reader->encoding, vaddr);
	uint64_t end = start + read_pointer(reader->elf, &r, reader->encoding & 0x0f, 0);

	if (!r.failed && end > start)
		*bounds = (struct op_frame_bounds){ start, end };
	return length + 4ULL;
}

static bool use_table(struct op_frames *frames)
{
	const struct op_elf *elf = frames->elf;
	const GElf_Phdr *segment = op_elf_segment(elf, PT_GNU_EH_FRAME);
	uint8_t bytes[20];
	struct op_reader r = op_reader_of(bytes, sizeof(bytes));

	r.big_endian = elf->big_endian;
	if (!segment || !op_read_at(elf->fd, segment->p_offset, bytes, sizeof(bytes)) ||
	    bytes[0] != 1 || bytes[3] != TABLE_ENCODING)
		return false;
	op_read_bytes(&r, 4);
	read_pointer(elf, &r, bytes[1], 0);

	uint64_t n = read_pointer(elf, &r, bytes[2], 0);

	if (r.failed || n > segment->p_filesz / 8)
		return false;
	frames->n = n;
	frames->table_at = segment->p_offset + r.off;
	frames->table_base = segment->p_vaddr;
	return true;
}

static int by_start(const void *a, const void *b)
{
	const struct op_frame_bounds *x = a, *y = b;

	return op_cmp(x->start, y->start);
}

void op_frames_init(struct op_frames *frames, const struct op_elf *elf)
{
	const struct op_elf_section *section = op_elf_section(elf, ".eh_frame");
	struct op_frame_bounds bounds;
	struct entry_reader reader;

	*frames = (struct op_frames){ .elf = elf };
	if (use_table(frames) || !section || elf->type == ET_REL)
		return;
	entry_reader_init(&reader, elf);
	for (uint64_t at = 0, size = 1, n = 0; size && at < section->span.size && n < ENTRIES_MAX;
	     at += size, n++) {
		size = read_entry(&reader, section->span.offset + at, section->vaddr + at, &bounds);
		if (bounds.end && op_failed(op_vec_push(&frames->own, bounds)))
			break;
	}
	op_vec_sort(&frames->own, by_start);
	frames->n = frames->own.n;
}

void op_frames_deinit(struct op_frames *frames)
{
	op_vec_deinit(&frames->own);
}

/* Field 0 of a row is the function's address, and field 1 its FDE's. */
static uint64_t table_field(const struct op_frames *frames, struct op_window *window, size_t row,
			    size_t field)
{
	struct op_reader r = op_window_at(window, frames->table_at + row * 8 + field * 4, 4);
	uint64_t value = frames->table_base + (uint64_t)(int32_t)op_read_u32(&r);

	return frames->elf->word_size == 4 ? (uint32_t)value : value;
}

void op_frames_find(const struct op_frames *frames, uint64_t vaddr, struct op_frame_bounds *found,
		    uint64_t *next)
{
	struct entry_reader reader;
	size_t low = 0, high = frames->n;

	*found = (struct op_frame_bounds){ 0 };
	*next = UINT64_MAX;
	if (!frames->n)
		return;
	entry_reader_init(&reader, frames->elf);
	while (low < high) {
		size_t middle = (low + high) / 2;
		uint64_t start = frames->own.n ? frames->own.v[middle].start :
						 table_field(frames, &reader.window, middle, 0);

		if (start <= vaddr) {
			low = middle + 1;
		} else {
			high = middle;
			*next = start;
		}
	}
	if (!low)
		return;
	if (frames->own.n) {
		*found = frames->own.v[low - 1];
		return;
	}

	uint64_t entry = table_field(frames, &reader.window, low - 1, 1);
	struct op_span span = op_elf_span_at(frames->elf, entry);

	if (span.size)
		read_entry(&reader, span.offset, entry, found);
	if (found->start > vaddr)
		*found = (struct op_frame_bounds){ 0 };
}
