// SPDX-License-Identifier: GPL-2.0-or-later
/* The quick reader of call frame information against libdw, on real FDEs and on random ones. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dwarf.h>
#include <link.h>
#include <string.h>

#include "libop/arch/unwind.h"
#include "libop/unwind/cfi.h"
#include "libop/unwind/plain_cfi.h"

static struct op_cfi *cfi;
static size_t n_asked, n_plain;

static void compare(const struct op_fde *fde, uint64_t vaddr)
{
	struct op_rule_draft expected;
	struct op_rule rule;

	n_asked++;
	if (!op_plain_cfi_rule(fde, sizeof(long), vaddr, &rule))
		return;
	n_plain++;
	op_cfi_rule_by_libdw(cfi, fde, vaddr, &expected);
	assert_memory_equal(&rule, &expected.rule, sizeof(rule));
	assert_false(op_arch_may_land_exceptions(op_fde_saved_columns(fde), sizeof(long)));
}

static int compare_library(struct dl_phdr_info *info, size_t size, void *data)
{
	op_cleanup(op_elf_close) struct op_elf elf;

	if (!op_elf_open(&elf, info->dlpi_name) || !strstr(info->dlpi_name, "/libc.so"))
		return 0;

	struct op_fdes *fdes = op_fdes_open(&elf, op_fd_reader(elf.fd));
	struct op_fde fde;

	for (uint64_t at = 0, start, end; at != UINT64_MAX; at = end) {
		if (!op_fdes_bounds(fdes, at, &start, &end))
			continue;
		assert_true(op_fdes_find(fdes, at, &fde));
		/* Rows are densest at the two ends of a function. */
		for (uint64_t in = 0; in < op_min(fde.size, (uint64_t)64); in += in / 4 + 1) {
			compare(&fde, fde.start + in);
			compare(&fde, fde.start + fde.size - 1 - in);
		}
	}
	op_fdes_close(fdes);
	return 1;
}

static void it_takes_nearly_all_of_libc_and_agrees(void **state)
{
	n_asked = n_plain = 0;
	assert_true(dl_iterate_phdr(compare_library, NULL));
	assert_true(n_asked > 10000);
	assert_true(n_plain > n_asked / 100 * 97);
}

static uint32_t next_random(uint32_t below)
{
	static uint64_t seed = 1;

	seed = seed * 6364136223846793005 + 1442695040888963407;
	return (uint32_t)(seed >> 33) % below;
}

/* Here DWARF's numbers are those of enum op_reg. */
static uint8_t random_column(void)
{
	static const uint8_t preserved[] = OP_PRESERVED_REGS;

	return next_random(8) ? preserved[next_random(sizeof(preserved))] : next_random(64);
}

static size_t put_random_instruction(uint8_t *to)
{
	const uint8_t base = next_random(2) ? OP_REG_SP : OP_REG_FP, small = next_random(16);
	const uint8_t forms[][4] = {
		{ 1, DW_CFA_advance_loc + small % 4 },
		{ 2, DW_CFA_advance_loc1, small },
		{ 3, DW_CFA_advance_loc2, small, 0 },
		{ 2, DW_CFA_offset + random_column(), small },
		{ 3, DW_CFA_offset_extended, random_column(), small },
		{ 1, DW_CFA_restore + random_column() },
		{ 2, DW_CFA_restore_extended, random_column() },
		{ 3, DW_CFA_def_cfa, base, small * 8 },
		{ 2, DW_CFA_def_cfa_register, base },
		{ 2, DW_CFA_def_cfa_offset, small * 8 },
		{ 1, DW_CFA_remember_state },
		{ 1, DW_CFA_restore_state },
		{ 2, DW_CFA_GNU_args_size, small },
		{ 1, next_random(256) },
	};
	const uint8_t *form = forms[next_random(OP_ARRAY_SIZE(forms))];

	memcpy(to, form + 1, *form);
	return *form;
}

static void it_agrees_on_random_instructions(void **state)
{
	const uint8_t initial[] = { DW_CFA_def_cfa, OP_REG_SP, 8, DW_CFA_offset + OP_REG_LINK, 1 };
	uint8_t bytes[64];
	Dwarf_CIE cie = { .augmentation = "zR",
			  .code_alignment_factor = 1,
			  .data_alignment_factor = -8,
			  .return_address_register = OP_REG_LINK,
			  .initial_instructions = initial };

	n_asked = n_plain = 0;
	for (int i = 0; i < 30000; i++) {
		struct op_fde fde = {
			.start = 4096, .size = 24, .cie = &cie, .instructions = bytes
		};

		cie.initial_instructions_end = initial + (next_random(4) ? sizeof(initial) : 3);
		for (uint32_t n = next_random(12); n; n--)
			fde.instructions_size +=
				put_random_instruction(bytes + fde.instructions_size);
		compare(&fde, fde.start + next_random(26));
	}
	assert_in_range(n_plain, n_asked / 10, n_asked / 10 * 9);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(it_takes_nearly_all_of_libc_and_agrees),
		cmocka_unit_test(it_agrees_on_random_instructions),
	};

	cfi = op_cfi_create(sizeof(long));

	int failed = cmocka_run_group_tests(tests, NULL, NULL);

	op_cfi_destroy(cfi);
	return failed;
}
