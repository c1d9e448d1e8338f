// SPDX-License-Identifier: GPL-2.0-or-later
/* The containers and cursors of libop/base, each against a model too simple to be wrong. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libop/base/buffer.h"
#include "libop/base/ids.h"
#include "libop/base/map.h"
#include "libop/base/reader.h"
#include "libop/base/search.h"
#include "libop/base/strings.h"
#include "libop/base/table.h"
#include "libop/base/text.h"

static unsigned short seed[3];

static int reseed(void **state)
{
	memcpy(seed, (unsigned short[]){ 1, 2, 3 }, sizeof(seed));
	return 0;
}

static uint32_t below(uint32_t n)
{
	return (uint32_t)nrand48(seed) % n;
}

/* Every length in bits is as likely as any other. */
static uint64_t any_u64(void)
{
	uint64_t high = (uint32_t)jrand48(seed), low = (uint32_t)jrand48(seed);

	return (high << 32 | low) >> below(64);
}

static void test_a_vector_keeps_its_elements_as_it_grows(void **state)
{
	op_auto_vec OP_VEC(uint32_t) vec = { 0 };
	uint32_t model[3000], seen = 0;
	size_t n = 0;

	op_vec_each(it, &vec)
		fail();
	for (int step = 0; step < 5000; step++) {
		if (n < OP_ARRAY_SIZE(model) && below(50)) {
			model[n] = 1 + below(1000);
			assert_null(op_vec_push(&vec, model[n]));
			n++;
		} else {
			size_t length = below(OP_ARRAY_SIZE(model));

			for (; n < length; n++)
				model[n] = 0;
			n = length;
			assert_null(op_vec_resize(&vec, n));
		}
		assert_int_equal(vec.n, n);
		assert_int_equal(memcmp(vec.v, model, n * sizeof(*model)), 0);
	}
	op_vec_each(it, &vec)
		assert_int_equal(*it, model[seen++]);
	assert_int_equal(seen, n);
}

static void test_a_vector_of_no_elements_can_be_indexed(void **state)
{
	op_auto_vec OP_VEC(char) vec = { 0 };

	assert_null(op_vec_resize(&vec, 0));
	assert_non_null(vec.v);
}

static void test_a_vector_keeps_the_first_of_each_run(void **state)
{
	op_auto_vec OP_VEC(char) vec = { 0 };

	op_vec_keep(c, &vec, true);
	assert_int_equal(vec.n, 0);
	for (const char *c = "aaabaccbbd"; *c; c++)
		assert_null(op_vec_push(&vec, *c));
	op_vec_keep(c, &vec, c == vec.v || c[-1] != *c);
	assert_int_equal(vec.n, 6);
	assert_memory_equal(vec.v, "abacbd", 6);
}

/* Few keys in a small map make long runs that wrap around, where removal is hardest. */
static void test_a_map_agrees_with_an_array(void **state)
{
	static char values[256];

	for (uint32_t n_keys = 2; n_keys <= 512; n_keys *= 2) {
		op_cleanup(op_map_deinit) struct op_map map = { 0 };
		uint64_t keys[512];
		void *model[512] = { 0 };

		for (uint32_t k = 0; k < n_keys; k++)
			keys[k] = k ? any_u64() << 9 | k : 0;
		for (int step = 0; step < 1000; step++) {
			uint32_t k = below(n_keys);
			size_t used = 0, walked = 0;

			if (below(2)) {
				model[k] = &values[below(sizeof(values))];
				assert_null(op_map_set(&map, keys[k], model[k]));
			} else {
				assert_ptr_equal(op_map_remove(&map, keys[k]), model[k]);
				model[k] = NULL;
			}
			for (k = 0; k < n_keys; k++) {
				assert_ptr_equal(op_map_get(&map, keys[k]), model[k]);
				used += model[k] != NULL;
			}
			op_map_each(slot, &map) {
				assert_ptr_equal(slot->value, model[slot->key & 511]);
				walked++;
			}
			assert_int_equal(map.n, used);
			assert_int_equal(walked, used);
		}
	}
}

struct counted {
	uint32_t a, b, count;
};

static void test_a_table_numbers_keys_in_order_of_arrival(void **state)
{
	op_cleanup(op_table_deinit) struct op_table table = OP_TABLE_INIT(struct counted, 8);
	static struct counted model[40 * 40];

	for (int round = 0; round < 3; round++) {
		uint32_t n = 0;

		for (int step = 0; step < 3000; step++) {
			struct counted key = { .a = below(40), .b = below(40) << 24 };
			uint32_t i = 0;
			bool added;

			while (i < n && (model[i].a != key.a || model[i].b != key.b))
				i++;
			assert_int_equal(op_table_find(&table, &key), i < n ? i : OP_NONE);

			struct counted *entry = op_table_put(&table, &key, &added);

			assert_int_equal(added, i == n);
			assert_int_equal(op_table_index(&table, entry), i);
			if (added)
				model[n++] = key;
			assert_int_equal(entry->count++, model[i].count++);
		}
		assert_int_equal(table.n, n);
		assert_memory_equal(table.entries, model, n * sizeof(*model));
		/* The walk steps by the size of an entry, whatever type it is given. */
		op_table_each(const uint32_t, first, &table)
			assert_int_equal(*first, model[table.n - n--].a);
		assert_int_equal(n, 0);
		/* Both ways of emptying a table leave it usable. */
		(round ? op_table_deinit : op_table_clear)(&table);
	}
}

static void test_equal_strings_have_one_address_that_lasts(void **state)
{
	op_cleanup(op_strings_deinit) struct op_strings pool = { 0 };
	static char text[100000];
	const char *first[2000] = { 0 };

	for (int step = 0; step < 10000; step++) {
		uint32_t k = below(OP_ARRAY_SIZE(first));
		/* Some are longer than a chunk of the pool. */
		int length = snprintf(text, sizeof(text), "%*u", k % 500 ? 1 : 70000, k);
		const char *copy = op_strings_add(&pool, text);

		assert_ptr_equal(copy, first[k] ?: copy);
		first[k] = copy;
		assert_string_equal(copy, text);
		text[length] = 'x';
		assert_ptr_equal(op_strings_add_n(&pool, text, (size_t)length), copy);
	}
	for (uint32_t k = 0; k < OP_ARRAY_SIZE(first); k++)
		assert_true(!first[k] || strtoul(first[k], NULL, 10) == k);
}

static void test_a_search_agrees_with_a_scan(void **state)
{
	uint32_t sorted[70];

	for (size_t n = 0; n <= OP_ARRAY_SIZE(sorted); n++) {
		for (size_t k = 0; k < n; k++)
			sorted[k] = (k ? sorted[k - 1] : 1) + below(3);
		for (uint32_t key = 0; key < 2 * n + 3; key++) {
			size_t less = 0, at_most = 0;

			for (size_t k = 0; k < n; k++) {
				less += sorted[k] < key;
				at_most += sorted[k] <= key;
			}
			assert_int_equal(op_partition_point(i, n, sorted[i] < key), less);
			assert_int_equal(op_partition_point(i, n, sorted[i] <= key), at_most);
		}
	}
}

/* A table in a file may be out of order, or claim any size. */
static void test_a_search_stays_in_bounds_whatever_it_is_told(void **state)
{
	for (int step = 0; step < 1000; step++) {
		size_t n = below(100);

		assert_true(op_partition_point(i, n, (assert_true(i < n), below(2))) <= n);
	}
	assert_int_equal(op_partition_point(i, SIZE_MAX, i < SIZE_MAX - 1), SIZE_MAX - 1);
}

/* Whatever is cut off, a reader yields the fields that are whole, and then zeros and failure. */
static void test_what_a_buffer_wrote_reads_back_up_to_any_cut(void **state)
{
	op_auto_buffer struct op_buffer b = { 0 };
	struct {
		uint32_t form;
		uint64_t value;
		size_t end;
	} fields[200];

	for (size_t i = 0; i < OP_ARRAY_SIZE(fields); i++) {
		uint32_t form = below(10);
		uint64_t value = below(2) ? any_u64() : ~any_u64();

		if (form < 8)
			op_put_uint(&b, value >>= 56 - 8 * form, form + 1);
		else if (form == 8)
			op_put_varint(&b, value);
		else
			op_put_zigzag(&b, (int64_t)value);
		fields[i] = (typeof(fields[0])){ form, value, b.size };
	}
	assert_null(op_buffer_error(&b));
	for (size_t cut = 0; cut <= b.size; cut++) {
		struct op_reader r = op_reader_of(b.data, cut);

		for (size_t i = 0; i < OP_ARRAY_SIZE(fields); i++) {
			uint32_t form = fields[i].form;
			uint64_t value = form < 8  ? op_read_uint(&r, form + 1) :
					 form == 8 ? op_read_varint(&r) :
						     (uint64_t)op_read_zigzag(&r);

			assert_int_equal(r.failed, fields[i].end > cut);
			assert_int_equal(value, r.failed ? 0 : fields[i].value);
		}
	}
}

static void test_numbers_have_their_documented_bytes(void **state)
{
	op_auto_buffer struct op_buffer b = { 0 };
	struct op_reader r = op_reader_of("\x01\x02\x03", 3);

	op_put_uint(&b, 0x0102, 2);
	op_put_varint(&b, 300);
	op_put_zigzag(&b, -2);
	assert_string_equal(op_buffer_text(&b), "\x02\x01\xac\x02\x03");
	r.big_endian = true;
	assert_int_equal(op_read_uint(&r, 3), 0x010203);
}

static void test_a_reader_refuses_what_runs_past_its_end(void **state)
{
	struct op_reader r = op_reader_of("ab\0cd", 5), part;

	assert_string_equal(op_read_string(&r), "ab");
	assert_string_equal(op_read_string(&r), "");
	assert_true(r.failed);
	op_reader_seek(&r, 0);
	assert_int_equal(op_read_u8(&r), 0);

	r = op_reader_of("abcd", 4);
	part = op_read_part(&r, 2);
	assert_int_equal(op_read_u32(&part), 0);
	assert_true(part.failed);
	assert_int_equal(op_read_u8(&r), 'c');
	assert_true(op_read_part(&r, UINT64_MAX).failed);

	r = op_reader_of("\x80\x80\x80\x80\x80\x80\x80\x80\x80\x80\x01", 11);
	assert_int_equal(op_read_varint(&r), 0);
	assert_true(r.failed);
}

static void test_a_buffer_that_failed_stays_failed(void **state)
{
	op_auto_buffer struct op_buffer b = { 0 };

	op_put_format(&b, "%s %d", "kept", 1);
	assert_null(op_buffer_extend(&b, SIZE_MAX - 2));
	op_put_text(&b, "dropped");
	assert_string_equal(op_buffer_text(&b), "kept 1");
	assert_true(op_failed(op_buffer_error(&b)));
}

static void test_lists_of_numbers_agree_with_a_bitmap(void **state)
{
	static const char *const bad[] = { "", "1,", "-1", "3-2", "1-2-3", "a", "0-2147483647" };

	for (int step = 0; step < 500; step++) {
		op_auto_buffer struct op_buffer text = { 0 };
		op_auto_vec struct op_ids ids = { 0 };
		uint64_t model = 0;

		for (uint32_t terms = 1 + below(5); terms--;) {
			uint32_t first = below(56), last = first + below(8);

			op_put_format(&text, "%s%u", text.size ? "," : "", first);
			if (last > first)
				op_put_format(&text, "-%u", last);
			model |= (2ULL << last) - (1ULL << first);
		}
		assert_null(op_ids_parse(text.data, &ids));
		assert_int_equal(ids.n, __builtin_popcountll(model));
		op_vec_each(id, &ids) {
			assert_int_equal(*id, __builtin_ctzll(model));
			model &= model - 1;
		}
	}
	for (size_t i = 0; i < OP_ARRAY_SIZE(bad); i++) {
		op_auto_vec struct op_ids ids = { 0 };

		assert_true(op_failed(op_ids_parse(bad[i], &ids)));
	}
}

/* If the escapes can be undone, distinct names stay distinct. */
static void test_a_printable_name_has_no_control_and_can_be_undone(void **state)
{
	/* NOLINTNEXTLINE(misc-misleading-bidirectional): such a character must be escaped. */
	static const char override[] = "\xe2\x80\xae";
	static const char alphabet[] = "a\\x41;\n\x1b\x7f\xc3\xa9\xc2\x9b\xe2\xff\x80\xae";

	for (int step = 0; step < 5000; step++) {
		op_auto_buffer struct op_buffer shown = { 0 };
		char name[9] = "", undone[9] = "", *to = undone;

		for (uint32_t i = below(sizeof(name)); i--;)
			name[i] = alphabet[below(sizeof(alphabet) - 1)];
		op_put_printable(&shown, name, ";");

		const char *text = op_buffer_text(&shown);

		assert_null(strpbrk(text, ";\n\x1b\x7f\xff"));
		assert_null(strstr(text, "\xc2\x9b") ?: strstr(text, override));
		assert_int_equal(op_is_printable(name, ";"), !strcmp(text, name));
		while (*text) {
			if (op_starts_with(text, "\\x")) {
				*to++ = (char)strtoul((char[]){ text[2], text[3], 0 }, NULL, 16);
				text += 4;
			} else {
				*to++ = *text++;
			}
		}
		assert_string_equal(undone, name);
	}
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup(name, reseed)
	const struct CMUnitTest tests[] = {
		TEST(test_a_vector_keeps_its_elements_as_it_grows),
		TEST(test_a_vector_of_no_elements_can_be_indexed),
		TEST(test_a_vector_keeps_the_first_of_each_run),
		TEST(test_a_map_agrees_with_an_array),
		TEST(test_a_table_numbers_keys_in_order_of_arrival),
		TEST(test_equal_strings_have_one_address_that_lasts),
		TEST(test_a_search_agrees_with_a_scan),
		TEST(test_a_search_stays_in_bounds_whatever_it_is_told),
		TEST(test_what_a_buffer_wrote_reads_back_up_to_any_cut),
		TEST(test_numbers_have_their_documented_bytes),
		TEST(test_a_reader_refuses_what_runs_past_its_end),
		TEST(test_a_buffer_that_failed_stays_failed),
		TEST(test_lists_of_numbers_agree_with_a_bitmap),
		TEST(test_a_printable_name_has_no_control_and_can_be_undone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
