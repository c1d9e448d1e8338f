/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Works out the unwind rule for an address that is not in the rule cache: from Go's table, from
 * an FDE, or else from the machine code. It keeps the tables of a bounded number of files.
 */
#ifndef OP_UNWIND_RULE_FINDER_H
#define OP_UNWIND_RULE_FINDER_H

#include "libop/arch/rule.h"
#include "libop/image/image.h"

struct op_rule_finder;

/* An instruction at which a thread was stopped, or else a return address. */
struct op_rule_site {
	struct op_image *image;
	uint64_t offset;
	uint8_t word;
	bool interrupted;
	bool distrusts_fde; /* unwinding by its FDE failed, so prefer a rule derived from the code */
};

/* NULL if there is no memory. */
struct op_rule_finder *op_rule_finder_create(void);
void op_rule_finder_destroy(struct op_rule_finder *finder);
void op_rule_finder_rule(struct op_rule_finder *finder, const struct op_rule_site *site,
			 struct op_rule_draft *out);

#endif
