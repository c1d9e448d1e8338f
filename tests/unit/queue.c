// SPDX-License-Identifier: GPL-2.0-or-later
/* The queue between the collector thread and the writer thread, driven from both ends. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <semaphore.h>

#include "daemon/write/queue.h"

enum {
	IMAGES = 8,
	FRAMES_MAX = 40
};

/* cmocka's assertions work on the main thread only, so the consumer keeps a tally. */
struct tally {
	uint64_t hits, lost, notes, commands;
	uint64_t faults; /* anything that arrived out of order or changed */
};

static struct fixture {
	struct op_queue queue;
	struct op_images *images;
	struct op_image *mapped[IMAGES]; /* the producer's references */
	unsigned short seed[3];
	pthread_t consumer;
	sem_t start, command_done;
	struct tally sent, received;
} f;

/* A hit's time is its sequence number, and each frame's offset is made from it. */
static bool is_intact(const struct op_hit *hit)
{
	for (uint32_t i = 0; i < hit->n_user; i++) {
		const struct op_user_frame *frame = &op_hit_user(hit)[i];

		if (frame->offset != (hit->time << 32 | op_image_serial(frame->image)))
			return false;
	}
	return hit->labels.tag == op_image_serial(hit->labels.exe);
}

static void receive(const struct op_batch *batch, uint64_t *latest)
{
	size_t note = 0;

	for (size_t at = 0; at < batch->size;) {
		const struct op_hit *hit = (const void *)((const char *)batch->hits + at);

		/* A note is named after the hit that was added next. */
		for (; note < batch->notes.n && batch->notes.v[note].at <= at; note++) {
			uint64_t next = strtoull(batch->notes.v[note].code.name, NULL, 10);

			f.received.faults += next <= *latest || next > hit->time;
		}
		f.received.faults += hit->time <= *latest || !is_intact(hit);
		f.received.hits++;
		*latest = hit->time;
		at += op_hit_size(hit);
	}
	f.received.notes += batch->notes.n;
	f.received.lost += batch->stats.n[OP_STAT_LOST_BACKLOG];
}

static void *consume(void *data)
{
	uint64_t latest = 0;

	sem_wait(&f.start);
	for (enum op_writer_command_kind kind = OP_WRITER_NONE; kind != OP_WRITER_END;) {
		struct op_batch *batch = op_queue_wait(&f.queue);

		receive(batch, &latest);
		kind = batch->command.kind;
		if (kind != OP_WRITER_NONE) {
			/* By now, every hit before the command has arrived or been counted as lost. */
			f.received.faults += batch->until != f.received.hits + f.received.lost;
			f.received.commands++;
		}
		op_queue_recycle(&f.queue, batch);
		if (kind == OP_WRITER_DUMP)
			sem_post(&f.command_done);
	}
	return NULL;
}

static uint32_t random_below(uint32_t limit)
{
	return (uint32_t)nrand48(f.seed) % limit;
}

/* Once the producer has dropped an image, only the queue keeps it alive. */
static void replace_image(uint32_t i)
{
	if (f.mapped[i])
		op_image_put(f.mapped[i]);
	assert_null(op_images_jit(f.images, 1 << 23, 1 << 23, &f.mapped[i]));
}

static void add_hit(void)
{
	struct {
		struct op_hit hit;
		struct op_user_frame frames[FRAMES_MAX];
	} whole = {
		.hit = { .time = ++f.sent.hits, .count = 1, .n_user = 1 + random_below(FRAMES_MAX) }
	};

	whole.hit.labels.exe = f.mapped[random_below(IMAGES)];
	whole.hit.labels.tag = op_image_serial(whole.hit.labels.exe);
	for (uint32_t i = 0; i < whole.hit.n_user; i++) {
		whole.frames[i].image = f.mapped[random_below(IMAGES)];
		whole.frames[i].offset =
			whole.hit.time << 32 | op_image_serial(whole.frames[i].image);
	}
	op_queue_add_copy(&f.queue, &whole.hit);
}

static void add_note(void)
{
	char name[24];

	snprintf(name, sizeof(name), "%llu", (unsigned long long)f.sent.hits + 1);
	assert_null(op_queue_add_note(&f.queue, &(struct op_kernel_code){ .name = name }));
	f.sent.notes++;
}

static void send_command(enum op_writer_command_kind kind)
{
	assert_null(op_queue_send(&f.queue, f.sent.hits,
				  &(struct op_writer_command){ .kind = kind, .client = -1 }));
	f.sent.commands++;
}

static void finish_and_compare(void)
{
	send_command(OP_WRITER_END);
	assert_int_equal(pthread_join(f.consumer, NULL), 0);
	assert_int_equal(f.received.faults, 0);
	assert_int_equal(f.received.hits + f.received.lost, f.sent.hits);
	assert_int_equal(f.received.notes, f.sent.notes);
	assert_int_equal(f.received.commands, f.sent.commands);
}

static int set_up(void **state)
{
	f = (struct fixture){ .seed = { 4, 5, 6 } };
	sem_init(&f.start, 0, 0);
	sem_init(&f.command_done, 0, 0);
	assert_null(op_queue_init(&f.queue));
	assert_null(op_images_create(NULL, &f.images));
	for (uint32_t i = 0; i < IMAGES; i++)
		replace_image(i);
	return pthread_create(&f.consumer, NULL, consume, NULL);
}

static int tear_down(void **state)
{
	op_queue_deinit(&f.queue);
	for (uint32_t i = 0; i < IMAGES; i++)
		op_image_put(f.mapped[i]);
	op_images_destroy(f.images);
	return 0;
}

/* Waiting after every 50 steps keeps the queue below its limit, however the threads are scheduled. */
static void hits_notes_and_commands_arrive_whole_and_in_order(void **state)
{
	sem_post(&f.start);
	for (int step = 1; step <= 1000; step++) {
		for (uint32_t n = random_below(60); n; n--)
			add_hit();
		add_note();
		replace_image(random_below(IMAGES));
		if (step % 50 == 0) {
			send_command(OP_WRITER_DUMP);
			sem_wait(&f.command_done);
		} else if (random_below(4) == 0) {
			send_command(OP_WRITER_COMMIT);
		} else if (random_below(2) == 0) {
			assert_null(op_queue_send(&f.queue, f.sent.hits, NULL));
		}
	}
	finish_and_compare();
	assert_int_equal(f.received.lost, 0);
}

static void a_stalled_writer_costs_hits_but_no_command_and_the_queue_recovers(void **state)
{
	while (!f.queue.open->stats.n[OP_STAT_LOST_BACKLOG] && f.sent.hits < 1000000)
		add_hit();
	send_command(OP_WRITER_DUMP);
	sem_post(&f.start);
	sem_wait(&f.command_done);
	for (int i = 0; i < 5000; i++)
		add_hit();
	finish_and_compare();
	assert_int_equal(f.received.lost, 1);
}

/* The loop sends five times a second, so this is ten minutes with a few megabytes of hits. */
static void a_long_stall_costs_nothing_while_the_hits_fit(void **state)
{
	for (int sends = 0; sends < 3000; sends++) {
		add_hit();
		add_hit();
		assert_null(op_queue_send(&f.queue, f.sent.hits, NULL));
	}
	sem_post(&f.start);
	finish_and_compare();
	assert_int_equal(f.received.lost, 0);
}

#define THREADED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		THREADED(hits_notes_and_commands_arrive_whole_and_in_order),
		THREADED(a_stalled_writer_costs_hits_but_no_command_and_the_queue_recovers),
		THREADED(a_long_stall_costs_nothing_while_the_hits_fit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
