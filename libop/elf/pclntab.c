// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/pclntab.h"

#include "libop/base/search.h"

#define MAGIC_1_16 0xfffffffaU
#define MAGIC_1_18 0xfffffff0U /* addresses become 32-bit offsets */
#define MAGIC_1_20 0xfffffff1U /* a function's record gains the field startLine */

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_SP_WRITE = 2,
	HEADER_MAX = 8 + 8 * 8,
};

struct op_pclntab {
	struct op_extent extent;
	uint32_t magic;
	uint8_t quantum, field_size;
	uint64_t count, text;
	uint64_t start, end; /* the addresses that the functions cover */
	uint64_t names, pctab, functions; /* positions within the extent */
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
	op_read_bytes(&r, word); /* nfiles */
	t->text = t->magic == MAGIC_1_16 ? 0 : op_read_uint(&r, word);
	t->names = op_read_uint(&r, word);
	op_read_bytes(&r, 2 * word); /* cuOffset and filetabOffset */
	t->pctab = op_read_uint(&r, word);
	t->functions = op_read_uint(&r, word);
	return !r.failed && t->count && t->count < t->extent.span.size && t->names >= r.off &&
	       t->names < t->pctab && t->pctab < t->functions && t->functions < t->extent.span.size;
}

/* A C linker merges the table of a position-independent program into a larger section. */
static bool search_header(struct op_pclntab *t)
{
	uint8_t bytes[16 << 10];

	for (uint64_t at = 0; at < OP_GO_SEARCH_MAX; at += sizeof(bytes) - HEADER_MAX) {
		size_t size = op_extent_read(&t->extent, at, bytes, sizeof(bytes));

		for (size_t i = 0; i + HEADER_MAX <= size; i += 4) {
			if (bytes[i + 3] != 0xff || !parse_header(t, bytes + i, HEADER_MAX))
				continue;
			t->extent.span.offset += at + i;
			t->extent.span.size -= at + i;
			return true;
		}
		if (size < sizeof(bytes))
			break;
	}
	return false;
}

static bool find_table(struct op_pclntab *t, const struct op_elf *elf)
{
	const struct op_elf_section *own =
		op_elf_section(elf, ".gopclntab") ?: op_elf_section(elf, ".data.rel.ro.gopclntab");
	const struct op_elf_section *section = own ?: op_elf_section(elf, ".data.rel.ro");
	uint8_t header[HEADER_MAX];

	if (!section || elf->type == ET_REL)
		return false;
	t->extent.span = section->span;
	if (own)
		return parse_header(t, header,
				    op_extent_read(&t->extent, 0, header, sizeof(header)));
	return op_elf_section(elf, ".go.buildinfo") && search_header(t);
}

/* A row of the sorted table. One more row than there are functions marks the end of the last. */
struct function_row {
	uint64_t start; /* UINT64_MAX if the row cannot be read */
	uint64_t record; /* the position of the function's record, which is the runtime's _func */
};

static struct function_row read_row(const struct op_pclntab *t, uint64_t index)
{
	uint8_t bytes[16];
	size_t size = 2 * t->field_size;
	struct op_reader r = op_reader_of(
		bytes, op_extent_read(&t->extent, t->functions + index * size, bytes, size));
	uint64_t start = t->text + op_read_uint(&r, t->field_size);
	uint64_t record = t->functions + op_read_uint(&r, t->field_size);

	return (struct function_row){ .start = r.failed ? UINT64_MAX : start, .record = record };
}

struct op_pclntab *op_pclntab_open(const struct op_elf *elf, struct op_file_reader file)
{
	op_auto_free struct op_pclntab *t = calloc(1, sizeof(*t));

	if (!t)
		return NULL;
	t->extent.file = file;
	/* Some linkers leave textStart as 0 for a relocation to fill in. That is not supported. */
	if (!find_table(t, elf) || (!t->text && t->magic != MAGIC_1_16))
		return NULL;
	t->start = read_row(t, 0).start;
	t->end = read_row(t, t->count).start;
	return t->start < t->end && t->end != UINT64_MAX ? op_take(t) : NULL;
}

/* Fills in what a function's record says. Leaves @out alone if the record is damaged. */
static void read_record(struct op_pclntab *t, uint64_t position, struct op_go_function *out)
{
	uint8_t bytes[48];
	struct op_reader r =
		op_reader_of(bytes, op_extent_read(&t->extent, position, bytes, sizeof(bytes)));

	op_read_bytes(&r, t->field_size); /* entry */

	uint32_t name = op_read_u32(&r);

	op_read_bytes(&r, 8); /* args and deferreturn */

	uint32_t pcsp = op_read_u32(&r);

	op_read_bytes(&r, t->magic == MAGIC_1_20 ? 21 : 17); /* from pcfile to funcID */

	uint8_t flags = op_read_u8(&r);

	t->name[op_extent_read(&t->extent, t->names + name, t->name, sizeof(t->name) - 1)] = '\0';
	if (r.failed || !*t->name)
		return;
	out->name = t->name;
	out->pcsp = pcsp;
	out->is_outermost = flags & FLAG_TOP_FRAME;
	out->switches_stack = flags & FLAG_SP_WRITE;
}

bool op_pclntab_bounds(const struct op_pclntab *table, uint64_t *start, uint64_t *end)
{
	if (!table)
		return false;
	*start = table->start;
	*end = table->end;
	return true;
}

bool op_pclntab_find(struct op_pclntab *table, uint64_t vaddr, struct op_go_function *out)
{
	if (!table || vaddr < table->start || vaddr >= table->end)
		return false;

	size_t index =
		op_partition_point(i, table->count - 1, read_row(table, i + 1).start <= vaddr);
	struct function_row row = read_row(table, index), next = read_row(table, index + 1);

	/* The file may have changed since the search read these rows. */
	if (vaddr < row.start || vaddr >= next.start || next.start == UINT64_MAX)
		return false;
	*out = (struct op_go_function){ .start = row.start,
					.size = next.start - row.start,
					.name = "" };
	read_record(table, row.record, out);
	return true;
}

bool op_pclntab_depth(const struct op_pclntab *table, const struct op_go_function *function,
		      uint64_t vaddr, uint32_t *depth)
{
	uint8_t bytes[OP_GO_PCSP_MAX];
	struct op_reader r =
		op_reader_of(bytes, op_extent_read(&table->extent, table->pctab + function->pcsp,
						   bytes, function->pcsp ? sizeof(bytes) : 0));
	uint32_t value = UINT32_MAX;

	/* Each pair gives a change of the depth, and the length of the code at that depth. */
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
