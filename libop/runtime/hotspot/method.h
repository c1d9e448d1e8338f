/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The name, the file and the lines of a method.
 *
 * Limits: a name is cut at OP_RUNTIME_NAME_MAX bytes, and a method of over 8,192 lines has none.
 */
#ifndef OP_RUNTIME_HOTSPOT_METHOD_H
#define OP_RUNTIME_HOTSPOT_METHOD_H

#include "libop/runtime/hotspot/vm.h"

struct op_jvm_line {
	uint16_t bci, line;
};

struct op_jvm_method {
	uint32_t function;
	uint32_t n_lines;
	uint16_t first_line, last_line;
	bool mounts; /* it is Continuation.run(), which runs a virtual thread */
	struct op_jvm_range bytecodes;
	uint64_t pool; /* of its constants */
	uint64_t identity,
		body_hash; /* hashes of all that names it, and of the part that is cheap */
	uint64_t read_at; /* when it was first read */
	uint64_t seen_at; /* the time of the last sample for which it was checked */
	bool follows_another; /* its address was in use just before */
	struct op_jvm_line lines[];
};

/*
 * Returns the method that is at @address now, or NULL. It lasts as long as the stack in hand. Sets
 * @vm->met_doubt if another may have been there when that stack was copied.
 */
const struct op_jvm_method *op_jvm_method(struct op_jvm *vm, uint64_t address);
/* Returns the line of the bytecode at index @bci, or 0. */
uint32_t op_jvm_line(struct op_jvm *vm, const struct op_jvm_method *method, uint32_t bci);

#endif
