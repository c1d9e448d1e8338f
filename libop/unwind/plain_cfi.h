/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Runs the call frame information that compilers write for nearly all functions, in one pass and
 * without allocating. That is several times faster than libdw, and gives the same rule.
 */
#ifndef OP_UNWIND_PLAIN_CFI_H
#define OP_UNWIND_PLAIN_CFI_H

#include "libop/arch/rule.h"
#include "libop/elf/eh_frame.h"

/*
 * Returns false if any instruction of @fde or its CIE is damaged or unusual, even one that lies
 * after @vaddr. So an FDE for which it returns true saves only callee-saved registers.
 */
bool op_plain_cfi_rule(const struct op_fde *fde, unsigned int word, uint64_t vaddr,
		       struct op_rule *out);

#endif
