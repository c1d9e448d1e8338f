/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sends requests to a session whose daemon may be running, starting, exiting or dead. */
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

#define OP_CLIENT_INIT(dir, to) \
	((struct op_client){ .session_dir = (dir), .notices = (to), .idle = OP_SESSION_INIT })

/**
 * op_client_request() - send one of the requests in protocol.h, if there is a daemon
 * @answered: set to whether a daemon answered
 *
 * Clears a stale lock. After "shutdown" the process has ended; a hung daemon is killed.
 */
op_must_check struct op_error *op_client_request(struct op_client *client, const char *request,
						 bool *answered);
void op_client_deinit(struct op_client *client);

/* Waits for a daemon that is a child of the caller, and that has been told to end. */
void op_daemon_reap(pid_t pid);

#endif
