/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Records threads leaving their CPU and coming back, if the run asks for that. */
#ifndef OP_MODULE_SWITCHES_H
#define OP_MODULE_SWITCHES_H

int op_switches_start(void);
void op_switches_stop(void);
/* Records the next switch in of thread @tid. The caller holds op_run_lock. */
int op_switches_watch(unsigned long tid);

#endif
