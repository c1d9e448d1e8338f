// SPDX-License-Identifier: GPL-2.0-or-later
/* The images of generated code, with this process in the part of the runtime. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>

#include "libop/arch/native.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/vec.h"
#include "libop/image/anonymous.h"

#define CODE 0x7000000

static struct op_images *images;
static struct op_image *image;
static int dump;
static char dump_path[64];
static OP_VEC(pid_t) children;

static uint64_t now(void)
{
	return op_clock_ns(CLOCK_MONOTONIC);
}

static void append(int fd, struct op_buffer *bytes)
{
	assert_true(op_write_all(fd, bytes->data, bytes->size));
	op_buffer_deinit(bytes);
}

static void start_dump(void)
{
	static const uint32_t header[10] = { 0x4a695444, 1, 40 };
	struct op_image *none;
	struct stat st;

	snprintf(dump_path, sizeof(dump_path), "/tmp/jit-%d.dump", getpid());
	dump = open(dump_path, O_WRONLY | O_CREAT | O_TRUNC, 0600);
	assert_true(op_write_all(dump, header, sizeof(header)));
	assert_int_equal(fstat(dump, &st), 0);
	assert_null(op_images_open(images,
				   &(struct op_map_desc){ .tgid = getpid(),
							  .tid = getpid(),
							  .major = major(st.st_dev),
							  .minor = minor(st.st_dev),
							  .inode = st.st_ino,
							  .path = dump_path },
				   &none));
}

static void put_record_header(struct op_buffer *b, uint32_t type, size_t size)
{
	op_put_uint(b, type, 4);
	op_put_uint(b, 16 + size, 4);
	op_put_uint(b, now(), 8);
}

/* The text @eh_frame stands for the section, and may be NULL. */
static void load(uint64_t start, uint64_t size, const char *name, const char *eh_frame)
{
	struct op_buffer b = { 0 };

	if (eh_frame) {
		put_record_header(&b, 4, 24 + strlen(eh_frame) + 3);
		op_put_uint(&b, strlen(eh_frame) + 3, 8);
		op_put_uint(&b, 3, 8);
		op_put_uint(&b, 0, 8);
		op_put_format(&b, "%shdr", eh_frame);
	}
	put_record_header(&b, 0, 40 + strlen(name) + 1);
	op_put_uint(&b, 0, 8);
	op_put_uint(&b, start, 8);
	op_put_uint(&b, start, 8);
	op_put_uint(&b, size, 8);
	op_put_uint(&b, 0, 8);
	op_put_string(&b, name);
	append(dump, &b);
}

static const char *eh_frame_at(struct op_image *of, uint64_t address, uint64_t time)
{
	op_auto_buffer struct op_buffer bytes = { 0 };
	struct op_jit_unwind function;
	static char text[32];

	if (!op_jit_unwind_info(of, address, time, &function))
		return "none";
	assert_true(op_jit_eh_frame(&function, &bytes));
	snprintf(text, sizeof(text), "%s", bytes.data);
	return text;
}

static void unwind_records_belong_to_the_function_of_their_time(void **state)
{
	struct op_jit_unwind first, second;

	assert_string_equal(eh_frame_at(image, CODE, now()), "none");
	start_dump();

	uint64_t before = now();

	load(CODE, 11, "a", "rules of a");
	load(CODE + 32, 8, "plain", NULL);
	load(CODE + 64, 8, "header only", "");

	uint64_t early = now();

	assert_true(op_jit_unwind_info(image, CODE + 10, early, &first));
	assert_int_equal(first.start, CODE);
	assert_int_equal(first.size, 11);
	assert_int_equal(first.eh_frame_address, CODE + 16);
	assert_string_equal(eh_frame_at(image, CODE, before), "none");
	assert_string_equal(eh_frame_at(image, CODE + 11, early), "none");
	assert_string_equal(eh_frame_at(image, CODE + 32, early), "none");
	assert_string_equal(eh_frame_at(image, CODE + 64, early), "none");

	load(CODE, 11, "b", "rules of b");
	assert_true(op_jit_unwind_info(image, CODE, now(), &second));
	assert_true(first.id != second.id);
	assert_string_equal(eh_frame_at(image, CODE, now()), "rules of b");
	assert_string_equal(eh_frame_at(image, CODE, early), "rules of a");

	load(CODE, 11, "c", NULL);
	assert_string_equal(eh_frame_at(image, CODE, now()), "none");
}

static void no_unwind_record_is_served_until_the_backlog_is_read(void **state)
{
	int calls = 0;

	start_dump();
	load(CODE, 8, "old", "old rules");
	for (int i = 0; i < 30000; i++)
		load(CODE + 64 + 64 * i, 8, "other", NULL);
	load(CODE, 8, "new", "new rules");
	while (!strcmp(eh_frame_at(image, CODE, now()), "none"))
		assert_true(++calls < 10);
	assert_true(calls > 0);
	assert_string_equal(eh_frame_at(image, CODE, now()), "new rules");
}

/* Whether the session would get the code of a jitdump that says it is for @machine. */
static bool has_code_for(uint32_t machine)
{
	op_auto_buffer struct op_buffer code = { 0 };
	struct op_buffer b = { 0 };
	struct op_function function;

	start_dump();
	assert_int_equal(pwrite(dump, &machine, sizeof(machine), 12), sizeof(machine));
	put_record_header(&b, 0, 40 + sizeof("f") + 4);
	op_put_bytes(&b, (uint64_t[]){ 0, CODE, CODE, 4, 0 }, 40);
	op_put_bytes(&b, "f\0code", sizeof("f") + 4);
	append(dump, &b);
	assert_true(op_image_function(image, op_image_jit_offset(image, CODE, now()), &function));
	return op_image_code(image, &function, &code);
}

static void code_for_the_machine_of_the_image_is_saved(void **state)
{
	assert_int_equal(op_image_ident(image)->machine, op_arch_machine(sizeof(long)));
	assert_true(has_code_for(op_arch_machine(sizeof(long))));
}

static void code_for_another_machine_is_not_saved(void **state)
{
	assert_false(has_code_for(op_arch_machine(sizeof(uint32_t))));
}

/* A process that only waits, and whose files this one writes. */
static pid_t start_child(void)
{
	pid_t pid = fork();

	assert_true(pid >= 0);
	if (!pid)
		_exit(pause());
	assert_null(op_vec_push(&children, pid));
	return pid;
}

static FILE *open_map(pid_t pid)
{
	FILE *map = fopen(op_short_path("/tmp/perf-%d.map", pid), "a");

	assert_non_null(map);
	return map;
}

/* Returns once the line is older than its mtime can be wrong by. */
static void list(pid_t pid, uint64_t start, const char *name)
{
	op_auto_fclose FILE *map = open_map(pid);

	fprintf(map, "%" PRIx64 " 20 %s\n", start, name);
	fflush(map);
	usleep(25000);
}

static void list_many(pid_t pid, uint64_t start, uint64_t stride, int n)
{
	op_auto_fclose FILE *map = open_map(pid);

	for (int i = 0; i < n; i++)
		fprintf(map, "%" PRIx64 " 20 f%d\n", start + stride * i, i);
	fflush(map);
	usleep(25000);
}

static const char *name_at(struct op_image *of, uint64_t address, uint64_t time)
{
	struct op_function function;

	return op_image_function(of, op_image_jit_offset(of, address, time), &function) ?
		       function.name :
		       "none";
}

static struct op_image *image_of(pid_t pid)
{
	struct op_image *made;

	assert_null(op_images_jit(images, pid, pid, &made));
	return made;
}

static struct op_image *fork_of(struct op_image *parent, pid_t *pid)
{
	struct op_image *made;

	*pid = start_child();
	assert_null(op_images_jit_fork(images, parent, *pid, *pid, now(), &made));
	usleep(25000);
	return made;
}

static void a_live_function_outlasts_any_number_of_listings_on_its_page(void **state)
{
	list(getpid(), CODE, "live");
	list_many(getpid(), CODE + 32, 0, 100000);
	assert_string_equal(name_at(image, CODE, now()), "live");
	assert_string_equal(name_at(image, CODE + 32, now()), "f99999");
}

static void names_outlast_the_limit_of_memory(void **state)
{
	list(getpid(), CODE, "hot");
	list(getpid(), CODE + 4096, "cold");

	uint64_t hot = op_image_jit_offset(image, CODE, now());

	list_many(getpid(), 2 * CODE, 32, 400000);
	assert_int_equal(op_image_jit_offset(image, CODE, now()), hot);
	assert_string_equal(name_at(image, CODE, now()), "hot");
	assert_string_equal(name_at(image, CODE + 4096, now()), "cold");
	assert_string_equal(name_at(image, 2 * CODE + 32 * 399999, now()), "f399999");
	list(getpid(), CODE + 8192, "new");
	assert_string_equal(name_at(image, CODE + 8192, now()), "new");
}

static void busy_runtimes_cost_another_no_name(void **state)
{
	struct op_image *busy[5];

	for (size_t i = 0; i < OP_ARRAY_SIZE(busy); i++) {
		pid_t pid = start_child();

		busy[i] = image_of(pid);
		list_many(pid, 2 * CODE, 32, 100000);
		assert_string_equal(name_at(busy[i], 2 * CODE + 32 * i * 20000, now()),
				    op_short_path("f%zu", i * 20000));
	}
	list(getpid(), CODE, "modest");
	assert_string_equal(name_at(image, CODE, now()), "modest");
	for (size_t i = 0; i < OP_ARRAY_SIZE(busy); i++) {
		assert_string_equal(name_at(busy[i], 2 * CODE + 32 * 5000, now()), "f5000");
		op_image_put(busy[i]);
	}
}

static void a_child_has_the_code_of_the_moment_of_its_fork(void **state)
{
	pid_t pid, grandchild_pid;

	list(getpid(), CODE, "kept");
	list(getpid(), CODE + 32, "replaced by the child");
	list(getpid(), CODE + 64, "replaced by the parent");
	assert_string_equal(name_at(image, CODE, now()), "kept");

	struct op_image *child = fork_of(image, &pid);
	uint64_t early = now();

	assert_string_equal(name_at(image, CODE, now()), "kept");
	list(getpid(), CODE + 64, "the parent's");
	list(getpid(), CODE + 96, "the parent's alone");
	list(pid, CODE + 32, "the child's");

	struct op_image *grandchild = fork_of(child, &grandchild_pid);

	assert_string_equal(name_at(grandchild, CODE, now()), "kept");
	assert_string_equal(name_at(grandchild, CODE + 32, now()), "the child's");
	assert_string_equal(name_at(child, CODE + 32, early), "replaced by the child");
	assert_string_equal(name_at(child, CODE + 32, now()), "the child's");
	assert_string_equal(name_at(child, CODE + 64, now()), "replaced by the parent");
	assert_string_equal(name_at(child, CODE + 96, now()), "none");
	assert_string_equal(name_at(image, CODE + 32, now()), "replaced by the child");
	op_image_put(child);
	op_image_put(grandchild);
}

static void a_child_that_was_running_already_has_its_parents_code(void **state)
{
	list(getpid(), CODE, "inherited");

	struct op_image *child = image_of(start_child());

	assert_string_equal(name_at(child, CODE, now()), "inherited");
	op_image_put(child);
}

static void a_child_has_the_unwind_records_of_the_moment_of_its_fork(void **state)
{
	pid_t pid;

	start_dump();
	load(CODE, 8, "a", "rules of a");

	struct op_image *child = fork_of(image, &pid);

	load(CODE, 8, "b", "rules of b");
	assert_string_equal(eh_frame_at(child, CODE, now()), "rules of a");
	assert_string_equal(name_at(child, CODE, now()), "a");
	op_image_put(child);
}

static void a_map_does_not_name_the_program_on_the_other_side_of_an_exec(void **state)
{
	uint64_t before = now();

	list(getpid(), CODE, "old");
	op_images_jit_exec(images, getpid(), now());

	struct op_image *next = image_of(getpid());

	assert_string_equal(name_at(next, CODE, now()), "none");
	usleep(25000);
	list(getpid(), CODE + 32, "new");
	assert_string_equal(name_at(next, CODE + 32, now()), "new");
	assert_string_equal(name_at(image, CODE + 32, before), "none");
	op_image_put(next);
}

static void lines_are_dated_while_the_writer_thread_is_busy(void **state)
{
	uint64_t times[2];

	list(getpid(), CODE, "f0");
	op_jit_note_sample(image, now());
	/* Only the watching thread can date the middle line, so give it time whatever the load. */
	for (int i = 0; i < 2; i++) {
		usleep(400000);
		times[i] = now();
		usleep(400000);
		list(getpid(), CODE, op_short_path("f%d", i + 1));
	}
	for (int i = 0; i < 2; i++)
		assert_string_equal(name_at(image, CODE, times[i]), op_short_path("f%d", i));
}

static void a_very_long_line_costs_only_the_end_of_its_name(void **state)
{
	char name[40000] = "";

	memset(name, 'x', sizeof(name) - 1);
	list(getpid(), CODE, name);
	list(getpid(), CODE + 32, "next");
	assert_int_equal(strlen(name_at(image, CODE, now())), 4096);
	assert_string_equal(name_at(image, CODE + 32, now()), "next");
}

static int set_up(void **state)
{
	dump = -1;
	unlink(op_short_path("/tmp/perf-%d.map", getpid()));
	return op_failed(op_images_create(NULL, &images)) ||
	       op_failed(op_images_jit(images, getpid(), getpid(), &image));
}

static int tear_down(void **state)
{
	if (dump >= 0)
		unlink(dump_path);
	op_closep(&dump);
	unlink(op_short_path("/tmp/perf-%d.map", getpid()));
	op_vec_each(pid, &children) {
		unlink(op_short_path("/tmp/perf-%d.map", *pid));
		kill(*pid, SIGKILL);
		waitpid(*pid, NULL, 0);
	}
	op_vec_deinit(&children);
	op_image_put(image);
	op_images_destroy(images);
	return 0;
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(unwind_records_belong_to_the_function_of_their_time),
		TEST(no_unwind_record_is_served_until_the_backlog_is_read),
		TEST(code_for_the_machine_of_the_image_is_saved),
		TEST(code_for_another_machine_is_not_saved),
		TEST(a_live_function_outlasts_any_number_of_listings_on_its_page),
		TEST(names_outlast_the_limit_of_memory),
		TEST(busy_runtimes_cost_another_no_name),
		TEST(a_child_has_the_code_of_the_moment_of_its_fork),
		TEST(a_child_that_was_running_already_has_its_parents_code),
		TEST(a_child_has_the_unwind_records_of_the_moment_of_its_fork),
		TEST(a_map_does_not_name_the_program_on_the_other_side_of_an_exec),
		TEST(lines_are_dated_while_the_writer_thread_is_busy),
		TEST(a_very_long_line_costs_only_the_end_of_its_name),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
