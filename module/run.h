/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A run: everything between the opening of the sample device and its closing. */
#ifndef OP_MODULE_RUN_H
#define OP_MODULE_RUN_H

#include "state.h"

/* The caller of each of these holds op_run_lock. */
int op_run_start(const struct op_run_config *config, const struct op_run_request *request);
/* RUNNING to STOPPING: on return, nothing is being recorded. */
int op_run_halt(void);
/* To STOPPED, from either state. */
void op_run_end(void);
int op_run_pause(bool paused);
int op_run_slow_down(unsigned long divisor);

#endif
