// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/slices.h"

#include "libop/base/hash.h"
#include "libop/query/cpu_time.h"

/* (@total * @part + @extra) / @whole, rounded down. */
static uint64_t scaled(uint64_t total, uint64_t part, uint64_t extra, uint64_t whole)
{
	return whole ? (uint64_t)(((unsigned __int128)total * part + extra) / whole) : 0;
}

static uint64_t row_ns(const struct op_profile *profile, const struct op_series_row *row)
{
	const struct op_sample *sample = op_sample_at(profile, (uint32_t)row->sample);
	uint64_t ns = op_sample_ns(profile, sample);

	/* An older session's cycles got their estimated time only after they were loaded. */
	if (row->cpu_ns || ns == sample->weight)
		return row->cpu_ns ?: row->weight;
	return scaled(ns, row->weight, 0, sample->weight);
}

static uint64_t row_worth(const struct op_result *result, const struct op_result_entry *entry,
			  const struct op_series_row *row)
{
	if (result->query->wall)
		return row_ns(&result->profile, row);
	return result->columns.v[entry->column].unit == OP_UNIT_CALLS ? row->count : row->weight;
}

struct op_error *op_slices_init(struct op_slices *slices, const struct op_result *result)
{
	struct op_series_cursor cursor = op_series_begin(&result->profile.series);
	struct op_series_row row;

	slices->result = result;
	OP_TRY(op_vec_resize(&slices->samples, result->profile.samples.n));
	for (size_t i = 0; i < result->entries.n; i++)
		slices->samples.v[result->entries.v[i].sample].entry = (uint32_t)i + 1;
	while (op_series_next(&cursor, &row)) {
		struct op_sliced *sliced = &slices->samples.v[row.sample];

		if (sliced->entry)
			sliced->whole +=
				row_worth(result, &result->entries.v[sliced->entry - 1], &row);
	}
	op_slices_rewind(slices);
	return NULL;
}

void op_slices_deinit(struct op_slices *slices)
{
	op_vec_deinit(&slices->samples);
}

void op_slices_rewind(struct op_slices *slices)
{
	op_vec_each(sliced, &slices->samples)
		sliced->done = 0;
	slices->cursor = op_series_begin(&slices->result->profile.series);
	slices->next_entry = 0;
}

/*
 * Shares a value out by the running sum of the rows. Each entry starts that sum at another fraction,
 * or the units of all the light entries would fall on their last rows.
 */
static uint64_t next_share(struct op_sliced *sliced, uint64_t value, uint64_t worth)
{
	uint64_t start = op_hash_mix(0, sliced->entry) >> 32;
	uint64_t extra = scaled(sliced->whole, start, 0, 1ULL << 32);
	uint64_t before = scaled(value, sliced->done, extra, sliced->whole);

	sliced->done += worth;
	return scaled(value, sliced->done, extra, sliced->whole) - before;
}

bool op_slices_next(struct op_slices *slices, struct op_slice *slice)
{
	const struct op_result *result = slices->result;
	const struct op_profile *profile = &result->profile;
	struct op_series_row row;

	while (op_series_next(&slices->cursor, &row)) {
		struct op_sliced *sliced = &slices->samples.v[row.sample];

		if (!sliced->whole)
			continue;

		const struct op_result_entry *entry = &result->entries.v[sliced->entry - 1];

		*slice = (struct op_slice){
			.entry = entry,
			.time = row.time,
			.value = next_share(sliced, entry->value, row_worth(result, entry, &row)),
			.count = row.count,
			.peak = row.peak,
			.ns = row_ns(profile, &row),
		};
		return true;
	}
	while (slices->next_entry < result->entries.n) {
		const struct op_result_entry *entry = &result->entries.v[slices->next_entry++];
		const struct op_sample *sample = op_sample_at(profile, entry->sample);

		if (slices->samples.v[entry->sample].whole)
			continue;
		*slice = (struct op_slice){
			.entry = entry,
			.time = op_result_first_time(result) ?: sample->time,
			.value = entry->value,
			.count = sample->count,
			.peak = sample->peak,
			.ns = op_sample_ns(profile, sample),
		};
		return true;
	}
	return false;
}

struct op_grid op_result_grid(const struct op_result *result)
{
	struct op_grid grid = result->profile.series.grid;

	grid.step = result->profile.series.packed.size ?
			    op_round_step(op_max(result->profile.tick, grid.step)) :
			    0;
	return grid;
}
