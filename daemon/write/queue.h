/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The one way from the collecting thread to the counting thread. Collecting never waits for
 * counting, which reads symbol tables and syncs the disk: past a limit, hits are counted as lost.
 */
#ifndef OP_DAEMON_WRITE_QUEUE_H
#define OP_DAEMON_WRITE_QUEUE_H

#include <pthread.h>

#include "daemon/write/hit.h"
#include "libop/kernel/kernel.h"
#include "libop/profile/stats.h"

/* What to do once a batch has been counted. */
struct op_writer_command {
	enum op_order_kind {
		OP_ORDER_NONE,
		OP_ORDER_COMMIT,
		OP_ORDER_DUMP,
		OP_ORDER_STATUS,
		OP_ORDER_RESET,
		OP_ORDER_SAVE,
		OP_ORDER_LOG, /* commit, and log the statistics */
		OP_ORDER_REOPEN, /* close the segment, and reopen the log */
		OP_ORDER_END,
	} kind;
	int client; /* to answer and close; or -1 */
	bool paused;
	char name[256]; /* to save as */
};

struct op_batch_note {
	size_t at; /* it came before the hit at this byte */
	struct op_kernel_code code; /* owns its name */
};

enum {
	OP_BATCH_BYTES = 256 << 10,
	OP_BATCH_SEEN = 256
};

struct op_batch {
	struct op_batch *next;
	uint64_t until; /* monotonic; every earlier record has been handed over */
	struct op_stats stats;
	struct op_writer_command order;
	OP_VEC(struct op_batch_note) notes;
	OP_VEC(struct op_image *) held; /* a reference to every image in its hits */
	struct op_image *seen[OP_BATCH_SEEN]; /* some of @held, by hash */
	size_t size;
	uint64_t hits[OP_BATCH_BYTES / sizeof(uint64_t)];
};

struct op_queue {
	pthread_mutex_t lock;
	pthread_cond_t arrived;
	struct op_batch *first, *last, *spare;
	size_t n_waiting, n_spare;
	struct op_batch *open; /* the collecting thread's own; never NULL */
};

op_must_check struct op_error *op_queue_init(struct op_queue *queue);
void op_queue_deinit(struct op_queue *queue);

/* For the collecting thread. */

/* Room for a hit of up to @size bytes, which op_queue_add() then keeps. NULL if there is none. */
struct op_hit *op_queue_room(struct op_queue *queue, size_t size);
void op_queue_add(struct op_queue *queue, const struct op_hit *room);
void op_queue_add_copy(struct op_queue *queue, const struct op_hit *hit);
op_must_check struct op_error *op_queue_add_note(struct op_queue *queue,
						 const struct op_kernel_code *code);

static inline void op_queue_count(struct op_queue *queue, enum op_stat stat, uint64_t count)
{
	queue->open->stats.n[stat] += count;
}

/* Hands the open batch over. Without an @order, it stays if too many are waiting. */
op_must_check struct op_error *op_queue_send(struct op_queue *queue, uint64_t until,
					     const struct op_writer_command *order);

/* For the counting thread. */

struct op_batch *op_queue_wait(struct op_queue *queue);
void op_queue_recycle(struct op_queue *queue, struct op_batch *batch);

#endif
