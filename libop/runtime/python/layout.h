/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where one build of CPython keeps what its frames are read from. */
#ifndef OP_RUNTIME_PYTHON_LAYOUT_H
#define OP_RUNTIME_PYTHON_LAYOUT_H

#include "libop/runtime/code.h"

/* In tables.h: the rest of the value is where _Py_DebugOffsets has this offset. */
#define OP_PUBLISHED 0x80000000U

/* Each is named for a structure and its field, and is 0 if that version has no such field. */
struct op_python_offsets {
	uint32_t runtime_interpreters;
	uint32_t interpreter_next, interpreter_threads;
	uint32_t thread_next, thread_interpreter, thread_id;
	uint32_t thread_frame; /* in 3.11 and 3.12, its cframe */
	uint32_t cframe_frame, cframe_previous;
	uint32_t frame_previous, frame_code, frame_position;
	uint32_t frame_entry; /* is_entry in 3.11, and owner after that */
	uint32_t code_file, code_name, code_qualified_name, code_first_line, code_lines;
	uint32_t code_flags, code_bytecode, code_bytecode_copies;
	uint32_t object_type, type_name;
	uint32_t bytes_size, bytes_data;
	uint32_t str_length, str_state, str_data;
};

struct op_python_table {
	uint32_t minor;
	struct op_python_offsets offsets;
};

struct op_python_layout {
	uint32_t minor; /* as in 3.minor */
	bool is_free_threaded;
	struct op_python_offsets at;
	uint64_t runtime; /* the link-time address of _PyRuntime */
	struct op_native_function loop; /* the interpreter's */
};

op_must_check struct op_error *op_python_layout_read(struct op_exports *file,
						     struct op_python_layout *layout);

#endif
