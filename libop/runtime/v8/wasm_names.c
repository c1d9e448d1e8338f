// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/v8/wasm_names.h"

#include <stdio.h>
#include <string.h>

#include "libop/base/hash.h"
#include "libop/base/reader.h"

enum {
	HEADER_SIZE = 8,
	NUMBER_SIZE_MAX = 5,
	SECTIONS_MAX = 1024,
	CUSTOM_SECTION = 0,
	EXPORT_SECTION = 7,
	FUNCTION_NAMES = 1, /* a subsection of the name section */
	FUNCTION_EXPORT = 0,
};

/* A part of a module, by offsets in it. */
struct wasm_cursor {
	struct op_remote *memory;
	uint64_t base, at, end;
	bool *is_unreadable;
};

struct wasm_names {
	uint32_t n;
	uint32_t offsets[]; /* of each function's name, or 0 */
};

struct wasm_draft {
	uint32_t *offsets; /* OP_WASM_NAMES_MAX of them */
	uint32_t n;
	uint32_t budget; /* of entries */
};

static bool take_bytes(struct wasm_cursor *c, void *to, size_t size)
{
	if (size > c->end - c->at) {
		c->at = c->end;
		return false;
	}
	c->at += size;
	if (op_remote_read(c->memory, c->base + c->at - size, to, size))
		return true;
	*c->is_unreadable = true;
	c->at = c->end;
	return false;
}

static uint32_t take_number(struct wasm_cursor *c)
{
	uint8_t bytes[NUMBER_SIZE_MAX];
	struct op_reader r = op_reader_of(bytes, op_min(c->end - c->at, sizeof(bytes)));

	if (!take_bytes(c, bytes, r.size))
		return 0;

	uint32_t value = (uint32_t)op_read_varint(&r);

	c->at -= op_reader_left(&r);
	return value;
}

/* Takes a size, and that many bytes. */
static struct wasm_cursor take_part(struct wasm_cursor *c)
{
	uint64_t size = take_number(c);
	struct wasm_cursor part = *c;

	c->at = part.end = op_min(c->at + size, c->end);
	return part;
}

static void note_name(struct wasm_draft *d, uint32_t index, uint64_t offset)
{
	if (index >= OP_WASM_NAMES_MAX || d->offsets[index])
		return;
	d->offsets[index] = (uint32_t)offset;
	d->n = op_max(d->n, index + 1);
}

static void read_exports(struct wasm_draft *d, struct wasm_cursor c)
{
	for (take_number(&c); c.at < c.end && d->budget; d->budget--) {
		uint64_t name = c.at;

		take_part(&c);

		uint32_t kind = take_number(&c), index = take_number(&c);

		if (kind == FUNCTION_EXPORT)
			note_name(d, index, name);
	}
}

static void read_function_names(struct wasm_draft *d, struct wasm_cursor c)
{
	for (take_number(&c); c.at < c.end && d->budget; d->budget--) {
		uint32_t index = take_number(&c);

		note_name(d, index, c.at);
		take_part(&c);
	}
}

static void read_custom_section(struct wasm_draft *d, struct wasm_cursor c)
{
	struct wasm_cursor title = take_part(&c);
	char text[4];

	if (!take_bytes(&title, text, sizeof(text)) || title.at != title.end ||
	    memcmp(text, "name", sizeof(text)) != 0)
		return;
	/* The subsections are in order, so only the module's own name comes earlier. */
	for (int i = 0; i <= FUNCTION_NAMES && c.at < c.end; i++) {
		uint32_t id = take_number(&c);
		struct wasm_cursor subsection = take_part(&c);

		if (id == FUNCTION_NAMES)
			read_function_names(d, subsection);
	}
}

static const struct wasm_names *study(struct op_runtime *rt, struct wasm_cursor c, uint64_t check)
{
	struct wasm_draft d = { .offsets = calloc(OP_WASM_NAMES_MAX, sizeof(*d.offsets)),
				.budget = 2 * OP_WASM_NAMES_MAX };
	struct wasm_cursor exports = { 0 };

	if (!d.offsets)
		return NULL;
	for (int i = 0; i < SECTIONS_MAX && c.at < c.end; i++) {
		uint32_t id = take_number(&c);
		struct wasm_cursor section = take_part(&c);

		if (id == CUSTOM_SECTION)
			read_custom_section(&d, section);
		else if (id == EXPORT_SECTION)
			exports = section;
	}
	if (exports.memory)
		read_exports(&d, exports);

	size_t size = d.n * sizeof(*d.offsets);
	struct wasm_names *names =
		*c.is_unreadable ? NULL : op_memo_add(rt, c.base, check, sizeof(*names) + size);

	if (names) {
		names->n = d.n;
		memcpy(names->offsets, d.offsets, size);
	}
	free(d.offsets);
	return names;
}

bool op_v8_wasm_name(struct op_runtime *rt, struct op_span bytes, uint64_t id, uint32_t index,
		     char *to, size_t size)
{
	bool is_unreadable = false;
	struct wasm_cursor c = { .memory = rt->memory,
				 .base = bytes.offset,
				 .at = HEADER_SIZE,
				 .end = op_max((uint32_t)bytes.size, (uint32_t)HEADER_SIZE),
				 .is_unreadable = &is_unreadable };
	uint64_t check = op_hash_mix(op_hash_mix(3, id), bytes.size);
	const struct wasm_names *names = op_memo_find(rt, bytes.offset, check);

	if (!names && op_v8_begin_study(rt)) {
		names = study(rt, c, check);
		op_v8_end_study(rt);
	}
	if (!names)
		return false;
	c.at = index < names->n && names->offsets[index] ? names->offsets[index] : c.end;

	struct wasm_cursor name = take_part(&c);
	size_t n = op_min(name.end - name.at, size - 1);

	to[take_bytes(&name, to, n) ? n : 0] = '\0';
	if (!*to)
		snprintf(to, size, "wasm-function[%u]", index);
	return !is_unreadable;
}
