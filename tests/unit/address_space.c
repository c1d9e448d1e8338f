// SPDX-License-Identifier: GPL-2.0-or-later
/* A process's mappings, by example and against an array of pages. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <unistd.h>

#include "libop/unwind/address_space.h"

enum {
	PAGES = 600, /* enough for several leaves */
	PAGE_BYTES = 4096,
	BASE = 0x400000,
};

/* What is mapped at each page. A serial number of 0 means that nothing is. */
struct page_model {
	uint32_t serial[PAGES];
	uint64_t offset[PAGES];
};

static struct op_images *images;

/* The space gets the only reference to a new image, so the sanitizers check its counting. */
static uint32_t map(struct op_address_space *space, uint64_t start, uint64_t end, uint64_t offset)
{
	struct op_mapping mapping = { .start = start, .end = end, .offset = offset };

	assert_null(op_images_jit(images, getpid(), getpid(), &mapping.image));

	uint32_t serial = op_image_serial(mapping.image);

	assert_null(op_address_space_map(space, &mapping));
	op_image_put(mapping.image);
	return serial;
}

static void expect(const struct op_address_space *space, uint64_t address, uint32_t serial,
		   uint64_t offset)
{
	const struct op_mapping *found = op_address_space_find(space, address);

	assert_int_equal(found ? op_image_serial(found->image) : 0, serial);
	if (found)
		assert_int_equal(address - found->start + found->offset, offset);
}

static void expect_model(const struct op_address_space *space, const struct page_model *model)
{
	uint64_t end = 0, n = 0;

	op_address_space_each(m, space) {
		assert_true(end <= m->start && m->start < m->end);
		end = m->end;
		n++;
	}
	assert_int_equal(space->n, n);
	for (uint64_t page = 0; page < PAGES; page++) {
		uint64_t start = BASE + page * PAGE_BYTES, offset = model->offset[page];

		expect(space, start, model->serial[page], offset);
		expect(space, start + PAGE_BYTES - 1, model->serial[page], offset + PAGE_BYTES - 1);
	}
	expect(space, BASE - 1, 0, 0);
	expect(space, BASE + PAGES * PAGE_BYTES, 0, 0);
}

static void a_mapping_in_the_middle_splits_the_old_one(void **state)
{
	struct op_address_space space = { 0 };
	uint32_t outer = map(&space, 0x1000, 0x9000, 0x20000);
	uint32_t inner = map(&space, 0x3000, 0x4000, 0);

	assert_int_equal(space.n, 3);
	expect(&space, 0x2fff, outer, 0x21fff);
	expect(&space, 0x3000, inner, 0);
	expect(&space, 0x4000, outer, 0x23000);
	op_address_space_deinit(&space);
}

static void empty_mappings_are_ignored_and_both_ends_of_memory_work(void **state)
{
	struct op_address_space space = { 0 };

	expect(&space, 0, 0, 0);

	uint32_t low = map(&space, 0, 0x1000, 0);
	uint32_t high = map(&space, UINT64_MAX - 0x1000, UINT64_MAX, 0);

	map(&space, 0x800, 0x800, 0);
	map(&space, 0x900, 0x100, 0);
	assert_int_equal(space.n, 2);
	expect(&space, 0, low, 0);
	expect(&space, UINT64_MAX - 1, high, 0xfff);
	expect(&space, UINT64_MAX, 0, 0);
	op_address_space_deinit(&space);
}

static void map_at_random(struct op_address_space *space, struct page_model *model,
			  unsigned int *seed)
{
	uint64_t first = rand_r(seed) % PAGES, longest = rand_r(seed) % 100 ? 4 : PAGES;
	uint64_t n = 1 + rand_r(seed) % op_min(longest, PAGES - first);
	uint64_t offset = (uint64_t)rand_r(seed) * PAGE_BYTES, start = BASE + first * PAGE_BYTES;
	uint32_t serial = 0;

	if (rand_r(seed) % 5)
		serial = map(space, start, start + n * PAGE_BYTES, offset);
	else
		assert_null(op_address_space_unmap(space, start, start + n * PAGE_BYTES));
	for (uint64_t i = 0; i < n; i++) {
		model->serial[first + i] = serial;
		model->offset[first + i] = offset + i * PAGE_BYTES;
	}
	expect_model(space, model);
}

static void random_mappings_and_forks_agree_with_an_array_of_pages(void **state)
{
	for (unsigned int round = 1; round <= 6; round++) {
		struct op_address_space parent = { 0 }, child = { 0 };
		struct page_model parent_model = { 0 }, child_model;
		unsigned int seed = round;

		for (int i = 0; i < 400; i++)
			map_at_random(&parent, &parent_model, &seed);
		op_address_space_copy(&child, &parent);
		child_model = parent_model;
		for (int i = 0; i < 100; i++) {
			map_at_random(&parent, &parent_model, &seed);
			map_at_random(&child, &child_model, &seed);
		}
		op_address_space_deinit(&parent);
		expect_model(&child, &child_model);
		op_address_space_deinit(&child);
	}
}

static void forks_share_all_but_what_they_change(void **state)
{
	struct op_address_space parent = { 0 }, children[100] = { 0 };

	for (uint64_t i = 20000; i; i--)
		map(&parent, i * PAGE_BYTES, (i + 1) * PAGE_BYTES, 0);

	size_t alone = op_address_spaces_bytes();

	for (size_t i = 0; i < OP_ARRAY_SIZE(children); i++)
		op_address_space_copy(&children[i], &parent);
	assert_int_equal(op_address_spaces_bytes(), alone);
	for (size_t i = 0; i < OP_ARRAY_SIZE(children); i++)
		map(&children[i], BASE, BASE + PAGE_BYTES, 0);
	assert_in_range(op_address_spaces_bytes(), alone + 1, 5 * alone);
	op_address_space_deinit(&parent);
	for (size_t i = 0; i < OP_ARRAY_SIZE(children); i++)
		op_address_space_deinit(&children[i]);
	assert_int_equal(op_address_spaces_bytes(), 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_mapping_in_the_middle_splits_the_old_one),
		cmocka_unit_test(empty_mappings_are_ignored_and_both_ends_of_memory_work),
		cmocka_unit_test(random_mappings_and_forks_agree_with_an_array_of_pages),
		cmocka_unit_test(forks_share_all_but_what_they_change),
	};

	if (op_failed(op_images_create(NULL, &images)))
		return 1;

	int failures = cmocka_run_group_tests(tests, NULL, NULL);

	op_images_destroy(images);
	return failures;
}
