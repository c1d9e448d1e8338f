/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A run: everything between the opening of the sample device and its closing. */
#ifndef OP_MODULE_RUN_H
#define OP_MODULE_RUN_H

#include <linux/mutex.h>
#include <linux/sched.h>

#include "uapi.h"

struct op_config {
	u32 settings[OP_N_SETTINGS];
	u32 counters[OP_N_COUNTERS][OP_N_COUNTER_FIELDS];
};

struct op_run {
	/* Fixed while it lasts. */
	struct op_config config;
	struct op_run_request request;

	/* Written under op_run_lock, and read anywhere. */
	enum op_driver_state state;
	bool paused;
	u32 slow_down;

	atomic64_t throttled, cpu_gap_ns, probes_missed;
};

extern struct op_run op_run;
/* Serialises the calls below. Never taken under an mmap lock. */
extern struct mutex op_run_lock;

int op_run_start(const struct op_config *config, const struct op_run_request *request);
/* RUNNING to STOPPING: on return, nothing is being recorded. */
int op_run_halt(void);
/* To STOPPED, from either state. */
void op_run_end(void);
int op_run_pause(bool paused);
int op_run_slow_down(unsigned long divisor);

static inline enum op_driver_state op_run_state(void)
{
	return smp_load_acquire(&op_run.state);
}

#endif
