/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How to leave a frame of V8's code. All that knows the instruction set is in arch/. */
#ifndef OP_RUNTIME_V8_RULE_H
#define OP_RUNTIME_V8_RULE_H

#include "libop/arch/code_window.h"
#include "libop/arch/native.h"

extern const struct op_v8_machine {
	/* At the entry of a function, and in the handlers of bytecodes. */
	enum op_reg closure, bytecode, bytecode_offset;
	uint32_t code_alignment, address_bits;
	/* The last argument of a regular expression's code, from its frame pointer; and in V8 10. */
	int regexp_argument, old_regexp_argument;
	/* The instructions that only the interpreter's entry has. */
	const uint8_t *dispatch;
	size_t dispatch_size;
} op_v8_machine;

/* Where code has its return address. All but the first leave the caller's frame pointer alone. */
struct op_v8_rule {
	enum {
		OP_V8_IN_FRAME,
		OP_V8_ON_STACK, /* at @at bytes from the stack pointer */
		OP_V8_IN_REGISTER, /* in @at, an enum op_reg */
		OP_V8_MISLAID, /* as while the arguments are being moved */
	} kind;
	int32_t at;
	int32_t popped; /* with a link register: how much higher the caller's stack pointer is */
};

/*
 * Follows the code from @offset on. A builtin may make calls and use its caller's frame without
 * having one itself, which generated code never does.
 */
struct op_v8_rule op_v8_rule_at(struct op_code_window *code, uint64_t offset, bool is_builtin);

/* Finds the part of the builtins in which each frame with a context is an interpreted one. */
bool op_v8_find_interpreter(const uint8_t *builtins, size_t size, struct op_span *out);

#endif
