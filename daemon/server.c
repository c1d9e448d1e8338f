// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/server.h"

#include <string.h>
#include <sys/stat.h>

#include "libop/base/file.h"
#include "libop/control/packet.h"
#include "libop/control/protocol.h"

void op_server_init(struct op_server *server, struct pollfd *fds)
{
	*server = (struct op_server){ .fds = fds, .n_fds = OP_SERVER_FDS, .launcher = -1 };
	for (int i = 0; i < OP_SERVER_FDS; i++)
		fds[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
}

struct op_error *op_server_listen(struct op_server *server, const struct op_session *session)
{
	op_auto_close int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct sockaddr_un address;
	socklen_t size = op_socket_address(session->dir, &address);

	unlinkat(session->dir, OP_SOCKET_NAME, 0);
	/* bind() gives the file the mode of the socket, so it is never open to others. */
	if (fd < 0 || fchmod(fd, 0600) < 0 || bind(fd, (struct sockaddr *)&address, size) < 0 ||
	    listen(fd, 4 * OP_CLIENTS_MAX) < 0)
		return op_error_write("cannot make the socket %s/" OP_SOCKET_NAME, session->path);
	server->fds[0].fd = op_take_fd(fd);
	return NULL;
}

void op_server_limit(struct op_server *server, size_t descriptors)
{
	/* A client has a second descriptor while the writer thread owes it a reply. */
	server->n_fds = 1 + op_min(descriptors / 2, (size_t)OP_CLIENTS_MAX);
}

size_t op_server_polled(const struct op_server *server)
{
	size_t n = server->n_fds;

	while (n > 1 && server->fds[n - 1].fd < 0)
		n--;
	return n;
}

void op_server_add_launcher(struct op_server *server, int fd)
{
	server->launcher = server->fds[1].fd = fd;
}

void op_server_deinit(struct op_server *server)
{
	for (int i = 0; i < OP_SERVER_FDS; i++)
		op_closep(&server->fds[i].fd);
}

static bool is_owner(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
	       (peer.uid == 0 || peer.uid == geteuid());
}

/* While every slot is taken the listener is not polled, and clients wait in its backlog. */
static void accept_client(struct op_server *server)
{
	struct pollfd *listener = server->fds, *slot = listener + 1;

	while (slot < listener + server->n_fds && slot->fd >= 0)
		slot++;
	listener->events = slot < listener + server->n_fds ? POLLIN : 0;
	if (!listener->events || !listener->revents)
		return;
	listener->revents = 0;
	slot->fd = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
	/* The listener stays readable, so leave it out of the next poll, or the daemon would spin. */
	if (slot->fd < 0 && (errno == EMFILE || errno == ENFILE))
		listener->events = 0;
	if (slot->fd >= 0 && !is_owner(slot->fd)) {
		op_reply_send(slot->fd, OP_REPLY_ERROR, "this daemon belongs to another user",
			      "run as that user, or as root");
		op_closep(&slot->fd);
	}
}

bool op_server_next(struct op_server *server, char *request, int *client)
{
	for (struct pollfd *p = server->fds + 1; p < server->fds + OP_SERVER_FDS; p++) {
		if (!p->revents)
			continue;
		p->revents = 0;

		ssize_t size = recv(p->fd, request, OP_PACKET_MAX - 1, MSG_DONTWAIT);

		*client = p->fd;
		if (size > 0) {
			request[size] = '\0';
			return true;
		}
		if (size < 0 && errno == EAGAIN)
			continue;
		if (p->fd == server->launcher) {
			memcpy(request, OP_REQUEST_SHUTDOWN, sizeof(OP_REQUEST_SHUTDOWN));
			return true;
		}
		op_closep(&p->fd);
	}
	accept_client(server);
	return false;
}
