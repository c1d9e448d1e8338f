// SPDX-License-Identifier: GPL-2.0-or-later
/* The names of threads after notes were lost. The threads are this test's own. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <pthread.h>

#include "daemon/collect/tasks.h"
#include "libop/base/clock.h"

static struct op_images *images;
static struct op_tasks tasks;
static pthread_barrier_t barrier;
static uint32_t other_tid;

static int set_up(void **state)
{
	assert_null(op_images_create(NULL, &images));
	op_tasks_init(&tasks, images);
	return pthread_setname_np(pthread_self(), "real");
}

static int tear_down(void **state)
{
	op_tasks_deinit(&tasks);
	op_images_destroy(images);
	return 0;
}

static struct op_record record_now(enum op_record_type type, uint32_t tid)
{
	return (struct op_record){
		.type = type, .time = op_clock_ns(CLOCK_MONOTONIC), .tgid = getpid(), .tid = tid
	};
}

static const char *sampled_name(uint32_t tid)
{
	struct op_record record = record_now(OP_RECORD_SAMPLE, tid);
	struct op_thread *thread;

	assert_null(op_tasks_find(&tasks, &record, &thread));
	return thread->comm;
}

static void *be_other_thread(void *unused)
{
	other_tid = gettid();
	pthread_barrier_wait(&barrier);
	pthread_barrier_wait(&barrier);
	return NULL;
}

static void every_thread_of_a_process_is_named_again(void **state)
{
	pthread_t other;

	pthread_barrier_init(&barrier, NULL, 2);
	assert_int_equal(pthread_create(&other, NULL, be_other_thread, NULL), 0);
	pthread_barrier_wait(&barrier);
	assert_null(op_tasks_scan(&tasks, getpid()));
	assert_int_equal(pthread_setname_np(other, "renamed"), 0);
	op_tasks_mark_stale(&tasks);
	assert_string_equal(sampled_name(getpid()), "real");
	assert_string_equal(sampled_name(other_tid), "renamed");
	pthread_barrier_wait(&barrier);
	pthread_join(other, NULL);
}

/* One CPU's notes can go on while another's are being lost. */
static void a_note_from_during_the_loss_is_not_the_last_word(void **state)
{
	struct op_record exec = record_now(OP_RECORD_EXEC, getpid());

	exec.comm = "stale";
	op_tasks_mark_stale(&tasks);
	assert_null(op_tasks_note(&tasks, &exec));
	assert_string_equal(sampled_name(getpid()), "real");
}

static void a_note_from_after_the_loss_is_believed(void **state)
{
	op_tasks_mark_stale(&tasks);

	struct op_record exec = record_now(OP_RECORD_EXEC, getpid());

	exec.comm = "noted";
	assert_null(op_tasks_note(&tasks, &exec));
	assert_string_equal(sampled_name(getpid()), "noted");
}

/* The name is read from /proc before the mappings, and an exec can fall between the two. */
static void an_exec_that_the_mappings_cover_still_renames(void **state)
{
	struct op_record exec = record_now(OP_RECORD_EXEC, getpid());

	exec.comm = "noted";
	assert_null(op_tasks_scan(&tasks, getpid()));
	assert_null(op_tasks_note(&tasks, &exec));
	assert_string_equal(sampled_name(getpid()), "noted");
}

#define TASKS_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TASKS_TEST(every_thread_of_a_process_is_named_again),
		TASKS_TEST(a_note_from_during_the_loss_is_not_the_last_word),
		TASKS_TEST(a_note_from_after_the_loss_is_believed),
		TASKS_TEST(an_exec_that_the_mappings_cover_still_renames),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
