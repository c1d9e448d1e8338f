/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The offsets in the Zend Engine's structures. scripts/php-layout takes them from its headers. */
#ifndef OP_RUNTIME_PHP_VERSIONS_H
#define OP_RUNTIME_PHP_VERSIONS_H

#include <stdint.h>

/* These are the same in every version of the table. */
enum {
	OP_PHP_FRAME_OPLINE = 0,
	OP_PHP_FRAME_FUNCTION = 24,
	OP_PHP_FRAME_THIS = 32,
	OP_PHP_FRAME_INFO = 40, /* its low byte is the type of This */
	OP_PHP_FRAME_PREVIOUS = 48,
	OP_PHP_CALL_TOP_BIT = 17,
	OP_PHP_CALL_GENERATOR_BIT = 24,
	OP_PHP_IS_OBJECT = 8,
	OP_PHP_INTERNAL_FUNCTION = 1, /* in a function's first byte */
	OP_PHP_FUNCTION_NAME = 8,
	OP_PHP_FUNCTION_SCOPE = 16,
	OP_PHP_CLASS_NAME = 8,
	OP_PHP_OP_BYTES = 32,
	OP_PHP_OP_LINE = 24,
	OP_PHP_STRING_HASH = 8,
	OP_PHP_STRING_LENGTH = 16,
	OP_PHP_STRING_BYTES = 24,
	OP_PHP_STRING_PERMANENT = 0x156, /* the flags of a string that outlives all requests */
	OP_PHP_MODULE_BYTES = 168,
};

struct op_php_version {
	const char *name;
	uint32_t api; /* ZEND_MODULE_API_NO */
	uint16_t current_frame, stack_top, stack_end; /* in the executor's globals */
	uint16_t n_opcodes, opcodes, file, first_line; /* in an op array */
	uint16_t generator_frame, generator_parent;
};

/* The last has no name. */
extern const struct op_php_version op_php_versions[];

#endif
