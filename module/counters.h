/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The counters, as kernel perf events on every CPU that is up. */
#ifndef OP_MODULE_COUNTERS_H
#define OP_MODULE_COUNTERS_H

#include "state.h"

/* Looks for a PMU, once. */
void op_counters_detect(void);
/* The number that OProfile 0.9 gives this processor, or its timer. */
u32 op_counters_cpu_type(void);
bool op_counters_valid(const struct op_run_config *config);

int op_counters_start(void);
void op_counters_stop(void);
/* These follow a change of op_run.paused, and of op_run.slow_down. */
void op_counters_switch(void);
void op_counters_retime(void);

#endif
