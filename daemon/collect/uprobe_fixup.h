/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * While a thread passes a uprobe, its IP is just past the breakpoint, or in the kernel's
 * out-of-line copy of the probed instruction. This corrects such samples before they are unwound.
 */
#ifndef OP_DAEMON_COLLECT_UPROBE_FIXUP_H
#define OP_DAEMON_COLLECT_UPROBE_FIXUP_H

#include "daemon/collect/tasks.h"
#include "daemon/source/record.h"

/* A zeroed structure is empty. */
struct op_traps {
	struct op_map lengths; /* of each probed instruction that was hit, by image and offset */
};

/* Records that @thread hit a uprobe on an instruction of @length bytes. */
op_must_check struct op_error *op_traps_note(struct op_traps *traps, struct op_thread *thread,
					     const struct op_record *record, uint8_t length);
/* Writes a corrected copy of @record to @mended, or returns false if it needs no correction. */
bool op_traps_mend(const struct op_traps *traps, const struct op_thread *thread,
		   const struct op_record *record, struct op_record *mended);
void op_traps_deinit(struct op_traps *traps);

#endif
