// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/v8/heap.h"

#include "libop/base/text.h"

/* The bits of a string's type. */
enum {
	SHAPE_MASK = 7,
	SEQUENTIAL = 0,
	CONS = 1,
	EXTERNAL = 2,
	SLICED = 3,
	THIN = 5,
	ONE_BYTE = 8,
	UNCACHED = 16,
	NOT_STRING = 128,
};

enum {
	STRING_LENGTH = 12,
	STRING_FIRST = 16, /* its characters, its resource, or the string that it refers to */
	STRING_SECOND = 24,
	RESOURCE_DATA = 8,
	NESTING_MAX = 32,
	STUDY_PARTS = 4,
};

int32_t op_v8_type(struct op_runtime *rt, uint64_t object)
{
	uint64_t map = op_v8_field(rt, object, 0);
	__auto_type known = &op_v8_state(rt)->maps[map % OP_V8_MAPS];

	if (map && known->map == map)
		return known->type;

	uint64_t meta = op_v8_field(rt, map, 0);
	uint16_t type;

	/* Only the map of maps is its own map. */
	if (!meta || op_v8_field(rt, meta, 0) != meta ||
	    !op_v8_read(rt, map, OP_V8_MAP_TYPE, &type, sizeof(type)))
		return OP_V8_NO_TYPE;
	if (type <= op_v8_layout(rt)->type.shared) {
		known->map = map;
		known->type = type;
	}
	return type;
}

bool op_v8_is_string(struct op_runtime *rt, uint64_t object)
{
	return (uint32_t)op_v8_type(rt, object) < NOT_STRING;
}

uint32_t op_v8_string_length(struct op_runtime *rt, uint64_t string)
{
	return op_v8_field32(rt, string, STRING_LENGTH);
}

static bool read_flat(struct op_runtime *rt, uint64_t string, uint32_t type, uint32_t index,
		      uint16_t *to, uint32_t n)
{
	uint64_t data = string - 1 + STRING_FIRST;
	uint8_t *bytes = (uint8_t *)to;

	if ((type & SHAPE_MASK) == EXTERNAL)
		data = op_remote_u64(rt->memory,
				     type & UNCACHED ?
					     op_v8_field(rt, string, STRING_FIRST) + RESOURCE_DATA :
					     string - 1 + STRING_SECOND);
	if (!(type & ONE_BYTE))
		return op_remote_read(rt->memory, data + 2ULL * index, to, 2ULL * n);
	if (!op_remote_read(rt->memory, data + index, bytes, n))
		return false;
	while (n--)
		to[n] = bytes[n];
	return true;
}

/* Reads from the one flat part that holds @index. Returns how many units it got. */
static uint32_t read_part(struct op_runtime *rt, uint64_t string, uint32_t index, uint16_t *to,
			  uint32_t n)
{
	for (int depth = 0; depth < NESTING_MAX; depth++) {
		uint32_t type = (uint32_t)op_v8_type(rt, string);
		uint32_t length = op_v8_string_length(rt, string), shape = type & SHAPE_MASK;

		if (type >= NOT_STRING || index >= length)
			return 0;
		n = op_min(n, length - index);
		if (shape == SEQUENTIAL || shape == EXTERNAL)
			return read_flat(rt, string, type, index, to, n) ? n : 0;

		uint64_t part = op_v8_field(rt, string, STRING_FIRST);

		if (shape == SLICED) {
			index += (uint32_t)op_v8_smi(op_v8_field(rt, string, STRING_SECOND));
		} else if (shape == CONS && index >= op_v8_string_length(rt, part)) {
			index -= op_v8_string_length(rt, part);
			part = op_v8_field(rt, string, STRING_SECOND);
		} else if (shape != CONS && shape != THIN) {
			return 0;
		}
		string = part;
	}
	return 0;
}

bool op_v8_chars(struct op_runtime *rt, uint64_t string, uint32_t index, uint16_t *to, uint32_t n)
{
	for (uint32_t done = 0, parts = 0, got; done < n; done += got) {
		got = read_part(rt, string, index + done, to + done, n - done);
		if (!got || ++parts > NESTING_MAX)
			return false;
	}
	return true;
}

void op_v8_encode(const uint16_t *units, uint32_t n, char *to, size_t size)
{
	size_t at = 0;

	for (uint32_t i = 0; i < n; i++) {
		uint32_t c = units[i];

		if ((c & 0xfc00) == 0xd800 && i + 1 < n && (units[i + 1] & 0xfc00) == 0xdc00)
			c = 0x10000 + ((c & 0x3ff) << 10 | (units[++i] & 0x3ff));
		else if (!c || (c & 0xf800) == 0xd800)
			c = 0xfffd;

		char bytes[OP_UTF8_MAX];
		size_t length = op_utf8_encode(c, bytes);

		if (at + length >= size)
			break;
		memcpy(to + at, bytes, length);
		at += length;
	}
	to[at] = '\0';
}

bool op_v8_text(struct op_runtime *rt, uint64_t string, char *to, size_t size)
{
	uint16_t units[OP_RUNTIME_NAME_MAX];
	uint32_t n = op_min(op_v8_string_length(rt, string), (uint32_t)OP_RUNTIME_NAME_MAX);

	if (!op_v8_is_string(rt, string) || !op_v8_chars(rt, string, 0, units, n))
		return false;
	op_v8_encode(units, n, to, size);
	return true;
}

bool op_v8_begin_study(struct op_runtime *rt)
{
	struct op_v8_state *state = op_v8_state(rt);

	if (!state->study_depth) {
		if (!op_ration_allows(&state->studying, STUDY_PARTS, OP_NS_PER_S))
			return false;
		state->study_began = op_clock_ns(CLOCK_MONOTONIC);
	} else if (op_clock_ns(CLOCK_MONOTONIC) - state->study_began > OP_NS_PER_S) {
		return false;
	}
	state->study_depth++;
	return true;
}

void op_v8_end_study(struct op_runtime *rt)
{
	struct op_v8_state *state = op_v8_state(rt);

	if (!--state->study_depth)
		op_ration_charge(&state->studying, STUDY_PARTS,
				 op_clock_ns(CLOCK_MONOTONIC) - state->study_began);
}
