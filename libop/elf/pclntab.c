// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/pclntab.h"

#include <string.h>

#include "libop/base/cleanup.h"
#include "libop/base/reader.h"

#define MAGIC_1_16 0xfffffffaU
#define MAGIC_1_18 0xfffffff0U /* addresses become 32-bit offsets */
#define MAGIC_1_20 0xfffffff1U /* a function gains its first line */

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_SP_WRITE = 2,
	DEPTHS_MAX = 4096, /* bytes of one function's table of depths */
	SEARCH_MAX = 64 << 20,
	HEADER_MAX = 8 + 8 * 8,
};

struct op_pclntab {
	struct op_extent extent;
	uint32_t magic;
	uint8_t quantum, field_size;
	uint64_t count, text;
	uint64_t names, depths, functions; /* places within the extent */
	char name[OP_GO_NAME_MAX];
};

static bool parse_header(struct op_pclntab *t, const uint8_t *bytes, size_t size)
{
	struct op_reader r = op_reader_of(bytes, size);

	t->magic = op_read_u32(&r);
	if ((t->magic != MAGIC_1_16 && t->magic != MAGIC_1_18 && t->magic != MAGIC_1_20) ||
	    op_read_u16(&r))
		return false;
	t->quantum = op_read_u8(&r);

	uint8_t word = op_read_u8(&r);

	if (!t->quantum || t->quantum > 4 || (word != 4 && word != 8))
		return false;
	t->field_size = t->magic == MAGIC_1_16 ? word : 4;
	t->count = op_read_uint(&r, word);
	op_read_bytes(&r, word);
	t->text = t->magic == MAGIC_1_16 ? 0 : op_read_uint(&r, word);
	t->names = op_read_uint(&r, word);
	op_read_bytes(&r, 2 * word);
	t->depths = op_read_uint(&r, word);
	t->functions = op_read_uint(&r, word);
	return !r.failed && t->count && t->count < t->extent.size && t->names >= r.off &&
	       t->names < t->depths && t->depths < t->functions && t->functions < t->extent.size;
}

static bool read_header(struct op_pclntab *t)
{
	uint8_t bytes[HEADER_MAX];

	return parse_header(t, bytes, op_extent_read(&t->extent, 0, bytes, sizeof(bytes)));
}

/* A C linker merges the table of a position-independent program into a larger section. */
static bool search_header(struct op_pclntab *t)
{
	uint8_t bytes[16 << 10];

	for (uint64_t at = 0; at < SEARCH_MAX; at += sizeof(bytes) - HEADER_MAX) {
		size_t size = op_extent_read(&t->extent, at, bytes, sizeof(bytes));

		for (size_t i = 0; i + HEADER_MAX <= size; i += 4) {
			if (bytes[i + 3] != 0xff || !parse_header(t, bytes + i, HEADER_MAX))
				continue;
			t->extent.offset += at + i;
			t->extent.size -= at + i;
			return true;
		}
		if (size < sizeof(bytes))
			break;
	}
	return false;
}

static bool plain_section(struct op_extent *out, Elf *elf, struct op_file_reader file,
			  const char *name)
{
	if (!op_extent_section(out, elf, file, name))
		return false;
	if (out->inflated)
		op_extent_deinit(out);
	return out->size;
}

static bool find_table(struct op_pclntab *t, Elf *elf, struct op_file_reader file)
{
	if (plain_section(&t->extent, elf, file, ".gopclntab") ||
	    plain_section(&t->extent, elf, file, ".data.rel.ro.gopclntab"))
		return read_header(t);
	return plain_section(&t->extent, elf, file, ".go.buildinfo") &&
	       plain_section(&t->extent, elf, file, ".data.rel.ro") && search_header(t);
}

struct op_pclntab *op_pclntab_open(Elf *elf, struct op_file_reader file)
{
	op_auto_free struct op_pclntab *t = calloc(1, sizeof(*t));

	if (!t || !find_table(t, elf, file))
		return NULL;
	/* Some linkers leave the start of the code to a relocation. */
	return t->text || t->magic == MAGIC_1_16 ? op_take(t) : NULL;
}

void op_pclntab_close(struct op_pclntab *table)
{
	free(table);
}

/* Row @index of the sorted table: a function's start, and the place of its description. */
static bool read_row(const struct op_pclntab *t, uint64_t index, uint64_t *start, uint64_t *place)
{
	uint8_t bytes[16];
	size_t size = 2 * t->field_size;
	struct op_reader r = op_reader_of(
		bytes, op_extent_read(&t->extent, t->functions + index * size, bytes, size));

	*start = t->text + op_read_uint(&r, t->field_size);
	*place = t->functions + op_read_uint(&r, t->field_size);
	return !r.failed;
}

static bool describe(struct op_pclntab *t, uint64_t place, struct op_go_function *out)
{
	uint8_t bytes[48];
	struct op_reader r =
		op_reader_of(bytes, op_extent_read(&t->extent, place, bytes, sizeof(bytes)));

	op_read_bytes(&r, t->field_size);

	uint32_t name = op_read_u32(&r);

	op_read_bytes(&r, 8);
	out->depths = op_read_u32(&r);
	op_read_bytes(&r, t->magic == MAGIC_1_20 ? 21 : 17);

	uint8_t flags = op_read_u8(&r);

	out->is_outermost = flags & FLAG_TOP_FRAME;
	out->switches_stack = flags & FLAG_SP_WRITE;
	t->name[op_extent_read(&t->extent, t->names + name, t->name, sizeof(t->name) - 1)] = '\0';
	out->name = t->name;
	return !r.failed && *t->name;
}

bool op_pclntab_bounds(const struct op_pclntab *table, uint64_t *start, uint64_t *end)
{
	uint64_t ignored;

	return table && read_row(table, 0, start, &ignored) &&
	       read_row(table, table->count, end, &ignored);
}

bool op_pclntab_find(struct op_pclntab *table, uint64_t vaddr, struct op_go_function *out)
{
	uint64_t low = 0, start, end, place, ignored;

	if (!table || !read_row(table, table->count, &end, &ignored) || vaddr >= end ||
	    !read_row(table, 0, &start, &place) || vaddr < start)
		return false;
	for (uint64_t high = table->count; high - low > 1;) {
		uint64_t middle = low + (high - low) / 2, middle_start, middle_place;

		if (!read_row(table, middle, &middle_start, &middle_place))
			return false;
		if (middle_start <= vaddr) {
			low = middle;
			start = middle_start;
			place = middle_place;
		} else {
			high = middle;
			end = middle_start;
		}
	}
	out->start = start;
	out->size = end - start;
	return describe(table, place, out);
}

bool op_pclntab_depth(const struct op_pclntab *table, const struct op_go_function *function,
		      uint64_t vaddr, uint32_t *depth)
{
	uint8_t bytes[DEPTHS_MAX];
	struct op_reader r =
		op_reader_of(bytes, op_extent_read(&table->extent, table->depths + function->depths,
						   bytes, function->depths ? sizeof(bytes) : 0));
	uint32_t value = UINT32_MAX;

	/* Pairs of a change of value and the length of code for which it holds. */
	for (uint64_t end = function->start; end <= vaddr;) {
		int64_t change = op_read_zigzag(&r);

		if (!change)
			return false;
		value += (uint32_t)change;
		end += op_read_varint(&r) * table->quantum;
	}
	*depth = value;
	return !r.failed && value <= INT32_MAX / 2;
}
