// SPDX-License-Identifier: GPL-2.0-or-later
/* The check that keeps an FDE's instructions from making libdw allocate without bound. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <dwarf.h>

#include "libop/elf/eh_frame.h"

/* Whether @bytes are valid instructions. The answer must be the same in a CIE and in an FDE. */
static bool cfi_is_valid(const void *bytes, size_t size)
{
	const Dwarf_CIE empty = { 0 };
	const Dwarf_CIE cie = { .initial_instructions = bytes,
				.initial_instructions_end = (const uint8_t *)bytes + size };
	const struct op_fde fde = { .cie = &empty,
				    .instructions = bytes,
				    .instructions_size = size };

	assert_int_equal(op_fde_is_valid(&(struct op_fde){ .cie = &cie }), op_fde_is_valid(&fde));
	return op_fde_is_valid(&fde);
}

static void an_fde_cannot_ask_for_unbounded_memory(void **state)
{
	uint8_t states[OP_FDE_STATES_MAX + 2];

	/* DW_CFA_undefined for registers 255 and 256, and the latter inside an expression's block. */
	assert_true(cfi_is_valid("\x07\xff\x01", 3));
	assert_false(cfi_is_valid("\x07\x80\x02", 3));
	assert_true(cfi_is_valid("\x0f\x03\x07\x80\x02", 5));
	assert_false(cfi_is_valid("\x0f\x04\x07\x80\x02", 5));
	memset(states, DW_CFA_remember_state, sizeof(states));
	assert_true(cfi_is_valid(states, OP_FDE_STATES_MAX));
	assert_false(cfi_is_valid(states, OP_FDE_STATES_MAX + 1));
	states[1] = DW_CFA_restore_state;
	assert_true(cfi_is_valid(states, sizeof(states)));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(an_fde_cannot_ask_for_unbounded_memory),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
