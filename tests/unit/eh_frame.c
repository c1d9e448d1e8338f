// SPDX-License-Identifier: GPL-2.0-or-later
/* The search for an FDE, in a table that is larger than what stays in memory of it. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dwarf.h>

#include "libop/elf/eh_frame.h"

/* Function N covers the first COVERED bytes from TEXT + N * STRIDE. */
enum {
	TEXT = 1 << 28,
	STRIDE = 32,
	COVERED = 20,
	HEADER_SIZE = 12,
	ROW_SIZE = 8,
	CIE_SIZE = 20,
	FDE_SIZE = 20,
};

/* A file that holds .eh_frame_hdr and then .eh_frame, loaded at address 0. */
struct file {
	struct op_buffer bytes;
	uint64_t table_end;
	size_t table_reads;
	bool fails;
	struct op_fdes *fdes;
};

static size_t read_file(void *data, uint64_t offset, void *to, size_t size)
{
	struct file *file = data;

	if (file->fails || offset >= file->bytes.size)
		return 0;
	size = op_min(size, file->bytes.size - offset);
	memcpy(to, file->bytes.data + offset, size);
	file->table_reads += offset >= HEADER_SIZE && offset < file->table_end;
	return size;
}

static void put_tables(struct op_buffer *b, uint32_t n, uint64_t eh_frame)
{
	static const uint8_t header[] = { 1, DW_EH_PE_udata4, DW_EH_PE_udata4,
					  DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	static const uint8_t cie[CIE_SIZE] = {
		CIE_SIZE - 4, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, DW_EH_PE_udata4
	};

	op_put_bytes(b, header, sizeof(header));
	op_put_uint(b, eh_frame, 4);
	op_put_uint(b, n, 4);
	for (uint64_t i = 0; i < n; i++) {
		op_put_uint(b, TEXT + i * STRIDE, 4);
		op_put_uint(b, eh_frame + CIE_SIZE + i * FDE_SIZE, 4);
	}
	op_put_bytes(b, cie, sizeof(cie));
	for (uint64_t i = 0; i < n; i++) {
		op_put_uint(b, FDE_SIZE - 4, 4);
		op_put_uint(b, b->size - eh_frame, 4); /* the distance back to the CIE */
		op_put_uint(b, TEXT + i * STRIDE, 4);
		op_put_uint(b, COVERED, 4);
		op_put_uint(b, 0, 4); /* no augmentation data, and three nops */
	}
}

static void make_file(struct file *file, uint32_t n)
{
	*file = (struct file){ .table_end = HEADER_SIZE + (uint64_t)n * ROW_SIZE };
	put_tables(&file->bytes, n, file->table_end);

	struct op_elf_segment segments[] = {
		{ .type = PT_LOAD, .load.size = file->bytes.size },
		{ .type = PT_GNU_EH_FRAME, .load.size = file->table_end },
	};
	const struct op_elf elf = { .type = ET_DYN,
				    .word_size = 8,
				    .size = file->bytes.size,
				    .segments = { .v = segments, .n = OP_ARRAY_SIZE(segments) } };

	file->fdes = op_fdes_open(&elf, (struct op_file_reader){ .read = read_file, .data = file });
	assert_non_null(file->fdes);
}

static void file_deinit(struct file *file)
{
	op_fdes_close(file->fdes);
	op_buffer_deinit(&file->bytes);
}

static void assert_bounds(struct file *file, uint32_t n, uint32_t function, uint32_t into)
{
	uint64_t first = TEXT + (uint64_t)function * STRIDE, start, end;
	bool covered = into < COVERED;

	assert_int_equal(op_fdes_bounds(file->fdes, first + into, &start, &end), covered);
	assert_int_equal(start, covered ? first : first + COVERED);
	assert_int_equal(end, covered	       ? first + COVERED :
			      function + 1 < n ? first + STRIDE :
						 UINT64_MAX);
}

static void every_address_has_its_bounds_and_the_table_is_read_once(void **state)
{
	static const uint32_t counts[] = { 1, 2, 511, 512, 513, 1500 };

	for (const uint32_t *n = counts; n < counts + OP_ARRAY_SIZE(counts); n++) {
		op_cleanup(file_deinit) struct file file;
		uint64_t start, end;

		make_file(&file, *n);
		for (uint32_t at = 0; at < *n * STRIDE; at++)
			assert_bounds(&file, *n, at / STRIDE, at % STRIDE);
		assert_false(op_fdes_bounds(file.fdes, TEXT - 1, &start, &end));
		assert_int_equal(start, 0);
		assert_int_equal(end, TEXT);
		assert_in_range(file.table_reads, 1, *n / 512 + 1);
	}
}

static void a_huge_table_is_not_kept_whole(void **state)
{
	const uint32_t n = 3 * OP_FDE_TABLE_KEPT / ROW_SIZE;
	op_cleanup(file_deinit) struct file file;
	unsigned short seed[3] = { 1, 2, 3 };

	make_file(&file, n);
	for (int i = 0; i < 10000; i++)
		assert_bounds(&file, n, nrand48(seed) % n, nrand48(seed) % STRIDE);
	assert_true(file.table_reads > 2 * n / 512);
	assert_in_range(op_fdes_bytes(file.fdes), OP_FDE_TABLE_KEPT,
			OP_FDE_TABLE_KEPT + (16 << 10));
}

static void a_read_that_failed_is_tried_again(void **state)
{
	op_cleanup(file_deinit) struct file file;
	struct op_fde fde;

	make_file(&file, 1500);
	file.fails = true;
	assert_false(op_fdes_find(file.fdes, TEXT + 700 * STRIDE, &fde));
	file.fails = false;
	assert_bounds(&file, 1500, 700, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_address_has_its_bounds_and_the_table_is_read_once),
		cmocka_unit_test(a_huge_table_is_not_kept_whole),
		cmocka_unit_test(a_read_that_failed_is_tried_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
