/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The offsets in CRuby's structures. scripts/ruby-layout measures those that have changed. */
#ifndef OP_RUNTIME_RUBY_VERSIONS_H
#define OP_RUNTIME_RUBY_VERSIONS_H

#include <stdbool.h>
#include <stdint.h>

/* These are the same in every version of the table. */
enum {
	/* rb_execution_context_t */
	OP_RUBY_EC_STACK = 0,
	OP_RUBY_EC_STACK_WORDS = 8,
	OP_RUBY_EC_FRAME = 16,
	/* rb_control_frame_t */
	OP_RUBY_FRAME_PC = 0,
	OP_RUBY_FRAME_ISEQ = 16,
	OP_RUBY_FRAME_ENV = 32,
	/* The words at and below a frame's environment pointer */
	OP_RUBY_ENV_FLAGS = 0,
	OP_RUBY_ENV_OUTER = -8,
	OP_RUBY_ENV_METHOD = -16,
	OP_RUBY_SVAR_METHOD = 8,
	/* rb_callable_method_entry_t, and rb_method_definition_t */
	OP_RUBY_METHOD_DEFINITION = 16,
	OP_RUBY_METHOD_OWNER = 32,
	OP_RUBY_DEFINITION_ID = 32,
	OP_RUBY_DEFINITION_SERIAL = 40,
	/* rb_iseq_t, and its body */
	OP_RUBY_ISEQ_BODY = 16,
	OP_RUBY_BODY_WORDS = 4,
	OP_RUBY_BODY_CODE = 8,
	OP_RUBY_BODY_PATH = 64,
	OP_RUBY_BODY_BASE_LABEL = 72,
	OP_RUBY_BODY_LABEL = 80,
	/* RString and RArray */
	OP_RUBY_LENGTH = 16,
	OP_RUBY_STRING_POINTER = 24,
	OP_RUBY_ARRAY_EMBEDDED = 16,
};

/* An environment's flags. */
enum {
	OP_RUBY_LOCAL = 0x2,
	OP_RUBY_FINISH = 0x20, /* vm_exec() returns with this frame */
	OP_RUBY_C_FRAME = 0x80,
	OP_RUBY_KIND = 0x7fff0001,
	OP_RUBY_KIND_METHOD = 0x11110001,
	OP_RUBY_KIND_C_METHOD = 0x55550001,
	OP_RUBY_KIND_EVAL = 0x77770001,
	OP_RUBY_KIND_RESCUE = 0x78880001,
	OP_RUBY_KIND_DUMMY = 0x79990001,
};

/* An object's flags. */
enum {
	OP_RUBY_TYPE = 0x1f,
	OP_RUBY_CLASS = 0x2,
	OP_RUBY_MODULE = 0x3,
	OP_RUBY_STRING = 0x5,
	OP_RUBY_ARRAY = 0x7,
	/* A string with this flag has its bytes elsewhere; an array with it holds its elements. */
	OP_RUBY_USER1 = 1 << 13,
	OP_RUBY_STATIC = OP_RUBY_USER1 | 1 << 30, /* a string's bytes are a constant of C's */
	OP_RUBY_STRING_LENGTH_SHIFT = 14, /* where the bytes take the place of the length */
	OP_RUBY_STRING_LENGTH_MASK = 0x1f,
	OP_RUBY_MEMO_TYPE = 0xf01f,
	OP_RUBY_MEMO_SVAR = 0x201a,
	OP_RUBY_MEMO_METHOD = 0x601a,
	OP_RUBY_MEMO_ISEQ = 0x701a,
};

/* Where a class has its name, and a singleton class its object. */
enum op_ruby_classes {
	OP_RUBY_BY_TABLE, /* in hidden instance variables, in a hash table */
	OP_RUBY_BY_SHAPE, /* in such variables, at the index that its shape gives */
	OP_RUBY_BY_FIELD,
};

struct op_ruby_version {
	const char *name;
	uint16_t frame_bytes;
	uint16_t lines, first_line; /* in an iseq's body */
	uint16_t line_bytes; /* of one entry */
	bool is_first_line_tagged; /* it is a Fixnum */
	uint16_t embedded_bytes; /* in a string that holds its own */
	uint32_t singleton_flag;
	enum op_ruby_classes classes;
	uint16_t class_path, attached;
};

/* The last has no name. */
extern const struct op_ruby_version op_ruby_versions[];

#endif
