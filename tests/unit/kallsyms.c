// SPDX-License-Identifier: GPL-2.0-or-later
/* The parsers of /proc/kallsyms and /proc/modules, and the symbol table, on made-up text. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libop/kernel/kallsyms.h"
#include "libop/kernel/modules.h"

static void open_text(struct op_kallsyms *list, const char *text)
{
	list->file = fmemopen((void *)text, strlen(text), "r");
	assert_non_null(list->file);
}

static void expect(struct op_kallsyms *list, uint64_t address, bool is_code, const char *name,
		   const char *module)
{
	struct op_kallsym symbol;

	assert_true(op_kallsyms_next(list, &symbol));
	assert_int_equal(symbol.address, address);
	assert_int_equal(symbol.is_code, is_code);
	assert_string_equal(symbol.name, name);
	assert_string_equal(symbol.module, module);
}

static void expect_end(struct op_kallsyms *list)
{
	struct op_kallsym symbol;

	assert_false(op_kallsyms_next(list, &symbol));
}

static void every_kind_of_line_is_read(void **state)
{
	op_auto_kallsyms struct op_kallsyms list = { 0 };

	open_text(&list, "ffffffff81000000 T _text\n"
			 "ffffffff81000010 t helper.isra.0\n"
			 "ffffffff81000020 W weak\n"
			 "ffffffff82000000 D data\n"
			 "0000000000000000 T hidden\n"
			 "ffffffffc0001000 t probe\t[disk_driver]\n"
			 "ffffffffc0002000 t bpf_prog_0123_filter\t[bpf]");
	expect(&list, 0xffffffff81000000, true, "_text", "");
	expect(&list, 0xffffffff81000010, true, "helper.isra.0", "");
	expect(&list, 0xffffffff81000020, true, "weak", "");
	expect(&list, 0xffffffff82000000, false, "data", "");
	expect(&list, 0, true, "hidden", "");
	expect(&list, 0xffffffffc0001000, true, "probe", "disk_driver");
	expect(&list, 0xffffffffc0002000, true, "bpf_prog_0123_filter", "bpf");
	expect_end(&list);
}

static void malformed_lines_are_skipped(void **state)
{
	op_auto_kallsyms struct op_kallsyms list = { 0 };

	open_text(&list, "\n"
			 "10\n"
			 "10 T\n"
			 "10 T \n"
			 "10 T \t[module]\n"
			 "10 TT name\n"
			 "(null) T name\n"
			 "20 T good\n"
			 "30 ");
	expect(&list, 0x20, true, "good", "");
	expect_end(&list);
}

static void the_longest_line_is_read(void **state)
{
	op_auto_kallsyms struct op_kallsyms list = { 0 };
	op_auto_buffer struct op_buffer text = { 0 };

	op_put_format(&text, "%0*x T last\n20 T next\n",
		      OP_KALLSYMS_LINE_MAX - (int)strlen(" T last"), 0x10);
	open_text(&list, op_buffer_text(&text));
	expect(&list, 0x10, true, "last", "");
	expect(&list, 0x20, true, "next", "");
	expect_end(&list);
}

/* Wherever such a line is cut, the part after the cut looks like a line of its own. */
static void no_part_of_a_longer_line_is_a_symbol(void **state)
{
	for (int length = OP_KALLSYMS_LINE_MAX + 1; length < 4 * OP_KALLSYMS_LINE_MAX; length++) {
		op_auto_kallsyms struct op_kallsyms list = { 0 };
		op_auto_buffer struct op_buffer text = { 0 };

		op_put_format(&text, "%0*x T long\n20 T next\n", length - (int)strlen(" T long"),
			      0x10);
		open_text(&list, op_buffer_text(&text));
		expect(&list, 0x20, true, "next", "");
		expect_end(&list);
	}
}

static void a_function_reaches_to_the_next_one(void **state)
{
	op_cleanup(op_ksyms_deinit) struct op_ksyms table = { .end = 0x50 };
	struct op_function function;

	op_ksyms_add(&table, 0x30, "second");
	op_ksyms_add(&table, 0x10, "first");
	op_ksyms_add(&table, 0x10, "alias");
	op_ksyms_add(&table, 0x60, "past_the_end");
	op_ksyms_finish(&table);
	for (uint64_t offset = 0; offset < 0x70; offset++) {
		bool found = op_ksyms_find(&table, offset, &function);

		assert_int_equal(found, offset >= 0x10 && offset < 0x50);
		if (!found)
			continue;
		assert_string_equal(function.name, offset < 0x30 ? "first" : "second");
		assert_int_equal(function.start, offset < 0x30 ? 0x10 : 0x30);
		assert_int_equal(function.size, 0x20);
	}
}

static void module_lines_are_read(void **state)
{
	char live[] = "disk_driver 16384 2 a,b, Live 0xffffffffc0001000 (OE)\n";
	char loading[] = "sound 8192 0 - Loading 0x0000000000000000\n";
	char cut[] = "sound 8192 0 - Live\n", bad_size[] = "sound big 0 - Live 0x10\n";
	struct op_loaded_module module;

	assert_true(op_parse_module(live, &module));
	assert_string_equal(module.name, "disk_driver");
	assert_int_equal(module.start, 0xffffffffc0001000);
	assert_int_equal(module.size, 16384);
	assert_true(module.live);
	assert_true(op_parse_module(loading, &module));
	assert_false(module.live);
	assert_false(op_parse_module(cut, &module));
	assert_false(op_parse_module(bad_size, &module));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_kind_of_line_is_read),
		cmocka_unit_test(malformed_lines_are_skipped),
		cmocka_unit_test(the_longest_line_is_read),
		cmocka_unit_test(no_part_of_a_longer_line_is_a_symbol),
		cmocka_unit_test(a_function_reaches_to_the_next_one),
		cmocka_unit_test(module_lines_are_read),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
