// SPDX-License-Identifier: GPL-2.0-or-later
/* The images of generated code, with this process in the part of the runtime. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/image/anonymous.h"

#define CODE 0x7000000

static struct op_images *images;
static struct op_image *image;
static int dump;
static char dump_path[64];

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
	for (int i = 0; i < 20000; i++)
		load(CODE + 64 + 64 * i, 8, "other", NULL);
	load(CODE, 8, "new", "new rules");
	while (!strcmp(eh_frame_at(image, CODE, now()), "none"))
		assert_true(++calls < 10);
	assert_true(calls > 0);
	assert_string_equal(eh_frame_at(image, CODE, now()), "new rules");
}

static int set_up(void **state)
{
	dump = -1;
	return op_failed(op_images_create(NULL, &images)) ||
	       op_failed(op_images_jit(images, getpid(), getpid(), &image));
}

static int tear_down(void **state)
{
	if (dump >= 0)
		unlink(dump_path);
	op_closep(&dump);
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
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
