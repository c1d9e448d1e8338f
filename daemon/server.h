/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The daemon's end of the control socket. It serves only root and the daemon's own user. */
#ifndef OP_DAEMON_SERVER_H
#define OP_DAEMON_SERVER_H

#include <poll.h>

#include "libop/control/session_dir.h"

enum {
	OP_CLIENTS_MAX = 32,
	OP_SERVER_FDS = 1 + OP_CLIENTS_MAX
};

struct op_server {
	/* The caller polls these OP_SERVER_FDS descriptors: the listener, then the clients. */
	struct pollfd *fds;
	size_t n_fds; /* how many of them may be used */
	int launcher; /* the client whose disconnection ends the daemon, or -1 */
};

void op_server_init(struct op_server *server, struct pollfd *fds);
/* The session must be locked. */
op_must_check struct op_error *op_server_listen(struct op_server *server,
						const struct op_session *session);
/* Serves only as many clients at a time as @descriptors suffice for. The others wait. */
void op_server_limit(struct op_server *server, size_t descriptors);
/* How many of the descriptors to poll. poll() refuses more than the limit on open files. */
size_t op_server_polled(const struct op_server *server);
/* Adds the process that launched a transient daemon as a client, and takes ownership of @fd. */
void op_server_add_launcher(struct op_server *server, int fd);
void op_server_deinit(struct op_server *server);

/**
 * op_server_next() - fetch the next request, after a poll
 * @request: room for OP_PACKET_MAX bytes; "shutdown" if the launcher has disconnected
 * @client: the socket to reply on, which the server still owns
 *
 * Return: false if there are no more.
 */
bool op_server_next(struct op_server *server, char *request, int *client);

#endif
