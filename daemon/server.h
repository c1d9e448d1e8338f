/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The control socket, and those who have connected to it. */
#ifndef OP_DAEMON_SERVER_H
#define OP_DAEMON_SERVER_H

#include <poll.h>

#include "libop/control/session_dir.h"

enum {
	OP_CLIENTS_MAX = 32,
	OP_SERVER_FDS = 1 + OP_CLIENTS_MAX
};

struct op_server {
	struct pollfd
		*fds; /* the caller polls these OP_SERVER_FDS: the listener, then the clients */
	int starter; /* the client whose going ends the daemon, or -1 */
};

void op_server_init(struct op_server *server, struct pollfd *fds);
/* The session must be locked. */
op_must_check struct op_error *op_server_listen(struct op_server *server,
						const struct op_session *session);
/* Takes @fd over. */
void op_server_add_starter(struct op_server *server, int fd);
void op_server_deinit(struct op_server *server);

/**
 * op_server_next() - after a poll, the next request
 * @request: room for OP_PACKET_MAX bytes; "shutdown" if the starter has gone
 * @client: where to answer; stays the server's
 *
 * Return: false if there are no more.
 */
bool op_server_next(struct op_server *server, char *request, int *client);

#endif
