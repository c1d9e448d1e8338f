/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Recognises the code that sljit generates for PCRE2. A pattern becomes one function. Its
 * subroutines pop their return address at once, and then run in that function's frame.
 */
#ifndef OP_ARCH_X86_SLJIT_H
#define OP_ARCH_X86_SLJIT_H

#include "libop/arch/code_window.h"

/* Finds where the prologue of the function that contains @offset starts and ends. */
bool op_x86_sljit_prologue(struct op_code_window *code, uint64_t offset, uint64_t *start,
			   uint64_t *end);

#endif
