/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a register holds on the way to a thread-local variable, in any instruction set. */
#ifndef OP_ARCH_TLS_VALUE_H
#define OP_ARCH_TLS_VALUE_H

#include "libop/arch/thread_local.h"

/* The sum of @place, and of the thread pointer if @has_thread. */
struct op_tls_value {
	bool is_known, has_thread;
	struct op_thread_local place;
};

static inline struct op_tls_value op_tls_constant(uint64_t number)
{
	return (struct op_tls_value){ .is_known = true, .place.offset = (int64_t)number };
}

static inline bool op_tls_is_constant(const struct op_tls_value *v)
{
	return v->is_known && !v->has_thread && !v->place.module_slot && !v->place.offset_slot;
}

static inline void op_tls_add(struct op_tls_value *to, const struct op_tls_value *v)
{
	if (!v || !v->is_known || (to->has_thread && v->has_thread) ||
	    (to->place.offset_slot && v->place.offset_slot)) {
		to->is_known = false;
		return;
	}
	to->has_thread |= v->has_thread;
	to->place.is_descriptor |= v->place.is_descriptor;
	to->place.module_slot |= v->place.module_slot;
	to->place.offset_slot |= v->place.offset_slot;
	to->place.offset = (int64_t)((uint64_t)to->place.offset + (uint64_t)v->place.offset);
}

/* The result of __tls_get_addr(), or of a call through a TLS descriptor, for the @slot in the GOT. */
static inline struct op_tls_value op_tls_called(const struct op_tls_value *slot, bool is_descriptor)
{
	struct op_tls_value result = { .is_known = op_tls_is_constant(slot),
				       .place.is_descriptor = is_descriptor };

	if (is_descriptor)
		result.place.offset_slot = (uint64_t)slot->place.offset + sizeof(uint64_t);
	else
		result.place.module_slot = (uint64_t)slot->place.offset;
	return result;
}

#endif
