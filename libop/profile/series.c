// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/profile/series.h"

enum {
	/* Both limits grow with the number of samples, each of which needs a row in any case. */
	OPEN_ROWS = 1 << 16,
	PACKED_BYTES = 12 << 20,
	PACKED_BYTES_PER_SAMPLE = 32,
	/* Finer bins than this many over the whole time save too little to be worth repacking. */
	COARSE_BINS = 2000
};

/* A packed row starts with these flags. A field that lacks its flag follows from the row before. */
enum {
	HAS_TIME = 1 << 0,
	HAS_COUNT = 1 << 1,
	HAS_WEIGHT = 1 << 2,
	HAS_PEAK = 1 << 3,
	HAS_CPU_NS = 1 << 4
};

void op_series_init(struct op_series *series)
{
	*series = (struct op_series){
		.first = UINT64_MAX,
		.open = OP_TABLE_INIT(struct op_series_row, offsetof(struct op_series_row, count)),
	};
}

void op_series_deinit(struct op_series *series)
{
	op_table_deinit(&series->open);
	op_buffer_deinit(&series->packed);
}

static void advance(struct op_series_state *state, const struct op_series_row *row, bool weighed)
{
	state->sample = row->sample;
	state->time = row->time;
	if (weighed && row->count)
		state->period = row->weight / row->count;
}

static void pack(struct op_series *series, const struct op_series_row *row)
{
	struct op_series_state *state = &series->state;
	struct op_buffer *b = &series->packed;
	uint32_t flags = (row->time != state->time ? HAS_TIME : 0) |
			 (row->count != 1 ? HAS_COUNT : 0) |
			 (row->weight != row->count * state->period ? HAS_WEIGHT : 0) |
			 (row->peak ? HAS_PEAK : 0) | (row->cpu_ns ? HAS_CPU_NS : 0);

	op_put_varint(b, flags);
	op_put_zigzag(b, (int64_t)(row->sample - state->sample));
	if (flags & HAS_TIME)
		op_put_zigzag(b, (int64_t)(row->time - state->time));
	if (flags & HAS_COUNT)
		op_put_varint(b, row->count);
	if (flags & HAS_WEIGHT)
		op_put_varint(b, row->weight);
	if (flags & HAS_PEAK)
		op_put_varint(b, row->peak);
	if (flags & HAS_CPU_NS)
		op_put_varint(b, row->cpu_ns);
	advance(state, row, flags & HAS_WEIGHT);
}

bool op_series_next(struct op_series_cursor *cursor, struct op_series_row *row)
{
	struct op_series_state *state = &cursor->state;
	struct op_reader *r = &cursor->packed;

	if (!op_reader_left(r))
		return false;

	uint64_t flags = op_read_varint(r);

	row->sample = state->sample + (uint64_t)op_read_zigzag(r);
	row->time = state->time + (flags & HAS_TIME ? (uint64_t)op_read_zigzag(r) : 0);
	row->count = flags & HAS_COUNT ? op_read_varint(r) : 1;
	row->weight = flags & HAS_WEIGHT ? op_read_varint(r) : row->count * state->period;
	row->peak = flags & HAS_PEAK ? op_read_varint(r) : 0;
	row->cpu_ns = flags & HAS_CPU_NS ? op_read_varint(r) : 0;
	advance(state, row, flags & HAS_WEIGHT);
	return true;
}

static void pack_open_rows(struct op_series *series)
{
	op_table_each(const struct op_series_row, row, &series->open)
		pack(series, row);
	op_table_clear(&series->open);
}

static op_must_check struct op_error *add_row(struct op_series *series, struct op_series_row row)
{
	row.time = op_grid_floor(series->grid, row.time);
	series->first = op_min(series->first, row.time);
	series->last = op_max(series->last, row.time);
	series->n_samples = op_max(series->n_samples, row.sample + 1);
	/* Stored rows differ already, so there is nothing to merge until they are put in bins. */
	if (!series->grid.step) {
		pack(series, &row);
		return NULL;
	}
	if (series->open.n >= op_max((uint64_t)OPEN_ROWS, 2 * series->n_samples))
		pack_open_rows(series);

	struct op_series_row *sum = op_table_put(&series->open, &row, NULL);

	OP_TRY_ALLOC(sum);
	sum->count += row.count;
	sum->weight += row.weight;
	sum->cpu_ns += row.cpu_ns;
	sum->peak = op_max(sum->peak, row.peak);
	return NULL;
}

static op_must_check struct op_error *coarsen(struct op_series *series)
{
	pack_open_rows(series);

	struct op_series_cursor cursor = op_series_begin(series);
	op_auto_buffer struct op_buffer fine = series->packed;
	struct op_series_row row;

	series->grid.step = op_round_step(
		op_max(series->grid.step + 1, (series->last - series->first) / COARSE_BINS));
	series->packed = (struct op_buffer){ 0 };
	series->state = (struct op_series_state){ 0 };
	series->last = 0;
	OP_TRY(op_buffer_error(&fine));
	while (op_series_next(&cursor, &row))
		OP_TRY(add_row(series, row));
	return NULL;
}

struct op_error *op_series_add(struct op_series *series, struct op_series_row row)
{
	OP_TRY(add_row(series, row));
	if (series->may_coarsen && series->grid.step < OP_STEP_MAX &&
	    series->packed.size > PACKED_BYTES + PACKED_BYTES_PER_SAMPLE * series->n_samples)
		return coarsen(series);
	return NULL;
}

struct op_error *op_series_close(struct op_series *series)
{
	pack_open_rows(series);
	op_table_deinit(&series->open);
	return op_buffer_error(&series->packed);
}
