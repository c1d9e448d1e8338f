/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns an FDE's call frame information (CFI) into the rule for one address. */
#ifndef OP_UNWIND_CFI_H
#define OP_UNWIND_CFI_H

#include "libop/arch/rule.h"
#include "libop/elf/eh_frame.h"

struct op_cfi;

/* Creates a translator for code of one word size. Returns NULL if there is no memory. */
struct op_cfi *op_cfi_create(unsigned int word);
void op_cfi_destroy(struct op_cfi *cfi);
/*
 * A corrupt or unsupported FDE yields a rule that ends the stack with OP_END_BAD_RULE. Returns true
 * if op_plain_cfi_rule() gave the rule.
 */
bool op_cfi_rule(struct op_cfi *cfi, const struct op_fde *fde, uint64_t vaddr,
		 struct op_rule_draft *out);
/* The part of that which takes any FDE. Even a plain rule then has its steps. */
void op_cfi_rule_by_libdw(struct op_cfi *cfi, const struct op_fde *fde, uint64_t vaddr,
			  struct op_rule_draft *out);

#endif
