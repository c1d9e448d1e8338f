// SPDX-License-Identifier: GPL-2.0-or-later
/* The parsers under the query: times, profile specifications and C++ names. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#include <cmocka.h>

#include "libop/query/selection.h"
#include "libop/query/shorten.h"
#include "libop/query/when.h"

#define HOURS(n) ((int64_t)(n) * 3600)

/* 2026-01-01T00:00Z, and a moment of that day: 12:00 in a zone an hour to the east. */
static const int64_t new_year = 1767225600;
static const uint64_t now = (1767225600 + HOURS(11)) * OP_NS_PER_S;

static void test_times_are_read(void **state)
{
	static const struct {
		const char *text;
		int64_t second; /* from the new year */
	} cases[] = {
		{ "now", HOURS(11) },
		{ "-15m", HOURS(11) - 900 },
		{ "-1d2h", -HOURS(15) },
		{ "90s ago", HOURS(11) - 90 },
		{ "03:00", HOURS(2) },
		{ "3:00:30", HOURS(2) + 30 },
		{ "13:00", -HOURS(12) },
		{ "10:30Z", HOURS(10) + 1800 },
		{ "today", -HOURS(1) },
		{ "yesterday", -HOURS(25) },
		{ "Yesterday 03:00", -HOURS(22) },
		{ "2026-01-01", -HOURS(1) },
		{ "2026-01-01T03:00", HOURS(2) },
		{ "2026-01-01 03:00:00 UTC", HOURS(3) },
		{ "2026-01-01T03:00:00.000-0530", HOURS(8) + 1800 },
		{ "2026-01-01t03:00+02", HOURS(1) },
		{ "2026-07-01T02:00", HOURS(24 * 181) },
		{ "2026-10-25T02:30+02:00", HOURS(24 * 297) + 1800 },
		{ "@1767225601", 1 },
	};
	uint64_t time;

	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++)
		if (op_failed(op_parse_time(cases[i].text, now, 0, &time)) ||
		    time != (uint64_t)(new_year + cases[i].second) * OP_NS_PER_S)
			fail_msg("misread: %s", cases[i].text);
}

static void test_an_end_follows_its_start(void **state)
{
	uint64_t time;

	assert_null(op_parse_time("12:30", now, now - 60 * OP_NS_PER_S, &time));
	assert_int_equal(time, now + 1800 * OP_NS_PER_S);
}

static void test_doubtful_times_are_refused(void **state)
{
	static const char *const cases[] = {
		"",
		"15",
		"-1M",
		"-m",
		"03/04/2026",
		"04.03.2026",
		"26-03-04",
		"2026-02-30",
		"2026-00-10",
		"2026-01-00",
		"24:00",
		"3pm",
		"03:00 EST",
		"2026-01-01T",
		"todayish",
		"2026-10-25T02:30",
		"2026-03-29 02:30",
		"@99999999999999999999",
	};
	uint64_t time;

	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++)
		if (!op_failed(op_parse_time(cases[i], now, 0, &time)))
			fail_msg("accepted: %s", cases[i]);
}

static bool parse(const char *list, struct op_selection *spec, struct op_selection *old)
{
	op_cleanup(op_words_deinit) struct op_words words = { 0 };
	bool compared = false;

	assert_null(op_words_split(&words, list));
	return !op_failed(op_selection_parse(&words, now, spec, old, &compared)) && compared;
}

static void test_both_sides_get_the_common_words(void **state)
{
	op_auto_selection struct op_selection spec = { 0 }, old = { 0 };

	assert_true(parse("cpu:1,{,session:a\\,b,},{},event:E", &spec, &old));
	assert_string_equal(old.text.data, "cpu:1 event:E session:a,b");
	assert_string_equal(spec.text.data, "cpu:1 event:E");
	assert_int_equal(old.values[OP_TAG_SESSION].n, 2);
}

static void test_bad_braces_are_refused(void **state)
{
	static const char *const cases[] = { "{", "}", "{,}", "{,{,},}", "{},{},{}", "{},{,a" };

	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		op_auto_selection struct op_selection spec = { 0 }, old = { 0 };

		assert_false(parse(cases[i], &spec, &old));
	}
}

static void test_library_names_are_shortened(void **state)
{
#define STRING "std::__cxx11::basic_string<char, std::char_traits<char>, std::allocator<char> >"
	static const char *const cases[][2] = {
		{ "f(" STRING " const&)", "f(string const&)" },
		{ "std::vector<" STRING ", std::allocator<" STRING " > >::size() const",
		  "vector<string>::size() const" },
		{ "std::map<int, std::pair<int, int>, std::less<int>, std::allocator<int> >::at",
		  "map<int, pair<int, int> >::at" },
		{ "operator<<(std::basic_ostream<wchar_t, std::char_traits<wchar_t> >&, A)",
		  "operator<<(wostream&, A)" },
		{ "std::set<int, std::greater<int>, std::allocator<int> >",
		  "set<int, greater<int> >" },
		{ "void sort<int*, std::less<int> >(int*)", "void sort<int*, less<int> >(int*)" },
		{ "mystd::list<A>::operator->()", "mystd::list<A>::operator->()" },
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(cases); i++) {
		op_auto_free char *name = strdup(cases[i][0]);

		op_shorten_name(name);
		assert_string_equal(name, cases[i][1]);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_times_are_read),
		cmocka_unit_test(test_an_end_follows_its_start),
		cmocka_unit_test(test_doubtful_times_are_refused),
		cmocka_unit_test(test_both_sides_get_the_common_words),
		cmocka_unit_test(test_bad_braces_are_refused),
		cmocka_unit_test(test_library_names_are_shortened),
	};

	setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
	return cmocka_run_group_tests(tests, NULL, NULL);
}
