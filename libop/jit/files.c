// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/jit/files.h"

#include <ctype.h>
#include <xxhash.h>

#include "libop/base/clock.h"
#include "libop/base/search.h"

#define DUMP_MAGIC 0x4a695444U
#define UNREAD_MAX (4ULL << 30)

enum {
	LINE_MAX_SIZE = OP_WINDOW_SIZE / 2,
	TAIL_SIZE = 256,
	RECORD_WORK = 64,

	DUMP_HEADER_SIZE = 40,
	DUMP_RECORD_SIZE = 16,
	DUMP_CODE_LOAD = 0,
	DUMP_CODE_MOVE = 1,
	DUMP_CODE_UNWINDING_INFO = 4,
	DUMP_FLAG_CYCLES = 1, /* timestamps come from the processor's cycle counter */
};

static uint32_t hash_name(const void *name, size_t size)
{
	return (uint32_t)XXH3_64bits(name, size);
}

bool op_jit_file_name(const struct op_jit_file *file, const struct op_jit_function *function,
		      struct op_buffer *name)
{
	op_buffer_cut(name, 0);
	return op_append_from(name, file->fd, function->name_at, function->name_size) &&
	       hash_name(name->data, name->size) == function->name_hash && *name->data;
}

static void set_name(struct op_jit_function *function, const char *name, size_t size, uint64_t at)
{
	function->name_at = at;
	function->name_size = (uint16_t)op_min(size, (size_t)OP_JIT_NAME_MAX);
	function->name_hash = hash_name(name, function->name_size);
}

/*
 * Dates a record that has no usable timestamp, and ends where @file has been read to. It was
 * written between the last time that the file was seen without it and the mtime that it was first
 * seen with. The last record before that mtime was written at it.
 */
static void date_by_file(struct op_jit_function *function, const struct op_jit_file *file,
			 const struct op_jit_reading *reading)
{
	size_t i = op_partition_point(k, reading->n_marks, reading->marks[k].size < file->done);
	struct op_jit_mark mark = { .size = reading->size,
				    .by = reading->now,
				    .written = reading->written };

	if (i < reading->n_marks)
		mark = reading->marks[i];
	/* A mark says nothing of when the bytes before its own were written, except at the latest. */
	function->earliest = op_max(file->read_at, file->done > mark.from ? mark.after : 0);
	if (file->done == mark.size)
		function->earliest = op_max(function->earliest, mark.written);
	function->since =
		op_max(function->earliest, op_min(mark.written + OP_TICK_MAX_NS, mark.by));
}

static op_must_check struct op_error *add(struct op_jit_code *code,
					  const struct op_jit_reading *reading,
					  const struct op_jit_function *function)
{
	if (op_jit_code_bytes(code) > reading->bytes_max)
		OP_TRY(op_jit_code_shrink(code, reading->bytes_max / 4 * 3));
	return op_jit_code_add(code, *function);
}

/* Pages remember offsets of what they lack, which mean nothing in other contents. */
static op_must_check struct op_error *start_file(struct op_jit_code *code)
{
	code->position = 0;
	return code->evicted_until ? op_jit_code_shrink(code, 0) : NULL;
}

/* Reads a hexadecimal field of a perf map, and the blanks that must follow it. */
static uint64_t read_hex(struct op_reader *r)
{
	uint64_t value = 0;
	size_t digits = 0, blanks = 0;

	if (op_reader_left(r) > 2 && r->data[r->off] == '0' && tolower(r->data[r->off + 1]) == 'x')
		r->off += 2;
	for (; op_reader_left(r) && isxdigit(r->data[r->off]); r->off++, digits++) {
		int digit = tolower(r->data[r->off]);

		value = value << 4 | (uint64_t)(digit <= '9' ? digit - '0' : digit - 'a' + 10);
	}
	for (; op_reader_left(r) && isblank(r->data[r->off]); r->off++)
		blanks++;
	if (!digits || digits > 16 || !blanks)
		op_reader_fail(r);
	return value;
}

/* Parses "START SIZE name". @at is the offset of the line in the file. */
static bool parse_line(struct op_reader line, uint64_t at, struct op_jit_function *function)
{
	if (line.size && line.data[line.size - 1] == '\r')
		line.size--;
	function->start = read_hex(&line);
	function->size = (uint32_t)op_min(read_hex(&line), (uint64_t)UINT32_MAX);
	set_name(function, (const char *)line.data + line.off, op_reader_left(&line),
		 at + line.off);
	return !line.failed && function->name_size;
}

static uint64_t hash_tail(const struct op_jit_file *file)
{
	size_t size = op_min(file->done, (uint64_t)TAIL_SIZE);
	char tail[TAIL_SIZE];

	return size && op_read_at(file->fd, file->done - size, tail, size) ?
		       XXH3_64bits(tail, size) :
		       0;
}

struct op_error *op_read_perf_map(struct op_jit_file *file, const struct op_jit_reading *given,
				  struct op_jit_code *code)
{
	struct op_jit_reading reading = *given;
	size_t good = 0, bad = 0;
	struct op_window window;

	/* A JVM writes the whole map afresh. The marks may then be of the old contents. */
	if (hash_tail(file) != file->tail_hash) {
		*file = (struct op_jit_file){ .fd = file->fd, .read_at = file->read_at };
		reading.n_marks = 0;
	}
	if (reading.size > file->done + UNREAD_MAX)
		return op_error_new(EFBIG, NULL, "it is larger than %llu GB", UNREAD_MAX >> 30);

	bool from_start = !file->done;

	if (from_start)
		OP_TRY(start_file(code));
	op_window_init(&window, file->fd, false);
	for (file->behind = false; file->done < reading.size; code->position = file->done) {
		struct op_reader r =
			op_window_at(&window, file->done,
				     op_min(reading.size - file->done, (uint64_t)LINE_MAX_SIZE));
		const uint8_t *end = memchr(r.data, '\n', r.size);
		struct op_jit_function function = { 0 };

		if (!end && r.size < LINE_MAX_SIZE) /* the rest of the line may yet come */
			break;
		file->behind = code->work >= reading.work_max;
		if (file->behind)
			break;
		r.size = end ? (size_t)(end - r.data) : r.size;
		code->work += RECORD_WORK + r.size;

		bool valid = !file->in_long_line && parse_line(r, file->done, &function);

		file->in_long_line = !end;
		file->done += r.size + !!end;
		good += valid;
		bad += !valid && r.size;
		if (!valid)
			continue;
		date_by_file(&function, file, &reading);
		OP_TRY(add(code, &reading, &function));
	}
	file->tail_hash = hash_tail(file);
	if (bad && !good && from_start)
		return op_error_corrupt("it has no line of the form 'START SIZE name'");
	return NULL;
}

static op_must_check struct op_error *read_dump_header(struct op_jit_file *file,
						       struct op_window *window)
{
	struct op_reader r = op_window_at(window, 0, DUMP_HEADER_SIZE);
	uint32_t magic = op_read_u32(&r);

	if (r.size < DUMP_HEADER_SIZE)
		return NULL;
	file->big_endian = r.big_endian = magic == __builtin_bswap32(DUMP_MAGIC);

	uint32_t version = op_read_u32(&r), size = op_read_u32(&r);

	file->machine = op_read_u32(&r);
	if ((magic != DUMP_MAGIC && !file->big_endian) || size < DUMP_HEADER_SIZE)
		return op_error_corrupt("it is not a jitdump file");
	if (version < 1 || version > 2)
		return op_error_corrupt("it is of version %u, and only 1 and 2 are known", version);
	op_reader_seek(&r, DUMP_HEADER_SIZE - 8);
	file->foreign_clock = op_read_u64(&r) & DUMP_FLAG_CYCLES;
	file->done = size;
	return NULL;
}

/* Parses JIT_CODE_LOAD, from after its header. The record has @size bytes, at offset @at. */
static bool parse_load(struct op_reader *r, uint64_t at, uint32_t size,
		       struct op_jit_function *function)
{
	op_read_bytes(r, 16); /* pid, tid and vma */
	function->start = op_read_u64(r);

	uint64_t code_size = op_read_u64(r);

	op_read_bytes(r, 8); /* code_index */

	const char *name = (const char *)r->data + r->off;
	size_t length = strnlen(name, op_reader_left(r));

	set_name(function, name, length, at + r->off);
	function->size = (uint32_t)op_min(code_size, (uint64_t)UINT32_MAX);
	function->has_code = length == function->name_size && code_size < size - r->off - length;
	return !r->failed;
}

/* Parses JIT_CODE_MOVE, from after its header. An unknown function moves without a name. */
static bool parse_move(struct op_reader *r, const struct op_jit_code *code,
		       struct op_jit_function *function)
{
	op_read_bytes(r, 16); /* pid, tid and vma */

	uint64_t from = op_read_u64(r), to = op_read_u64(r), size = op_read_u64(r);
	const struct op_jit_function *old = op_jit_code_latest(code, from);

	if (old && old->start == from)
		*function = *old;
	else
		function->size = (uint32_t)op_min(size, (uint64_t)UINT32_MAX);
	function->start = to;
	return !r->failed;
}

/*
 * Parses JIT_CODE_UNWINDING_INFO, from after its header. The data is an .eh_frame followed by an
 * .eh_frame_hdr. V8 writes the latter alone for a function that it has no rules for.
 */
static struct op_span parse_unwinding_info(struct op_reader *r, uint64_t at, uint32_t size)
{
	uint64_t both = op_read_u64(r), header = op_read_u64(r);

	op_read_bytes(r, 8); /* mapped_size */
	if (r->failed || both > size - r->off || header > both ||
	    both - header > OP_JIT_EH_FRAME_MAX)
		return (struct op_span){ 0 };
	return (struct op_span){ .offset = at + r->off, .size = both - header };
}

struct op_error *op_read_jitdump(struct op_jit_file *file, const struct op_jit_reading *reading,
				 struct op_jit_code *code)
{
	struct op_window window;

	op_window_init(&window, file->fd, false);
	if (!file->done) {
		OP_TRY(start_file(code));
		OP_TRY(read_dump_header(file, &window));
	}
	window.big_endian = file->big_endian;
	file->behind = false;
	for (; file->done && file->done + DUMP_RECORD_SIZE <= reading->size;
	     code->position = file->done) {
		struct op_reader r = op_window_at(&window, file->done, 2 * OP_JIT_NAME_MAX);
		uint32_t type = op_read_u32(&r), size = op_read_u32(&r);
		uint64_t time = op_read_u64(&r);
		struct op_jit_function function = { 0 };

		/* Some compilers extend the file with zeros, and write the records later. */
		if (r.failed || (!type && !size) || size > reading->size - file->done)
			break;
		file->behind = code->work >= reading->work_max;
		if (file->behind)
			break;
		code->work += RECORD_WORK + op_min(size, (uint32_t)OP_WINDOW_SIZE) / 4;
		if (size < DUMP_RECORD_SIZE)
			return op_error_corrupt("its record at byte %llu is damaged",
						(unsigned long long)file->done);
		r.size = op_min(r.size, (size_t)size);
		if ((type == DUMP_CODE_LOAD && !parse_load(&r, file->done, size, &function)) ||
		    (type == DUMP_CODE_MOVE && !parse_move(&r, code, &function)))
			return op_error_corrupt("its record at byte %llu is cut short",
						(unsigned long long)file->done);
		if (type == DUMP_CODE_UNWINDING_INFO)
			file->eh_frame = parse_unwinding_info(&r, file->done, size);
		if (type == DUMP_CODE_LOAD && file->for_unwinding) {
			function.eh_frame_at = file->eh_frame.offset;
			function.eh_frame_size = (uint32_t)file->eh_frame.size;
			file->eh_frame = (struct op_span){ 0 };
		}
		file->done += size;
		/* A function without rules matters only in that it may replace one that has them. */
		if (file->for_unwinding && !function.eh_frame_size && !code->pages.n)
			continue;
		function.in_dump = true;
		function.earliest = function.since = time - file->clock_offset;
		/* A time outside the life of the process is of some other clock. */
		if (file->foreign_clock || !time || function.since > reading->now + OP_NS_PER_S ||
		    function.since + OP_NS_PER_S < reading->started)
			date_by_file(&function, file, reading);
		OP_TRY(add(code, reading, &function));
	}
	return NULL;
}
