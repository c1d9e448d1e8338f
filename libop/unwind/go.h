/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Unwind rules for Go code, from the pclntab that Go's own runtime uses. */
#ifndef OP_UNWIND_GO_H
#define OP_UNWIND_GO_H

#include "libop/arch/rule.h"
#include "libop/elf/pclntab.h"

/* Returns false if @vaddr is not Go code. */
bool op_go_rule(struct op_pclntab *table, uint64_t vaddr, unsigned int word,
		struct op_rule_draft *draft);

#endif
