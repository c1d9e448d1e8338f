// SPDX-License-Identifier: GPL-2.0-or-later
/* The recipe that follows a thread's zend_execute_data. */
#include "libop/runtime/php/php.h"

enum php_register {
	ZERO = OP_R_ZERO,
	A = 1, /* the thread pointer, until the chain is found */
	B,
	C,
	HEAD,
	LINK, /* the frame that the chain has reached */
	FRAME, /* the frame being put out: that one, or a generator that it stands for */
	FUNCTION,
	GENERATOR,
	LAST_FUNCTION,
	/* The hybrid VM keeps its frame and its opline in these registers of the processor. */
	VM_FRAME = OP_R_KEPT,
	VM_OPLINE,
	GLOBALS = OP_R_CONSTANT,
	CHECK,
	FREE_START, /* the part of the VM's stack that holds no frame */
	FREE_END,
};

enum php_label {
	AT_LINK,
	AT_LIVE,
	AT_DELEGATE,
	AT_FRAME,
	AT_SAVED_OPLINE,
	AT_LINE,
	AT_HEAD,
	AT_FUNCTION,
	AT_CLASS,
	AT_INTERNAL,
	AT_NEXT,
	AT_PREVIOUS,
	AT_END,
	AT_STOP,
	AT_STRINGS /* each use of put_string() takes STRING_LABELS from here on */
};

enum {
	STRING_LABELS = 3
};

/* Puts out the struct op_php_string for the address in A. */
static void put_string(struct op_assembler *as, uint8_t nth)
{
	uint8_t words = AT_STRINGS + nth * STRING_LABELS, bytes = words + 1, done = words + 2;

	op_asm_put(as, A);
	op_asm(as, OP_DO_LOAD64, CHECK, A, OP_PHP_STRING_HASH);
	op_asm_if(as, OP_DO_IF_UNEQUAL, CHECK, ZERO, 0, done);
	op_asm(as, OP_DO_LOAD16, CHECK, A, OP_PHP_STRING_LENGTH);
	op_asm(as, OP_DO_ADD, B, A, 0);
	op_asm(as, OP_DO_INDEX, B, CHECK, 1);
	op_asm_label(as, words);
	op_asm_if(as, OP_DO_IF_BELOW, B, A, sizeof(uint64_t), bytes);
	op_asm(as, OP_DO_LOAD64, C, A, OP_PHP_STRING_BYTES);
	op_asm(as, OP_DO_MIX, CHECK, C, 0);
	op_asm(as, OP_DO_ADD, A, A, sizeof(uint64_t));
	op_asm_goto(as, words);
	op_asm_label(as, bytes);
	op_asm_if(as, OP_DO_IF_EQUAL, A, B, 0, done);
	op_asm(as, OP_DO_LOAD8, C, A, OP_PHP_STRING_BYTES);
	op_asm(as, OP_DO_MIX, CHECK, C, 0);
	op_asm(as, OP_DO_ADD, A, A, 1);
	op_asm_goto(as, bytes);
	op_asm_label(as, done);
	op_asm_put(as, CHECK);
}

/* Adds the line to the head. An opline outside the function is stale, or stands for a throw. */
static void add_line(struct op_assembler *as, const struct op_php_version *v)
{
	op_asm(as, OP_DO_LOAD64, B, FUNCTION, v->opcodes);
	op_asm(as, OP_DO_LOAD32, C, FUNCTION, v->n_opcodes);
	op_asm(as, OP_DO_ADD, CHECK, B, 0);
	op_asm(as, OP_DO_INDEX, CHECK, C, OP_PHP_OP_BYTES);
	op_asm_if(as, OP_DO_IF_UNEQUAL, FRAME, VM_FRAME, 0, AT_SAVED_OPLINE);
	op_asm(as, OP_DO_ADD, A, VM_OPLINE, 0);
	op_asm_if(as, OP_DO_IF_BELOW, A, B, 0, AT_SAVED_OPLINE);
	op_asm_if(as, OP_DO_IF_BELOW, A, CHECK, 0, AT_LINE);
	op_asm_label(as, AT_SAVED_OPLINE);
	op_asm(as, OP_DO_LOAD64, A, FRAME, OP_PHP_FRAME_OPLINE);
	op_asm_if(as, OP_DO_IF_BELOW, A, B, 0, AT_HEAD);
	op_asm_if(as, OP_DO_IF_BELOW, CHECK, A, 1, AT_HEAD);
	op_asm_label(as, AT_LINE);
	op_asm(as, OP_DO_LOAD32, A, A, OP_PHP_OP_LINE);
	op_asm(as, OP_DO_INDEX, HEAD, A, 1 << OP_PHP_FLAG_BITS);
}

static void put_function(struct op_assembler *as, const struct op_php_version *v)
{
	op_asm(as, OP_DO_ADD, LAST_FUNCTION, FUNCTION, 0);
	op_asm(as, OP_DO_LOAD64, A, FUNCTION, OP_PHP_FUNCTION_NAME);
	put_string(as, 0);
	op_asm(as, OP_DO_LOAD64, A, FUNCTION, OP_PHP_FUNCTION_SCOPE);
	op_asm_if(as, OP_DO_IF_EQUAL, A, ZERO, 0, AT_CLASS);
	op_asm(as, OP_DO_LOAD64, A, A, OP_PHP_CLASS_NAME);
	op_asm_if(as, OP_DO_IF_UNEQUAL, A, ZERO, 0, AT_CLASS);
	/* A class that could not be read gets an address that never can be. */
	op_asm(as, OP_DO_ADD, A, ZERO, sizeof(uint64_t));
	op_asm_label(as, AT_CLASS);
	put_string(as, 1);
	op_asm(as, OP_DO_AND, A, HEAD, OP_PHP_USER);
	op_asm(as, OP_DO_ADD, HEAD, ZERO, 0);
	op_asm_if(as, OP_DO_IF_EQUAL, A, ZERO, 0, AT_INTERNAL);
	op_asm(as, OP_DO_LOAD64, A, FUNCTION, v->file);
	op_asm(as, OP_DO_LOAD32, HEAD, FUNCTION, v->first_line);
	op_asm_label(as, AT_INTERNAL);
	put_string(as, 2);
	op_asm_put(as, HEAD);
}

static void put_frame(struct op_assembler *as, const struct op_php_version *v)
{
	op_asm(as, OP_DO_LOAD32, A, FRAME, OP_PHP_FRAME_INFO);
	op_asm(as, OP_DO_SHIFT, A, A, OP_PHP_CALL_TOP_BIT);
	op_asm(as, OP_DO_AND, A, A, OP_PHP_TOP | OP_PHP_GENERATOR);
	op_asm(as, OP_DO_INDEX, HEAD, A, 1);
	op_asm(as, OP_DO_LOAD8, A, FUNCTION, 0);
	op_asm_if(as, OP_DO_IF_EQUAL, A, ZERO, OP_PHP_INTERNAL_FUNCTION, AT_HEAD);
	op_asm_if(as, OP_DO_IF_EQUAL, A, ZERO, 0, AT_STOP);
	op_asm(as, OP_DO_ADD, HEAD, HEAD, OP_PHP_USER);
	add_line(as, v);
	op_asm_label(as, AT_HEAD);
	op_asm_if(as, OP_DO_IF_UNEQUAL, FUNCTION, LAST_FUNCTION, 0, AT_FUNCTION);
	op_asm(as, OP_DO_ADD, HEAD, HEAD, OP_PHP_REPEATED);
	op_asm_put(as, HEAD);
	op_asm_goto(as, AT_NEXT);
	op_asm_label(as, AT_FUNCTION);
	op_asm_put(as, HEAD);
	put_function(as, v);
}

/* A frame without a function may stand for the generators that delegate to the running one. */
static void find_frame(struct op_assembler *as, const struct op_php_version *v)
{
	op_asm(as, OP_DO_ADD, FRAME, LINK, 0);
	op_asm(as, OP_DO_ADD, HEAD, ZERO, OP_PHP_PRESENT);
	op_asm(as, OP_DO_LOAD64, FUNCTION, FRAME, OP_PHP_FRAME_FUNCTION);
	op_asm_if(as, OP_DO_IF_UNEQUAL, FUNCTION, ZERO, 0, AT_FRAME);
	op_asm(as, OP_DO_LOAD8, A, LINK, OP_PHP_FRAME_INFO);
	op_asm_if(as, OP_DO_IF_UNEQUAL, A, ZERO, OP_PHP_IS_OBJECT, AT_PREVIOUS);
	op_asm(as, OP_DO_LOAD64, GENERATOR, LINK, OP_PHP_FRAME_THIS);
	op_asm_label(as, AT_DELEGATE);
	op_asm(as, OP_DO_LOAD64, FRAME, GENERATOR, v->generator_frame);
	op_asm(as, OP_DO_LOAD64, GENERATOR, GENERATOR, v->generator_parent);
	op_asm_if(as, OP_DO_IF_EQUAL, GENERATOR, ZERO, 0, AT_PREVIOUS);
	op_asm(as, OP_DO_ADD, HEAD, ZERO, OP_PHP_PRESENT | OP_PHP_DELEGATING);
	op_asm(as, OP_DO_LOAD64, FUNCTION, FRAME, OP_PHP_FRAME_FUNCTION);
}

void op_php_recipe(struct op_runtime *runtime, struct op_recipe *recipe)
{
	const struct op_php_layout *layout = runtime->layout;
	const struct op_php_state *state = runtime->state;
	const struct op_php_version *v = layout->version;
	struct op_assembler assembler = { .recipe = recipe }, *as = &assembler;

	recipe->constants[GLOBALS - OP_R_CONSTANT] = state->globals;
	if (layout->is_thread_safe) {
		op_asm_load_tls(as, A, &state->storage);
		op_asm(as, OP_DO_INDEX, GLOBALS, A, 1);
	}
	op_asm(as, OP_DO_LOAD64, LINK, GLOBALS, v->current_frame);
	op_asm(as, OP_DO_LOAD64, FREE_START, GLOBALS, v->stack_top);
	op_asm(as, OP_DO_LOAD64, FREE_END, GLOBALS, v->stack_end);
	op_asm_label(as, AT_LINK);
	op_asm_if(as, OP_DO_IF_FAULT, 0, 0, 0, AT_STOP);
	op_asm_if(as, OP_DO_IF_EQUAL, LINK, ZERO, 0, AT_END);
	/* For a moment, a generator that is being resumed still has its last caller, or none. */
	op_asm_if(as, OP_DO_IF_BELOW, LINK, FREE_START, 0, AT_LIVE);
	op_asm_if(as, OP_DO_IF_BELOW, LINK, FREE_END, 0, AT_STOP);
	op_asm_label(as, AT_LIVE);
	find_frame(as, v);
	op_asm_label(as, AT_FRAME);
	put_frame(as, v);
	op_asm_label(as, AT_NEXT);
	op_asm_if(as, OP_DO_IF_UNEQUAL, GENERATOR, ZERO, 0, AT_DELEGATE);
	op_asm_label(as, AT_PREVIOUS);
	/* Only a fault in the link itself ends the chain. */
	op_asm_if(as, OP_DO_IF_FAULT, 0, 0, 0, AT_PREVIOUS);
	op_asm(as, OP_DO_LOAD64, LINK, LINK, OP_PHP_FRAME_PREVIOUS);
	op_asm_goto(as, AT_LINK);
	op_asm_label(as, AT_END);
	op_asm_put(as, ZERO);
	op_asm_label(as, AT_STOP);
	op_asm(as, OP_DO_STOP, 0, 0, 0);
	op_asm_finish(as);
}
