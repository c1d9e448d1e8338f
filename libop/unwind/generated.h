/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Works out the unwind rule for generated code: from its jitdump record, or else from the code. */
#ifndef OP_UNWIND_GENERATED_H
#define OP_UNWIND_GENERATED_H

#include "libop/image/anonymous.h"
#include "libop/unwind/live_code.h"
#include "libop/unwind/rule_finder.h"

/* Returns false if the record has no usable FDE for the site. */
bool op_rule_from_jitdump(struct op_cfi *cfi, const struct op_jit_unwind *function,
			  const struct op_rule_site *site, struct op_rule_draft *out);
/*
 * Reads the code as it is after @time. If it cannot, it returns false, and the rule takes the frame
 * pointer on trust. @live may be NULL.
 */
bool op_rule_from_live_code(struct op_live_code *live, uint64_t time,
			    const struct op_rule_site *site, struct op_rule_draft *out);

#endif
