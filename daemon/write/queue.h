/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The only channel from the collecting thread to the writer thread. The writer reads symbol tables
 * and syncs the disk, so the collecting thread never waits for it: when the queue is full, hits are
 * counted as lost.
 */
#ifndef OP_DAEMON_WRITE_QUEUE_H
#define OP_DAEMON_WRITE_QUEUE_H

#include <pthread.h>

#include "daemon/write/packed.h"
#include "libop/kernel/kernel.h"
#include "libop/profile/stats.h"

/* What the writer thread does after it has counted a batch. */
struct op_writer_command {
	enum op_writer_command_kind {
		OP_WRITER_NONE,
		OP_WRITER_COMMIT,
		OP_WRITER_DUMP,
		OP_WRITER_STATUS,
		OP_WRITER_RESET,
		OP_WRITER_SAVE,
		OP_WRITER_LOG, /* commit, and log the statistics */
		OP_WRITER_REOPEN, /* close the segment, and reopen the log */
		OP_WRITER_END,
	} kind;
	int client; /* a socket to reply on and then close; or -1 */
	bool paused;
	char name[256]; /* the session's new name, for OP_WRITER_SAVE */
};

/* Whether the collecting thread queues all that it holds back, ahead of such a command. */
static inline bool op_command_flushes(enum op_writer_command_kind kind)
{
	return kind != OP_WRITER_NONE && kind != OP_WRITER_STATUS;
}

/* A change to the kernel's code, such as a module or a BPF program being loaded. */
struct op_batch_note {
	size_t at; /* it applies from the hit at this byte offset on */
	struct op_kernel_code code; /* owns its name */
};

/* A hit whose frames lie outside the batch. */
struct op_packed_hit {
	struct op_hit head; /* it has no frames of its own, and holds its labels */
	struct op_packed_frames *frames;
};

enum {
	OP_BATCH_BYTES = 256 << 10,
	OP_BATCH_SEEN = 256
};

struct op_batch {
	struct op_batch *next;
	uint64_t until; /* monotonic; every earlier record has been handed over */
	struct op_stats stats;
	struct op_writer_command command;
	OP_VEC(struct op_batch_note) notes;
	OP_VEC(struct op_packed_hit) packed;
	OP_VEC(struct op_image *) held; /* a reference to every image in its hits */
	OP_VEC(struct op_process_info *) processes; /* and to every process */
	struct op_image *seen[OP_BATCH_SEEN]; /* a hash cache of @held, to avoid most duplicates */
	size_t size;
	uint64_t hits[OP_BATCH_BYTES / sizeof(uint64_t)];
};

struct op_queue {
	pthread_mutex_t lock;
	pthread_cond_t arrived;
	struct op_batch *first, *last, *spare;
	size_t n_waiting, n_spare;
	bool closed;
	/* The batch being filled. Only the collecting thread uses it, and it is never NULL. */
	struct op_batch *open;
	struct op_packer packer;
};

op_must_check struct op_error *op_queue_init(struct op_queue *queue);
void op_queue_deinit(struct op_queue *queue);

/* The collecting thread calls the following. */

/*
 * Returns space for a hit of up to @size bytes, or NULL if the queue is full. The caller builds the
 * hit there and calls op_queue_add(), or else the space is reused.
 */
struct op_hit *op_queue_reserve(struct op_queue *queue, size_t size);
void op_queue_add(struct op_queue *queue, const struct op_hit *room);
void op_queue_add_copy(struct op_queue *queue, const struct op_hit *hit);
/* Adds the hit made of the frameless @head and of @frames. Returns false if the queue is full. */
bool op_queue_add_packed(struct op_queue *queue, const struct op_hit *head,
			 struct op_packed_frames *frames);
op_must_check struct op_error *op_queue_add_note(struct op_queue *queue,
						 const struct op_kernel_code *code);

static inline void op_queue_count(struct op_queue *queue, enum op_stat stat, uint64_t count)
{
	queue->open->stats.n[stat] += count;
}

static inline void op_queue_count_times(struct op_queue *queue, uint32_t event,
					const struct op_counter_times *times)
{
	op_counter_times_add(&queue->open->stats.times[event], times);
}

/*
 * Hands the open batch to the writer thread. @until is 0 if that is because the batch is full.
 *
 * Without a @command, a full batch stays open if the queue is full, and any other if one is waiting
 * already: nearly empty batches would use up the queue within seconds of a stall. Fails only if
 * there is no memory to send a command.
 */
op_must_check struct op_error *op_queue_send(struct op_queue *queue, uint64_t until,
					     const struct op_writer_command *command);
/* Says that no more batches will come. */
void op_queue_close(struct op_queue *queue);

/* The writer thread calls the following. */

/* Returns NULL if the queue is closed and empty. */
struct op_batch *op_queue_wait(struct op_queue *queue);
/*
 * Fills @into with the packed hits of @batch from index @first on, as far as they fit. Returns the
 * index of the first that is left. @into holds no references, so @batch must outlive its use.
 */
size_t op_batch_unpack(const struct op_batch *batch, size_t first, struct op_batch *into);
void op_queue_recycle(struct op_queue *queue, struct op_batch *batch);

#endif
