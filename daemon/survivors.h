/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What is left of the processes that --pid named, and of their descendants. */
#ifndef OP_DAEMON_SURVIVORS_H
#define OP_DAEMON_SURVIVORS_H

#include "daemon/daemon.h"

/* Appends the lines that answer the request "target", if the target is a set of processes. */
void op_survivors_put(struct op_buffer *to, struct op_daemon *daemon);
/* Warns @client if all the named processes have ended, and have left descendants running. */
void op_survivors_warn(struct op_daemon *daemon, int client);

#endif
