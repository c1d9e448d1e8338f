/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a follower has read for the records of one ring, on its way to the collecting thread. */
#ifndef OP_DAEMON_SOURCE_PERF_READINGS_H
#define OP_DAEMON_SOURCE_PERF_READINGS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "module/uapi.h"

#define OP_READINGS_WORDS (8 * OP_RECIPE_WORDS_MAX)

struct op_late_reading {
	uint64_t position; /* of its record in the ring */
	uint64_t read_by; /* the time at which it was complete */
	uint64_t n_words;
	bool has_moved; /* the thread had run on by then, though not to sleep */
};

/* A queue with one writer and one reader. A zeroed one is empty. */
struct op_readings {
	_Atomic uint64_t head, tail;
	uint64_t shown; /* the reader goes no further; it sets this from @head */
	uint64_t queue[OP_READINGS_WORDS];
	uint64_t taken[OP_RECIPE_WORDS_MAX];
};

/* A reading that does not fit is dropped. Positions must rise. */
void op_readings_add(struct op_readings *readings, const struct op_late_reading *reading,
		     const uint64_t *words);
/* Drops those before @reading->position. If there is one at it, its words go to @readings->taken. */
bool op_readings_take(struct op_readings *readings, struct op_late_reading *reading);

#endif
