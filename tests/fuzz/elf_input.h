/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the targets that take an ELF file share. scripts/elf-seeds builds their seeds. */
#ifndef OP_FUZZ_ELF_INPUT_H
#define OP_FUZZ_ELF_INPUT_H

#include "libop/elf/symbols.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static inline void require(bool holds)
{
	if (!holds)
		abort();
}

/* Like the daemon, this goes on if the section table is damaged. Call op_elf_close() after it. */
static inline bool open_input(struct op_elf *elf, const uint8_t *data, size_t size)
{
	int fd = op_memory_file(data, size);

	require(fd >= 0);
	if (!op_elf_init(elf, fd))
		return false;
	op_ignore_error(op_elf_read_sections(elf));
	return true;
}

/* Lists the functions as op_binary_functions() does. Each must hold the offset that found it. */
static inline void list_functions(const struct op_symbols *symbols)
{
	op_auto_buffer struct op_buffer name = { 0 };
	struct op_function function;

	for (uint64_t at = 0, last = 0; op_symbols_next(symbols, &at); last = at) {
		require(at >= last);
		if (!op_symbols_find(symbols, at, &name, &function)) {
			at++;
			continue;
		}
		require(function.start <= at && at < function.start + function.size);
		require(!function.name || strlen(function.name) <= OP_NAME_MAX + strlen("@plt"));
		at = function.start + function.size;
	}
}

#endif
