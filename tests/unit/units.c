// SPDX-License-Identifier: GPL-2.0-or-later
/* The grammar of durations and sizes, and the places that read durations with it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include <inttypes.h>

#include "libop/base/units.h"
#include "libop/query/when.h"
#include "libop/settings/keys.h"

#define SECOND UINT64_C(1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define REFUSED UINT64_MAX

static const uint64_t now = 1767225600 * OP_NS_PER_S;

/* Each of these three returns milliseconds, or REFUSED. */
static uint64_t as_option(const char *text, uint64_t bare_ms)
{
	uint64_t ms;

	return op_parse_duration(text, bare_ms, &ms) ? ms : REFUSED;
}

static uint64_t as_time_ago(const char *text)
{
	uint64_t time;

	return op_failed(op_parse_time(text, now, 0, &time)) ? REFUSED :
							       (now - time) / OP_NS_PER_MS;
}

static uint64_t as_retention(const char *text)
{
	op_cleanup(op_settings_deinit) struct op_settings settings;

	op_settings_init(&settings);
	return op_failed(op_key_set(&settings, OP_KEY_RETAIN, text)) ? REFUSED :
								       settings.retain_s * SECOND;
}

static void expect(const char *text, uint64_t got, uint64_t wanted)
{
	if (got != wanted)
		fail_msg("'%s' gave %" PRId64 ", not %" PRId64, text, (int64_t)got,
			 (int64_t)wanted);
}

static void every_reader_takes_every_spelling(void **state)
{
	static const struct {
		const char *text;
		uint64_t ms;
	} cases[] = {
		{ "1h30m", 90 * MINUTE },    { "1.5h", 90 * MINUTE },
		{ "1.5hours", 90 * MINUTE }, { "1 hour 30 min", 90 * MINUTE },
		{ "30m1H", 90 * MINUTE },    { ".5d", 12 * HOUR },
		{ "2w1d", 15 * DAY },	     { "1m1000ms", 61 * SECOND },
		{ "2 MINUTES", 2 * MINUTE }, { "0h007s", 7 * SECOND },
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		expect(cases[i].text, as_option(cases[i].text, SECOND), cases[i].ms);
		expect(cases[i].text, as_time_ago(cases[i].text), cases[i].ms);
		expect(cases[i].text, as_retention(cases[i].text), cases[i].ms);
	}
}

static void every_reader_refuses_nonsense_and_overflow(void **state)
{
	static const char *const cases[] = {
		"",
		"h",
		".h",
		"1.h",
		"1,5h",
		"1.5.5h",
		"1h30",
		"1 2",
		"1h ",
		" 1h",
		"+1h",
		"--1h",
		"1h-5m",
		"1e3s",
		"0x10s",
		"1y",
		"1month",
		"1minutess",
		"1M15d",
		"1h30M",
		"0.1ms", /* would round to zero, which turns limits off */
		"9223372036854775808ms",
		"18446744073709551617s",
		"9000000000w9000000000w",
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		expect(cases[i], as_option(cases[i], SECOND), REFUSED);
		expect(cases[i], as_time_ago(cases[i]), REFUSED);
		expect(cases[i], as_retention(cases[i]), REFUSED);
	}
	assert_int_equal(as_option("9223372036854775807ms", 0), INT64_MAX);
}

static void a_bare_number_and_a_capital_m_depend_on_the_reader(void **state)
{
	assert_int_equal(as_option("15", SECOND), 15 * SECOND);
	assert_int_equal(as_option("15", 1), 15);
	assert_int_equal(as_retention("15"), REFUSED);
	assert_int_equal(as_time_ago("15"), REFUSED);
	assert_int_equal(as_time_ago("0"), REFUSED);
	assert_int_equal(as_option("1M", SECOND), MINUTE);
	assert_int_equal(as_time_ago("-1M"), REFUSED);
	assert_int_equal(as_time_ago("1 M ago"), REFUSED);
}

static void only_a_point_in_time_has_a_direction(void **state)
{
	assert_int_equal(as_time_ago("-1.5h"), 90 * MINUTE);
	assert_int_equal(as_time_ago("1.5 hours ago"), 90 * MINUTE);
	assert_int_equal(as_time_ago("-250ms"), 250);
	assert_int_equal(as_time_ago("-999999999w"), (now - 1) / OP_NS_PER_MS);
	assert_int_equal(as_option("-1h", SECOND), REFUSED);
	assert_int_equal(as_option("1h ago", SECOND), REFUSED);
}

static void a_size_has_one_term(void **state)
{
	uint64_t bytes;

	assert_true(op_parse_quantity("1.5 MiB", op_units_bytes, 1, &bytes));
	assert_int_equal(bytes, 3 << 19);
	assert_false(op_parse_quantity("1G512M", op_units_bytes, 1, &bytes));
	assert_false(op_parse_quantity("8388608T", op_units_bytes, 1, &bytes));
}

/* The model adds up hundredths of a unit in integers, so it has no rounding to get wrong. */
static void random_sums_agree_with_integer_arithmetic(void **state)
{
	static const struct {
		const char *name;
		uint64_t ms;
	} units[] = {
		{ "s", SECOND }, { "Seconds", SECOND }, { "m", MINUTE }, { "MIN", MINUTE },
		{ "h", HOUR },	 { "hr", HOUR },	{ "days", DAY }, { "w", 7 * DAY },
	};
	unsigned short seed[3] = { 1, 2, 3 };

	for (int round = 0; round < 20000; round++) {
		op_auto_buffer struct op_buffer text = { 0 }, written = { 0 };
		uint64_t ms = 0;

		for (long terms = 1 + nrand48(seed) % 4; terms; terms--) {
			size_t unit = (size_t)nrand48(seed) % OP_ARRAY_SIZE(units);
			long whole = nrand48(seed) % 500,
			     hundredths = nrand48(seed) % 2 * (nrand48(seed) % 100);

			op_put_format(&text, "%s%ld", text.size && nrand48(seed) % 2 ? " " : "",
				      whole);
			if (hundredths)
				op_put_format(&text, ".%02ld", hundredths);
			op_put_format(&text, "%s%s", nrand48(seed) % 2 ? " " : "",
				      units[unit].name);
			ms += (uint64_t)(100 * whole + hundredths) * units[unit].ms / 100;
		}
		expect(text.data, as_option(text.data, SECOND), ms);
		expect(text.data, as_time_ago(text.data), ms);
		expect(text.data, as_retention(text.data), ms && ms % SECOND == 0 ? ms : REFUSED);
		op_put_quantity(&written, op_units_ms, ms);
		expect(written.data, as_option(written.data, SECOND), ms);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_reader_takes_every_spelling),
		cmocka_unit_test(every_reader_refuses_nonsense_and_overflow),
		cmocka_unit_test(a_bare_number_and_a_capital_m_depend_on_the_reader),
		cmocka_unit_test(only_a_point_in_time_has_a_direction),
		cmocka_unit_test(a_size_has_one_term),
		cmocka_unit_test(random_sums_agree_with_integer_arithmetic),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
