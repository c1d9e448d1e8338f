/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Converts perf_event's records to ours. The kernel wrote them, so only their sizes are checked. */
#ifndef OP_DAEMON_SOURCE_PERF_PARSE_H
#define OP_DAEMON_SOURCE_PERF_PARSE_H

#include "daemon/source/perf/plan.h"
#include "daemon/source/perf/ring.h"
#include "libop/base/reader.h"

/* A record, with room for what it points to outside the ring. */
struct op_perf_parsed {
	struct op_record record;
	union {
		uint64_t chain[OP_PERF_CHAIN_MAX + 2];
		char note[OP_PERF_NOTE_MAX];
	};
};

/* Parses the record at position @at of @ring, which is a PERF_RECORD_SAMPLE of @stream. */
void op_perf_parse_sample(const struct op_perf_ring *ring, uint64_t at,
			  const struct op_perf_plan *plan, const struct op_perf_stream *stream,
			  struct op_perf_parsed *out);
/*
 * Parses any other record, and returns false if it is of no use. A PERF_RECORD_LOST is given as
 * OP_STAT_LOST_OVERFLOW, whatever the ring holds.
 */
bool op_perf_parse_note(const struct op_perf_ring *ring, uint64_t at, struct op_perf_parsed *out);

/* These parts are the same whatever the event asked for, so imports read them too. */
void op_perf_read_task(struct op_reader *r, struct op_record *record);
void op_perf_read_fork_or_exit(struct op_reader *r, enum op_record_type type,
			       struct op_record *record);
void op_perf_read_kernel_code(struct op_reader *r, struct op_record *record);

#endif
