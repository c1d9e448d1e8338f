/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * What the files of PHP's reader share.
 *
 * Every request frees its functions, and the next one puts others at their addresses. So the recipe
 * identifies a function by the contents of its names, and no address is ever remembered.
 */
#ifndef OP_RUNTIME_PHP_PHP_H
#define OP_RUNTIME_PHP_PHP_H

#include "libop/base/ration.h"
#include "libop/runtime/code.h"
#include "libop/runtime/php/versions.h"
#include "libop/runtime/tls.h"

#define OP_PHP_CALLERS 3

struct op_php_layout {
	const struct op_php_version *version;
	bool is_thread_safe;
	/* The executor's globals; or, if it is thread-safe, their offset in a thread's storage. */
	uint64_t globals;
	uint64_t globals_slot; /* in a library, it holds the address that counts; or 0 */
	struct op_thread_local storage;
	struct op_native_function execute_ex, callers[OP_PHP_CALLERS];
	struct op_rule frame_rule; /* of execute_ex(), if it is the hybrid VM */
};

struct op_php_state {
	uint64_t globals; /* an address, or that offset */
	struct op_tls_address storage;
	struct op_ration naming;
};

/*
 * For each frame, the recipe puts out a head: these flags, with the line above them. Unless it has
 * OP_PHP_REPEATED, a struct op_php_function follows. A head of 0 ends a whole chain.
 */
enum {
	OP_PHP_TOP = 1, /* C code called it */
	OP_PHP_USER = 2, /* it is written in PHP */
	OP_PHP_REPEATED = 4, /* it has the last frame's function */
	OP_PHP_DELEGATING = 8, /* a generator in "yield from"; these come outermost first */
	OP_PHP_PRESENT = 16,
	OP_PHP_GENERATOR = 1 << (OP_PHP_CALL_GENERATOR_BIT - OP_PHP_CALL_TOP_BIT),
	OP_PHP_FLAG_BITS = 8,
};

struct op_php_string {
	uint64_t address; /* 0 if there is none */
	/* PHP's hash if it had one, or else a mix of the bytes; 0 if it was not resident. */
	uint64_t check;
};

struct op_php_function {
	struct op_php_string name, class_name, file;
	uint64_t first_line;
};

/* Fills in @callers and @frame_rule. */
void op_php_find_jit_frame(struct op_exports *file, struct op_php_layout *layout);
bool op_php_step(struct op_runtime *runtime, const struct op_runtime_sample *sample,
		 struct op_step_over *over, enum op_stack_end *end);
void op_php_recipe(struct op_runtime *runtime, struct op_recipe *recipe);
/* Returns the function's number. */
uint32_t op_php_name(struct op_runtime *runtime, const struct op_php_function *function);

#endif
