// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/hotspot/callee.h"

#include <string.h>

enum {
	INVOKEVIRTUAL = 182,
	INVOKESPECIAL = 183,
	INVOKESTATIC = 184,
	FAST_INVOKEVFINAL = 227,
};

static uint64_t constant_at(const struct op_jvm *vm, uint64_t pool, uint16_t index)
{
	return op_remote_u64(vm->memory, pool + vm->at.size_of.pool + index * sizeof(uint64_t));
}

static uint64_t name_of(const struct op_jvm *vm, uint64_t method)
{
	uint64_t body = op_remote_u64(vm->memory, method + vm->at.method.body);

	return constant_at(vm, op_remote_u64(vm->memory, body + vm->at.method.pool),
			   op_remote_u16(vm->memory, body + vm->at.method.name));
}

/* A virtual call has one target if the class that it names has no subclass. */
static uint64_t virtual_callee(const struct op_jvm *vm, uint64_t pool, uint16_t constant,
			       uint64_t slot)
{
	const struct op_jvm_layout *at = &vm->at;
	struct op_remote *memory = vm->memory;
	/* A reference has its class in the lower 16 bits, and its name and type in the next. */
	uint64_t reference = constant_at(vm, pool, constant);
	uint16_t index = (uint16_t)constant_at(vm, pool, (uint16_t)reference);
	uint16_t name = (uint16_t)constant_at(vm, pool, (uint16_t)(reference >> 16));
	uint64_t classes = op_remote_u64(memory, pool + at->pool.classes) + at->pool.first_class;
	uint64_t klass = op_remote_u64(memory, classes + index * sizeof(uint64_t));

	if (slot >= op_remote_u32(memory, klass + at->vtable_length) ||
	    op_remote_u64(memory, klass + at->subclass))
		return 0;

	uint64_t method =
		op_remote_u64(memory, klass + at->size_of.klass + slot * sizeof(uint64_t));

	/* The slot is 0 in a call that is final, or has never been made. */
	return name_of(vm, method) == constant_at(vm, pool, name) ? method : 0;
}

uint64_t op_jvm_callee(const struct op_jvm *vm, uint64_t pool, const uint8_t *code)
{
	const struct op_jvm_layout *at = &vm->at;
	struct op_remote *memory = vm->memory;
	bool is_direct = *code == INVOKESTATIC || *code == INVOKESPECIAL;
	uint16_t index;

	if (!is_direct && *code != INVOKEVIRTUAL && *code != FAST_INVOKEVFINAL)
		return 0;
	/* The operand has been rewritten to an index into the cache, in the machine's byte order. */
	memcpy(&index, code + 1, sizeof(index));

	uint64_t cache = op_remote_u64(memory, pool + at->pool.cache);
	uint64_t entry = index * at->size_of.call, method, slot;

	if (vm->version < 25) {
		entry += cache + at->size_of.cache;
		method = op_remote_u64(memory,
				       entry + (is_direct ? at->call.direct : at->call.final));
		slot = method;
	} else {
		/* The JVM does not state that an entry begins with these two. */
		entry += op_remote_u64(memory, cache + at->call.entries) + at->call.first;
		method = op_remote_u64(memory, entry);
		slot = op_remote_u16(memory, entry + sizeof(uint64_t));
	}
	if (*code != INVOKEVIRTUAL)
		return method;
	return virtual_callee(vm, pool, op_remote_u16(memory, entry + at->call.constant), slot);
}
