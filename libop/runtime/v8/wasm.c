// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The code of a module belongs to a NativeModule, an object of C++ whose layout is not published
 * and depends on the compiler. So its members are recognised by what they point to: each WasmCode
 * points back to its module, and the module's bytes start with a magic number.
 */
#include "libop/runtime/v8/wasm.h"

#include <string.h>

#include "libop/runtime/v8/function.h"
#include "libop/runtime/v8/wasm_names.h"

enum {
	WORD = OP_V8_WORD,
	MAP_INSTANCE_WORDS = 8,
	MODULE_OBJECT_MANAGED = 24,
	MANAGED_DESTRUCTOR = 8,
	DESTRUCTOR_WORDS = 8,
	NATIVE_MODULE_WORDS = 96,
	WASM_CODE_START = 8,
	WASM_MAGIC = 0x6d736100,

	/* The nodes of a std::map of libstdc++. Its header is one too, whose parent is the root. */
	NODE_PARENT = 8,
	NODE_LEFT = 16,
	NODE_RIGHT = 24,
	NODE_KEY = 32,
	NODE_VALUE = 40,
	MAP_HEADER_SIZE = 40,
	MAP_DEPTH_MAX = 64,

	NEW_CODES_MAX = 1 << 17,
	SITE_REACH = 4096, /* how much of a function around an address is noted at once */
};

struct wasm_module {
	uint64_t script, script_id;
	uint64_t native;
	uint64_t codes; /* the header of its map by address, which the vector of new ones follows */
	struct op_span bytes;
};

/* For one aligned stretch of addresses. */
struct wasm_site {
	uint64_t script, script_id;
	uint64_t code, start;
	uint32_t index, function;
};

static uint64_t word_at(struct op_runtime *rt, uint64_t address)
{
	return address >> 16 && !(address >> op_v8_machine.address_bits) ?
		       op_remote_u64(rt->memory, address) :
		       0;
}

static uint64_t field_of_type(struct op_runtime *rt, uint64_t object, int32_t type)
{
	uint8_t words = 0;

	op_v8_read(rt, op_v8_field(rt, object, 0), MAP_INSTANCE_WORDS, &words, sizeof(words));
	for (uint64_t i = 1; i < words; i++) {
		uint64_t field = op_v8_field(rt, object, i * WORD);

		if (op_v8_type(rt, field) == type)
			return field;
	}
	return 0;
}

static bool is_map_of_codes(struct op_runtime *rt, uint64_t native, uint64_t header)
{
	uint64_t root = word_at(rt, header + NODE_PARENT);

	if (root)
		return word_at(rt, root + NODE_PARENT) == header &&
		       word_at(rt, word_at(rt, root + NODE_VALUE)) == native;
	return word_at(rt, header + NODE_LEFT) == header &&
	       word_at(rt, word_at(rt, word_at(rt, header + MAP_HEADER_SIZE))) == native;
}

static bool find_members(struct op_runtime *rt, uint64_t native, struct wasm_module *m)
{
	m->native = native;
	m->codes = 0;
	for (uint64_t i = 0; native && !m->codes && i < NATIVE_MODULE_WORDS; i++)
		if (is_map_of_codes(rt, native, native + i * WORD))
			m->codes = native + i * WORD;
	for (uint64_t at = native; at < m->codes; at += WORD) {
		uint64_t vector = word_at(rt, at);

		m->bytes = (struct op_span){ .offset = word_at(rt, vector),
					     .size = word_at(rt, vector + WORD) };
		if ((uint32_t)word_at(rt, m->bytes.offset) == WASM_MAGIC)
			return true;
	}
	return false;
}

static bool find_module(struct op_runtime *rt, uint64_t instance, struct wasm_module *m)
{
	const struct op_v8_layout *layout = op_v8_layout(rt);
	/* In newer versions a frame has the instance's trusted data, and not the instance. */
	uint64_t object =
		field_of_type(rt, instance, layout->type.wasm_module) ?:
			field_of_type(rt, field_of_type(rt, instance, layout->type.wasm_instance),
				      layout->type.wasm_module);
	uint64_t destructor =
		op_v8_field(rt, op_v8_field(rt, object, MODULE_OBJECT_MANAGED), MANAGED_DESTRUCTOR);

	m->script = field_of_type(rt, object, layout->type.script);
	m->script_id = op_v8_field(rt, m->script, OP_V8_SCRIPT_ID);
	for (uint64_t i = 0; m->script && i < DESTRUCTOR_WORDS; i++)
		if (find_members(rt, word_at(rt, word_at(rt, destructor + i * WORD)), m))
			return true;
	return false;
}

static bool has_script(struct op_runtime *rt, uint64_t script, uint64_t id)
{
	return op_v8_type(rt, script) == op_v8_layout(rt)->type.script &&
	       op_v8_field(rt, script, OP_V8_SCRIPT_ID) == id;
}

static uint32_t size_of(struct op_runtime *rt, uint64_t code)
{
	return op_remote_u32(rt->memory, code + op_v8_layout(rt)->version.wasm_code_size);
}

static uint32_t index_of(struct op_runtime *rt, uint64_t code)
{
	return op_remote_u32(rt->memory, code + op_v8_layout(rt)->version.wasm_code_index);
}

static bool holds(struct op_runtime *rt, const struct wasm_module *m, uint64_t code,
		  uint64_t address)
{
	return word_at(rt, code) == m->native &&
	       address - word_at(rt, code + WASM_CODE_START) < size_of(rt, code);
}

static uint64_t find_code(struct op_runtime *rt, const struct wasm_module *m, uint64_t address)
{
	uint64_t node = word_at(rt, m->codes + NODE_PARENT), code = 0;

	for (int depth = 0; node && depth < MAP_DEPTH_MAX; depth++) {
		bool is_before = word_at(rt, node + NODE_KEY) <= address;

		if (is_before)
			code = word_at(rt, node + NODE_VALUE);
		node = word_at(rt, node + (is_before ? NODE_RIGHT : NODE_LEFT));
	}
	if (holds(rt, m, code, address))
		return code;

	uint64_t first = word_at(rt, m->codes + MAP_HEADER_SIZE);
	uint64_t n = (word_at(rt, m->codes + MAP_HEADER_SIZE + WORD) - first) / WORD;

	while (n && n <= NEW_CODES_MAX) {
		code = word_at(rt, first + --n * WORD);
		if (holds(rt, m, code, address))
			return code;
	}
	return 0;
}

static bool name_code(struct op_runtime *rt, const struct wasm_module *m, uint64_t code,
		      uint64_t address, uint32_t *function)
{
	struct wasm_site site = { .script = m->script,
				  .script_id = m->script_id,
				  .code = code,
				  .start = word_at(rt, code + WASM_CODE_START),
				  .index = index_of(rt, code),
				  .function = OP_NONE };
	uint64_t end = op_min(site.start + size_of(rt, code), address + SITE_REACH);
	char name[OP_RUNTIME_NAME_MAX], path[OP_RUNTIME_NAME_MAX];

	if ((int32_t)site.index >= 0) {
		if (!op_v8_wasm_name(rt, m->bytes, m->script_id, site.index, name, sizeof(name)) ||
		    !op_v8_script_path(rt, m->script, path, sizeof(path)))
			return false;
		site.function = op_runtime_function(rt, OP_LANGUAGE_WASM, name, path, 0);
	}
	for (uint64_t key = op_max(site.start, address - op_min(address, (uint64_t)SITE_REACH)) /
			    op_v8_machine.code_alignment;
	     key * op_v8_machine.code_alignment < end; key++) {
		struct wasm_site *memo = op_memo_add(rt, key, OP_V8_MEMO_WASM_SITE, sizeof(*memo));

		if (memo)
			*memo = site;
	}
	*function = site.function;
	return true;
}

static bool search(struct op_runtime *rt, uint64_t address, uint64_t instance, bool is_certain,
		   uint32_t *function)
{
	struct wasm_module *known = op_memo_find(rt, instance, OP_V8_MEMO_WASM_MODULE), m;
	uint64_t code = 0;

	if (known && has_script(rt, known->script, known->script_id))
		code = find_code(rt, known, address);
	if (code)
		return name_code(rt, known, code, address, function);
	if (!is_certain || !find_module(rt, instance, &m))
		return false;
	known = op_memo_add(rt, instance, OP_V8_MEMO_WASM_MODULE, sizeof(m));
	if (known)
		*known = m;
	code = find_code(rt, &m, address);
	return code && name_code(rt, &m, code, address, function);
}

static void note_instance(struct op_v8_state *state, uint64_t instance)
{
	size_t i = 0;

	while (i < OP_V8_INSTANCES - 1 && state->instances[i] != instance)
		i++;
	memmove(state->instances + 1, state->instances, i * sizeof(instance));
	state->instances[0] = instance;
}

static bool is_current(struct op_runtime *rt, const struct wasm_site *site)
{
	return (word_at(rt, site->code + WASM_CODE_START) == site->start &&
		index_of(rt, site->code) == site->index &&
		has_script(rt, site->script, site->script_id)) ||
	       op_remote_is_gone(rt->memory);
}

bool op_v8_wasm_function(struct op_runtime *rt, uint64_t address, uint64_t instance,
			 uint32_t *function)
{
	const struct wasm_site *site =
		op_memo_find(rt, address / op_v8_machine.code_alignment, OP_V8_MEMO_WASM_SITE);
	struct op_v8_state *state = op_v8_state(rt);
	bool found = false;

	if (instance)
		note_instance(state, instance);
	if (site && is_current(rt, site)) {
		*function = site->function;
		return true;
	}
	if (!state->instances[0] || !op_v8_begin_study(rt))
		return false;
	for (size_t i = 0; !found && i < OP_V8_INSTANCES && state->instances[i]; i++)
		found = search(rt, address, state->instances[i], state->instances[i] == instance,
			       function);
	op_v8_end_study(rt);
	return found;
}
