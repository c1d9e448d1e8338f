// SPDX-License-Identifier: GPL-2.0-or-later
/* .eh_frame, its search table and .debug_frame, and the unwind rules that their FDEs give. */
#include "libop/unwind/cfi.h"
#include "tests/fuzz/elf_input.h"

enum {
	RANGES_MAX = 32
};

static void check_rule(struct op_cfi *cfi, struct op_fdes *fdes, uint64_t vaddr)
{
	struct op_rule_draft draft = { 0 };
	struct op_fde fde;

	if (!op_fdes_find(fdes, vaddr, &fde))
		return;
	require(vaddr - fde.start < fde.size && fde.instructions_size <= OP_FDE_MAX);
	if (op_cfi_rule(cfi, &fde, vaddr, &draft)) {
		const struct op_rule plain = draft.rule;

		op_cfi_rule_by_libdw(cfi, &fde, vaddr, &draft);
		require(!memcmp(&plain, &draft.rule, sizeof(plain)));
	}
	require(draft.n_steps <= OP_STEPS_MAX);
	require(draft.rule.kind != OP_RULE_PLAIN || draft.rule.base < OP_REG_COUNT);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_cleanup(op_elf_close) struct op_elf elf;

	if (!open_input(&elf, data, size))
		return 0;

	struct op_fdes *fdes = op_fdes_open(&elf, op_fd_reader(elf.fd));
	struct op_cfi *cfi = op_cfi_create(elf.word_size);
	uint64_t vaddr = 0, start, end;

	require(cfi);
	/* Step through the address space, from one FDE or gap to the next. */
	for (int i = 0; i < RANGES_MAX; i++, vaddr = end) {
		if (op_fdes_bounds(fdes, vaddr, &start, &end)) {
			check_rule(cfi, fdes, vaddr + (end - vaddr) / 2);
			check_rule(cfi, fdes, end - 1);
		} else {
			require(start <= vaddr && vaddr <= end);
		}
		if (end <= vaddr)
			break;
	}
	require(op_fdes_bytes(fdes) < 2 * OP_FDE_INFLATED_MAX + OP_FDE_TABLE_MAX);
	op_cfi_destroy(cfi);
	op_fdes_close(fdes);
	return 0;
}
