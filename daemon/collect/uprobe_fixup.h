/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A thread that is passing a probe in its program is not where its registers say: it is one byte
 * into the instruction, or in the kernel's copy of it. This puts it back, for the unwinder.
 */
#ifndef OP_DAEMON_COLLECT_UPROBE_FIXUP_H
#define OP_DAEMON_COLLECT_UPROBE_FIXUP_H

#include "daemon/collect/tasks.h"
#include "daemon/source/record.h"

/* All zero is empty. */
struct op_traps {
	struct op_map places; /* the length of each instruction that has been hit */
};

/* Takes a hit of a probe at an instruction of @length bytes. */
op_must_check struct op_error *op_traps_note(struct op_traps *traps, struct op_thread *thread,
					     const struct op_record *record, uint8_t length);
/* False if @record is right as it is. */
bool op_traps_mend(const struct op_traps *traps, const struct op_thread *thread,
		   const struct op_record *record, struct op_record *mended);
void op_traps_deinit(struct op_traps *traps);

#endif
