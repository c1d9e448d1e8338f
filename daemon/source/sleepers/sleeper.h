/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A sleeper is a thread that was found off its CPU: blocked, stopped, or waiting to run. */
#ifndef OP_DAEMON_SOURCE_SLEEPERS_SLEEPER_H
#define OP_DAEMON_SOURCE_SLEEPERS_SLEEPER_H

#include "daemon/source/record.h"

struct op_sleeper {
	struct op_sleeper *next;
	/* A switch out, with what is known so far. Its time is after the last reading. */
	struct op_record record;
	uint64_t asked_at; /* when the search that found it began */
	uint64_t switches; /* how often it has left a CPU, which tells one wait from the next */
	uint8_t word_size; /* if not 0, its registers come from /proc, along with its stack */
	uint8_t retries; /* how often its runtime's memory was too slow to give its frames */
	void *copy; /* all that the record's user stack points to; NULL until that is copied */
	size_t copy_bytes;
	uint64_t kernel_chain[];
};

/* A queue that owns its sleepers. A zeroed one is empty. */
struct op_sleepers {
	struct op_sleeper *first, *last;
};

static inline void op_sleeper_destroy(struct op_sleeper *sleeper)
{
	free(sleeper->copy);
	free(sleeper);
}

static inline void op_sleeper_drop_copy(struct op_sleeper *sleeper)
{
	free(sleeper->copy);
	sleeper->copy = NULL;
	sleeper->copy_bytes = 0;
	sleeper->record.sample.stack = (struct op_stack_copy){ 0 };
}

static inline void op_sleepers_push(struct op_sleepers *queue, struct op_sleeper *sleeper)
{
	sleeper->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = sleeper;
	queue->last = sleeper;
}

/* Returns NULL if there is none. */
static inline struct op_sleeper *op_sleepers_pop(struct op_sleepers *queue)
{
	struct op_sleeper *sleeper = queue->first;

	if (sleeper)
		queue->first = sleeper->next;
	return sleeper;
}

static inline void op_sleepers_move(struct op_sleepers *to, struct op_sleepers *from)
{
	while (from->first)
		op_sleepers_push(to, op_sleepers_pop(from));
}

static inline void op_sleepers_clear(struct op_sleepers *queue)
{
	while (queue->first)
		op_sleeper_destroy(op_sleepers_pop(queue));
}

#endif
