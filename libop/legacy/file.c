// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/legacy/file.h"

#include <string.h>

#include "libop/base/vec.h"

enum {
	DESCRIPTOR_SIZE = 32,
	NODES_MIN = 128,
	NODE_SIZE = 16,
	BUCKET_SIZE = 4
};

/* The offsets of the header's later fields depend on the size of time_t and on alignment. */
static const struct header_layout {
	bool since_1_0;
	uint8_t size, speed, mtime, mtime_size, callee_is_kernel, anon_start;
} layouts[] = {
	{ true, 72, 32, 40, 8, 48, 56 }, /* 64-bit fields aligned to 8 bytes */
	{ true, 64, 28, 36, 8, 44, 48 }, /* aligned to 4, as on i386 */
	{ false, 88, 32, 40, 8, 48, 64 },
	{ false, 72, 28, 36, 4, 40, 56 }, /* i386, without and with a reserved field */
	{ false, 76, 28, 36, 4, 40, 56 },
	{ false, 80, 28, 36, 8, 44, 60 }, /* i386 with a 64-bit time_t */
	{ false, 88, 32, 40, 4, 44, 64 }, /* a 32-bit time_t and 8-byte alignment: ARM, PowerPC */
};

static uint64_t read_field(struct op_reader r, size_t offset, size_t size)
{
	op_reader_seek(&r, offset);
	return op_read_uint(&r, size);
}

/* The hash table's descriptor follows the header, and must agree with the file's length. */
static bool matches_layout(const struct op_reader *r, const struct header_layout *layout)
{
	uint64_t nodes = read_field(*r, layout->size, 4),
		 used = read_field(*r, layout->size + 4U, 4);

	/*
	 * Two layouts have 88 bytes. A real 64-bit mtime has a zero upper half, so anything else
	 * there means a 32-bit time_t followed by another field.
	 */
	if (layout->mtime_size == 8 && layout->size == 88 && read_field(*r, layout->mtime, 8) >> 32)
		return false;
	return nodes && !(nodes & (nodes - 1)) && used <= nodes &&
	       r->size == layout->size + DESCRIPTOR_SIZE + nodes * (NODE_SIZE + BUCKET_SIZE);
}

static void read_body(struct op_reader r, const struct header_layout *layout,
		      struct op_legacy_file *file)
{
	uint64_t speed = read_field(r, layout->speed, 8),
		 used = read_field(r, layout->size + 4U, 4);

	memcpy(&file->mhz, &speed, sizeof(speed));
	if (!(file->mhz >= 0 && file->mhz < 1e6))
		file->mhz = 0;
	file->big_endian = r.big_endian;
	file->header_size = layout->size;
	file->mtime_size = layout->mtime_size;
	file->mtime = read_field(r, layout->mtime, layout->mtime_size);
	file->callee_is_kernel = read_field(r, layout->callee_is_kernel, 4);
	file->anon_start = read_field(r, layout->anon_start, 8);
	file->callee_anon_start = read_field(r, layout->anon_start + 8U, 8);
	/* Node 0 is never used. */
	op_reader_seek(&r, layout->size + DESCRIPTOR_SIZE + NODE_SIZE);
	file->nodes = op_read_part(&r, used ? (used - 1) * NODE_SIZE : 0);
	file->nodes.big_endian = r.big_endian;
}

struct op_error *op_legacy_parse_file(const void *bytes, size_t size, struct op_legacy_file *file)
{
	struct op_reader r = op_reader_of(bytes, size);
	const char *magic = op_read_bytes(&r, 4);

	if (!magic || memcmp(magic, "DAE\n", 4) != 0)
		return op_error_corrupt("it is not a sample file");
	/* The version is a small number, so it shows the byte order. */
	r.big_endian = read_field(r, 4, 4) > UINT16_MAX;
	*file = (struct op_legacy_file){ .version = op_read_u32(&r) };
	file->cpu_type = op_read_u32(&r);
	file->event_code = op_read_u32(&r);
	file->unit_mask = op_read_u32(&r);
	file->count = op_read_u32(&r);
	file->is_kernel = op_read_u32(&r);
	if (r.failed)
		return op_error_corrupt("it is cut short");
	if (file->version < OP_LEGACY_VERSION_0_9_7 || file->version > OP_LEGACY_VERSION_1_0)
		return op_error_corrupt("its format is 0x%x, and only 0x11 to 0x13 can be read",
					file->version);
	for (size_t i = 0; i < OP_ARRAY_SIZE(layouts); i++) {
		if (layouts[i].since_1_0 == (file->version == OP_LEGACY_VERSION_1_0) &&
		    matches_layout(&r, &layouts[i])) {
			read_body(r, &layouts[i], file);
			return NULL;
		}
	}
	return op_error_corrupt("it is cut short or damaged: its length does not fit its header");
}

bool op_legacy_next(struct op_legacy_file *file, uint64_t *key, uint32_t *count)
{
	if (op_reader_left(&file->nodes) < NODE_SIZE)
		return false;
	*key = op_read_u64(&file->nodes);
	*count = op_read_u32(&file->nodes);
	/* Skip the link to the next node in the hash chain. */
	op_read_bytes(&file->nodes, sizeof(uint32_t));
	return true;
}

static const struct header_layout *native_layout(const struct op_legacy_file *file)
{
	const struct header_layout *layout = layouts;

	while (layout->since_1_0 != (file->version == OP_LEGACY_VERSION_1_0))
		layout++;
	return layout;
}

bool op_legacy_is_native(const struct op_legacy_file *file)
{
	const struct header_layout *layout = native_layout(file);

	return !file->big_endian && file->header_size == layout->size &&
	       file->mtime_size == layout->mtime_size;
}

static void pad_to(struct op_buffer *out, size_t size)
{
	while (out->size < size && !out->failed)
		op_put_uint(out, 0, 1);
}

static void encode_header(const struct op_legacy_file *file, struct op_buffer *out)
{
	const uint32_t fixed[] = { file->version,   file->cpu_type, file->event_code,
				   file->unit_mask, file->count,    file->is_kernel };
	const struct header_layout *layout = native_layout(file);
	size_t start = out->size;

	op_put_text(out, "DAE\n");
	for (size_t i = 0; i < OP_ARRAY_SIZE(fixed); i++)
		op_put_uint(out, fixed[i], 4);
	pad_to(out, start + layout->speed);
	op_put_bytes(out, &file->mhz, sizeof(file->mhz));
	op_put_uint(out, file->mtime, layout->mtime_size);
	op_put_uint(out, file->callee_is_kernel, 4);
	pad_to(out, start + layout->anon_start);
	op_put_uint(out, file->anon_start, 8);
	op_put_uint(out, file->callee_anon_start, 8);
	pad_to(out, start + layout->size);
}

struct op_error *op_legacy_encode(struct op_legacy_file *file, struct op_buffer *out)
{
	op_auto_vec OP_VEC(uint32_t) buckets = { 0 };
	uint32_t used = (uint32_t)(op_reader_left(&file->nodes) / NODE_SIZE) + 1;
	uint32_t n = NODES_MIN, count;
	uint64_t key;

	while (n < used)
		n *= 2;
	OP_TRY(op_vec_resize(&buckets, n));
	encode_header(file, out);

	size_t nodes = out->size + DESCRIPTOR_SIZE;

	op_put_uint(out, n, 4);
	op_put_uint(out, used, 4);
	pad_to(out, nodes + NODE_SIZE);
	for (uint32_t i = 1; op_legacy_next(file, &key, &count); i++) {
		/* This must be OProfile's hash function, or its tools would not find the keys. */
		uint32_t folded = (uint32_t)(key >> 32 ^ key);
		uint32_t *first = &buckets.v[(folded ^ folded >> 8) & (n - 1)];

		op_put_uint(out, key, 8);
		op_put_uint(out, count, 4);
		op_put_uint(out, *first, 4);
		*first = i;
	}
	pad_to(out, nodes + (size_t)n * NODE_SIZE);
	op_vec_each(first, &buckets)
		op_put_uint(out, *first, BUCKET_SIZE);
	return op_buffer_error(out);
}
