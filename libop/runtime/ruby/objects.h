/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads Ruby's strings, arrays, symbols and classes. Text that is too long is cut. */
#ifndef OP_RUNTIME_RUBY_OBJECTS_H
#define OP_RUNTIME_RUBY_OBJECTS_H

#include "libop/runtime/ruby/ruby.h"

struct op_ruby_text {
	char bytes[OP_RUNTIME_NAME_MAX];
};

/* Returns 0 for an immediate value, and for a slot that is free or cannot be read. */
uint64_t op_ruby_flags(struct op_runtime *runtime, uint64_t object);
/* Returns 0 if there is no such element. */
uint64_t op_ruby_element(struct op_runtime *runtime, uint64_t array, uint64_t index);
/* Gives the address and the number of a string's bytes. */
bool op_ruby_bytes(struct op_runtime *runtime, uint64_t string, struct op_span *out);
bool op_ruby_string(struct op_runtime *runtime, uint64_t string, struct op_ruby_text *out);
bool op_ruby_id_name(struct op_runtime *runtime, uint64_t id, struct op_ruby_text *out);
/* Gives what stands before the name of a method of @owner: "Foo#", "Foo.", or "" if it has no name. */
bool op_ruby_qualifier(struct op_runtime *runtime, uint64_t owner, struct op_ruby_text *out);

#endif
