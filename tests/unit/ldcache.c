// SPDX-License-Identifier: GPL-2.0-or-later
/* The parser of ld.so.cache, on made-up caches. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <limits.h>
#include <string.h>

#include "libop/base/buffer.h"
#include "libop/probe/ldcache.h"

#define NAME "libdemo.so.1"
#define PATH "/lib/" NAME

static void put_zeros(struct op_buffer *b, size_t size)
{
	while (size--)
		op_put_uint(b, 0, 1);
}

/* Appends a cache in the new format with two entries for @path, the second for some CPUs only. */
static void put_cache(struct op_buffer *b, const char *path)
{
	const uint32_t strings = 48 + 2 * 24;

	op_put_text(b, "glibc-ld.so.cache1.1");
	op_put_uint(b, 2, 4);
	put_zeros(b, 24);
	for (uint64_t i = 0; i < 2; i++) {
		put_zeros(b, 4);
		op_put_uint(b, strings, 4);
		op_put_uint(b, strings + sizeof(NAME), 4);
		put_zeros(b, 4);
		op_put_uint(b, i << 62, 8);
	}
	op_put_string(b, NAME);
	op_put_string(b, path);
}

static int count_entries(const void *data, size_t size, const char *path)
{
	struct op_ldcache cache = op_ldcache_of(data, size);
	struct op_ldcache_entry entry;
	int n = 0;

	for (; op_ldcache_next(&cache, &entry); n++) {
		assert_string_equal(entry.name, NAME);
		assert_string_equal(entry.path, path);
		assert_int_equal(entry.for_some_cpus, n == 1);
	}
	return n;
}

static void the_new_format_is_read_unless_it_is_cut(void **state)
{
	op_auto_buffer struct op_buffer b = { 0 };

	put_cache(&b, PATH);
	assert_int_equal(count_entries(b.data, b.size, PATH), 2);
	for (size_t size = 0; size < b.size; size++)
		assert_int_equal(count_entries(b.data, size, PATH), 0);
}

/* An odd number of old entries is followed by padding. */
static void a_table_in_the_old_format_is_skipped(void **state)
{
	for (size_t n = 0; n < 4; n++) {
		op_auto_buffer struct op_buffer b = { 0 };

		op_put_string(&b, "ld.so-1.7.0");
		op_put_uint(&b, n, 4);
		put_zeros(&b, 12 * n + 4 * (n % 2));
		put_cache(&b, PATH);
		assert_int_equal(count_entries(b.data, b.size, PATH), 2);
	}
}

static void a_string_must_fit_in_path_max(void **state)
{
	for (size_t length = PATH_MAX - 1; length <= PATH_MAX; length++) {
		op_auto_buffer struct op_buffer b = { 0 };
		char path[PATH_MAX + 1] = "";

		put_cache(&b, memset(path, '/', length));
		assert_int_equal(count_entries(b.data, b.size, path), length < PATH_MAX ? 2 : 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_new_format_is_read_unless_it_is_cut),
		cmocka_unit_test(a_table_in_the_old_format_is_skipped),
		cmocka_unit_test(a_string_must_fit_in_path_max),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
