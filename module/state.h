/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The settings and the state of the current run, which every part of the driver reads. A run lasts
 * from the opening of the sample device to its closing.
 */
#ifndef OP_MODULE_STATE_H
#define OP_MODULE_STATE_H

#include <linux/mutex.h>
#include <linux/sched.h>

#include "uapi.h"

struct op_run_config {
	u32 settings[OP_N_SETTINGS];
	u32 counters[OP_N_COUNTERS][OP_N_COUNTER_FIELDS];
};

struct op_run {
	/* These do not change during a run. */
	struct op_run_config config;
	struct op_run_request request;

	/* These are written under op_run_lock, and may be read without it. */
	enum op_driver_state state;
	bool paused;
	u32 slow_down;

	atomic64_t throttled, cpu_gap_ns, probes_missed;
};

extern struct op_run op_run;
/* Serialises every change to the run. It must not be taken while an mmap lock is held. */
extern struct mutex op_run_lock;

static inline enum op_driver_state op_run_state(void)
{
	return smp_load_acquire(&op_run.state);
}

#endif
