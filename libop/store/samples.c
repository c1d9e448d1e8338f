// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/samples.h"

#include "libop/base/search.h"

enum {
	TICK,
	CONTEXT,
	CALLER,
	OFFSET,
	COUNT,
	WEIGHT,
	PEAK,
	PROCESS,
	CPU_NS,
	COUNT_COLUMNS
};
enum {
	START,
	SIZE,
	NAME,
	SOURCE_FILE,
	SOURCE_LINE,
	FUNCTION_COLUMNS
};

int op_count_row_compare(const void *left, const void *right)
{
	const struct op_count_row *a = left, *b = right;

	return op_cmp(a->image, b->image)	      ?:
		       op_cmp(a->event, b->event)     ?:
		       op_cmp(a->time, b->time)	      ?:
		       op_cmp(a->context, b->context) ?:
		       op_cmp(a->caller, b->caller)   ?:
		       op_cmp(a->offset, b->offset)   ?:
							op_cmp(a->process, b->process);
}

/* The columns of weights and peaks stay empty when they can be derived, as they usually can. */
struct op_error *op_counts_put(struct op_block_writer *w, const struct op_count_row *rows, size_t n,
			       uint64_t tick)
{
	uint64_t period = rows->count ? rows->weight / rows->count : 0;
	struct op_count_row last = { .time = rows->time };
	bool weights = false, peaks = false, processes = false, times = false;

	for (size_t i = 0; i < n; i++) {
		weights |= rows[i].weight != rows[i].count * period;
		peaks |= rows[i].peak != 0;
		processes |= rows[i].process != 0;
		times |= rows[i].cpu_ns != 0;
	}
	op_put_varint(&w->head, rows->image);
	op_put_varint(&w->head, rows->event);
	op_put_varint(&w->head, tick);
	op_put_varint(&w->head, rows->time / tick);
	op_put_varint(&w->head, (rows[n - 1].time - rows->time) / tick);
	op_put_varint(&w->head, period);
	for (const struct op_count_row *row = rows; row < rows + n; last = *row++) {
		op_put_varint(&w->column[TICK], (row->time - last.time) / tick);
		op_put_zigzag(&w->column[CONTEXT], (int64_t)row->context - last.context);
		op_put_zigzag(&w->column[CALLER], (int64_t)row->caller - last.caller);
		op_put_zigzag(&w->column[OFFSET], (int64_t)(row->offset - last.offset));
		op_put_varint(&w->column[COUNT], row->count);
		if (weights)
			op_put_varint(&w->column[WEIGHT], row->weight);
		if (peaks)
			op_put_varint(&w->column[PEAK], row->peak);
		if (processes)
			op_put_zigzag(&w->column[PROCESS], (int64_t)row->process - last.process);
		if (times)
			op_put_varint(&w->column[CPU_NS], row->cpu_ns);
	}
	return op_block_finish(w, OP_BLOCK_COUNTS,
			       times	 ? COUNT_COLUMNS :
			       processes ? CPU_NS :
					   PROCESS);
}

void op_counts_begin(struct op_counts_reader *counts, struct op_reader *r)
{
	uint64_t event = op_read_varint(r), tick = op_read_varint(r);
	uint64_t first = op_read_varint(r), span = op_read_varint(r);

	*counts = (struct op_counts_reader){
		.row = { .event = (uint32_t)event, .time = first * tick },
		.tick = tick,
		.period = op_read_varint(r),
		.last_time = (first + span) * tick,
	};
	for (unsigned int i = 0; i < PROCESS || (i < COUNT_COLUMNS && op_reader_left(r)); i++)
		counts->column[i] = op_read_column(r);
	counts->failed = r->failed || event >= OP_SEGMENT_EVENTS_MAX || !tick ||
			 tick > OP_SEGMENT_SPAN_S * OP_NS_PER_S || first > INT64_MAX / tick ||
			 span > INT64_MAX / tick - first;
}

bool op_counts_next(struct op_counts_reader *counts)
{
	struct op_reader *column = counts->column;
	struct op_count_row *row = &counts->row;

	if (counts->failed || !op_reader_left(&column[COUNT]))
		return false;

	uint64_t ticks = op_read_varint(&column[TICK]);

	if (ticks)
		counts->failed = ticks > (counts->last_time - row->time) / counts->tick;
	row->time += ticks * counts->tick;
	row->context += (uint32_t)op_read_zigzag(&column[CONTEXT]);
	row->caller += (uint32_t)op_read_zigzag(&column[CALLER]);
	row->offset += (uint64_t)op_read_zigzag(&column[OFFSET]);
	row->count = op_read_varint(&column[COUNT]);
	row->weight =
		column[WEIGHT].size ? op_read_varint(&column[WEIGHT]) : row->count * counts->period;
	row->peak = column[PEAK].size ? op_read_varint(&column[PEAK]) : 0;
	row->cpu_ns = column[CPU_NS].size ? op_read_varint(&column[CPU_NS]) : 0;
	if (column[PROCESS].size)
		row->process += (uint32_t)op_read_zigzag(&column[PROCESS]);
	for (unsigned int i = 0; i < COUNT_COLUMNS; i++)
		counts->failed |= column[i].failed;
	return !counts->failed;
}

OP_DEFINE_ORDER(compare_starts, struct op_function, op_cmp(a->start, b->start))

struct op_error *op_functions_put(struct op_block_writer *w, uint32_t image,
				  struct op_function *functions, size_t n)
{
	uint64_t end = 0;

	qsort(functions, n, sizeof(*functions), compare_starts);
	op_put_varint(&w->head, image);
	for (const struct op_function *f = functions; f < functions + n; f++) {
		op_put_zigzag(&w->column[START], (int64_t)(f->start - end));
		op_put_varint(&w->column[SIZE], f->size);
		op_put_string(&w->column[NAME], f->name ?: "");
		end = f->start + f->size;
		if (!functions->file)
			continue;
		op_put_string(&w->column[SOURCE_FILE], f->file);
		op_put_varint(&w->column[SOURCE_LINE], f->line);
	}
	return op_block_finish(w, OP_BLOCK_FUNCTIONS,
			       n && functions->file ? FUNCTION_COLUMNS : SOURCE_FILE);
}

struct op_error *op_functions_read(struct op_reader *r, struct op_profile *profile, uint32_t image)
{
	struct op_reader starts = op_read_column(r), sizes = op_read_column(r);
	struct op_reader names = op_read_column(r), files = { 0 }, lines = { 0 };
	bool has_source = profile->images.v[image].ident.kind == OP_IMAGE_RUNTIME;
	struct op_function f = { 0 };

	if (has_source) {
		files = op_read_column(r);
		lines = op_read_column(r);
	}
	while (op_reader_left(&starts) && !r->failed) {
		f.start += f.size + (uint64_t)op_read_zigzag(&starts);
		f.size = op_read_varint(&sizes);
		f.name = op_read_string(&names);
		if (!*f.name)
			f.name = NULL;
		if (has_source) {
			f.file = op_read_string(&files);
			f.line = (uint32_t)op_read_varint(&lines);
		}
		if (starts.failed || sizes.failed || names.failed || files.failed || lines.failed)
			op_reader_fail(r);
		else
			OP_TRY(op_profile_add_function(profile, image, &f));
	}
	return NULL;
}

struct op_error *op_code_put(struct op_block_writer *w, uint32_t image,
			     const struct op_saved_code *code, size_t n)
{
	op_put_varint(&w->head, image);
	for (size_t i = 0; i < n; i++) {
		op_put_varint(&w->column[0], code[i].start);
		op_put_varint(&w->column[0], code[i].size);
		op_put_bytes(&w->column[0], code[i].bytes, code[i].size);
	}
	return op_block_finish(w, OP_BLOCK_CODE, 1);
}

struct op_error *op_code_block_read(struct op_reader *r, struct op_profile *profile, uint32_t image)
{
	struct op_reader column = op_read_column(r);

	while (op_reader_left(&column)) {
		uint64_t start = op_read_varint(&column);
		struct op_reader bytes = op_read_column(&column);

		if (!bytes.size)
			op_reader_fail(&column);
		else
			OP_TRY(op_profile_add_code(profile, image, start, bytes.data, bytes.size));
	}
	if (column.failed)
		op_reader_fail(r);
	return NULL;
}
