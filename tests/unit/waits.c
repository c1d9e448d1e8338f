// SPDX-License-Identifier: GPL-2.0-or-later
/* Waits, from their switches to the rows of a segment: each tick gets the time that passed in it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "daemon/collect/off_cpu.h"
#include "daemon/write/count.h"
#include "libop/image/ops.h"

#define MS OP_NS_PER_MS
#define TICK (100 * MS)

enum {
	TICKS = 200,
	TID = 7
};

static struct rig {
	struct op_settings settings;
	struct op_queue queue;
	struct op_off_cpu_tracker tracker;
	struct op_profile tables;
	struct op_aggregator aggregator;
	uint64_t truth[TICKS], waits;
	uint64_t counted[TICKS], count, truncated_ns;
} r;

static int set_up(void **state)
{
	r = (struct rig){ .tracker.queue = &r.queue };
	op_profile_init(&r.tables);
	assert_null(op_queue_init(&r.queue));
	assert_null(op_aggregator_init(&r.aggregator, &r.settings, &r.tables, TICK, NULL));
	return 0;
}

static int tear_down(void **state)
{
	op_off_cpu_discard(&r.tracker);
	op_queue_deinit(&r.queue);
	op_aggregator_deinit(&r.aggregator);
	op_profile_deinit(&r.tables);
	return 0;
}

static void switch_out(uint64_t time, bool stack)
{
	struct {
		struct op_hit hit;
		struct op_user_frame frame;
	} out = { .hit = { .time = time,
			   .weight = stack,
			   .labels = { .tid = TID, .end = stack ? OP_END_COMPLETE : OP_END_COPY },
			   .n_user = 1 } };

	assert_null(op_off_cpu_switch_out(&r.tracker, &out.hit, false));
}

static void wait_for(uint64_t from, uint64_t ns, bool stack)
{
	switch_out(from, stack);
	op_off_cpu_switch_in(&r.tracker, TID, from + ns);
	for (uint64_t tick = from / TICK; tick * TICK < from + ns; tick++)
		r.truth[tick] += op_min(from + ns, (tick + 1) * TICK) - op_max(from, tick * TICK);
	r.waits++;
}

static void count_all(void)
{
	op_off_cpu_flush(&r.tracker, TICKS * TICK);
	for (const struct op_batch *batch = r.queue.first; batch; batch = batch->next)
		op_count_batch(&r.aggregator, batch);
	op_count_batch(&r.aggregator, r.queue.open);
	op_table_each(const struct op_sample, row, &r.tables.samples) {
		assert_in_range(row->time, 0, TICKS * TICK - 1);
		r.counted[row->time / TICK] += row->weight;
		r.count += row->count;
		if (op_context_at(&r.tables, row->context)->end != OP_END_COMPLETE)
			r.truncated_ns += row->weight;
	}
}

static void check_ticks(uint64_t tolerance)
{
	uint64_t truth = 0, counted = 0;

	count_all();
	for (int tick = 0; tick < TICKS; tick++) {
		assert_in_range(r.counted[tick] + tolerance, r.truth[tick],
				r.truth[tick] + 2 * tolerance);
		truth += r.truth[tick];
		counted += r.counted[tick];
	}
	assert_int_equal(counted, truth);
	assert_int_equal(r.count, r.waits);
}

static void long_waits_fill_their_ticks(void **state)
{
	unsigned int seed = 1;

	for (uint64_t at = 1; at < 15000 * MS;) {
		uint64_t ns = 2 * MS + (uint64_t)rand_r(&seed) % (700 * MS);

		wait_for(at, ns, rand_r(&seed) % 4);
		at += ns + (uint64_t)rand_r(&seed) % (200 * MS);
	}
	wait_for(17000 * MS, 2000 * MS, true);
	check_ticks(1);
}

/* As on the perf source, only the first waits of each burst get a stack. */
static void short_waits_stay_in_their_bursts(void **state)
{
	for (uint64_t start = 1000 * MS; start < 16000 * MS; start += 1500 * MS)
		for (uint64_t i = 0; i < 4000; i++)
			wait_for(start + i * 50000, 40000, i < 128);
	check_ticks(10 * MS);
	/* Each burst but the last finds its stacks in the next. */
	assert_in_range(r.truncated_ns, 100 * MS, 200 * MS);
}

static void a_flush_cuts_a_wait_without_moving_its_time(void **state)
{
	switch_out(250 * MS, true);
	op_off_cpu_flush(&r.tracker, 420 * MS);
	op_off_cpu_switch_in(&r.tracker, TID, 610 * MS);
	count_all();
	assert_memory_equal(r.counted + 1,
			    ((uint64_t[]){ 0, 50 * MS, TICK, TICK, TICK, 10 * MS, 0 }),
			    7 * sizeof(uint64_t));
}

static uint64_t total_counted(void)
{
	uint64_t total = 0;

	count_all();
	for (int tick = 0; tick < TICKS; tick++)
		total += r.counted[tick];
	return total;
}

/* The thread is seen off its CPU, with a whole stack, by the search that began at @asked_at. */
static void find(uint64_t asked_at, uint64_t switches)
{
	struct {
		struct op_hit hit;
		struct op_user_frame frame;
	} seen = { .hit = { .weight = 1,
			    .labels = { .tid = TID, .end = OP_END_COMPLETE },
			    .n_user = 1 } };
	const struct op_found_wait found = { .asked_at = asked_at, .switches = switches };
	bool wants_more;

	if (op_off_cpu_expects(&r.tracker, TID, asked_at))
		assert_null(op_off_cpu_found(&r.tracker, &seen.hit, &found, &wants_more));
}

static void search_and_find(uint64_t asked_at, uint64_t switches)
{
	assert_null(op_off_cpu_expect(&r.tracker, TID, asked_at));
	find(asked_at, switches);
}

static void a_thread_that_wakes_during_the_search_gets_no_wait(void **state)
{
	assert_null(op_off_cpu_expect(&r.tracker, TID, 100 * MS));
	op_off_cpu_switch_in(&r.tracker, TID, 101 * MS);
	find(100 * MS, 5);
	assert_int_equal(total_counted(), 0);
}

static void a_wait_that_is_known_gains_a_stack_but_no_time(void **state)
{
	switch_out(50 * MS, false);
	search_and_find(100 * MS, 5);
	search_and_find(200 * MS, 5);
	op_off_cpu_switch_in(&r.tracker, TID, 350 * MS);
	assert_int_equal(total_counted(), 300 * MS);
	assert_int_equal(r.truncated_ns, 0);
}

static void a_wait_outlasts_a_loss_only_if_the_thread_never_ran(void **state)
{
	search_and_find(100 * MS, 5);
	op_off_cpu_lose(&r.tracker, 200 * MS);
	search_and_find(1000 * MS, 5);
	op_off_cpu_lose(&r.tracker, 1100 * MS);
	search_and_find(2000 * MS, 6);
	op_off_cpu_lose(&r.tracker, 2050 * MS);
	assert_int_equal(total_counted(), (1000 + 50) * MS);
}

enum {
	CROWD = 2000,
	CROWD_DEPTH = 900,
	CROWD_IMAGES = 200
};

static struct op_image images[CROWD_IMAGES];

/* Offsets of every length, some of which repeat. Each thread has its own. */
static void make_deep_hit(struct op_hit *hit, uint32_t tid)
{
	unsigned int seed = tid;

	*hit = (struct op_hit){
		.weight = 1, .labels.tid = tid, .n_kernel = tid % 3, .n_user = CROWD_DEPTH
	};
	for (uint32_t i = 0; i < hit->n_kernel; i++)
		op_hit_kernel(hit)[i] = -(uint64_t)rand_r(&seed);
	for (uint32_t i = 0; i < hit->n_user; i++) {
		struct op_user_frame *frame = &op_hit_user(hit)[i];
		uint64_t number = (uint64_t)rand_r(&seed);

		frame->image = i % 7 ? images : i % 2 ? NULL : &images[number % CROWD_IMAGES];
		frame->offset = i % 9 ? number % 3000 : UINT64_MAX >> number % 64;
	}
}

static size_t check_deep_hits(const struct op_batch *batch, struct op_hit *expected)
{
	size_t n = 0;

	for (size_t at = 0; at < batch->size; at += op_hit_size(expected), n++) {
		const struct op_hit *hit = (const void *)((const char *)batch->hits + at);

		make_deep_hit(expected, hit->labels.tid);
		assert_int_equal(hit->weight, 50 * MS);
		assert_int_equal(op_hit_size(hit), op_hit_size(expected));
		assert_memory_equal(hit + 1, expected + 1, op_hit_size(hit) - sizeof(*hit));
	}
	return n;
}

/* As they are, these stacks would take almost twice the room that the queue has. */
static void a_crowd_of_deep_waits_is_kept_small_and_whole(void **state)
{
	op_auto_free struct op_hit *hit = malloc(op_hit_size_for(2, CROWD_DEPTH));
	op_auto_free struct op_batch *unpacked = malloc(sizeof(*unpacked));
	size_t n = 0;

	for (int i = 0; i < CROWD_IMAGES; i++)
		images[i].references = 1;
	for (uint32_t tid = 1; tid <= CROWD; tid++) {
		make_deep_hit(hit, tid);
		assert_null(op_off_cpu_switch_out(&r.tracker, hit, false));
	}
	assert_in_range(r.tracker.plain_bytes + r.tracker.packed_bytes, 1, CROWD * CROWD_DEPTH * 5);
	op_off_cpu_flush(&r.tracker, 50 * MS);
	op_off_cpu_discard(&r.tracker);
	assert_null(op_queue_send(&r.queue, 0, NULL));
	op_queue_close(&r.queue);
	for (struct op_batch *batch; (batch = op_queue_wait(&r.queue));) {
		n += check_deep_hits(batch, hit);
		for (size_t done = 0; done < batch->packed.n; n += check_deep_hits(unpacked, hit))
			done = op_batch_unpack(batch, done, unpacked);
		op_queue_recycle(&r.queue, batch);
	}
	assert_int_equal(n, CROWD);
	assert_int_equal(r.queue.packer.live_bytes, 0);
	for (int i = 0; i < CROWD_IMAGES; i++)
		assert_int_equal(images[i].references, 1);
}

#define RIGGED(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		RIGGED(long_waits_fill_their_ticks),
		RIGGED(short_waits_stay_in_their_bursts),
		RIGGED(a_crowd_of_deep_waits_is_kept_small_and_whole),
		RIGGED(a_thread_that_wakes_during_the_search_gets_no_wait),
		RIGGED(a_wait_that_is_known_gains_a_stack_but_no_time),
		RIGGED(a_wait_outlasts_a_loss_only_if_the_thread_never_ran),
		RIGGED(a_flush_cuts_a_wait_without_moving_its_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
