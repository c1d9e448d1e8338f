// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/v8/outline.h"

#include <string.h>

#include "libop/base/hash.h"
#include "libop/base/search.h"
#include "libop/runtime/v8/classes.h"

enum {
	BLOCK = 256, /* so that a position within one fits in a byte */
	PIECE = 16 * BLOCK,
	LINES_MAX = 600000,
};

struct op_v8_outline {
	int32_t line_offset;
	uint32_t n_blocks, n_ends, n_methods;
	/*
	 * For each block of the source and one more, the number of lines that end before it. Then
	 * come the methods, the end of each line within its block, and the names of the classes.
	 */
	uint32_t blocks[];
};

struct outline_draft {
	struct op_v8_source source;
	struct op_runtime *rt;
	uint64_t string;
	uint32_t length;
	bool has_failed;
	OP_VEC(uint32_t) blocks;
	OP_VEC(uint8_t) ends;
	struct op_v8_classes classes;
	uint16_t piece[PIECE + 1];
};

static const struct op_v8_method *methods_of(const struct op_v8_outline *outline)
{
	return (const struct op_v8_method *)(outline->blocks + outline->n_blocks);
}

static const uint8_t *ends_of(const struct op_v8_outline *outline)
{
	return (const uint8_t *)(methods_of(outline) + outline->n_methods);
}

static bool note_lines(struct outline_draft *d, uint32_t n)
{
	if (!op_vec_reserve(&d->blocks, PIECE / BLOCK + 1) || !op_vec_reserve(&d->ends, n))
		return false;
	for (uint32_t i = 0; i < n; i++) {
		uint16_t c = d->piece[i];

		if (i % BLOCK == 0)
			d->blocks.v[d->blocks.n++] = (uint32_t)d->ends.n;
		if (c == '\n' || (c | 1) == 0x2029 || (c == '\r' && d->piece[i + 1] != '\n'))
			d->ends.v[d->ends.n++] = i % BLOCK;
	}
	return true;
}

static bool refill(struct op_v8_source *source)
{
	struct outline_draft *d = (struct outline_draft *)source;
	uint32_t left = d->length - source->end_position, n = op_min(left, (uint32_t)PIECE);

	if (!n || d->has_failed || d->ends.n > LINES_MAX)
		return false;
	d->piece[n] = 0;
	d->has_failed =
		!op_v8_chars(d->rt, d->string, source->end_position, d->piece, n + (n < left)) ||
		!note_lines(d, n);
	if (d->has_failed)
		return false;
	source->next = d->piece;
	source->end = d->piece + n;
	source->end_position += n;
	return true;
}

static uint8_t *append(uint8_t *to, const void *from, size_t size)
{
	return size ? mempcpy(to, from, size) : to;
}

static const struct op_v8_outline *keep(struct outline_draft *d, uint64_t script, uint64_t check)
{
	struct op_v8_classes *classes = &d->classes;

	if (d->ends.n > LINES_MAX)
		d->blocks.n = d->ends.n = 0;
	if (d->blocks.n)
		d->blocks.v[d->blocks.n++] = (uint32_t)d->ends.n;

	size_t blocks = d->blocks.n * sizeof(*d->blocks.v);
	size_t methods = classes->methods.n * sizeof(*classes->methods.v);
	size_t size = sizeof(struct op_v8_outline) + blocks + d->ends.n;

	if (size + methods + classes->names.n > OP_MEMO_SIZE_MAX)
		methods = classes->methods.n = classes->names.n = 0;

	struct op_v8_outline *outline =
		op_memo_add(d->rt, script, check, size + methods + classes->names.n);

	if (!outline)
		return NULL;
	*outline = (struct op_v8_outline){ .line_offset = op_v8_smi(op_v8_field(
						   d->rt, script, OP_V8_SCRIPT_LINE_OFFSET)),
					   .n_blocks = (uint32_t)d->blocks.n,
					   .n_ends = (uint32_t)d->ends.n,
					   .n_methods = (uint32_t)classes->methods.n };

	uint8_t *at = append((uint8_t *)outline->blocks, d->blocks.v, blocks);

	at = append(at, classes->methods.v, methods);
	at = append(at, d->ends.v, d->ends.n);
	append(at, classes->names.v, classes->names.n);
	return outline;
}

static const struct op_v8_outline *study(struct op_runtime *rt, uint64_t script, uint64_t check)
{
	struct outline_draft d = { .source.refill = refill,
				   .rt = rt,
				   .string = op_v8_field(rt, script, OP_V8_SCRIPT_SOURCE) };

	if (op_v8_type(rt, d.string) == OP_V8_NO_TYPE)
		return NULL;
	d.length = op_v8_is_string(rt, d.string) ? op_v8_string_length(rt, d.string) : 0;
	if (d.length > OP_V8_SOURCE_MAX)
		d.length = 0;
	if (!op_v8_find_classes(&d.source, &d.classes))
		d.classes.methods.n = d.classes.names.n = 0;
	while (refill(&d.source))
		;
	/* If the script still has this string, then the collector has not moved it meanwhile. */
	op_remote_renew(rt->memory);

	bool is_sound = !d.has_failed && op_v8_field(rt, script, OP_V8_SCRIPT_SOURCE) == d.string;
	const struct op_v8_outline *outline = is_sound ? keep(&d, script, check) : NULL;

	op_vec_deinit(&d.blocks);
	op_vec_deinit(&d.ends);
	op_vec_deinit(&d.classes.methods);
	op_vec_deinit(&d.classes.names);
	return outline;
}

const struct op_v8_outline *op_v8_outline(struct op_runtime *rt, uint64_t script)
{
	uint64_t check = op_hash_mix(1, op_v8_field(rt, script, OP_V8_SCRIPT_ID));
	const struct op_v8_outline *outline = op_memo_find(rt, script, check);

	if (!outline && op_v8_begin_study(rt)) {
		outline = study(rt, script, check) ?: study(rt, script, check);
		op_v8_end_study(rt);
	}
	return outline;
}

uint32_t op_v8_line_at(const struct op_v8_outline *outline, uint32_t position)
{
	if (position / BLOCK + 1 >= outline->n_blocks)
		return 0;

	const uint32_t *block = outline->blocks + position / BLOCK;
	const uint8_t *ends = ends_of(outline) + block[0];
	int64_t line =
		1LL + outline->line_offset + block[0] +
		(int64_t)op_partition_point(i, block[1] - block[0], ends[i] < position % BLOCK);

	return line > 0 && !(line >> OP_LINE_BITS) ? (uint32_t)line : 0;
}

const char *op_v8_class_at(const struct op_v8_outline *outline, uint32_t position)
{
	const struct op_v8_method *methods = methods_of(outline);
	size_t n = op_partition_point(i, outline->n_methods, methods[i].position < position);

	if (n == outline->n_methods || methods[n].position != position)
		return NULL;
	return (const char *)ends_of(outline) + outline->n_ends + methods[n].class_name;
}
