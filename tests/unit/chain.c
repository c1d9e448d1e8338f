// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs of frames are paired with their hosts, also when the two do not add up. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <ctype.h>
#include <stdio.h>

#define op_runtime_add_frame record_frame
#include "libop/runtime/chain.c" /* NOLINT(bugprone-suspicious-include) */

enum {
	TRUNCATED = 1,
	CUT = 2,
	LATE = 4
};

static char placed[64];

/* Each is a letter or "?", and then its host or "-". */
void record_frame(struct op_runtime *runtime, uint32_t host, uint32_t function, uint32_t line)
{
	size_t n = strlen(placed);

	snprintf(placed + n, sizeof(placed) - n, "%c%c",
		 function < OP_LANGUAGE_COUNT ? '?' : (int)function,
		 host == OP_HOST_UNSEEN ? '-' : '0' + (int)host);
}

/* A capital ends a run, and the frames after "|" resumed the fiber. There are ten native frames. */
static const char *place(const char *frames, const char *hosts, int flags)
{
	static struct op_chain chain;

	op_chain_init(&chain, OP_LANGUAGE_RUBY);
	chain.is_whole = !(flags & CUT);
	for (const char *at = frames; *at; at++) {
		if (*at == '|')
			chain.n_resumers = (uint32_t)strlen(at + 1);
		else
			op_chain_add_frame(&chain,
					   (struct op_chain_frame){ .function = (uint32_t)*at,
								    .is_entry = !!isupper(*at) });
	}
	for (; *hosts; hosts++)
		op_chain_add_host(&chain, (uint32_t)(*hosts - '0'));
	*placed = '\0';
	op_chain_place(NULL,
		       &(struct op_runtime_sample){ .n_frames = 10,
						    .is_complete = !(flags & TRUNCATED),
						    .is_late = flags & LATE },
		       &chain);
	return placed;
}

static void each_run_has_its_host(void **state)
{
	assert_string_equal(place("aBcD", "25", 0), "a2B2c5D5");
	assert_string_equal(place("aBc", "2", 0), "a2B2c2");
	assert_string_equal(place("aB", "", 0), "");
}

static void the_innermost_run_may_be_starting_or_returning(void **state)
{
	assert_string_equal(place("BcD", "5", 0), "c5D5");
	assert_string_equal(place("cD", "25", 0), "c5D5");
	assert_string_equal(place("BcD", "5", LATE), "B5c5D5");
}

static void a_larger_difference_is_marked(void **state)
{
	assert_string_equal(place("ABC", "5", 0), "?5C5");
	assert_string_equal(place("C", "135", 0), "?3C5");
}

static void what_is_cut_short_is_paired_from_the_inside(void **state)
{
	assert_string_equal(place("aBcD", "2", TRUNCATED), "a2B2c-D-");
	assert_string_equal(place("aBc", "257", CUT), "a2B2c5?5?7");
	assert_string_equal(place("aB", "2", CUT | TRUNCATED), "a2B2?2");
	assert_string_equal(place("", "25", CUT), "?2?5");
}

static void the_frames_that_resumed_a_fiber_are_outermost(void **state)
{
	assert_string_equal(place("aB|cD", "2", 0), "a2B2c9D9");
	assert_string_equal(place("aB|cD", "2", TRUNCATED), "a2B2c-D-");
	assert_string_equal(place("aB|c", "2", CUT), "a2B2c9?9");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_run_has_its_host),
		cmocka_unit_test(the_innermost_run_may_be_starting_or_returning),
		cmocka_unit_test(a_larger_difference_is_marked),
		cmocka_unit_test(what_is_cut_short_is_paired_from_the_inside),
		cmocka_unit_test(the_frames_that_resumed_a_fiber_are_outermost),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
