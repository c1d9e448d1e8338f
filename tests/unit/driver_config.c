// SPDX-License-Identifier: GPL-2.0-or-later
/* From settings and events to the driver's sysctls, and back. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <linux/perf_event.h>

#include "daemon/source/module/device.h"

static const struct op_settings plain = { .depth = OP_DEPTH_DEFAULT };
static const struct op_event timer = {
	.name = "TIMER", .period = 1003009, .kernel = true, .user = true
};

static int code_of(struct op_error *err)
{
	int code = err ? err->code : 0;

	op_ignore_error(err);
	return code;
}

static void events_survive_the_round_trip(void **state)
{
	const struct op_event given[] = {
		{ OP_EVENT_HARDWARE, "CPU_CLK_UNHALTED", .code = OP_CODE_HARDWARE, .frequency = 500,
		  .user = true },
		{ OP_EVENT_HARDWARE, "STALLS", .code = 0x1a3, .unit_mask = 4, .count = 9000,
		  .period = 9000, .kernel = true, .perf_type = PERF_TYPE_RAW,
		  .perf_config = 0x1048004a3 },
		{ OP_EVENT_TIMER, "TIMER", .period = 123456, .user = true },
		{ .kind = OP_EVENT_OFF_CPU, .name = "OFF_CPU" },
	};
	struct op_event events[OP_EVENTS_MAX];
	struct op_driver_config config = { 0 };
	uint32_t n = OP_ARRAY_SIZE(given), event_of[OP_N_COUNTERS];

	memcpy(events, given, sizeof(given));
	assert_null(op_driver_config_set(&config, OP_ALL_SETTINGS, &plain, events, n, NULL));
	assert_int_equal(config.settings[OP_SETTING_TIMER_RATE], 500);
	assert_int_equal(config.counters[0][OP_COUNTER_USE_RATE], 1);
	assert_int_equal(config.counters[1][OP_COUNTER_EXTRA], 0x04800000);
	assert_int_equal(config.counters[2][OP_COUNTER_COUNT], 123456);
	assert_int_equal(config.counters[3][OP_COUNTER_ENABLED], 0);
	assert_null(op_driver_config_events(&config, events, &n, event_of));
	assert_int_equal(n, OP_ARRAY_SIZE(given));
	for (uint32_t i = 0; i < n; i++) {
		assert_string_equal(events[i].name, given[i].name);
		assert_int_equal(events[i].count, given[i].count);
		assert_int_equal(events[i].period, given[i].period);
		assert_int_equal(events[i].frequency, given[i].frequency);
		assert_int_equal(events[i].kernel, given[i].kernel);
	}
}

static void counters_set_by_hand_become_events(void **state)
{
	struct op_event events[OP_EVENTS_MAX] = { timer, { .kind = OP_EVENT_OFF_CPU } };
	struct op_driver_config config = { 0 };
	uint32_t n = 2, event_of[OP_N_COUNTERS];

	assert_null(op_driver_config_set(&config, OP_ALL_SETTINGS, &plain, events, n, NULL));
	config.settings[OP_SETTING_TIMER_RATE] = 100;
	config.counters[5][OP_COUNTER_EVENT] = OP_CODE_SOFTWARE + PERF_COUNT_SW_PAGE_FAULTS;
	config.counters[5][OP_COUNTER_COUNT] = 3;
	config.counters[5][OP_COUNTER_ENABLED] = 1;
	assert_null(op_driver_config_events(&config, events, &n, event_of));
	assert_int_equal(n, 3);
	assert_int_equal(events[0].period, 10000000);
	assert_int_equal(event_of[5], 1);
	assert_string_equal(events[1].name, "PAGE_FAULTS");
	assert_int_equal(events[1].count, 3);
	assert_int_equal(events[2].kind, OP_EVENT_OFF_CPU);

	memset(config.counters, 0, sizeof(config.counters));
	assert_null(op_driver_config_events(&config, events, &n, event_of));
	assert_int_equal(n, 2);
	assert_string_equal(events[event_of[0]].name, "TIMER");
}

static void count_warning(void *count, const struct op_error *warning)
{
	++*(int *)count;
}

static void a_value_out_of_range_is_refused_or_clamped(void **state)
{
	const struct op_settings small = { .buffer_size = 100 };
	struct op_driver_config config = { .by_hand = OP_ALL_SETTINGS };
	uint32_t which = OP_SETTING_BIT(OP_SETTING_BUFSIZE);
	int warnings = 0;

	assert_int_equal(code_of(op_driver_config_set(&config, which, &small, NULL, 0, NULL)),
			 ERANGE);
	assert_null(op_driver_config_set(
		&config, which, &small, NULL, 0,
		&(struct op_notices){ .warn = count_warning, .data = &warnings }));
	assert_int_equal(warnings, 1);
	assert_int_equal(config.settings[OP_SETTING_BUFSIZE], 40960);
	assert_int_equal(config.settings[OP_SETTING_NOTESIZE], 0);
	assert_int_equal(config.by_hand, OP_ALL_SETTINGS & ~which);
}

static void events_beyond_the_driver_are_refused(void **state)
{
	struct op_event events[OP_N_COUNTERS + 1];
	struct op_driver_config config = { 0 };

	for (size_t i = 0; i < OP_ARRAY_SIZE(events); i++)
		events[i] = timer;
	assert_int_equal(code_of(op_driver_config_set(&config, OP_ALL_SETTINGS, &plain, events,
						      OP_ARRAY_SIZE(events), NULL)),
			 EOPNOTSUPP);
	events[0].perf_config1 = 1;
	assert_int_equal(
		code_of(op_driver_config_set(&config, OP_ALL_SETTINGS, &plain, events, 1, NULL)),
		EOPNOTSUPP);
}

static void only_default_buffers_shrink_on_a_large_machine(void **state)
{
	struct op_event slow = { .kind = OP_EVENT_TIMER, .period = OP_NS_PER_S / 97 };
	struct op_settings given = { 0 };
	const struct op_source_config source = { .settings = &given,
						 .events = &slow,
						 .n_events = 1 };
	struct op_driver_config sysctls = { .settings[OP_SETTING_BUFSIZE] = 65536 };

	assert_int_equal(op_module_sample_slots(&source, &sysctls, 32), 0);
	assert_int_equal(op_module_sample_slots(&source, &sysctls, 256), 8192);
	sysctls.by_hand = OP_SETTING_BIT(OP_SETTING_BUFSIZE);
	assert_int_equal(op_module_sample_slots(&source, &sysctls, 256), 0);
	sysctls.by_hand = 0;
	given.buffer_size = 65536;
	assert_int_equal(op_module_sample_slots(&source, &sysctls, 256), 0);
	given.buffer_size = 0;
	slow.period = OP_NS_PER_S / 997;
	assert_int_equal(op_module_sample_slots(&source, &sysctls, 256), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_default_buffers_shrink_on_a_large_machine),
		cmocka_unit_test(events_survive_the_round_trip),
		cmocka_unit_test(counters_set_by_hand_become_events),
		cmocka_unit_test(a_value_out_of_range_is_refused_or_clamped),
		cmocka_unit_test(events_beyond_the_driver_are_refused),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
