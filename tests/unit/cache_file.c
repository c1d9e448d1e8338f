// SPDX-License-Identifier: GPL-2.0-or-later
/* The files that spare the daemon work at its next start. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <string.h>

#include "libop/base/cache_file.h"
#include "libop/base/file.h"

static char home[] = "/tmp/oprof-cache-XXXXXX";

static bool loads(const char *key)
{
	op_cleanup(op_cache_file_deinit) struct op_cache_file file = { 0 };

	if (!op_cache_file_load(&file, "name", key))
		return false;
	assert_int_equal(file.size, 8);
	assert_memory_equal(file.data, "contents", 8);
	return true;
}

static void save(const char *key)
{
	op_cache_file_save("name", key,
			   &(struct op_buffer){ .data = (char *)"contents", .size = 8 });
}

static void a_file_serves_only_its_own_key(void **state)
{
	save("one boot");
	assert_true(loads("one boot"));
	assert_false(loads("another"));
	save("another");
	assert_true(loads("another"));
	save("");
	assert_false(loads(""));
}

static void a_damaged_file_is_not_used(void **state)
{
	const char *path = op_short_path("%s/oprofile/name", home);

	save("key");
	assert_int_equal(chmod(path, 0600), 0);
	for (off_t size = 15; size >= 0; size--) {
		assert_int_equal(truncate(path, size), 0);
		assert_false(loads("key"));
	}
	assert_int_equal(truncate(path, 16), 0);
	assert_false(loads("key"));
}

static void a_directory_that_others_can_write_to_is_not_used(void **state)
{
	save("key");
	assert_true(loads("key"));
	assert_int_equal(chmod(op_short_path("%s/oprofile", home), 0770), 0);
	assert_false(loads("key"));
}

/* Root's cache is the machine's own, so root runs these as another user. */
static int set_up(void **state)
{
	return (!geteuid() && seteuid(65534)) || !mkdtemp(home) ||
	       setenv("XDG_CACHE_HOME", home, 1);
}

static int tear_down(void **state)
{
	return op_failed(op_remove_tree(AT_FDCWD, home)) || seteuid(getuid());
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_file_serves_only_its_own_key),
		cmocka_unit_test(a_damaged_file_is_not_used),
		cmocka_unit_test(a_directory_that_others_can_write_to_is_not_used),
	};

	return cmocka_run_group_tests(tests, set_up, tear_down);
}
