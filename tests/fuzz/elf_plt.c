// SPDX-License-Identifier: GPL-2.0-or-later
/* PLT stubs, and the relocations and dynamic symbols that name them. */
#include "libop/elf/plt.h"
#include "tests/fuzz/elf_input.h"

enum {
	FUNCTIONS_MAX = 4096
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(op_elf_close) struct op_elf elf;

	if (!open_input(&elf, data, size))
		return 0;

	op_cleanup(op_symbols_deinit) struct op_symbols symbols;

	op_symbols_init(&symbols, elf.loads, elf.n_loads, FUNCTIONS_MAX);
	op_ignore_error(op_symbols_read_stubs(&symbols, &elf));
	op_symbols_sort(&symbols);
	op_vec_each(stub, &symbols.all)
		require(stub->kind >= OP_SYMBOL_STUB && stub->size &&
			stub->size <= OP_PLT_STUB_MAX);
	list_functions(&symbols);
	return 0;
}
