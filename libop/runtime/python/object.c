// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/python/object.h"

#include "libop/base/text.h"

enum {
	ESCAPED_BYTES = 0xdc80, /* Python's "surrogateescape" maps the bytes from 0x80 to here. */
};

/* A type goes by its name, since a program that embeds the library may have moved it to itself. */
bool op_python_is(struct op_runtime *runtime, uint64_t object, enum op_python_type type)
{
	static const char *const names[OP_PYTHON_TYPES] = { "code", "str", "bytes" };
	const struct op_python_layout *layout = runtime->layout;
	struct op_python_state *state = runtime->state;
	uint64_t address = op_remote_u64(runtime->memory, object + layout->at.object_type);
	char name[8];

	if (!address || address == state->types[type])
		return address;
	if (!op_remote_string(runtime->memory,
			      op_remote_u64(runtime->memory, address + layout->at.type_name), name,
			      sizeof(name)) ||
	    strcmp(name, names[type]) != 0)
		return false;
	state->types[type] = address;
	return true;
}

static size_t put_character(uint32_t c, char *to)
{
	if (c - ESCAPED_BYTES >= 0x80)
		return op_utf8_encode(c, to);
	*to = (char)c;
	return 1;
}

bool op_python_str(struct op_runtime *runtime, uint64_t address, char to[OP_PYTHON_STR_SIZE])
{
	const struct op_python_layout *layout = runtime->layout;
	struct op_remote *memory = runtime->memory;
	uint32_t state = op_remote_u32(memory, address + layout->at.str_state) >>
			 op_python_state_shift(layout);
	size_t n = op_min(op_remote_u64(memory, address + layout->at.str_length),
			  (uint64_t)OP_RUNTIME_NAME_MAX);
	size_t width = state & OP_PYTHON_WIDTH, size = 0;
	size_t more = state & OP_PYTHON_IS_ASCII ? 0 : (size_t)op_python_wide_header(layout);
	uint8_t characters[OP_RUNTIME_NAME_MAX * sizeof(uint32_t)];

	if (!op_python_is(runtime, address, OP_PYTHON_STR) || !(state & OP_PYTHON_IS_COMPACT) ||
	    (width != 1 && width != 2 && width != 4) ||
	    !op_remote_read(memory, address + layout->at.str_data + more, characters, n * width))
		return false;
	for (size_t i = 0; i < n && size + OP_UTF8_MAX < OP_PYTHON_STR_SIZE; i++) {
		uint32_t c = 0;

		memcpy(&c, characters + i * width, width);
		size += put_character(c, to + size);
	}
	to[size] = '\0';
	return true;
}
