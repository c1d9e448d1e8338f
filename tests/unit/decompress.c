// SPDX-License-Identifier: GPL-2.0-or-later
/* An ELF file's compressed sections, in each format. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <zlib.h>
#include <zstd.h>

#include "libop/elf/decompress.h"

/* Whether a section of @header and then @data decompresses to @plain, within @limit. */
static bool inflates(const void *header, size_t header_size, const struct op_buffer *data,
		     const char *plain, uint64_t limit)
{
	op_cleanup(op_elf_close) struct op_elf elf = { .fd = op_memory_file(header, header_size),
						       .size = header_size + data->size,
						       .word_size = 8 };
	struct op_elf_section section = { .name = ".zdebug_str", .span.size = elf.size };
	uint64_t size;

	if (header_size == sizeof(Elf64_Chdr))
		section.flags = SHF_COMPRESSED;
	assert_int_equal(write(elf.fd, data->data, data->size), data->size);

	op_auto_free char *bytes = op_elf_inflate(&elf, &section, limit, &size);

	if (bytes)
		assert_memory_equal(bytes, plain, size);
	return bytes;
}

static void sections_are_decompressed_within_a_limit(void **state)
{
	enum {
		SIZE = 1024,
		COMPRESS_ZSTD = 2
	};
	op_auto_buffer struct op_buffer zlib = { 0 }, zstd = { 0 };
	Elf64_Chdr header = { .ch_type = ELFCOMPRESS_ZLIB, .ch_size = SIZE };
	char plain[SIZE], packed[SIZE];

	for (int i = 0; i < SIZE; i++)
		plain[i] = (char)('a' + i % 7);
	/* Two streams in a row, as a linker may leave them. */
	for (int half = 0; half < 2; half++) {
		uLong size = sizeof(packed);

		assert_int_equal(compress((Bytef *)packed, &size, (Bytef *)plain + half * SIZE / 2,
					  SIZE / 2),
				 Z_OK);
		op_put_bytes(&zlib, packed, size);
	}
	op_put_bytes(&zstd, packed, ZSTD_compress(packed, sizeof(packed), plain, SIZE, 1));

	assert_true(inflates("ZLIB\0\0\0\0\0\0\4\0", 12, &zlib, plain, SIZE));
	assert_true(inflates(&header, sizeof(header), &zlib, plain, SIZE));
	assert_false(inflates(&header, sizeof(header), &zlib, plain, SIZE - 1));
	header.ch_size = SIZE + 1;
	assert_false(inflates(&header, sizeof(header), &zlib, plain, 2 * SIZE));
	header.ch_type = COMPRESS_ZSTD;
	assert_false(inflates(&header, sizeof(header), &zstd, plain, 2 * SIZE));
	header.ch_size = SIZE;
	assert_true(inflates(&header, sizeof(header), &zstd, plain, SIZE));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(sections_are_decompressed_within_a_limit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
