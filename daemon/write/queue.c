// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/write/queue.h"

#include <stddef.h>

#include "libop/base/hash.h"

enum {
	WAITING_MAX = (16 << 20) / OP_BATCH_BYTES,
	SPARE_MAX = 4,
	PACKED_PER_BATCH = 1024
};

static void clear_batch(struct op_batch *batch)
{
	op_vec_each(note, &batch->notes)
		free((char *)note->code.name);
	op_vec_each(image, &batch->held)
		op_image_put(*image);
	op_vec_each(hit, &batch->packed) {
		op_hit_release(&hit->head);
		op_packed_put(hit->frames);
	}
	op_vec_each(process, &batch->processes)
		op_process_info_put(*process);
	batch->packed.n = batch->processes.n = 0;
	batch->notes.n = batch->held.n = batch->size = 0;
	batch->stats = (struct op_stats){ 0 };
	memset(batch->seen, 0, sizeof(batch->seen));
}

static void destroy_all(struct op_batch *batch)
{
	for (struct op_batch *next; batch; batch = next) {
		next = batch->next;
		clear_batch(batch);
		op_vec_deinit(&batch->notes);
		op_vec_deinit(&batch->packed);
		op_vec_deinit(&batch->held);
		op_vec_deinit(&batch->processes);
		free(batch);
	}
}

/* The caller holds the lock, unless no other thread uses the queue yet. */
static struct op_batch *get_empty_batch(struct op_queue *queue)
{
	struct op_batch *batch = queue->spare ?: malloc(sizeof(*batch));

	if (queue->spare) {
		queue->spare = batch->next;
		queue->n_spare--;
		batch->next = NULL;
	} else if (batch) {
		memset(batch, 0, offsetof(struct op_batch, hits));
	}
	return batch;
}

struct op_error *op_queue_init(struct op_queue *queue)
{
	*queue = (struct op_queue){ .lock = PTHREAD_MUTEX_INITIALIZER,
				    .arrived = PTHREAD_COND_INITIALIZER };
	queue->open = get_empty_batch(queue);
	return queue->open ? NULL : op_error_nomem();
}

void op_queue_deinit(struct op_queue *queue)
{
	destroy_all(queue->first);
	destroy_all(queue->spare);
	destroy_all(queue->open);
	op_packer_deinit(&queue->packer);
}

struct op_error *op_queue_send(struct op_queue *queue, uint64_t until,
			       const struct op_writer_command *command)
{
	struct op_batch *batch = queue->open, *fresh = NULL;

	batch->until = until;
	batch->command = command ? *command : (struct op_writer_command){ .client = -1 };
	pthread_mutex_lock(&queue->lock);
	/* A batch that is sent only for the time's sake may as well fill up while the writer is busy. */
	if (command || queue->n_waiting < (until ? 1 : WAITING_MAX))
		fresh = get_empty_batch(queue);
	if (fresh) {
		*(queue->first ? &queue->last->next : &queue->first) = batch;
		queue->last = batch;
		queue->n_waiting++;
		queue->open = fresh;
	}
	pthread_mutex_unlock(&queue->lock);
	if (fresh)
		pthread_cond_signal(&queue->arrived);
	return command && !fresh ? op_error_nomem() : NULL;
}

void op_queue_close(struct op_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->closed = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->arrived);
}

struct op_hit *op_queue_reserve(struct op_queue *queue, size_t size)
{
	if (OP_BATCH_BYTES - queue->open->size < size)
		op_ignore_error(op_queue_send(queue, 0, NULL));
	if (OP_BATCH_BYTES - queue->open->size < size)
		return NULL;
	return (struct op_hit *)((char *)queue->open->hits + queue->open->size);
}

/* Takes a reference to @image for the batch, unless the batch is known to have one. */
static void hold_image(struct op_batch *batch, struct op_image *image)
{
	struct op_image **seen = &batch->seen[op_hash_mix(0, (uintptr_t)image) >> 56];

	if (image && *seen != image)
		batch->held.v[batch->held.n++] = *seen = op_image_get(image);
}

void op_queue_add(struct op_queue *queue, const struct op_hit *room)
{
	struct op_batch *batch = queue->open;
	const struct op_user_frame *user = op_hit_user(room);

	if (!op_vec_reserve(&batch->held, room->n_user + 1) ||
	    !op_vec_reserve(&batch->processes, 1)) {
		op_queue_count(queue, OP_STAT_LOST_BACKLOG, room->count);
		return;
	}
	if (!batch->processes.n ||
	    batch->processes.v[batch->processes.n - 1] != room->labels.process)
		batch->processes.v[batch->processes.n++] =
			op_process_info_get(room->labels.process);
	hold_image(batch, room->labels.exe);
	for (uint32_t i = 0; i < room->n_user; i++)
		if (op_starts_image(user, i))
			hold_image(batch, user[i].image);
	batch->size += op_hit_size(room);
}

void op_queue_add_copy(struct op_queue *queue, const struct op_hit *hit)
{
	struct op_hit *room = op_queue_reserve(queue, op_hit_size(hit));

	if (room)
		op_queue_add(queue, memcpy(room, hit, op_hit_size(hit)));
	else
		op_queue_count(queue, OP_STAT_LOST_BACKLOG, hit->count);
}

bool op_queue_add_packed(struct op_queue *queue, const struct op_hit *head,
			 struct op_packed_frames *frames)
{
	if (queue->open->packed.n == PACKED_PER_BATCH)
		op_ignore_error(op_queue_send(queue, 0, NULL));

	struct op_batch *batch = queue->open;

	if (batch->packed.n == PACKED_PER_BATCH || !op_vec_reserve(&batch->packed, 1))
		return false;
	op_hit_hold(head);
	batch->packed.v[batch->packed.n++] =
		(struct op_packed_hit){ .head = *head, .frames = op_packed_get(frames) };
	return true;
}

struct op_error *op_queue_add_note(struct op_queue *queue, const struct op_kernel_code *code)
{
	struct op_batch *batch = queue->open;
	struct op_batch_note note = { .at = batch->size, .code = *code };

	OP_TRY_ALLOC(op_vec_reserve(&batch->notes, 1));
	note.code.name = strdup(code->name ?: "");
	OP_TRY_ALLOC(note.code.name);
	batch->notes.v[batch->notes.n++] = note;
	return NULL;
}

struct op_batch *op_queue_wait(struct op_queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	while (!queue->first && !queue->closed)
		pthread_cond_wait(&queue->arrived, &queue->lock);

	struct op_batch *batch = queue->first;

	if (batch) {
		queue->first = op_take(batch->next);
		queue->n_waiting--;
	}
	pthread_mutex_unlock(&queue->lock);
	return batch;
}

size_t op_batch_unpack(const struct op_batch *batch, size_t first, struct op_batch *into)
{
	memset(into, 0, offsetof(struct op_batch, hits));
	for (; first < batch->packed.n; first++) {
		const struct op_packed_hit *packed = &batch->packed.v[first];
		struct op_hit *hit = (struct op_hit *)((char *)into->hits + into->size);

		if (op_packed_hit_size(packed->frames) > OP_BATCH_BYTES - into->size)
			break;
		*hit = packed->head;
		op_packed_unpack(packed->frames, hit);
		into->size += op_hit_size(hit);
	}
	return first;
}

void op_queue_recycle(struct op_queue *queue, struct op_batch *batch)
{
	clear_batch(batch);
	pthread_mutex_lock(&queue->lock);
	if (queue->n_spare < SPARE_MAX) {
		batch->next = queue->spare;
		queue->spare = op_take(batch);
		queue->n_spare++;
	}
	pthread_mutex_unlock(&queue->lock);
	destroy_all(batch);
}
