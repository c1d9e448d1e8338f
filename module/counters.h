/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The counters, implemented as kernel perf events on every online CPU. */
#ifndef OP_MODULE_COUNTERS_H
#define OP_MODULE_COUNTERS_H

#include "state.h"

/* Finds out whether the machine has a PMU. Called once, when the driver is loaded. */
void op_counters_detect(void);
/* The number that OProfile 0.9 gives this processor, or its timer. */
u32 op_counters_cpu_type(void);
bool op_counters_valid(const struct op_run_config *config);

int op_counters_start(void);
void op_counters_stop(void);
/* Call these after changing op_run.paused and op_run.slow_down, respectively. */
void op_counters_apply_pause(void);
void op_counters_apply_rate(void);
long op_counters_times(struct op_times_request __user *argument);

#endif
