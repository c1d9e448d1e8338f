// SPDX-License-Identifier: GPL-2.0-or-later
/* The unwinder's cache of the blocks of files. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "libop/base/hash.h"
#include "libop/unwind/blocks.h"

enum {
	FILE_SIZE = 2 * OP_BLOCKS_KEPT * OP_READ_BLOCK + 100
};

static struct op_blocks blocks;
static size_t n_reads;
static bool is_unreadable;

static uint8_t byte_of(uint32_t owner, uint64_t offset)
{
	return op_hash_mix(owner, offset) >> 56;
}

static size_t read_made_up(void *owner, uint64_t offset, void *to, size_t size)
{
	size_t n = 0;

	n_reads++;
	for (; !is_unreadable && n < size && offset + n < FILE_SIZE; n++)
		((uint8_t *)to)[n] = byte_of(*(uint32_t *)owner, offset + n);
	return n;
}

static size_t checked_read(uint32_t owner, uint64_t offset, size_t size)
{
	uint8_t bytes[2 * OP_READ_BLOCK];
	size_t got = op_blocks_read(&blocks, owner, (struct op_file_reader){ read_made_up, &owner },
				    offset, bytes, size);

	for (size_t i = 0; i < got; i++)
		if (bytes[i] != byte_of(owner, offset + i))
			fail();
	return got;
}

static void reads_give_the_bytes_of_their_own_file(void **state)
{
	for (uint64_t i = 1; i < 8000; i++) {
		uint64_t random = op_hash_mix(i, i), size = (random >> 20) % (OP_READ_BLOCK + 64);
		uint64_t offset = i % 8 ? (random >> 40) % FILE_SIZE : FILE_SIZE - i % 4096;

		assert_int_equal(checked_read(1 + i % 3, offset, size),
				 op_min(size, FILE_SIZE - offset));
	}
	assert_int_equal(checked_read(1, FILE_SIZE + 5, 10), 0);
}

static void a_block_is_read_once(void **state)
{
	n_reads = 0;
	for (uint64_t offset = 0; offset < 3 * OP_READ_BLOCK - 64; offset += 7)
		assert_int_equal(checked_read(4, offset, 64), 64);
	assert_int_equal(n_reads, 3);
}

static void a_failed_read_is_not_kept(void **state)
{
	is_unreadable = true;
	assert_int_equal(checked_read(5, 0, 64), 0);
	is_unreadable = false;
	assert_int_equal(checked_read(5, 0, 64), 64);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_give_the_bytes_of_their_own_file),
		cmocka_unit_test(a_block_is_read_once),
		cmocka_unit_test(a_failed_read_is_not_kept),
	};
	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	op_blocks_deinit(&blocks);
	return failed;
}
