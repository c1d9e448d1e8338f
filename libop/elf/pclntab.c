// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/pclntab.h"

#include <limits.h>

#include "libop/base/search.h"
#include "libop/elf/go_module.h"

#define MAGIC_1_16 0xfffffffaU
#define MAGIC_1_18 0xfffffff0U /* addresses become 32-bit offsets */
#define MAGIC_1_20 0xfffffff1U /* a function's record gains the field startLine */

enum {
	FLAG_TOP_FRAME = 1,
	FLAG_SP_WRITE = 2,
	HEADER_MAX = 8 + 8 * 8,
	PCDATA_INLINE_INDEX = 2,
	FUNCDATA_INLINE_TREE = 3,
	PAIR_MAX = 10, /* two varints of 32 bits */
	INLINE_DEPTH_MAX = 1024,
};

struct op_pclntab {
	struct op_extent extent;
	uint32_t magic;
	uint8_t quantum, field_size;
	uint64_t count, text;
	uint64_t start, end; /* the addresses that the functions cover */
	uint64_t names, units, files, pctab, functions; /* positions within the extent */
	struct op_extent funcdata; /* from the runtime's gofunc on; empty if it is not known */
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
	t->units = op_read_uint(&r, word);
	t->files = op_read_uint(&r, word);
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
			t->extent.vaddr += at + i;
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
	t->extent.vaddr = section->vaddr;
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

	/* A row that only looked unreadable would leave a gap, which a listing crosses bytewise. */
	return (struct function_row){ .start =
					      r.failed ? UINT64_MAX : op_min(start, UINT64_MAX - 1),
				      .record = record };
}

static bool find_module(const struct op_pclntab *t, const struct op_elf *elf,
			struct op_go_module *out)
{
	return op_go_module_find(elf, t->extent.file, t->extent.vaddr, t->extent.vaddr + t->names,
				 out);
}

/* The header's textStart is 0 from Go 1.26 on, and wherever a relocation is to fill it in. */
static bool find_text(struct op_pclntab *t, const struct op_elf *elf)
{
	struct op_go_module module;

	if (t->text || t->magic == MAGIC_1_16)
		return true;
	if (!find_module(t, elf, &module))
		return false;
	t->text = module.words[OP_GO_MODULE_TEXT];
	return t->text && read_row(t, 0).start == module.words[OP_GO_MODULE_MIN_PC];
}

struct op_pclntab *op_pclntab_open(const struct op_elf *elf, struct op_file_reader file)
{
	op_auto_free struct op_pclntab *t = calloc(1, sizeof(*t));

	if (!t)
		return NULL;
	t->extent.file = file;
	if (!find_table(t, elf) || !find_text(t, elf))
		return NULL;
	t->start = read_row(t, 0).start;
	t->end = read_row(t, t->count).start;
	return t->start < t->end && t->end != UINT64_MAX ? op_take(t) : NULL;
}

/* The runtime's _func. Its tables are positions within pctab, and 0 stands for none. */
struct function_record {
	uint64_t start, size;
	uint32_t name, pcsp, pcfile, pcline, n_pcdata, unit;
	uint32_t start_line; /* 0 before Go 1.20 */
	uint8_t flags, n_funcdata;
	uint64_t pcdata; /* the position of the array of further tables, which funcdata follows */
};

/* Leaves @out alone if the record is cut short. */
static void read_record(const struct op_pclntab *t, uint64_t position, struct function_record *out)
{
	struct function_record f = *out;
	uint8_t bytes[48];
	struct op_reader r =
		op_reader_of(bytes, op_extent_read(&t->extent, position, bytes, sizeof(bytes)));

	op_read_bytes(&r, t->field_size); /* entry */
	f.name = op_read_u32(&r);
	op_read_bytes(&r, 8); /* args and deferreturn */
	f.pcsp = op_read_u32(&r);
	f.pcfile = op_read_u32(&r);
	f.pcline = op_read_u32(&r);
	f.n_pcdata = op_read_u32(&r);
	f.unit = op_read_u32(&r);
	f.start_line = t->magic == MAGIC_1_20 ? op_read_u32(&r) : 0;
	op_read_bytes(&r, 1); /* funcID */
	f.flags = op_read_u8(&r);
	op_read_bytes(&r, 1);
	f.n_funcdata = op_read_u8(&r);
	f.pcdata = position + r.off;
	if (!r.failed)
		*out = f;
}

static bool record_at(const struct op_pclntab *t, uint64_t index, struct function_record *out)
{
	struct function_row row = read_row(t, index), next = read_row(t, index + 1);

	if (next.start < row.start || next.start == UINT64_MAX)
		return false;
	*out = (struct function_record){ .start = row.start,
					 .size = next.start - row.start,
					 .name = UINT32_MAX };
	read_record(t, row.record, out);
	return true;
}

static bool find_record(const struct op_pclntab *t, uint64_t vaddr, struct function_record *out)
{
	if (!t || vaddr < t->start || vaddr >= t->end)
		return false;

	size_t index = op_partition_point(i, t->count - 1, read_row(t, i + 1).start <= vaddr);

	/* The file may have changed since the search read these rows. */
	return record_at(t, index, out) && vaddr >= out->start && vaddr - out->start < out->size;
}

/* The result is valid until the next call, and empty if there is no name at @offset. */
static const char *read_name(struct op_pclntab *t, uint32_t offset)
{
	t->name[op_extent_read(&t->extent, t->names + offset, t->name, sizeof(t->name) - 1)] = '\0';
	return t->name;
}

bool op_pclntab_bounds(const struct op_pclntab *table, uint64_t *start, uint64_t *end)
{
	if (!table)
		return false;
	*start = table->start;
	*end = table->end;
	return true;
}

static void describe(struct op_pclntab *t, const struct function_record *f,
		     struct op_go_function *out)
{
	*out = (struct op_go_function){ .start = f->start,
					.size = f->size,
					.name = read_name(t, f->name) };
	if (*out->name) {
		out->pcsp = f->pcsp;
		out->is_outermost = f->flags & FLAG_TOP_FRAME;
		out->switches_stack = f->flags & FLAG_SP_WRITE;
	}
}

bool op_pclntab_find(struct op_pclntab *table, uint64_t vaddr, struct op_go_function *out)
{
	struct function_record f;

	if (!find_record(table, vaddr, &f))
		return false;
	describe(table, &f, out);
	return true;
}

bool op_pclntab_at(struct op_pclntab *table, uint64_t index, struct op_go_function *out)
{
	struct function_record f;

	if (!table || index >= table->count || !record_at(table, index, &f))
		return false;
	describe(table, &f, out);
	return true;
}

/*
 * Looks up the code at @offset in a function's @table, reading about @limit bytes at most. Each
 * pair in it gives a change of the value, and the length of the code that has the new value.
 * Returns a negative number if there is no value.
 */
static int32_t value_at(const struct op_pclntab *t, uint32_t table, uint64_t offset, size_t limit)
{
	uint8_t bytes[1024];
	struct op_reader r = op_reader_of(bytes, 0);
	uint32_t value = UINT32_MAX;
	size_t done = 0;

	for (uint64_t end = 0; table && end <= offset;) {
		if (op_reader_left(&r) < PAIR_MAX) {
			done += r.off;
			r = op_reader_of(bytes, op_extent_read(&t->extent, t->pctab + table + done,
							       bytes, sizeof(bytes)));
		}

		bool is_first = !done && !r.off;
		int64_t change = op_read_zigzag(&r);

		value += (uint32_t)change;
		end += op_read_varint(&r) * t->quantum;
		if ((!change && !is_first) || r.failed || done > limit)
			return -1;
	}
	return (int32_t)value;
}

bool op_pclntab_depth(const struct op_pclntab *table, const struct op_go_function *function,
		      uint64_t vaddr, uint32_t *depth)
{
	*depth = (uint32_t)value_at(table, function->pcsp, vaddr - function->start, OP_GO_PCSP_MAX);
	return *depth <= INT32_MAX / 2;
}

uint32_t op_pclntab_frame_size(const struct op_pclntab *table,
			       const struct op_go_function *function)
{
	uint8_t bytes[2 * PAIR_MAX];
	struct op_reader r =
		op_reader_of(bytes, op_extent_read(&table->extent, table->pctab + function->pcsp,
						   bytes, sizeof(bytes)));
	int64_t depth = op_read_zigzag(&r) - 1;

	op_read_varint(&r);
	if (!depth)
		depth = op_read_zigzag(&r);
	return r.failed || depth <= 0 || depth > INT32_MAX ? UINT32_MAX : (uint32_t)depth;
}

void op_pclntab_find_inlines(struct op_pclntab *table, const struct op_elf *elf)
{
	struct op_go_module module;

	if (!table || table->magic == MAGIC_1_16 || !find_module(table, elf, &module))
		return;

	size_t i = table->magic == MAGIC_1_18 ? OP_GO_MODULE_FUNCDATA_1_18 :
						OP_GO_MODULE_FUNCDATA_1_20;

	/* From Go 1.26 on it points into the table, which tells it from fields added before it. */
	if (op_elf_section(elf, ".go.module"))
		while (i < OP_GO_MODULE_WORDS &&
		       module.words[i] - table->extent.vaddr >= table->extent.span.size)
			i++;
	if (i < OP_GO_MODULE_WORDS)
		table->funcdata =
			(struct op_extent){ .file = table->extent.file,
					    .span = op_elf_span_at(elf, module.words[i]) };
}

/* Returns UINT32_MAX, which is also the table's own mark for none, if it cannot be read. */
static uint32_t read_u32(const struct op_extent *extent, uint64_t at)
{
	uint32_t value;

	return op_extent_read(extent, at, &value, sizeof(value)) == sizeof(value) ? le32toh(value) :
										    UINT32_MAX;
}

static struct op_source_frame position_at(const struct op_pclntab *t,
					  const struct function_record *f, uint64_t offset,
					  struct op_strings *strings)
{
	int32_t file = value_at(t, f->pcfile, offset, OP_GO_PCDATA_MAX);
	int32_t line = value_at(t, f->pcline, offset, OP_GO_PCDATA_MAX);
	char path[PATH_MAX];

	if (file < 0 || line < 0)
		return (struct op_source_frame){ 0 };

	uint32_t name = read_u32(&t->extent, t->units + 4 * ((uint64_t)f->unit + (uint32_t)file));

	path[op_extent_read(&t->extent, t->files + name, path, sizeof(path) - 1)] = '\0';
	return (struct op_source_frame){ .file = *path ? op_strings_add(strings, path) : NULL,
					 .line = (uint32_t)line };
}

bool op_pclntab_line(const struct op_pclntab *table, uint64_t vaddr, struct op_strings *strings,
		     struct op_source_frame *out)
{
	struct function_record f;

	if (!find_record(table, vaddr, &f))
		return false;
	*out = position_at(table, &f, vaddr - f.start, strings);
	return out->file;
}

/* The runtime's inlinedCall. */
struct inlined_call {
	int32_t index; /* in the function's tree, where callers come before their callees */
	uint32_t name;
	uint32_t site; /* the offset of an instruction that has the position of the call */
	uint32_t start_line;
};

/* Replaces @call, which starts with an index of INT32_MAX, by the one that @offset lies in. */
static bool find_inlined_call(const struct op_pclntab *t, const struct function_record *f,
			      uint64_t offset, struct inlined_call *call)
{
	if (f->n_pcdata <= PCDATA_INLINE_INDEX || f->n_funcdata <= FUNCDATA_INLINE_TREE)
		return false;

	uint32_t indexes = read_u32(&t->extent, f->pcdata + 4ULL * PCDATA_INLINE_INDEX);
	uint32_t tree = read_u32(&t->extent,
				 f->pcdata + 4 * ((uint64_t)f->n_pcdata + FUNCDATA_INLINE_TREE));
	int32_t index = value_at(t, indexes, offset, OP_GO_PCDATA_MAX);

	if (index < 0 || index >= call->index)
		return false;

	/* Before Go 1.20, the file and the line of the call precede the name. */
	uint64_t at = tree + (t->magic == MAGIC_1_20 ? 16ULL * (uint32_t)index + 4 :
						       20ULL * (uint32_t)index + 12);

	*call = (struct inlined_call){ .index = index,
				       .name = read_u32(&t->funcdata, at),
				       .site = read_u32(&t->funcdata, at + 4),
				       .start_line = t->magic == MAGIC_1_20 ?
							     read_u32(&t->funcdata, at + 8) :
							     0 };
	return call->name < t->units - t->names && call->site < f->size;
}

static const char *keep_name(struct op_pclntab *t, uint32_t offset, struct op_strings *strings)
{
	return *read_name(t, offset) ? op_strings_add(strings, t->name) : NULL;
}

size_t op_pclntab_inlines(struct op_pclntab *table, uint64_t vaddr, struct op_strings *strings,
			  struct op_source_frame *frames)
{
	struct inlined_call call = { .index = INT32_MAX };
	struct function_record f;
	size_t n = 0;

	if (!find_record(table, vaddr, &f))
		return 0;

	uint64_t offset = vaddr - f.start;
	struct op_source_frame leaf = position_at(table, &f, offset, strings);

	if (!leaf.file)
		return 0;
	frames[0] = leaf;
	for (int depth = 0; depth < INLINE_DEPTH_MAX && find_inlined_call(table, &f, offset, &call);
	     depth++) {
		frames[n].function = keep_name(table, call.name, strings);
		frames[n].start_line = call.start_line;
		offset = call.site;
		/* If the chain is too long, reuse the last frame, so that it ends as the caller. */
		n += n < OP_INLINE_MAX - 1;
		frames[n] = position_at(table, &f, offset, strings);
	}
	frames[n].function = keep_name(table, f.name, strings);
	frames[n].start_line = f.start_line;
	return n + 1;
}
