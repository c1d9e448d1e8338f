/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Starts, pauses and stops a run, by starting and stopping the parts of the driver in order. */
#ifndef OP_MODULE_RUN_H
#define OP_MODULE_RUN_H

#include "state.h"

/* The caller of each of these holds op_run_lock. */
int op_run_start(const struct op_run_config *config, const struct op_run_request *request);
/* Goes from OP_RUNNING to OP_STOPPING. On return nothing is being recorded. */
int op_run_halt(void);
/* Goes to OP_STOPPED from either of the other states, and frees the buffers. */
void op_run_end(void);
int op_run_pause(bool paused);
int op_run_slow_down(unsigned long divisor);

#endif
