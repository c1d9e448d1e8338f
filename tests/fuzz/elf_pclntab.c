// SPDX-License-Identifier: GPL-2.0-or-later
/* Go's table of functions: their names, bounds, unwind rules, lines and inlined calls. */
#include "libop/unwind/go.h"
#include "tests/fuzz/elf_input.h"

enum {
	FUNCTIONS_MAX = 32
};

/* The two ways to ask for a line must agree. */
static void read_source(struct op_pclntab *table, uint64_t vaddr)
{
	op_cleanup(op_strings_deinit) struct op_strings strings = { 0 };
	struct op_source_frame frames[OP_INLINE_MAX], line;
	size_t n = op_pclntab_inlines(table, vaddr, &strings, frames);

	require(n <= OP_INLINE_MAX);
	require(op_pclntab_line(table, vaddr, &strings, &line) == (n > 0));
	require(!n || (frames[0].file == line.file && frames[0].line == line.line));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(op_elf_close) struct op_elf elf;

	if (!open_input(&elf, data, size))
		return 0;

	op_cleanup(op_symbols_deinit) struct op_symbols symbols;
	struct op_go_function function;
	struct op_rule_draft draft;
	uint64_t vaddr, end;

	op_symbols_init(&symbols, elf.loads, elf.n_loads, 0);
	symbols.go = op_pclntab_open(&elf, op_fd_reader(elf.fd));
	if (!op_pclntab_bounds(symbols.go, &vaddr, &end))
		return 0;
	op_pclntab_find_inlines(symbols.go, &elf);
	for (int i = 0; i < FUNCTIONS_MAX && op_pclntab_find(symbols.go, vaddr, &function); i++) {
		require(vaddr - function.start < function.size);
		require(strlen(function.name) < OP_GO_NAME_MAX);
		vaddr = function.start + function.size;
		read_source(symbols.go, vaddr - 1);
		if (op_go_rule(symbols.go, vaddr - 1, elf.word_size, &draft))
			require(draft.rule.kind != OP_RULE_PLAIN || OP_HAS_LINK_REGISTER ||
				draft.rule.offset >= elf.word_size);
	}
	list_functions(&symbols);
	return 0;
}
