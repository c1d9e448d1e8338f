/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Counts hits in the tables of the open segment. */
#ifndef OP_DAEMON_WRITE_COUNT_H
#define OP_DAEMON_WRITE_COUNT_H

#include "daemon/write/cgroups.h"
#include "daemon/write/queue.h"
#include "daemon/write/sites.h"
#include "libop/settings/settings.h"

enum {
	OP_TRAILS = 64
};

/* A frame of a thread's last stack. The next stack mostly starts the same way. */
struct op_trail_step {
	uint64_t offset;
	uint32_t serial; /* of its image */
	uint32_t node;
};

struct op_counter {
	const struct op_settings *settings;
	struct op_profile *tables;
	uint64_t tick; /* of the stored times */
	uint64_t wall_offset; /* from monotonic time */
	struct op_kernel *kernel;
	struct op_sites sites;
	struct op_cgroups cgroups;
	struct op_table contexts; /* by who ran */
	OP_VEC(struct op_trail_step) trails[OP_TRAILS]; /* by thread; outermost first */
	OP_VEC(uint32_t) kernel_sites;
};

op_must_check struct op_error *op_counter_init(struct op_counter *counter,
					       const struct op_settings *settings,
					       struct op_profile *tables, uint64_t tick,
					       const struct op_notices *notices);
void op_counter_deinit(struct op_counter *counter);
/* After the tables have been emptied. */
void op_counter_restart(struct op_counter *counter);
/* What it keeps beside the tables, until it is restarted. */
size_t op_counter_bytes(const struct op_counter *counter);

/* A hit for which there is no memory is counted as lost. */
void op_count_batch(struct op_counter *counter, const struct op_batch *batch);

#endif
