/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The grammar NAME[:COUNT[:MASK[:KERNEL[:USER]]]][:MODIFIERS]. An empty field has its default.
 * The modifiers are perf's.
 */
#ifndef OP_EVENT_SPEC_H
#define OP_EVENT_SPEC_H

#include "libop/base/buffer.h"
#include "libop/event/event.h"

#define OP_SPEC_DEFAULT "default"

struct op_spec {
	char name[OP_EVENT_NAME_MAX];
	char mask[OP_EVENT_NAME_MAX]; /* a number, or names joined by '+'; empty for the default */
	uint64_t count;
	bool has_count;
	bool kernel, user;
	uint8_t precise; /* the number of times that p was given */
	bool most_precise, guest, host; /* P, G and H */
};

/* Without @with_count the grammar is ocount's, which has no COUNT field. */
op_must_check struct op_error *op_spec_parse(const char *text, bool with_count,
					     struct op_spec *spec);
/* Appends the specification with all five of its fields, and the modifiers that those lack. */
void op_spec_put(struct op_buffer *to, const struct op_spec *spec);

#endif
