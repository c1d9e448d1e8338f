/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Probes for the perf source, defined in tracefs as a few trace events with many points each. The
 * kprobe and uprobe PMUs would take a descriptor for every point and CPU, and their events cannot
 * be inherited across a fork.
 */
#ifndef OP_DAEMON_SOURCE_PERF_PROBES_H
#define OP_DAEMON_SOURCE_PERF_PROBES_H

#include <sys/types.h>

#include "libop/base/buffer.h"
#include "libop/probe/set.h"

enum op_trace_kind {
	OP_TRACE_USER_ENTRY,
	OP_TRACE_USER_EXIT,
	OP_TRACE_KERNEL_ENTRY,
	OP_TRACE_KERNEL_EXIT,
	OP_TRACE_KINDS
};

struct op_perf_probes {
	uint64_t ids[OP_TRACE_KINDS]; /* of the tracepoints; 0 if there is no such point */
	int tracefs;
	char prefix[48]; /* of the events' names */
	int lifeline; /* a pipe to the sweeper, which removes the events when it closes */
	pid_t sweeper;
	int holder; /* the perf event that keeps a BPF program attached, or -1 */
	uint64_t missed;
	struct op_buffer text; /* the contents of kprobe_profile */
};

#define OP_PERF_PROBES_INIT ((struct op_perf_probes){ .tracefs = -1, .lifeline = -1, .holder = -1 })

/* Forks, so call it before any thread starts. Call op_perf_probes_remove() even if it fails. */
op_must_check struct op_error *op_perf_probes_define(struct op_perf_probes *probes,
						     struct op_probe_set *set);
/* Has a BPF @program run at each entry to a user's function. If it returns 1, the hit is sampled. */
op_must_check struct op_error *op_perf_probes_attach(struct op_perf_probes *probes, int program);
/* Call it after the perf events on the probes have been closed. */
void op_perf_probes_remove(struct op_perf_probes *probes);
/* The hits that the kernel has not delivered since the last call. */
uint64_t op_perf_probes_missed(struct op_perf_probes *probes);

/*
 * The offset of the point's number in the raw data. It follows the common fields and one address,
 * or two addresses for a kretprobe.
 */
static inline uint32_t op_trace_point_offset(enum op_trace_kind kind)
{
	return kind == OP_TRACE_KERNEL_EXIT ? 24 : 16;
}

#endif
