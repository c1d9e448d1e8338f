/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Reads the objects of V8's heap. An object is given by its tagged pointer. The collector may have
 * moved or freed it since the sample, so any value may turn up in any field.
 */
#ifndef OP_RUNTIME_V8_HEAP_H
#define OP_RUNTIME_V8_HEAP_H

#include "libop/base/clock.h"
#include "libop/base/ration.h"
#include "libop/base/table.h"
#include "libop/runtime/v8/layout.h"

#define OP_V8_INSTANCES 4
#define OP_V8_MAPS 127

struct op_v8_state {
	/* The maps of V8's internal types, which never move. */
	struct {
		uint64_t map;
		uint16_t type;
	} maps[OP_V8_MAPS];
	struct op_ration studying;
	uint64_t study_began;
	uint32_t study_depth;
	/* The latest instances of WebAssembly, for code that has no frame to say which it is in. */
	uint64_t instances[OP_V8_INSTANCES];
	/* Of the stack in hand: where the interpreter is, if its handler was interrupted. */
	uint64_t leaf_bytecode, leaf_offset;
};

/* The checks of memos whose key is only an address. */
enum op_v8_memo {
	OP_V8_MEMO_RULE,
	OP_V8_MEMO_BYTECODE,
	OP_V8_MEMO_CODE,
	OP_V8_MEMO_CODE_SITE,
	OP_V8_MEMO_WASM_SITE,
	OP_V8_MEMO_WASM_MODULE,
};

enum {
	OP_V8_NO_TYPE = -2,
};

static inline const struct op_v8_layout *op_v8_layout(const struct op_runtime *rt)
{
	return rt->layout;
}

static inline struct op_v8_state *op_v8_state(const struct op_runtime *rt)
{
	return rt->state;
}

static inline bool op_v8_is_object(uint64_t word)
{
	return word % OP_V8_WORD == 1 && word >> 16 && !(word >> op_v8_machine.address_bits);
}

static inline int32_t op_v8_smi(uint64_t word)
{
	return (int32_t)(word >> 32);
}

static inline bool op_v8_read(struct op_runtime *rt, uint64_t object, uint64_t offset, void *to,
			      size_t size)
{
	return op_v8_is_object(object) && op_remote_read(rt->memory, object - 1 + offset, to, size);
}

/* This and the next give 0 on failure. */
static inline uint64_t op_v8_field(struct op_runtime *rt, uint64_t object, uint64_t offset)
{
	return op_v8_is_object(object) ? op_remote_u64(rt->memory, object - 1 + offset) : 0;
}

static inline uint32_t op_v8_field32(struct op_runtime *rt, uint64_t object, uint64_t offset)
{
	return op_v8_is_object(object) ? op_remote_u32(rt->memory, object - 1 + offset) : 0;
}

static inline uint64_t op_v8_element(struct op_runtime *rt, uint64_t array, uint64_t index)
{
	return op_v8_field(rt, array, OP_V8_ARRAY_DATA + index * OP_V8_WORD);
}

/* A weak reference differs from a strong one in this bit. */
static inline uint64_t op_v8_weak_element(struct op_runtime *rt, uint64_t array, uint64_t index)
{
	return op_v8_element(rt, array, index) & ~2ULL;
}

static inline uint32_t op_v8_length(struct op_runtime *rt, uint64_t array)
{
	return (uint32_t)op_v8_smi(op_v8_field(rt, array, OP_V8_ARRAY_LENGTH));
}

/* The instance type, or OP_V8_NO_TYPE. */
int32_t op_v8_type(struct op_runtime *rt, uint64_t object);
bool op_v8_is_string(struct op_runtime *rt, uint64_t object);
uint32_t op_v8_string_length(struct op_runtime *rt, uint64_t string);
/* Reads @n code units, which lie within the string, from @index on. */
bool op_v8_chars(struct op_runtime *rt, uint64_t string, uint32_t index, uint16_t *to, uint32_t n);
/* Reads a string as UTF-8, and cuts it to fit. */
bool op_v8_text(struct op_runtime *rt, uint64_t string, char *to, size_t size);
/* The same for code units that have been read. */
void op_v8_encode(const uint16_t *units, uint32_t n, char *to, size_t size);

/*
 * Work that grows with the program has a share of the time. If it may begin, it must be ended. One
 * such study may be part of another.
 */
bool op_v8_begin_study(struct op_runtime *rt);
void op_v8_end_study(struct op_runtime *rt);

#endif
