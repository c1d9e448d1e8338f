/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The daemon as a process: its limits, privileges, priority, signals and service manager. */
#ifndef OP_DAEMON_PROCESS_H
#define OP_DAEMON_PROCESS_H

#include "libop/base/error.h"

/* Raises the soft limits on open files and locked memory to the hard limits. */
void op_raise_limits(void);
/* Makes freed memory serve every thread, or go back to the kernel. */
void op_tune_malloc(void);
/*
 * Keeps only the capabilities needed to sample and to read other users' binaries, and with
 * @foreign_session to write in another user's directory. Call it before any thread starts.
 */
op_must_check struct op_error *op_drop_privileges(bool foreign_session);
/* Raises the calling thread's priority if permitted, as buffers fill while it waits for a CPU. */
void op_raise_priority(void);

/* Blocks the signals that control the daemon, and returns a signalfd for them in @fd. */
op_must_check struct op_error *op_catch_signals(bool transient, int *fd);

/**
 * op_detach() - fork, and continue as a daemon in the child
 * @ready: in the child, a socket on which to tell the parent how starting went
 * @is_parent: set in the parent, to which the call returns the child's answer
 */
op_must_check struct op_error *op_detach(const struct op_notices *notices, int *ready,
					 bool *is_parent);

void op_tell_system_log(const struct op_error *err);

/* Whether a service manager, such as systemd, started the daemon and awaits notifications. */
bool op_is_service(void);
void op_notify_service_manager(const char *state);

#endif
