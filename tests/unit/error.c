// SPDX-License-Identifier: GPL-2.0-or-later
/* What the functions that consume an error return. LeakSanitizer checks that they free the rest. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>

#include "libop/base/error.h"

static op_must_check struct op_error *missing(const char *name)
{
	return op_error_new(ENOENT, "make it", "no %s", name);
}

static void assert_error(struct op_error *err, const char *message, const char *cure)
{
	assert_non_null(err);
	assert_int_equal(err->code, ENOENT);
	assert_string_equal(err->message, message);
	assert_string_equal(err->cure, cure);
	op_error_destroy(err);
}

static void success_stays_success(void **state)
{
	assert_null(op_error_wrap(NULL, "context"));
	assert_null(op_error_with_cure(NULL, "cure"));
	assert_null(op_error_except(NULL, ENOENT));
	assert_null(op_error_first(NULL, NULL));
}

static void context_and_cure_leave_the_rest_alone(void **state)
{
	assert_error(op_error_wrap(missing("%s"), "line %d", 3), "line 3: no %s", "make it");
	assert_error(op_error_with_cure(missing("%s"), "wait"), "no %s", "wait");
}

static void only_the_chosen_error_is_dropped(void **state)
{
	assert_null(op_error_except(missing("a"), ENOENT));
	assert_error(op_error_except(missing("a"), EACCES), "no a", "make it");
	assert_error(op_error_first(missing("a"), missing("b")), "no a", "make it");
	assert_error(op_error_first(NULL, missing("b")), "no b", "make it");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(success_stays_success),
		cmocka_unit_test(context_and_cure_leave_the_rest_alone),
		cmocka_unit_test(only_the_chosen_error_is_dropped),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
