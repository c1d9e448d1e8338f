/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What to ask perf_event for: the attributes of each event, and the sizes of the rings. */
#ifndef OP_DAEMON_SOURCE_PERF_PLAN_H
#define OP_DAEMON_SOURCE_PERF_PLAN_H

#include <linux/perf_event.h>

#include "daemon/source/perf/probes.h"
#include "daemon/source/source.h"

enum {
	OP_PERF_CHAIN_MAX = 127,
	/* A record must be under 64 KB, including its call chain and registers. */
	OP_PERF_STACK_MAX = OP_PERF_STACK_COPIED,
	OP_PERF_NOTE_MAX = 4096 + 128,
};

/* Each CPU has a ring of each kind in use, so that a flood of one kind loses no other. */
enum op_perf_kind {
	OP_PERF_NOTES,
	OP_PERF_SAMPLES,
	OP_PERF_SWITCHES,
	OP_PERF_SWITCH_STACKS,
	OP_PERF_PROBES,
	OP_PERF_KINDS
};

/* One event, which is opened on every CPU for every target. */
struct op_perf_stream {
	struct perf_event_attr attr;
	enum op_perf_kind kind;
	enum op_record_type type; /* of its samples */
	const struct op_event *sampled; /* NULL unless it is of OP_PERF_SAMPLES */
	uint32_t event; /* as in struct op_sample_record */
	uint32_t point_offset; /* where a probe's raw data has the number of its point */
	uint64_t weight; /* of a sample at the configured rate, unless samples carry a period */
	double missing_ns; /* the time that it has lately seemed to lack a counter */
	uint64_t excused_ns; /* what it lacked meanwhile, and has not been reported */
	const char *name; /* for messages */
	bool is_uprobe;
	bool drops_callers; /* of the user's chain, which is recorded only for its first address */
	bool was_multiplexed; /* when its times were last read */
	bool is_clock; /* see op_clock_event() */
	const int *sampler; /* as in struct op_source_config */
};

static inline bool op_perf_stream_is_hardware(const struct op_perf_stream *stream)
{
	return stream->sampled && stream->sampled->kind == OP_EVENT_HARDWARE;
}

struct op_perf_plan {
	OP_VEC(struct op_perf_stream) streams; /* the last is the one for notes */
	uint64_t ring_size[OP_PERF_KINDS]; /* 0 if the kind is not used */
	uint64_t watermark; /* of the samples' rings, if the user chose it */
	uint64_t notes_watermark; /* if not 0, the daemon must learn of new processes at once */
	uint32_t chain_max;
	bool kernel_denied;
	bool needs_anchors,
		anchors_parents; /* for uprobes, and for sampled events: see anchors.h */
};

/* Call op_perf_plan_init(), op_perf_plan_probes() if there are any, and op_perf_plan_finish(). */
op_must_check struct op_error *op_perf_plan_init(struct op_perf_plan *plan,
						 const struct op_source_config *config,
						 uint32_t n_cpus);
op_must_check struct op_error *op_perf_plan_finish(struct op_perf_plan *plan,
						   const struct op_settings *settings);
op_must_check struct op_error *op_perf_plan_probes(struct op_perf_plan *plan,
						   const struct op_source_config *config,
						   const struct op_perf_probes *probes,
						   uint32_t n_cpus);

/* Halves the largest kind of ring. Returns false if all are as small as they can be. */
bool op_perf_plan_shrink(struct op_perf_plan *plan);
/* Drops a feature after perf_event_open() failed with @code. Returns false if none is left. */
bool op_perf_plan_fall_back(struct op_perf_plan *plan, int code);

#endif
