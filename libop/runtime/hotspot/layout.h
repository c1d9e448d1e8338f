/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Where HotSpot keeps things. It lists the offsets of its fields, the addresses of its variables
 * and the sizes of its types in two exported tables, which are read from the process.
 *
 * Limits: 4,096 rows of each table, and 16 MB of .rodata in the search for the version.
 */
#ifndef OP_RUNTIME_HOTSPOT_LAYOUT_H
#define OP_RUNTIME_HOTSPOT_LAYOUT_H

#include "libop/runtime/reader.h"

/* The exported variables that describe one table. */
enum op_jvm_column {
	OP_JVM_ROWS,
	OP_JVM_STRIDE,
	OP_JVM_TYPE_NAME,
	OP_JVM_VALUE, /* an offset, or the size of a type */
	OP_JVM_FIELD_NAME,
	OP_JVM_ADDRESS, /* of a static field */
	OP_JVM_COLUMNS
};

/* What the file says. The addresses are link-time ones. */
struct op_jvm_file {
	uint32_t version;
	uint64_t fields[OP_JVM_COLUMNS], types[OP_JVM_COLUMNS];
};

/* Each member is an offset, unless it says otherwise. Those that a version lacks are 0. */
struct op_jvm_layout {
	struct {
		uint64_t heaps, interpreter, call_return, counters, shared_start, shared_end;
	} address_of;
	struct {
		uint64_t block, const_method, pool, pc_desc, cache, call, klass;
	} size_of;
	struct {
		uint64_t length, data;
	} array;
	struct {
		uint64_t low, high;
	} space;
	struct {
		uint64_t memory, map, shift, is_used;
	} heap;
	struct {
		uint64_t start, size;
	} queue;
	struct {
		uint64_t name, size, frame_words, frame_complete, oop_maps, code, code_end;
		uint64_t relocation_size, mutable_data;
	} blob;
	struct {
		uint64_t method, id, original_pc, stubs, handlers, deopt, deopt_mh;
		uint64_t pcs, pcs_end, scopes, metadata, immutable_data;
	} nmethod;
	struct {
		uint64_t pc, scope;
	} pc_desc;
	struct {
		uint64_t body, pool, flags, code_size, name;
	} method;
	struct {
		uint64_t holder, length, source, cache, classes, first_class;
	} pool;
	struct {
		uint64_t direct, final, entries, first, constant;
	} call; /* one that has been resolved, in the cache of a pool */
	uint64_t class_name, subclass, vtable_length;
	struct {
		uint64_t length, text;
	} symbol;
	struct {
		uint64_t first, count, size, name, value;
	} counter;
};

op_must_check struct op_error *op_jvm_open(struct op_exports *file, void *out);
/* Returns false unless the process's tables have all that its version needs. */
bool op_jvm_read_layout(struct op_runtime *runtime, struct op_jvm_layout *out);

#endif
