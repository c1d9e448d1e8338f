/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where one build of V8 keeps what the reader needs. The names are V8's own. */
#ifndef OP_RUNTIME_V8_LAYOUT_H
#define OP_RUNTIME_V8_LAYOUT_H

#include "libop/runtime/reader.h"
#include "libop/runtime/v8/rule.h"

/* The offsets that have been the same in every version, from the start of an object. */
enum {
	OP_V8_WORD = 8,
	OP_V8_MAP_TYPE = 12,
	OP_V8_ARRAY_LENGTH = 8,
	OP_V8_ARRAY_DATA = 16,
	OP_V8_SCRIPT_SOURCE = 8,
	OP_V8_SCRIPT_NAME = 16,
	OP_V8_SCRIPT_LINE_OFFSET = 24,
	OP_V8_SCRIPT_ID = 64,
	OP_V8_SHARED_DATA = 8,
	OP_V8_LITERAL_ID = 4, /* from the flags of a SharedFunctionInfo; it is 0 at the top level */
};

/* The slots of a frame, from its frame pointer. */
enum {
	OP_V8_FP_MARKER = -8, /* a frame of JavaScript has its context here */
	OP_V8_FP_CLOSURE = -16, /* a frame of WebAssembly has its instance here */
	OP_V8_FP_BYTECODE = -32,
	OP_V8_FP_BYTECODE_OFFSET = -40,
	OP_V8_FP_FEEDBACK = -48,
};

/* What a version does not publish. */
struct op_v8_version {
	uint8_t major, minor;
	/* In a Code. Baseline code has its bytecode as its data, and a table of its own kind. */
	uint8_t code_data, code_positions;
	uint8_t code_start, code_size; /* 0 where they are published after all */
	uint8_t bytecode_positions;
	/* In a ScopeInfo. If it is 0, the position follows the names. */
	uint8_t scope_position;
	uint8_t wasm_code_size, wasm_code_index;
	uint8_t builtin_kind; /* of a Code; the kinds of regular expressions and wrappers follow it */
	uint8_t safepoints_length; /* where Maglev's table has it; its configuration follows */
	bool has_flagged_positions; /* each entry of a table has two flags, and not a sign */
	/* A digit for each opcode of a translation: its operands. It may be NULL if Maglev keeps positions. */
	const char *operands;
};

#define OP_V8_BYTECODES_MAX 256

struct op_v8_layout {
	struct op_v8_version version;
	struct {
		int32_t bytecode, code, stream, debug_info, interpreter_data, scope_info, script,
			shared, shared_wrapper, feedback_vector, fixed_array, regexp, regexp_data,
			wasm_instance, wasm_module;
	} type; /* -1 if the version has no such type */
	struct {
		int32_t wasm, wasm_to_js;
	} frame_type;
	int32_t baseline_kind;
	/* Where a version has no InstructionStream, the instructions lie within the Code. */
	int32_t instructions;
	int32_t code_start, code_flags, code_size;
	int32_t bytecode_data;
	int32_t closure_shared;
	int32_t shared_name, shared_script, shared_flags;
	int32_t scope_locals; /* the index of the first */
	int32_t regexp_source, regexp_data_source;
	struct {
		int32_t literals, shared, inlinings;
	} deopt; /* indexes in a DeoptimizationData */

	/* File offsets: of the builtins, and of the one among them that owns interpreted frames. */
	struct op_span builtins, interpreter;
	bool is_stripped; /* so the builtins have no symbols */
	/* For each width of operands. All are 0 if the file does not name the table. */
	uint8_t bytecode_sizes[3][OP_V8_BYTECODES_MAX];
};

op_must_check struct op_error *op_v8_open(struct op_exports *file, void *out);

#endif
