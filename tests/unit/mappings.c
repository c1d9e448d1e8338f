// SPDX-License-Identifier: GPL-2.0-or-later
/* When the daemon believes a mapping, and when it forgets one. The process is this test's own. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dlfcn.h>
#include <pthread.h>
#include <sys/mman.h>

#include "daemon/collect/capture.h"
#include "libop/base/clock.h"

#define PAGE 4096UL
#define UNUSED_AREA (1ULL << 40)
#define OTHER_PID (1 << 23) /* above any real one */

static struct op_images *images;
static struct op_tasks tasks;
static struct op_unwinder *unwinder;

static uint64_t now(void)
{
	return op_clock_ns(CLOCK_MONOTONIC);
}

static int set_up(void **state)
{
	assert_null(op_images_create(NULL, &images));
	assert_null(op_unwinder_create(&unwinder));
	op_tasks_init(&tasks, images);
	assert_null(op_tasks_scan(&tasks, getpid()));
	return 0;
}

static int tear_down(void **state)
{
	op_tasks_deinit(&tasks);
	op_unwinder_destroy(unwinder);
	op_images_destroy(images);
	return op_address_spaces_bytes() != 0;
}

static void note_page(uint32_t pid, uint64_t address, uint64_t time)
{
	const struct op_record note = {
		.type = OP_RECORD_MAP,
		.time = time,
		.tgid = pid,
		.tid = pid,
		.map = { .tgid = pid,
			 .tid = pid,
			 .start = address,
			 .size = PAGE,
			 .path = "//anon" },
	};

	assert_null(op_tasks_note(&tasks, &note));
}

static uint64_t map_page(void)
{
	void *page = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	assert_ptr_not_equal(page, MAP_FAILED);
	return (uintptr_t)page;
}

/* The hit lasts until the next call. */
static const struct op_hit *sample(uint32_t pid, uint64_t ip, uint64_t time)
{
	static uint64_t hit[64];
	struct op_record record = {
		.time = time, .tgid = pid, .tid = pid, .sample = { .ip = ip, .regs.word_size = 8 }
	};
	struct op_thread *thread;

	record.sample.regs.r[OP_REG_IP] = ip;
	assert_null(op_tasks_find(&tasks, &record, &thread));
	op_capture(tasks.images, unwinder, thread, &record, 4, (struct op_hit *)hit);
	return (struct op_hit *)hit;
}

static bool is_known(uint64_t ip, uint64_t time)
{
	return op_hit_user(sample(getpid(), ip, time))->image;
}

static void what_proc_shows_after_a_loss_applies_only_from_then_on(void **state)
{
	uint64_t noted = map_page(), unnoted = map_page();

	note_page(getpid(), noted, now());

	uint64_t before = now();

	op_tasks_mark_stale(&tasks);
	assert_false(is_known(unnoted, before));
	assert_false(is_known(noted, before));
	assert_int_equal(sample(getpid(), noted, before)->labels.end, OP_END_UNTRUSTED);
	assert_true(is_known((uintptr_t)is_known, before));
	assert_true(is_known((uintptr_t)getpid, before));
	assert_true(is_known(unnoted, now()));
	assert_int_equal(sample(getpid(), UNUSED_AREA, now())->labels.end, OP_END_UNMAPPED);
}

static void a_name_that_was_read_after_a_loss_applies_only_from_then_on(void **state)
{
	uint64_t before = now();

	assert_int_equal(pthread_setname_np(pthread_self(), "renamed"), 0);
	op_tasks_mark_stale(&tasks);
	assert_string_equal(sample(getpid(), 0, before)->labels.comm, "[unknown]");
	assert_string_equal(sample(getpid(), 0, now())->labels.comm, "renamed");
}

static void a_mapping_that_a_search_finds_applies_only_from_then_on(void **state)
{
	uint64_t before = now(), unnoted = map_page();

	assert_false(is_known(unnoted, before));
	assert_true(is_known(unnoted, now()));
}

static void dead_mappings_go_but_still_serve_older_samples(void **state)
{
	uint64_t live = map_page(), before = now();

	note_page(getpid(), live, before);
	for (uint64_t i = 0; i < 3000; i++)
		note_page(getpid(), UNUSED_AREA + 2 * i * PAGE, before);
	assert_true(is_known(UNUSED_AREA, before));
	assert_false(is_known(UNUSED_AREA, now()));
	assert_true(is_known(live, now()));
	assert_true(is_known((uintptr_t)getpid, now()));
}

static void a_few_dead_mappings_go_in_time(void **state)
{
	note_page(getpid(), UNUSED_AREA, now());
	op_tasks_sweep(&tasks, now());
	assert_true(is_known(UNUSED_AREA, now()));
	op_tasks_sweep(&tasks, now() + 11 * OP_NS_PER_S);
	assert_false(is_known(UNUSED_AREA, now()));
}

static void a_child_keeps_what_its_parent_unmaps_after_the_fork(void **state)
{
	const struct op_record fork = { .type = OP_RECORD_FORK,
					.time = now(),
					.tgid = OTHER_PID,
					.tid = OTHER_PID,
					.parent = { .tgid = getpid(), .tid = getpid() } };

	for (uint64_t i = 0; i < 3000; i++)
		note_page(getpid(), UNUSED_AREA + 2 * i * PAGE, fork.time);
	assert_null(op_tasks_note(&tasks, &fork));
	assert_false(is_known(UNUSED_AREA, now()));
	assert_non_null(op_hit_user(sample(OTHER_PID, UNUSED_AREA, now()))->image);
}

/* Here the library is loaded again by the time that the note is read, with the same inode number. */
static void a_library_that_is_gone_is_no_copy_of_the_one_before(void **state)
{
	void *library = dlopen("libanl.so.1", RTLD_NOW);
	op_cleanup(op_maps_close) struct op_maps_reader maps;

	assert_non_null(library);
	assert_true(op_maps_open(&maps, getpid(), getpid()));
	do
		assert_true(op_maps_next(&maps));
	while (!strstr(maps.map.path, "/libanl"));

	struct op_record note = { .type = OP_RECORD_MAP,
				  .time = now(),
				  .tgid = getpid(),
				  .tid = getpid(),
				  .map = maps.map };

	assert_null(op_tasks_note(&tasks, &note));
	assert_true(
		op_image_is_whole_elf(op_hit_user(sample(getpid(), maps.map.start, now()))->image));
	note.time = now();
	note.map.path = "/gone/other.so";
	note.map.major++; /* so that no way to open it leads to the same file */
	assert_null(op_tasks_note(&tasks, &note));
	assert_string_equal(
		op_image_path(op_hit_user(sample(getpid(), maps.map.start, now()))->image),
		"/gone/other.so");
	dlclose(library);
}

static void generated_code_in_the_gap_between_segments_is_no_copy(void **state)
{
	struct op_process *process = op_map_get(&tasks.processes, getpid());
	op_cleanup(op_maps_close) struct op_maps_reader maps;
	const uint64_t gap = UNUSED_AREA + (1ULL << 30);

	assert_true(op_maps_open(&maps, getpid(), getpid()));
	do
		assert_true(op_maps_next(&maps));
	while ((uintptr_t)is_known - maps.map.start >= maps.map.size);

	struct op_record note = { .type = OP_RECORD_MAP,
				  .time = now(),
				  .tgid = getpid(),
				  .tid = getpid(),
				  .map = maps.map };

	note.map.start = UNUSED_AREA;
	note.map.size = 2ULL << 30;
	assert_null(op_tasks_note(&tasks, &note));
	assert_ptr_equal(op_address_space_find(&process->space, gap)->image, process->exe);
	note_page(getpid(), gap, now());
	assert_ptr_equal(op_address_space_find(&process->space, gap)->image, process->space.jit);
}

static void a_process_that_keeps_replacing_text_gets_few_comparisons(void **state)
{
	struct op_process *process = op_map_get(&tasks.processes, getpid());
	uint64_t text = (uintptr_t)is_known & ~(PAGE - 1);

	/* The page still holds the text, so each comparison finds a copy. */
	note_page(getpid(), text, now());
	assert_ptr_equal(op_address_space_find(&process->space, text)->image, process->exe);
	op_ration_charge(&process->comparisons, OP_RATION_PARTS, 100 * OP_NS_PER_S);
	note_page(getpid(), text, now());
	assert_ptr_equal(op_address_space_find(&process->space, text)->image, process->space.jit);
}

static void the_process_with_most_mappings_pays_for_a_lack_of_memory(void **state)
{
	uint64_t live = map_page();

	note_page(getpid(), live, now());
	tasks.bytes_max = 256 << 10;
	for (uint64_t i = 0; i < 50000; i++) {
		note_page(OTHER_PID, UNUSED_AREA + 2 * i * PAGE, now());
		assert_in_range(op_address_spaces_bytes(), 1, 2 * tasks.bytes_max);
	}
	assert_int_equal(sample(OTHER_PID, UNUSED_AREA, now())->labels.end, OP_END_EVICTED);
	assert_true(is_known(live, now()));
}

static void many_processes_with_a_few_long_paths_pay_too(void **state)
{
	char path[4000];
	struct op_record note = { .type = OP_RECORD_MAP, .map = { .size = PAGE, .path = path } };
	uint64_t live = map_page();

	memset(path, 'x', sizeof(path) - 1);
	path[0] = '/';
	path[sizeof(path) - 1] = '\0';
	note_page(getpid(), live, now());
	tasks.bytes_max = 4 << 20;
	for (uint32_t i = 0; i < 4000; i++) {
		note.time = now();
		note.tgid = note.tid = note.map.tgid = note.map.tid = OTHER_PID + i / 20;
		note.map.start = UNUSED_AREA + i * PAGE;
		note.map.inode = i + 1;
		assert_null(op_tasks_note(&tasks, &note));
	}
	assert_in_range(op_images_bytes(images), 1, 2 * tasks.bytes_max);
	assert_true(is_known(live, now()));
}

#define TASKS_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TASKS_TEST(what_proc_shows_after_a_loss_applies_only_from_then_on),
		TASKS_TEST(a_name_that_was_read_after_a_loss_applies_only_from_then_on),
		TASKS_TEST(a_mapping_that_a_search_finds_applies_only_from_then_on),
		TASKS_TEST(dead_mappings_go_but_still_serve_older_samples),
		TASKS_TEST(a_few_dead_mappings_go_in_time),
		TASKS_TEST(a_child_keeps_what_its_parent_unmaps_after_the_fork),
		TASKS_TEST(a_library_that_is_gone_is_no_copy_of_the_one_before),
		TASKS_TEST(generated_code_in_the_gap_between_segments_is_no_copy),
		TASKS_TEST(a_process_that_keeps_replacing_text_gets_few_comparisons),
		TASKS_TEST(the_process_with_most_mappings_pays_for_a_lack_of_memory),
		TASKS_TEST(many_processes_with_a_few_long_paths_pay_too),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
