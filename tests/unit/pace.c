// SPDX-License-Identifier: GPL-2.0-or-later
/* When the collecting thread runs next, and the queue that brings it a follower's readings. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "daemon/pace.h"
#include "daemon/source/perf/readings.h"

#define MS(n) ((uint64_t)(n) * OP_NS_PER_MS)
#define START MS(100000)

static uint32_t wait_at(struct op_pace *pace, struct op_runtime_activity activity, bool saw_notes,
			uint64_t now)
{
	op_pace_choose(pace, &activity, saw_notes, 1, now);
	return pace->wait_ms;
}

static void idle_runtimes_cause_no_pass(void **state)
{
	struct op_pace pace = { 0 };
	const struct op_runtime_activity idle = {
		.started_at = START, .named_at = START, .sampled_at = START, .n_without_recipe = 3
	};

	assert_int_equal(wait_at(&pace, idle, false, START + MS(200)), OP_QUIET_WAIT_MS);
	assert_int_equal(pace.wake_for, OP_WAKE_NOTE | OP_WAKE_RECIPE);
	pace.for_launcher = true;
	assert_int_equal(wait_at(&pace, idle, false, START + MS(200)), 10);
}

static void the_pace_follows_the_runtimes(void **state)
{
	struct op_pace pace = { 0 };
	struct op_runtime_activity activity = { .started_at = START, .pace_ms = 25 };

	assert_int_equal(wait_at(&pace, activity, false, START + MS(50)), 4);
	activity.sampled_at = START + MS(995);
	assert_int_equal(wait_at(&pace, activity, false, START + MS(1000)), 25);
	assert_int_equal(pace.wake_for, OP_WAKE_NOTE);
	activity.named_at = activity.sampled_at;
	assert_int_equal(wait_at(&pace, activity, false, START + MS(1000)), 4);
	op_pace_choose(&pace, &activity, false, 8, START + MS(1000));
	assert_int_equal(pace.wait_ms, 32);
}

static void a_flood_of_execs_is_rationed_until_one_has_a_runtime(void **state)
{
	struct op_pace pace = { 0 };
	struct op_runtime_activity activity = { 0 };
	uint64_t now = START;
	int passes = 0;

	assert_int_equal(wait_at(&pace, activity, true, now), 4);
	for (; now < START + MS(10000); passes++) {
		now += MS(wait_at(&pace, activity, true, now));
		assert_false(pace.wake_for & OP_WAKE_NOTE);
	}
	assert_in_range(passes, 1000, 1050);
	activity.started_at = now;
	assert_int_equal(wait_at(&pace, activity, true, now), 4);
	assert_int_equal(wait_at(&pace, activity, false, now + MS(200)), OP_QUIET_WAIT_MS);
	assert_true(pace.wake_for & OP_WAKE_NOTE);
}

static void a_low_rate_has_fewer_passes_unless_a_runtime_starts(void **state)
{
	struct op_pace pace = { .period_ms = 10 };
	struct op_runtime_activity activity = { .started_at = START, .named_at = START + MS(995) };

	assert_int_equal(wait_at(&pace, activity, false, START + MS(50)), 4);
	assert_int_equal(wait_at(&pace, activity, false, START + MS(1000)), 10);
	for (uint64_t ms = 2000; ms < 3000; ms += 20)
		wait_at(&pace, activity, true, START + MS(ms));
	assert_int_equal(pace.wait_ms, 20);
	pace.period_ms = 1000;
	activity.named_at = START + MS(4000);
	assert_int_equal(wait_at(&pace, activity, false, START + MS(4000)), 20);
	pace.for_launcher = true;
	assert_int_equal(wait_at(&pace, activity, false, START + MS(4000)), 2);
}

static void passes_are_rarest_while_no_stack_needs_a_live_process(void **state)
{
	struct op_pace pace = { .may_be_calm = true };
	struct op_runtime_activity activity = { 0 };

	assert_int_equal(wait_at(&pace, activity, false, START), OP_CALM_WAIT_MS);
	assert_int_equal(pace.wake_for, OP_WAKE_NOTE | OP_WAKE_RECIPE);
	assert_int_equal(wait_at(&pace, activity, true, START), 4);
	pace.generated_at = START;
	assert_int_equal(wait_at(&pace, activity, false, START + MS(9000)), OP_QUIET_WAIT_MS);
	assert_int_equal(wait_at(&pace, activity, false, START + MS(11000)), OP_CALM_WAIT_MS);
	activity.n_without_recipe = 1;
	assert_int_equal(wait_at(&pace, activity, false, START + MS(11000)), OP_QUIET_WAIT_MS);
}

static void add(struct op_readings *readings, uint64_t position, uint64_t n_words)
{
	static uint64_t words[OP_RECIPE_WORDS_MAX];

	for (uint64_t i = 0; i < n_words; i++)
		words[i] = position + i;
	op_readings_add(readings,
			&(struct op_late_reading){
				.position = position, .read_by = position + 1, .n_words = n_words },
			words);
}

/* Returns the number of words, or 0 if there is no reading. */
static uint64_t take(struct op_readings *readings, uint64_t position)
{
	struct op_late_reading reading = { .position = position };

	if (!op_readings_take(readings, &reading))
		return 0;
	assert_int_equal(reading.read_by, position + 1);
	for (uint64_t i = 0; i < reading.n_words; i++)
		assert_int_equal(readings->taken[i], position + i);
	return reading.n_words;
}

static void a_reading_goes_only_to_its_own_record(void **state)
{
	static struct op_readings readings;

	for (uint64_t at = 0; at < 1000; at += 10) {
		add(&readings, at, 500 + at);
		add(&readings, at + 2, 7);
		assert_int_equal(take(&readings, at), 0);
		readings.shown = readings.head;
		assert_int_equal(take(&readings, at + 1), 0);
		assert_int_equal(take(&readings, at + 2), 7);
		add(&readings, at + 3, 900);
		readings.shown = readings.head;
		assert_int_equal(take(&readings, at + 3), 900);
	}
}

static void long_chains_leave_room_for_short_ones(void **state)
{
	static struct op_readings readings;

	for (uint64_t at = 0; at < 100; at++)
		add(&readings, at, at % 2 ? 100 : OP_RECIPE_WORDS_MAX);
	readings.shown = readings.head;
	assert_int_equal(take(&readings, 0), OP_RECIPE_WORDS_MAX);
	assert_int_equal(take(&readings, 98), 0);
	assert_int_equal(take(&readings, 99), 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(idle_runtimes_cause_no_pass),
		cmocka_unit_test(the_pace_follows_the_runtimes),
		cmocka_unit_test(a_flood_of_execs_is_rationed_until_one_has_a_runtime),
		cmocka_unit_test(a_low_rate_has_fewer_passes_unless_a_runtime_starts),
		cmocka_unit_test(passes_are_rarest_while_no_stack_needs_a_live_process),
		cmocka_unit_test(a_reading_goes_only_to_its_own_record),
		cmocka_unit_test(long_chains_leave_room_for_short_ones),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
