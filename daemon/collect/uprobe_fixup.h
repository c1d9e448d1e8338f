/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * While a thread passes a uprobe, its IP is just past the breakpoint, or in the kernel's
 * out-of-line copy of the probed instruction. This corrects such samples before they are unwound.
 */
#ifndef OP_DAEMON_COLLECT_UPROBE_FIXUP_H
#define OP_DAEMON_COLLECT_UPROBE_FIXUP_H

#include "daemon/collect/tasks.h"
#include "daemon/source/record.h"

/*
 * Records that @thread hit a uprobe on an instruction of @length bytes. @lengths keeps the length
 * of each such instruction, by image and offset.
 */
op_must_check struct op_error *op_uprobe_note_hit(struct op_map *lengths, struct op_thread *thread,
						  const struct op_record *record, uint8_t length);
/* Writes a corrected copy of @record to @fixed, or returns false if it needs no correction. */
bool op_uprobe_fix_sample(const struct op_map *lengths, const struct op_thread *thread,
			  const struct op_record *record, struct op_record *fixed);

#endif
