/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Shows when in a sequence of perf_event_open() calls a task inherited its events. A marker is an
 * inherited event that records context switches, and so shows itself in each task that has it as
 * soon as that task runs. The kernel numbers events in the order of their opening.
 */
#ifndef OP_DAEMON_SOURCE_PERF_MARKERS_H
#define OP_DAEMON_SOURCE_PERF_MARKERS_H

#include "daemon/source/perf/events.h"

struct op_perf_marker {
	uint32_t tid;
	int fd;
};

/* All zero is empty. */
struct op_perf_markers {
	OP_VEC(struct op_perf_ring) rings; /* one for each CPU */
	OP_VEC(struct op_perf_marker) open;
	bool incomplete; /* records may have been lost */
};

/* Gives @tid a marker on each CPU. Returns the lowest of their IDs, or 0 if any cannot be had. */
uint64_t op_perf_markers_add(struct op_perf_markers *markers, const struct op_perf_events *events,
			     uint32_t tid);
void op_perf_markers_remove(struct op_perf_markers *markers, uint32_t tid);
/* Makes the records so far available. */
void op_perf_markers_refresh(struct op_perf_markers *markers);
/* Takes the next record, which says that @tid has the marker @id. Returns false if there is none. */
bool op_perf_markers_next(struct op_perf_markers *markers, uint32_t *tid, uint64_t *id);
void op_perf_markers_deinit(struct op_perf_markers *markers);

#endif
