/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Works out the unwind rule for an address in a file: from Go's table, from an FDE, or else from
 * the machine code.
 */
#ifndef OP_UNWIND_RULE_FINDER_H
#define OP_UNWIND_RULE_FINDER_H

#include "libop/unwind/cfi.h"
#include "libop/unwind/reach.h"

/* An instruction at which a thread was stopped, or else a return address. */
struct op_rule_site {
	struct op_image *image;
	uint64_t offset;
	uint8_t word;
	bool interrupted;
	bool distrusts_fde; /* unwinding by its FDE failed, so only a rule from the code will do */
};

struct op_rule_finder {
	struct op_unwind_files files;
	struct op_reaches reaches;
	uint64_t time; /* of the sample */
	struct op_cfi *cfi[2]; /* for 32 and 64 bits */
};

/* On failure, for lack of memory, it must still be deinitialised. */
bool op_rule_finder_init(struct op_rule_finder *finder);
void op_rule_finder_deinit(struct op_rule_finder *finder);
void op_rule_finder_rule(struct op_rule_finder *finder, const struct op_rule_site *site,
			 struct op_rule_draft *out);
/* Whether the direct call before @caller can have led to the code at @offset in @image. */
enum op_reach op_rule_finder_reach(struct op_rule_finder *finder, const struct op_rule_site *caller,
				   struct op_image *image, uint64_t offset);

#endif
