/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Related tasks swap their inherited events at a context switch, so one that exits can take
 * another's with it. That does two kinds of harm:
 *
 * - A thread that starts short children gives each of them its half-run timer, gets a fresh one
 *   back, and may never be sampled.
 * - The kernel keeps a uprobe in a process only while it has an event that was made for one of the
 *   process's living tasks, so the survivor's calls go uncounted.
 *
 * From Linux 6.12 the plan turns the swapping off. Before that, the daemon opens anchors: disabled
 * events that are not inherited. A thread with an anchor swaps with nobody, and the children that
 * it starts do not swap with each other. An anchor on a uprobe keeps that in its process.
 */
#ifndef OP_DAEMON_SOURCE_PERF_ANCHORS_H
#define OP_DAEMON_SOURCE_PERF_ANCHORS_H

#include "daemon/source/perf/plan.h"

struct op_perf_anchor {
	uint32_t tid;
	int fd;
};

typedef OP_VEC(struct op_perf_anchor) op_perf_anchor_vec;

struct op_perf_anchors {
	op_perf_anchor_vec open; /* on uprobes, for each new process */
	op_perf_anchor_vec parents; /* on threads that start others; the latest to do so is last */
	const size_t *most; /* the most that may be open; NULL for no limit */
	const struct op_notices *notices; /* NULL once it has been told of a failure */
};

/* Takes the note of a fork or an exit, and opens or closes anchors if @plan needs them. */
void op_perf_anchors_note(struct op_perf_anchors *anchors, const struct op_perf_plan *plan,
			  const struct op_record *note);
void op_perf_anchors_close(struct op_perf_anchors *anchors);

#endif
