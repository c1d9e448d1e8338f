/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The daemon as a process: its limits, privileges, priority and signals, and its service manager. */
#ifndef OP_DAEMON_PROCESS_H
#define OP_DAEMON_PROCESS_H

#include "libop/base/error.h"

void op_raise_limits(void);
/* Keeps only what sampling and reading other users' programs need. Call it before any thread starts. */
op_must_check struct op_error *op_drop_privileges(bool foreign_session);
/* For the calling thread alone, if it may: buffers fill while it waits for a CPU. */
void op_raise_priority(void);

/* Blocks the signals that steer the daemon, and gives a signalfd for them. */
op_must_check struct op_error *op_catch_signals(bool transient, int *fd);

/**
 * op_detach() - go on in a child, in a session of its own
 * @ready: in the child, a socket on which to tell the parent how starting went
 * @is_parent: the caller is the parent, and the child has answered with what is returned
 */
op_must_check struct op_error *op_detach(const struct op_notices *notices, int *ready,
					 bool *is_parent);

bool op_is_service(void);
void op_tell_service_manager(const char *state);

#endif
