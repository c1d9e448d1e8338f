/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Starting oprofiled. */
#ifndef OP_CONTROL_LAUNCH_H
#define OP_CONTROL_LAUNCH_H

#include <sys/types.h>

#include "libop/settings/settings.h"

/* Returns the path of a command installed beside this one, or else @name. The caller frees it. */
char *op_sibling_command(const char *name);

/**
 * op_daemon_launch() - start a daemon, and wait until it records
 * @connection: receives the socket on which a transient daemon takes requests
 *
 * It runs in a session of its own, with none of the caller's descriptors or signal settings.
 */
op_must_check struct op_error *op_daemon_launch(const struct op_settings *settings,
						const struct op_notices *notices, int *connection,
						pid_t *pid);
/**
 * op_daemon_await() - wait until the child @pid says on @connection that it is recording
 * @errors: a pipe from its stderr, which holds the reason if it ends without a reply; or -1
 *
 * After a failure the child has been reaped.
 */
op_must_check struct op_error *op_daemon_await(int connection, pid_t pid, int errors,
					       const struct op_notices *notices);

#endif
