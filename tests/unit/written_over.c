// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A file that "cp -p" writes over while its image is being read. Two builds of this program take
 * turns in it, and each test tries the write before each of the reads.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <link.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/vec.h"
#include "libop/unwind/rule_finder.h"

enum build {
	A,
	B
};

static struct op_buffer builds[2];
static uint64_t offset; /* of the function whose name and rule they differ in */
static char path[64];
static int file;
static struct op_images *images;

/* The build B is written before this many reads have been made, and may then be taken back. */
static int reads_left;
static bool takes_back, is_back_due;

static __attribute__((noinline)) int only_in_build_a(int n)
{
	return n + 1;
}

/* It takes longer than a file's times may be behind, as the run of a program would. */
static void write_build(enum build build)
{
	static const struct timespec times[2] = { { .tv_sec = 1000 }, { .tv_sec = 1000 } };
	struct timespec tick;

	clock_getres(CLOCK_REALTIME_COARSE, &tick);
	tick.tv_nsec *= 3;
	nanosleep(&tick, NULL);
	assert_int_equal(pwrite(file, builds[build].data, builds[build].size, 0),
			 builds[build].size);
	assert_int_equal(futimens(file, times), 0);
	nanosleep(&tick, NULL);
}

ssize_t pread(int fd, void *to, size_t size, off_t at)
{
	if (reads_left && !--reads_left) {
		write_build(B);
		is_back_due = takes_back;
	}
	return syscall(SYS_pread64, fd, to, size, at);
}

int statx(int dir, const char *name, int flags, unsigned int mask, struct statx *out)
{
	if (is_back_due) {
		is_back_due = false;
		write_build(A);
	}
	return (int)syscall(SYS_statx, dir, name, flags, mask, out);
}

static struct op_image *open_image(uint64_t time)
{
	struct op_image *image;
	struct stat st;

	assert_int_equal(fstat(file, &st), 0);
	assert_null(op_images_open(images,
				   &(struct op_map_desc){ .tgid = getpid(),
							  .tid = getpid(),
							  .major = major(st.st_dev),
							  .minor = minor(st.st_dev),
							  .inode = st.st_ino,
							  .path = path,
							  .time = time },
				   &image));
	return image;
}

static const char *name_in(struct op_image *image)
{
	struct op_function function;

	return op_image_function(image, offset, &function) ? function.name : "";
}

/* Calls @trial with the write before the first read, then the second, until no read is left. */
static void before_each_read(void (*trial)(int read))
{
	int read = 0;

	do {
		reads_left = is_back_due = 0;
		assert_null(op_images_create(&(struct op_notices){ 0 }, &images));
		write_build(A);
		trial(++read);
		op_images_destroy(images);
	} while (!reads_left);
	reads_left = 0;
	assert_true(read > 1);
}

static void map_a(int read)
{
	uint64_t mapped_at = op_clock_ns(CLOCK_MONOTONIC);

	reads_left = read;

	op_cleanup(op_image_putp) struct op_image *image = open_image(mapped_at);
	int left = reads_left;

	reads_left = 0;
	if (left)
		assert_string_equal(name_in(image), "only_in_build_a");
	if (!op_image_valid_from(image, mapped_at))
		assert_string_not_equal(name_in(image), "only_in_build_b");
	reads_left = left;
}

static void a_write_during_the_first_look_lends_no_name(void **state)
{
	takes_back = false;
	before_each_read(map_a);
}

static void map_b_then_a(int read)
{
	write_build(B);
	op_image_put(open_image(op_clock_ns(CLOCK_MONOTONIC)));
	write_build(A);
	map_a(read);
}

static void a_write_during_a_later_look_lends_no_name(void **state)
{
	takes_back = false;
	before_each_read(map_b_then_a);
}

static void read_name(int read)
{
	op_cleanup(op_image_putp) struct op_image *image = open_image(0);

	/* After this check, only the search for the name reads the file. */
	assert_true(op_image_unchanged(image));
	reads_left = read;
	assert_string_equal(name_in(image), "only_in_build_a");
}

static void contents_that_come_and_go_lend_no_name(void **state)
{
	takes_back = true;
	before_each_read(read_name);
}

static void read_rule(int read)
{
	op_cleanup(op_image_putp) struct op_image *image = open_image(0);
	struct op_rule_site site = { image, offset, sizeof(long), .interrupted = true };
	struct op_rule_draft rules[2];

	for (int i = 0; i < 2; i++) {
		struct op_rule_finder finder = { 0 };

		assert_true(op_rule_finder_init(&finder));
		reads_left = i * read;
		op_rule_finder_rule(&finder, &site, &rules[i]);
		op_rule_finder_deinit(&finder);
	}
	assert_memory_equal(&rules[0].rule, &rules[1].rule, sizeof(rules[0].rule));
}

static void contents_that_come_and_go_lend_no_rule(void **state)
{
	takes_back = true;
	before_each_read(read_rule);
}

/* The blocks that are kept must not answer for a sample that may have run other contents. */
static void a_kept_block_lends_no_rule_to_a_later_sample(void **state)
{
	static struct op_rule_finder finder;
	struct op_rule_draft draft;

	assert_null(op_images_create(&(struct op_notices){ 0 }, &images));
	write_build(A);

	struct op_rule_site site = { open_image(0), offset, sizeof(long), .interrupted = true };

	assert_true(op_rule_finder_init(&finder));
	finder.time = op_clock_ns(CLOCK_MONOTONIC);
	op_rule_finder_rule(&finder, &site, &draft);
	write_build(B);
	op_rule_finder_rule(&finder, &site, &draft);
	assert_int_equal(draft.rule.kind, OP_RULE_PLAIN);
	for (int i = 0; i < 2; i++) {
		finder.time = i ? finder.time : op_clock_ns(CLOCK_MONOTONIC);
		op_rule_finder_rule(&finder, &site, &draft);
		assert_int_equal(draft.rule.end, OP_END_NO_FILE);
	}
	assert_int_equal(op_rule_finder_reach(&finder, &site, site.image, offset), OP_REACH_NEVER);
	op_rule_finder_deinit(&finder);
	op_image_put(site.image);
	op_images_destroy(images);
}

static void wipe(const struct op_elf *elf, const char *section)
{
	struct op_span span = op_elf_section(elf, section)->span;

	memset(builds[B].data + span.offset, 0, span.size);
}

/* The build B has another ID and another name, and neither code nor rules. */
static int make_builds(void **state)
{
	struct op_elf elf;

	assert_true(op_elf_open(&elf, "/proc/self/exe"));
	for (int i = A; i <= B; i++)
		assert_true(op_append_from(&builds[i], elf.fd, 0, elf.size));
	assert_true(op_loads_offset(elf.loads, elf.n_loads,
				    (uintptr_t)only_in_build_a - _r_debug.r_map->l_addr, &offset));

	struct op_span names = op_elf_section(&elf, ".strtab")->span;
	char *name = memmem(builds[B].data + names.offset, names.size, "only_in_build_a", 16);

	name[14] = 'b';
	*(char *)memmem(builds[B].data, builds[B].size, elf.id, elf.id_size) ^= 1;
	wipe(&elf, ".text");
	wipe(&elf, ".eh_frame");
	op_elf_close(&elf);
	snprintf(path, sizeof(path), "/tmp/oprof-written-over-%d", getpid());
	file = open(path, O_RDWR | O_CREAT | O_EXCL, 0600);
	return file < 0;
}

static int remove_builds(void **state)
{
	op_buffer_deinit(&builds[A]);
	op_buffer_deinit(&builds[B]);
	close(file);
	return unlink(path);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_write_during_the_first_look_lends_no_name),
		cmocka_unit_test(a_write_during_a_later_look_lends_no_name),
		cmocka_unit_test(contents_that_come_and_go_lend_no_name),
		cmocka_unit_test(contents_that_come_and_go_lend_no_rule),
		cmocka_unit_test(a_kept_block_lends_no_rule_to_a_later_sample),
	};

	return cmocka_run_group_tests(tests, make_builds, remove_builds);
}
