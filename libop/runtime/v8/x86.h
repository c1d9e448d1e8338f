/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the reader knows of V8's code on x86-64. */
#ifndef OP_RUNTIME_V8_X86_H
#define OP_RUNTIME_V8_X86_H

#include "libop/arch/code_window.h"
#include "libop/arch/native.h"

/* At the entry of a function, and in the handlers of bytecodes. */
#define OP_V8_REG_CLOSURE OP_REG_DI
#define OP_V8_REG_BYTECODE OP_REG_R12
#define OP_V8_REG_BYTECODE_OFFSET OP_REG_R9

enum {
	OP_V8_DEOPT_EXIT_SIZE = 4,
	OP_V8_FP_REGEXP = 32, /* the last argument of a regular expression's code */
};

/* Where code has its return address. All but the first leave the caller's frame pointer alone. */
struct op_v8_rule {
	enum {
		OP_V8_IN_FRAME,
		OP_V8_ON_STACK, /* at @at bytes from the stack pointer */
		OP_V8_IN_REGISTER, /* in @at, an enum op_reg */
		OP_V8_MISLAID, /* as while the arguments are being moved */
	} kind;
	int32_t at;
};

/*
 * Follows the code from @offset on. A builtin may make calls and use its caller's frame without
 * having one itself, which generated code never does.
 */
struct op_v8_rule op_v8_rule_at(struct op_code_window *code, uint64_t offset, bool is_builtin);

/* Finds the part of the builtins in which each frame with a context is an interpreted one. */
bool op_v8_find_interpreter(const uint8_t *builtins, size_t size, struct op_span *out);

#endif
