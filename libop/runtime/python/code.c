// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/runtime/python/code.h"

#include "libop/base/search.h"
#include "libop/runtime/python/lines.h"
#include "libop/runtime/python/object.h"
#include "module/recipe.h"

enum {
	LINES_BYTES_MAX = 256 << 10,
	BYTECODE_COPIES_MAX = 256,
};

#define NOT_HASHED UINT64_MAX

struct code_memo {
	uint32_t function, first_line;
	bool is_shim; /* the interpreter's own, and in none of its tracebacks */
	uint32_t n_lines;
	struct op_python_line lines[];
};

static long read_block(void *memory, void *to, __u64 address)
{
	return !op_remote_read(memory, address, to, OP_RECIPE_BLOCK);
}

static bool adds_up(struct op_runtime *runtime, const struct op_python_code_fields *fields,
		    uint64_t check)
{
	__u64 words[OP_RECIPE_WORDS_MAX];
	struct op_recipe_run run;
	struct op_recipe recipe;

	op_python_check_recipe(runtime->layout, fields, &recipe);
	op_recipe_start(&run, &recipe, words);
	op_recipe_finish(&run, &recipe, words, read_block, runtime->memory);
	return !run.faulted && run.n_words == 2 && words[1] == check;
}

static uint64_t sum_of_name(struct op_runtime *runtime, uint64_t name)
{
	const struct op_python_layout *layout = runtime->layout;

	return op_python_name_sum(
		op_remote_u64(runtime->memory, name + layout->at.str_length + sizeof(uint64_t)),
		op_remote_u64(runtime->memory, name + layout->at.str_data));
}

static bool is_unchanged(struct op_runtime *runtime, const struct op_python_frame *frame)
{
	const struct op_python_offsets *at =
		&((const struct op_python_layout *)runtime->layout)->at;
	struct op_remote *memory = runtime->memory;
	struct op_python_code_fields fields = {
		.file = op_remote_u64(memory, frame->code + at->code_file),
		.first_line = op_remote_u32(memory, frame->code + at->code_first_line),
		.lines = op_remote_u64(memory, frame->code + at->code_lines),
		.name_sum =
			sum_of_name(runtime, op_remote_u64(memory, frame->code + at->code_name)),
	};

	return op_python_is(runtime, frame->code, OP_PYTHON_CODE) &&
	       adds_up(runtime, &fields, frame->check);
}

/* Returns the bytes, to be freed, or NULL. */
static uint8_t *read_line_table(struct op_runtime *runtime, uint64_t code, size_t *size)
{
	const struct op_python_layout *layout = runtime->layout;
	uint64_t table = op_remote_u64(runtime->memory, code + layout->at.code_lines);

	*size = op_remote_u64(runtime->memory, table + layout->at.bytes_size);
	if (*size > LINES_BYTES_MAX || !op_python_is(runtime, table, OP_PYTHON_BYTES))
		return NULL;

	op_auto_free uint8_t *bytes = malloc(*size + 1);

	return bytes && op_remote_read(runtime->memory, table + layout->at.bytes_data, bytes,
				       *size) ?
		       op_take(bytes) :
		       NULL;
}

static bool read_text(struct op_runtime *runtime, uint64_t field, char to[OP_PYTHON_STR_SIZE])
{
	return op_python_str(runtime, op_remote_u64(runtime->memory, field), to);
}

static struct code_memo *add_memo(struct op_runtime *runtime, const struct op_python_frame *frame,
				  const char *name, const char *file, uint32_t first_line,
				  size_t n_lines)
{
	struct code_memo *memo = op_memo_add(runtime, frame->code, frame->check,
					     sizeof(*memo) + n_lines * sizeof(*memo->lines));

	if (memo)
		*memo = (struct code_memo){
			.function = op_runtime_function(runtime, OP_LANGUAGE_PYTHON, name, file,
							first_line),
			.first_line = first_line,
			.is_shim = !strcmp(name, "__init__") && !strcmp(file, name),
			.n_lines = (uint32_t)n_lines,
		};
	return memo;
}

static const struct code_memo *read_code(struct op_runtime *runtime,
					 const struct op_python_frame *frame)
{
	const struct op_python_layout *layout = runtime->layout;
	const struct op_python_offsets *at = &layout->at;
	char name[OP_PYTHON_STR_SIZE], file[OP_PYTHON_STR_SIZE];
	size_t size;

	if (!is_unchanged(runtime, frame) ||
	    !read_text(runtime, frame->code + (at->code_qualified_name ?: at->code_name), name) ||
	    !read_text(runtime, frame->code + at->code_file, file))
		return NULL;

	uint32_t first_line = op_remote_u32(runtime->memory, frame->code + at->code_first_line);
	op_auto_free uint8_t *bytes = read_line_table(runtime, frame->code, &size);
	struct op_reader table = op_reader_of(bytes, bytes ? size : 0);

	/* An object that was replaced while its parts were read has mixed them with another's. */
	op_remote_renew(runtime->memory);
	if (!is_unchanged(runtime, frame))
		return NULL;

	size_t n_lines = bytes ? op_python_lines(layout->minor, table, first_line, NULL) : 0;

	if (sizeof(struct code_memo) + n_lines * sizeof(struct op_python_line) > OP_MEMO_SIZE_MAX)
		n_lines = 0;

	struct code_memo *memo = add_memo(runtime, frame, name, file, first_line, n_lines);

	if (memo && n_lines)
		op_python_lines(layout->minor, table, first_line, memo->lines);
	return memo;
}

static const struct code_memo *read_names(struct op_runtime *runtime,
					  const struct op_python_frame *frame,
					  const struct op_python_code_fields *fields)
{
	char name[OP_PYTHON_STR_SIZE] = "<module>", file[OP_PYTHON_STR_SIZE];
	uint64_t start;

	/* A module that was loaded from a .pyc file may have had its own copy of that name. */
	memcpy(&start, name, sizeof(start));
	if (fields->name_sum != op_python_name_sum(NOT_HASHED, start) &&
	    (!op_python_str(runtime, fields->name, name) ||
	     sum_of_name(runtime, fields->name) != fields->name_sum))
		return NULL;
	if (!op_python_str(runtime, fields->file, file) || !adds_up(runtime, fields, frame->check))
		return NULL;
	return add_memo(runtime, frame, name, file, (uint32_t)fields->first_line, 0);
}

/* Without the GIL, each thread runs a copy of the bytecode. They are listed after their count. */
static uint64_t offset_in_copy(struct op_runtime *runtime, const struct op_python_frame *frame,
			       uint64_t size)
{
	const struct op_python_layout *layout = runtime->layout;
	uint64_t list =
		op_remote_u64(runtime->memory, frame->code + layout->at.code_bytecode_copies);
	uint64_t n = op_min(op_remote_u64(runtime->memory, list), (uint64_t)BYTECODE_COPIES_MAX);

	for (uint64_t i = 1; i <= n; i++) {
		uint64_t start = op_remote_u64(runtime->memory, list + i * sizeof(start));

		if (frame->position - start < size)
			return frame->position - start;
	}
	return UINT64_MAX;
}

static uint32_t line_of(struct op_runtime *runtime, const struct op_python_frame *frame,
			const struct code_memo *memo)
{
	const struct op_python_layout *layout = runtime->layout;
	uint64_t size = memo->n_lines ? memo->lines[memo->n_lines - 1].end : 0;
	uint64_t offset =
		layout->minor >= 11 ?
			frame->position - frame->code - layout->at.code_bytecode :
			(uint64_t)(int32_t)frame->position * (layout->minor == 10 ? 2 : 1);

	/* A frame that has not started is one instruction before its first. */
	if (offset >= (uint64_t)-2)
		return memo->first_line;
	if (offset >= size && size && layout->at.code_bytecode_copies)
		offset = offset_in_copy(runtime, frame, size);

	size_t row = op_partition_point(i, memo->n_lines, memo->lines[i].end <= offset);

	return row < memo->n_lines ? memo->lines[row].line : 0;
}

void op_python_add_frame(struct op_runtime *runtime, uint32_t host,
			 const struct op_python_frame *frame,
			 const struct op_python_code_fields *fields)
{
	const struct code_memo *memo =
		op_memo_find(runtime, frame->code, frame->check) ?: read_code(runtime, frame);

	if (!memo && fields)
		memo = read_names(runtime, frame, fields);
	if (!memo)
		op_runtime_add_frame(runtime, host, op_runtime_unknown(OP_LANGUAGE_PYTHON), 0);
	else if (!memo->is_shim)
		op_runtime_add_frame(runtime, host, memo->function, line_of(runtime, frame, memo));
}
