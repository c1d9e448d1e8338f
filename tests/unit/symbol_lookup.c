// SPDX-License-Identifier: GPL-2.0-or-later
/* From an address to an offset, and from an offset to a symbol, each against a simple model. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libop/elf/symbols.h"

/* Where the code of the symbols lies in its file, and in memory. */
enum {
	CODE_OFFSET = 0x200,
	CODE_ADDRESS = 0x10000
};

static unsigned int below(unsigned int *seed, unsigned int limit)
{
	return (unsigned int)rand_r(seed) % limit;
}

/* The model is a table with an entry for every byte. */
static void converters_agree_with_a_table(void **state)
{
	enum {
		SPACE = 256,
		CELL = SPACE / OP_LOADS_MAX
	};
	const uint64_t high = UINT64_MAX - SPACE + 1; /* a load may end at the top of memory */

	for (unsigned int round = 0; round < 200; round++) {
		unsigned int seed = round, n = below(&seed, OP_LOADS_MAX + 1);
		unsigned int rotation = below(&seed, OP_LOADS_MAX);
		uint64_t vaddr_of[SPACE] = { 0 }, offset_of[SPACE] = { 0 };
		struct op_load loads[OP_LOADS_MAX];

		for (unsigned int i = 0; i < n; i++) {
			unsigned int size = below(&seed, CELL + 1);
			unsigned int offset = i * CELL + below(&seed, CELL - size + 1);
			unsigned int at = (i + rotation) % OP_LOADS_MAX * CELL +
					  below(&seed, CELL - size + 1);

			loads[i] = (struct op_load){ .offset = SPACE + offset,
						     .vaddr = high + at,
						     .size = size };
			for (unsigned int k = 0; k < size; k++) {
				vaddr_of[offset + k] = high + at + k;
				offset_of[at + k] = SPACE + offset + k;
			}
		}
		for (unsigned int k = 0; k < SPACE; k++) {
			uint64_t vaddr = 0, offset = 0;

			assert_int_equal(op_loads_vaddr(loads, n, SPACE + k, &vaddr),
					 !!vaddr_of[k]);
			assert_int_equal(vaddr, vaddr_of[k]);
			assert_int_equal(op_loads_offset(loads, n, high + k, &offset),
					 !!offset_of[k]);
			assert_int_equal(offset, offset_of[k]);
		}
	}
}

enum {
	MODEL_SPACE = 1500,
	MODEL_SYMBOLS = 120, /* enough for the radix sort */
	NAME_SIZE = 8,
};

/*
 * The model paints each symbol's number over its bytes, from the lowest start to the highest, so
 * the innermost symbol wins. A function is then a run of bytes with one number.
 */
static void compare_with_painting(const struct op_symbols *symbols, const int *owner,
				  const char (*names)[NAME_SIZE])
{
	op_auto_buffer struct op_buffer name = { 0 };

	for (unsigned int at = 0; at < MODEL_SPACE; at++) {
		unsigned int start = at, end = at;
		struct op_function found;

		assert_int_equal(op_symbols_find(symbols, CODE_OFFSET + at, &name, &found),
				 owner[at] > 0);
		if (!owner[at])
			continue;
		while (start && owner[start - 1] == owner[at])
			start--;
		while (end < MODEL_SPACE && owner[end] == owner[at])
			end++;
		assert_string_equal(found.name, names[owner[at]]);
		assert_int_equal(found.start, CODE_OFFSET + start);
		assert_int_equal(found.size, end - start);
	}
}

static void look_up_agrees_with_painting(void **state)
{
	const struct op_load load = { .offset = CODE_OFFSET,
				      .vaddr = CODE_ADDRESS,
				      .size = MODEL_SPACE };
	char names[MODEL_SYMBOLS + 1][NAME_SIZE] = { "" };

	for (int i = 1; i <= MODEL_SYMBOLS; i++)
		snprintf(names[i], NAME_SIZE, "f%d", i);

	op_auto_close int fd = op_memory_file(names, sizeof(names));

	for (unsigned int round = 0; round < 30; round++) {
		op_cleanup(op_symbols_deinit) struct op_symbols symbols;
		unsigned int seed = round, n = 1 + below(&seed, MODEL_SYMBOLS);
		int number_at[MODEL_SPACE] = { 0 }, owner[MODEL_SPACE] = { 0 };
		unsigned int size_at[MODEL_SPACE] = { 0 };
		struct op_table_symbol symbol = { 0 };

		op_symbols_init(&symbols, &load, 1, MODEL_SYMBOLS);
		assert_null(op_symbols_add_names(
			&symbols, fd, (struct op_span){ .size = sizeof(names) }, &symbol));
		for (unsigned int i = 1; i <= n; i++) {
			unsigned int start = below(&seed, MODEL_SPACE);
			unsigned int size = 1 + below(&seed, op_min(MODEL_SPACE - start, 60U));

			if (number_at[start])
				continue;
			number_at[start] = (int)i;
			size_at[start] = size;
			symbol.name = i * NAME_SIZE;
			assert_null(op_symbols_add(&symbols, symbol, CODE_ADDRESS + start, size));
		}
		op_symbols_sort(&symbols);
		if (round % 2)
			op_symbols_load_names(&symbols);
		for (unsigned int start = 0; start < MODEL_SPACE; start++)
			for (unsigned int k = 0; k < size_at[start]; k++)
				owner[start + k] = number_at[start];
		compare_with_painting(&symbols, owner, names);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(converters_agree_with_a_table),
		cmocka_unit_test(look_up_agrees_with_painting),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
