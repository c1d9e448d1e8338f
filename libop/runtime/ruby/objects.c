// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/ruby/objects.h"

#include <string.h>

enum {
	ARRAY_POINTER = 32,
	ARRAY_LENGTH_SHIFT = 15,
	ARRAY_LENGTH_MASK = 0x7f,

	/* An operator's ID is its serial number, and there are fewer than 256. */
	OPERATORS_MAX = 256,
	ID_SCOPE_BITS = 4,
	IDS_PER_PAGE = 512,

	VARIABLES_MAX = 256, /* of a class */
	/* With OP_RUBY_BY_TABLE: RClass, rb_classext_t and st_table. */
	CLASS_EXTENSION = 24,
	EXTENSION_VARIABLES = 8,
	TABLE_BOUND = 40,
	TABLE_ENTRIES = 48,
	/* With OP_RUBY_BY_SHAPE: RClass and rb_vm_t. */
	CLASS_VALUES = 32,
	SHAPE_SHIFT = 32,
	VM_SHAPES = 376,
};

struct ruby_table_entry {
	uint64_t hash, key, value;
};

struct ruby_shape {
	uint64_t edges, id;
	uint32_t n_variables, capacity, type, parent;
};

static const struct op_ruby_version *version_of(const struct op_runtime *runtime)
{
	return ((const struct op_ruby_layout *)runtime->layout)->version;
}

uint64_t op_ruby_flags(struct op_runtime *runtime, uint64_t object)
{
	return object % sizeof(uint64_t) || object < op_page_size() ?
		       0 :
		       op_remote_u64(runtime->memory, object);
}

uint64_t op_ruby_element(struct op_runtime *runtime, uint64_t array, uint64_t index)
{
	uint64_t flags = op_ruby_flags(runtime, array), elements = array + OP_RUBY_ARRAY_EMBEDDED;
	uint64_t length = flags >> ARRAY_LENGTH_SHIFT & ARRAY_LENGTH_MASK;

	if ((flags & OP_RUBY_TYPE) != OP_RUBY_ARRAY)
		return 0;
	if (!(flags & OP_RUBY_USER1)) {
		length = op_remote_u64(runtime->memory, array + OP_RUBY_LENGTH);
		elements = op_remote_u64(runtime->memory, array + ARRAY_POINTER);
	}
	return index < length ? op_remote_u64(runtime->memory, elements + index * sizeof(array)) :
				0;
}

bool op_ruby_bytes(struct op_runtime *runtime, uint64_t string, struct op_span *out)
{
	uint64_t flags = op_ruby_flags(runtime, string), length;
	uint64_t bytes = string + version_of(runtime)->embedded_bytes;

	if ((flags & OP_RUBY_TYPE) != OP_RUBY_STRING ||
	    !op_remote_read(runtime->memory, string + OP_RUBY_LENGTH, &length, sizeof(length)))
		return false;
	if (flags & OP_RUBY_USER1)
		bytes = op_remote_u64(runtime->memory, string + OP_RUBY_STRING_POINTER);
	else if (bytes == string + OP_RUBY_LENGTH)
		length = flags >> OP_RUBY_STRING_LENGTH_SHIFT & OP_RUBY_STRING_LENGTH_MASK;
	*out = (struct op_span){ .offset = bytes, .size = length };
	return true;
}

bool op_ruby_string(struct op_runtime *runtime, uint64_t string, struct op_ruby_text *out)
{
	struct op_span bytes;

	if (!op_ruby_bytes(runtime, string, &bytes))
		return false;

	size_t length = op_min(bytes.size, sizeof(out->bytes) - 1);

	out->bytes[length] = '\0';
	return op_remote_read(runtime->memory, bytes.offset, out->bytes, length);
}

bool op_ruby_id_name(struct op_runtime *runtime, uint64_t id, struct op_ruby_text *out)
{
	const struct op_ruby_state *state = runtime->state;
	uint64_t serial = id < OPERATORS_MAX ? id : id >> ID_SCOPE_BITS;
	uint64_t page = op_ruby_element(runtime, op_remote_u64(runtime->memory, state->ids),
					serial / IDS_PER_PAGE);

	/* Each has its string, and then its symbol. */
	return op_ruby_string(runtime, op_ruby_element(runtime, page, serial % IDS_PER_PAGE * 2),
			      out);
}

static bool id_is(struct op_runtime *runtime, uint64_t id, const char *name)
{
	struct op_ruby_text text;

	return op_ruby_id_name(runtime, id, &text) && !strcmp(text.bytes, name);
}

/* These two leave *@out as it is if the class has no such variable. */
static bool variable_by_table(struct op_runtime *runtime, uint64_t class, const char *name,
			      uint64_t *out)
{
	struct op_remote *memory = runtime->memory;
	uint64_t table = op_remote_u64(memory, class + CLASS_EXTENSION), bound = 0;
	struct ruby_table_entry entry;

	if (!op_remote_read(memory, table + EXTENSION_VARIABLES, &table, sizeof(table)) ||
	    (table && !op_remote_read(memory, table + TABLE_BOUND, &bound, sizeof(bound))))
		return false;

	uint64_t entries = bound ? op_remote_u64(memory, table + TABLE_ENTRIES) : 0;

	for (uint64_t i = 0; i < bound; i++) {
		if (i == VARIABLES_MAX ||
		    !op_remote_read(memory, entries + i * sizeof(entry), &entry, sizeof(entry)))
			return false;
		if (entry.hash != UINT64_MAX && id_is(runtime, entry.key, name)) {
			*out = entry.value;
			break;
		}
	}
	return true;
}

static bool variable_by_shape(struct op_runtime *runtime, uint64_t class, const char *name,
			      uint64_t *out)
{
	const struct op_ruby_layout *layout = runtime->layout;
	struct op_remote *memory = runtime->memory;
	uint64_t vm = op_remote_u64(memory, runtime->bias + layout->vm);
	uint64_t shapes = op_remote_u64(memory, vm + VM_SHAPES);
	uint64_t values = op_remote_u64(memory, class + CLASS_VALUES);
	struct ruby_shape shape = { .parent = op_ruby_flags(runtime, class) >> SHAPE_SHIFT };

	for (int i = 0; i < VARIABLES_MAX; i++) {
		if (!op_remote_read(memory, shapes + shape.parent * sizeof(shape), &shape,
				    sizeof(shape)))
			return false;
		if (!shape.n_variables)
			return true;
		if (id_is(runtime, shape.id, name))
			return op_remote_read(memory,
					      values + (shape.n_variables - 1) * sizeof(*out), out,
					      sizeof(*out));
	}
	return false;
}

/* Gives 0 if it is not set. */
static bool class_field(struct op_runtime *runtime, uint64_t class, const char *name,
			uint16_t offset, uint64_t *out)
{
	*out = 0;
	switch (version_of(runtime)->classes) {
	case OP_RUBY_BY_TABLE:
		return variable_by_table(runtime, class, name, out);
	case OP_RUBY_BY_SHAPE:
		return variable_by_shape(runtime, class, name, out);
	default:
		return op_remote_read(runtime->memory, class + offset, out, sizeof(*out));
	}
}

static bool is_module(uint64_t flags)
{
	return (flags & OP_RUBY_TYPE) == OP_RUBY_CLASS || (flags & OP_RUBY_TYPE) == OP_RUBY_MODULE;
}

bool op_ruby_qualifier(struct op_runtime *runtime, uint64_t owner, struct op_ruby_text *out)
{
	const struct op_ruby_version *v = version_of(runtime);
	uint64_t flags = op_ruby_flags(runtime, owner), path;
	bool is_singleton = (flags & OP_RUBY_TYPE) == OP_RUBY_CLASS && flags & v->singleton_flag;

	*out->bytes = '\0';
	if (!is_module(flags) ||
	    (is_singleton && !class_field(runtime, owner, "__attached__", v->attached, &owner)))
		return false;
	if (!is_module(op_ruby_flags(runtime, owner)))
		return true;
	if (!class_field(runtime, owner, "__classpath__", v->class_path, &path) ||
	    (path && !op_ruby_string(runtime, path, out)))
		return false;

	/* A class within an anonymous one has a name with an address in it. */
	size_t length = *out->bytes == '#' ? 0 : strnlen(out->bytes, sizeof(out->bytes) / 2);

	if (length)
		out->bytes[length++] = is_singleton ? '.' : '#';
	out->bytes[length] = '\0';
	return true;
}
