/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The kernel keeps a uprobe in a process only while it has an event that was made for one of the
 * process's living tasks. But related tasks swap their inherited events at a context switch, so one
 * that exits can take another's with it, and the survivor's calls then go uncounted.
 *
 * From Linux 6.12 the plan turns the swapping off. Before that, each new process gets an anchor: a
 * disabled event on the uprobe, which lasts for as long as the daemon holds it.
 */
#ifndef OP_DAEMON_SOURCE_PERF_ANCHORS_H
#define OP_DAEMON_SOURCE_PERF_ANCHORS_H

#include "daemon/source/perf/plan.h"

struct op_perf_anchor {
	uint32_t tgid;
	int fd;
};

struct op_perf_anchors {
	OP_VEC(struct op_perf_anchor) open;
	const size_t *most; /* the most that may be open; NULL for no limit */
	const struct op_notices *notices; /* NULL once it has been told of a failure */
};

/* Takes the note of a fork or an exit, and opens or closes anchors if @plan needs them. */
void op_perf_anchors_note(struct op_perf_anchors *anchors, const struct op_perf_plan *plan,
			  const struct op_record *note);
void op_perf_anchors_close(struct op_perf_anchors *anchors);

#endif
