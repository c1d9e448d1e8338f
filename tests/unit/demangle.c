// SPDX-License-Identifier: GPL-2.0-or-later
/* The names of each language, the C names that resemble them, and names built to do harm. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libop/base/buffer.h"
#include "libop/base/cleanup.h"
#include "libop/base/text.h"
#include "libop/elf/demangle.h"
#include "libop/probe/match.h"

#define UNCHANGED "(unchanged)"

static void expect(const char *name, const char *wanted)
{
	op_auto_free char *got = op_demangle(name);

	assert_string_equal(got ?: UNCHANGED, wanted);
}

static void expect_ada(const char *name, const char *wanted)
{
	op_auto_free char *got = op_demangle_ada(name);

	assert_string_equal(got ?: UNCHANGED, wanted);
}

static void cxx_and_rust(void **state)
{
	expect("_ZN5shape4areaEid", "shape::area(int, double)");
	expect("_Z4areav@plt", "area()@plt");
	expect("_Z4areav.cold", "area() [clone .cold]");
	expect("_GLOBAL__I_area", "global constructors keyed to area");
	expect("_ZN5shape4area17h0123456789abcdefE", "shape::area");
	expect("_RNvCs1234_5shape4area", "shape::area");
}

static void d(void **state)
{
	expect("_Dmain", "D main");
	expect("_D5shape4areaFidZd", "shape.area(int, double)");
	expect("_D5shape4areaFiZi.part.0", "shape.area(int).part.0");
	expect("_D5shape4areaFiZi@plt", "shape.area(int)@plt");
	expect("_D5shape__T4areaTiZQiFiZi", "shape.area!(int).area(int)");
	/* These letters make the name look costly, so that it goes to a child process. */
	expect("_D5shape26QUERYQUERYQUERYQUERYQUERYMFiZi", "shape.QUERYQUERYQUERYQUERYQUERYM(int)");
}

static void ocaml(void **state)
{
	expect("camlShapes__area_81", "Shapes.area_81");
	expect("camlShapes__entry", "Shapes.entry");
	expect("camlStdlib__List__map_261", "Stdlib.List.map_261");
	expect("camlStdlib__$40_196", "Stdlib.@_196");
	expect("camlLexer____ocaml_lex_token_rec_12", "Lexer.__ocaml_lex_token_rec_12");
	/* OCaml 5.1 and later. */
	expect("camlStdlib__List.map_334", "Stdlib.List.map_334");
	expect("camlShapes.two__parts_7", "Shapes.two__parts_7");
	expect("camlShapes.entry", "Shapes.entry");
	expect("camlShapes__nul$00_1", UNCHANGED);
}

static void ada(void **state)
{
	expect_ada("shapes__area", "shapes.area");
	expect_ada("shapes__area__2", "shapes.area");
	expect_ada("shapes__Oadd", "shapes.\"+\"");
	expect_ada("shapes__area.part.0", "shapes.area.part.0");
	expect_ada("_ada_draw", "draw");
	expect_ada("shapes__boxSO", "shapes.box'Output");
	expect_ada("shapes__Area", UNCHANGED);
}

static void c_names_stay(void **state)
{
	static const char *const names[] = {
		"",	      "main",	  "caml_alloc_1", "camlCase",
		"camlCase_2", "_DYNAMIC", "_Destroy",	  "_Run",
		"_Zero",      "uv__run",  "main.main",	  "_GLOBAL_OFFSET_TABLE_",
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(names); i++)
		expect(names[i], UNCHANGED);
}

/* Each parameter is an associative array from the one before to the one before: 2^60 types. */
static void a_d_name_that_never_ends_stays(void **state)
{
	op_auto_buffer struct op_buffer name = { 0 };

	op_put_text(&name, "_D1a1fFHiiHQeQg");
	for (int i = 0; i < 60; i++) {
		op_put_text(&name, "HQgQi");
		if (i)
			continue;

		op_auto_free char *start = op_format("%sZv", name.data), *got = op_demangle(start);

		assert_non_null(got);
	}
	op_put_text(&name, "Zv");
	expect(name.data, UNCHANGED);
}

/* Each of these attributes grows by more than libiberty leaves room for. */
static void an_ada_name_that_would_overrun_stays(void **state)
{
	expect_ada("aSO__aSO__aSO__aSO__aSO__aSO__aSO__aSO__aSO__aSO", UNCHANGED);
}

static size_t count_matches(const char *symbol, const char *pattern)
{
	struct op_probe_symbol only = { .name = symbol };
	const op_probe_symbols all = { .v = &only, .n = 1 };
	op_auto_vec op_probe_symbols found = { 0 };
	bool is_glob;

	assert_null(op_match_functions(&all, pattern, &found, &is_glob));
	return found.n;
}

static void a_probe_takes_the_name_that_reports_show(void **state)
{
	assert_int_equal(count_matches("_D5shape4areaFidZd", "shape.area(int, double)"), 1);
	assert_int_equal(count_matches("_D5shape4areaFidZd", "shape.area"), 1);
	assert_int_equal(count_matches("_D5shape4areaFidZd", "shape.are"), 0);
	assert_int_equal(count_matches("camlShapes__area_81", "Shapes.area_81"), 1);
	assert_int_equal(count_matches("camlShapes.area_81", "Shapes.area_*"), 1);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(cxx_and_rust),
		cmocka_unit_test(d),
		cmocka_unit_test(ocaml),
		cmocka_unit_test(ada),
		cmocka_unit_test(c_names_stay),
		cmocka_unit_test(a_d_name_that_never_ends_stays),
		cmocka_unit_test(an_ada_name_that_would_overrun_stays),
		cmocka_unit_test(a_probe_takes_the_name_that_reports_show),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
