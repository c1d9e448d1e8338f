/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Corrects the samples of hardware counters for multiplexing and for skid into the kernel. */
#ifndef OP_DAEMON_COLLECT_COUNTERS_H
#define OP_DAEMON_COLLECT_COUNTERS_H

#include "daemon/source/source.h"
#include "daemon/write/queue.h"

struct op_counter_scale {
	uint64_t enabled_ns, running_ns; /* since @factor was set */
	double factor; /* 0 until it is known */
};

struct op_counters {
	struct op_queue *queue;
	const struct op_event *events;
	uint32_t n_events;
	const struct op_notices *notices;
	uint32_t hardware, user_only, warned; /* a bit for each event */
	/* By CPU, and within that by event. */
	OP_VEC(struct op_counter_scale) scales;
	double latest_factor[OP_EVENTS_MAX]; /* it serves on a CPU that has none yet */
	uint64_t began, read_due;
};

void op_counters_init(struct op_counters *counters, struct op_queue *queue,
		      const struct op_source *source, const struct op_source_config *config);
void op_counters_deinit(struct op_counters *counters);

/* Reads how long each event has had a counter. Samples are scaled by that from now on. */
void op_counters_read(struct op_counters *counters, struct op_source *source);
/* Does so if it is due. Call it before a pass, so that a reading covers that pass's samples. */
void op_counters_poll(struct op_counters *counters, struct op_source *source, uint64_t now);

/* Returns @record, or @copy if it had to be corrected. */
const struct op_record *op_counters_correct(const struct op_counters *counters,
					    const struct op_record *record, struct op_record *copy);

#endif
