// SPDX-License-Identifier: GPL-2.0-or-later
/* Compressed files and sections, and DWARF as it is decompressed and relocated for libdw. */
#include <sys/stat.h>

#include "libop/elf/decompress.h"
#include "libop/elf/dwarf_file.h"
#include "tests/fuzz/elf_input.h"

enum {
	LIMIT = 64 << 10
};

static void decompress_file(int fd, size_t size)
{
	op_auto_close int out = -1;
	struct stat st;

	if (op_is_compressed(fd) &&
	    !op_failed(op_decompress(fd, (struct op_span){ .size = size }, LIMIT, &out)))
		require(!fstat(out, &st) && st.st_size <= LIMIT);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(op_elf_close) struct op_elf elf;

	if (!open_input(&elf, data, size)) {
		decompress_file(elf.fd, size);
		return 0;
	}
	op_vec_each(s, &elf.sections) {
		uint64_t inflated_size = 0;
		op_auto_free void *bytes = op_elf_is_compressed(s) ?
						   op_elf_inflate(&elf, s, LIMIT, &inflated_size) :
						   NULL;

		require(!bytes || inflated_size <= LIMIT);
	}

	op_cleanup(op_dwarf_file_deinit) struct op_dwarf_file file;

	op_ignore_error(op_dwarf_file_init(&file, &elf));
	return 0;
}
