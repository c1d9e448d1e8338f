/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Steering a session whose daemon may be running, starting, dying or dead. */
#ifndef OP_CONTROL_CLIENT_H
#define OP_CONTROL_CLIENT_H

#include "libop/base/buffer.h"
#include "libop/control/session_dir.h"

struct op_client {
	const char *session_dir;
	const struct op_notices *notices;
	struct op_buffer reply;
	/*
	 * With no daemon, the session is held open and locked here, so that none starts meanwhile.
	 * It stays closed if the directory does not exist.
	 */
	struct op_session idle;
};

#define OP_STEER_INIT(dir, to) \
	((struct op_client){ .session_dir = (dir), .notices = (to), .idle = OP_SESSION_INIT })

/**
 * op_client() - make a request of protocol.h, if there is a daemon
 * @answered: whether there was one
 *
 * Clears a stale lock. After "shutdown" the process has ended: one that hangs is killed.
 */
op_must_check struct op_error *op_client(struct op_client *steer, const char *request,
					 bool *answered);
void op_client_deinit(struct op_client *steer);

#endif
