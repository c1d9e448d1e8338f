/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * One JVM: where its code lies, and when code or methods may last have been replaced.
 *
 * Limits: 8 heaps of code, and 2,048 performance counters.
 */
#ifndef OP_RUNTIME_HOTSPOT_VM_H
#define OP_RUNTIME_HOTSPOT_VM_H

#include "libop/runtime/hotspot/layout.h"

#define OP_JVM_HEAPS_MAX 8

struct op_jvm_range {
	uint64_t start, end;
};

static inline bool op_jvm_within(struct op_jvm_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

struct op_jvm_heap {
	struct op_jvm_range code;
	uint64_t
		map; /* it has a byte for each segment, which leads back to the start of its block */
	uint32_t shift;
};

/* Memos of different things at one address differ in the upper bits of their keys. */
enum op_jvm_memo {
	OP_JVM_MEMO_METHOD,
	OP_JVM_MEMO_BLOB,
	OP_JVM_MEMO_RETURN,
	OP_JVM_MEMO_INTERRUPTED, /* and those that follow */
};

static inline uint64_t op_jvm_key(uint64_t address, unsigned int memo)
{
	return address | (uint64_t)memo << 56;
}

/* One of the counters that jstat shows. There are none under -XX:-UsePerfData. */
struct op_jvm_counter {
	uint64_t address, value;
	uint64_t found_at; /* its past before this time is unknown; 0 if it was still at 0 then */
	uint64_t changed_at; /* when that value was first seen; 0 if it has never changed */
	bool is_read; /* for the stack in hand */
};

/* Whether @counter has stood still since @time. */
static inline bool op_jvm_is_still(const struct op_jvm_counter *counter, uint64_t time)
{
	return counter->is_read && time > counter->found_at && time > counter->changed_at;
}

struct op_jvm {
	struct op_runtime *runtime;
	struct op_remote *memory;
	uint32_t version;
	struct op_jvm_layout at;
	bool has_layout;

	struct op_jvm_heap heaps[OP_JVM_HEAPS_MAX];
	uint32_t n_heaps;
	struct op_jvm_range interpreter;
	uint64_t interpreter_size; /* its address */
	struct op_jvm_range shared; /* the methods of the CDS archive, which are never freed */
	uint64_t call_return; /* where Java code returns to the stub by which C calls it */

	uint64_t interpreted_at; /* the first sample in the interpreter, which is whole by then */

	/* Neither a method nor compiled code that has run gives way to another until its count grows. */
	struct op_jvm_counter classes, code;
	uint64_t counters; /* the address of the list of all counters, or 0 */
	uint32_t n_counters; /* in that list, when it was last searched */
	uint64_t counted_at; /* the counters are no older than this */
	uint64_t reused_at; /* the last sample that found code in the place of other recent code */
	/* Compilations are numbered: the last that was read, when, and the last before the sample. */
	uint32_t newest_id, settled_id;
	uint64_t newest_at;

	uint64_t time; /* of the stack in hand */
	bool is_overdue; /* as in struct op_runtime_sample */
	int32_t work; /* what that stack may still cost, in decoded instructions */
	bool met_doubt; /* op_jvm_method() sets it when it returns a method that is not sure */
};

/* For what may have changed at any time. */
#define OP_JVM_FRESH UINT64_MAX

/* Reads a number of @size bytes that has not changed @since that time. Gives 0 on failure. */
static inline uint64_t op_jvm_fixed(const struct op_jvm *vm, uint64_t since, uint64_t address,
				    size_t size)
{
	uint64_t value = 0;

	return op_remote_read_since(vm->memory, since, address, &value, size) ? value : 0;
}

/* Returns false if the JVM cannot run Java code yet. */
bool op_jvm_attach(struct op_runtime *runtime);
void op_jvm_begin(struct op_jvm *vm, const struct op_runtime_sample *sample);
bool op_jvm_is_interpreter(struct op_jvm *vm, uint64_t address);
/* Returns the heap that holds @address, or NULL. */
const struct op_jvm_heap *op_jvm_heap_of(const struct op_jvm *vm, uint64_t address);

/* Whether classes may have been unloaded in the second before the stack in hand, or since. */
static inline bool op_jvm_is_unloading(const struct op_jvm *vm)
{
	return vm->time < vm->classes.found_at ||
	       (vm->classes.changed_at && vm->time < vm->classes.changed_at + OP_NS_PER_S);
}

/* The same, or code was found in the place of other recent code. */
static inline bool op_jvm_is_churning(const struct op_jvm *vm)
{
	return op_jvm_is_unloading(vm) || (vm->reused_at && vm->time < vm->reused_at + OP_NS_PER_S);
}

/* Call it after reading something new. Returns the time, and brings the counters up to date. */
uint64_t op_jvm_end_read(struct op_jvm *vm);

#endif
