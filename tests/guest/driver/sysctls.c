// SPDX-License-Identifier: GPL-2.0-or-later
/* Tests of the driver's sysctls. */
#include <inttypes.h>
#include <sys/stat.h>

#include "libop/driver/config.h"
#include "tests/guest/driver/rig.h"

static const struct expected_setting {
	const char *name;
	int64_t initial, least, most;
} settings[] = {
	{ "bufsize", 65536, 40960, 1048576 },
	{ "notesize", 16384, 1536, 1048576 },
	{ "watermark", 0, 0, 1048576 },
	{ "backtrace_depth", 1024, 0, 8192 },
	{ "stack_size", 131072, 0, 2097152 },
	{ "timer_rate", 997, 1, 100000 },
	{ "0/event", 0, 0, 0x3ffff },
	{ "0/count", 0, 0, INT32_MAX },
	{ "1/unit_mask", 0, 0, 255 },
	{ "7/enabled", 0, 0, 1 },
	{ "7/kernel", 0, 0, 1 },
	{ "7/user", 0, 0, 1 },
};

static int put_number(const char *name, int64_t value)
{
	char text[32];

	snprintf(text, sizeof(text), "%" PRId64, value);
	return sysctl_put(name, text);
}

static mode_t mode_of(const char *name)
{
	struct stat st = { 0 };
	char path[128];

	snprintf(path, sizeof(path), OP_SYSCTL_PATH "/%s", name);
	stat(path, &st);
	return st.st_mode & 0777;
}

static void settings_keep_to_their_ranges(void **state)
{
	static const char *const junk[] = { "\n", "x", "1x", "1 1", "1.0", "4295032832" };

	for (const struct expected_setting *s = settings; s < settings + OP_ARRAY_SIZE(settings);
	     s++) {
		assert_int_equal(mode_of(s->name), 0644);
		assert_errno(put_number(s->name, s->least - 1), EINVAL);
		assert_errno(put_number(s->name, s->most + 1), EINVAL);
		for (size_t i = 0; i < OP_ARRAY_SIZE(junk); i++)
			assert_errno(sysctl_put(s->name, junk[i]), EINVAL);
		assert_int_equal(sysctl_get(s->name), s->initial);
		assert_int_equal(sysctl_get("by_hand"), 0);
		assert_int_equal(put_number(s->name, s->least), 0);
		assert_int_equal(put_number(s->name, s->most), 0);
		assert_int_equal(sysctl_get(s->name), s->most);
		assert_int_not_equal(sysctl_get("by_hand"), 0);
		sysctl_set("by_hand", 0);
	}
}

static void controls_have_their_modes(void **state)
{
	static const char *const read_only[] = { "nr_interrupts", "cpu_type", "buffer_overflow",
						 "note_buffer_overflow", "total_samples" };
	static const char *const switches[] = { "dump", "dump_stop", "pause" };

	for (size_t i = 0; i < OP_ARRAY_SIZE(read_only); i++) {
		assert_int_equal(mode_of(read_only[i]), 0444);
		assert_errno(sysctl_put(read_only[i], "1"), EACCES);
	}
	for (size_t i = 0; i < OP_ARRAY_SIZE(switches); i++) {
		assert_int_equal(mode_of(switches[i]), i ? 0644 : 0666);
		assert_errno(sysctl_put(switches[i], "1"), EINVAL);
	}
	assert_errno(sysctl_get("dump"), EINVAL);
	assert_errno(sysctl_get("dump_stop"), EINVAL);
#ifdef __aarch64__
	assert_int_equal(sysctl_get("cpu_type"), 1000);
#else
	assert_int_equal(sysctl_get("cpu_type"), 4); /* this guest has no PMU */
#endif
}

static void only_nr_interrupts_is_cleared_by_reading(void **state)
{
	int64_t before = sysctl_get("total_samples");

	sysctl_get("nr_interrupts");
	rig_start_on_self(0);
	spin_for_samples(10);
	rig_finish();
	assert_int_equal(sysctl_get("nr_interrupts"), rig.n_entries);
	assert_int_equal(sysctl_get("nr_interrupts"), 0);
	assert_int_equal(sysctl_get("total_samples") - before, rig.n_entries);
}

static void a_run_keeps_the_settings_that_it_began_with(void **state)
{
	sysctl_set("backtrace_depth", 0);
	rig_start_on_self(0);
	sysctl_set("backtrace_depth", 100);
	spin_for_samples(10);
	rig_finish();
	assert_int_equal(rig.entries.size, rig.n_entries * OP_SLOT_SIZE);
}

static int flood_as_nobody(void)
{
	if (setuid(65534) || !sysctl_put("dump_stop", "1") || !sysctl_put("bufsize", "50000"))
		return 1;
	for (int i = 0; i < 300; i++)
		if (sysctl_put("dump", "1\n"))
			return 2;
	return 0;
}

static void anyone_may_dump_but_not_often(void **state)
{
	struct op_driver_status status = { 0 };
	uint64_t start = op_clock_ns(CLOCK_MONOTONIC);

	rig_start_on_self(OP_RUN_PAUSED);
	assert_int_equal(in_child(flood_as_nobody), 0);
	/* The last request is put off, not dropped. */
	while (sysctl_get("dump")) {
		assert_int_equal(ioctl(rig.samples, OP_IOC_STATUS, &status), 0);
		usleep(10000);
	}
	assert_in_range(status.dumps, 2,
			2 + 5 * (op_clock_ns(CLOCK_MONOTONIC) - start) / OP_NS_PER_S);
}

static void the_pause_switch_stops_samples(void **state)
{
	rig_start((struct op_run_request){ 0 });
	assert_errno(sysctl_put("pause", "2"), EINVAL);
	sysctl_set("pause", 1);
	assert_int_equal(sysctl_get("pause"), 1);

	int64_t taken = sysctl_get("total_samples");

	usleep(30000);
	assert_int_equal(sysctl_get("total_samples"), taken);
	sysctl_set("pause", 0);
	spin_for_samples(5);
}

int test_sysctls(void)
{
	const struct CMUnitTest tests[] = {
		driver_test(settings_keep_to_their_ranges),
		driver_test(controls_have_their_modes),
		driver_test(only_nr_interrupts_is_cleared_by_reading),
		driver_test(a_run_keeps_the_settings_that_it_began_with),
		driver_test(anyone_may_dump_but_not_often),
		driver_test(the_pause_switch_stops_samples),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
