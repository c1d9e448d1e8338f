// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf/readings.h"

enum {
	POSITION,
	READ_BY,
	N_WORDS,
	HAS_MOVED,
	HEADER_WORDS
};

static uint64_t *word_at(struct op_readings *readings, uint64_t at)
{
	return &readings->queue[at % OP_READINGS_WORDS];
}

void op_readings_add(struct op_readings *readings, const struct op_late_reading *reading,
		     const uint64_t *words)
{
	uint64_t at = readings->head, end = at + HEADER_WORDS + reading->n_words;

	/* Long chains leave half of the queue to the short ones of other processes. */
	if (end - readings->tail >
	    OP_READINGS_WORDS / (reading->n_words > OP_RECIPE_WORDS_MAX / 4 ? 2 : 1))
		return;
	*word_at(readings, at + POSITION) = reading->position;
	*word_at(readings, at + READ_BY) = reading->read_by;
	*word_at(readings, at + N_WORDS) = reading->n_words;
	*word_at(readings, at + HAS_MOVED) = reading->has_moved;
	for (uint64_t i = 0; i < reading->n_words; i++)
		*word_at(readings, at + HEADER_WORDS + i) = words[i];
	readings->head = end;
}

bool op_readings_take(struct op_readings *readings, struct op_late_reading *reading)
{
	uint64_t at = readings->tail;
	bool found = false;

	while (at < readings->shown && *word_at(readings, at + POSITION) <= reading->position) {
		found = *word_at(readings, at + POSITION) == reading->position;
		reading->read_by = *word_at(readings, at + READ_BY);
		reading->n_words = *word_at(readings, at + N_WORDS);
		reading->has_moved = *word_at(readings, at + HAS_MOVED);
		at += HEADER_WORDS;
		for (uint64_t i = 0; found && i < reading->n_words; i++)
			readings->taken[i] = *word_at(readings, at + i);
		at += reading->n_words;
	}
	readings->tail = at;
	return found;
}
