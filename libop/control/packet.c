// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/control/packet.h"

#include <fcntl.h>
#include <string.h>

#include "libop/base/text.h"
#include "libop/control/protocol.h"

socklen_t op_socket_address(int dir, struct sockaddr_un *address)
{
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	snprintf(address->sun_path, sizeof(address->sun_path), "/proc/self/fd/%d/" OP_SOCKET_NAME,
		 dir);
	return sizeof(*address);
}

bool op_reply_send(int fd, const char *word, const char *text, const char *cure)
{
	char packet[OP_PACKET_MAX];
	int room = OP_PACKET_MAX / 2 - 16;
	int size = snprintf(packet, sizeof(packet), "%.15s%c%.*s%c%.*s", word, 0, room,
			    text ? text : "", 0, room, cure ? cure : "");

	return TEMP_FAILURE_RETRY(send(fd, packet, (size_t)size + 1, MSG_NOSIGNAL | MSG_DONTWAIT)) >
	       0;
}

struct op_error *op_no_daemon(const char *session_dir)
{
	op_auto_buffer struct op_buffer cure = { 0 };

	op_put_text(&cure, "start one with: opcontrol --start --session-dir=");
	op_put_shell_word(&cure, session_dir);
	return op_error_new(ESRCH, op_buffer_text(&cure), "no daemon is running in %s",
			    session_dir);
}

struct op_error *op_connect(const char *session_dir, int *fd)
{
	op_auto_close int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
	op_auto_close int dir =
		connection < 0 ? -1 : open(session_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
	struct sockaddr_un address;

	if (dir >= 0 &&
	    !connect(connection, (struct sockaddr *)&address, op_socket_address(dir, &address))) {
		*fd = op_take_fd(connection);
		return NULL;
	}
	if (errno == ENOENT || errno == ENOTDIR || errno == ECONNREFUSED)
		return op_no_daemon(session_dir);
	return op_error_os(errno, errno == EACCES ? "run this as the user who started it" : NULL,
			   "cannot reach the daemon in %s", session_dir);
}

static op_must_check struct op_error *daemon_gone(void)
{
	return op_error_new(ESRCH, "see its log, in samples/ of the session directory",
			    "the daemon ended without an answer");
}

struct op_error *op_reply_await(int fd, const struct op_notices *notices, struct op_buffer *text)
{
	for (;;) {
		/* The three extra NULs terminate all three fields, whatever the packet holds. */
		char word[OP_PACKET_MAX + 3] = "";
		ssize_t size = TEMP_FAILURE_RETRY(recv(fd, word, OP_PACKET_MAX, 0));

		/* If the daemon closed with our request unread, this comes once, ahead of its reply. */
		if (size < 0 && errno == ECONNRESET)
			continue;
		if (size <= 0)
			return daemon_gone();

		const char *message = word + strlen(word) + 1;
		const char *cure = message + strlen(message) + 1;

		if (!strcmp(word, OP_REPLY_OK)) {
			if (!text)
				return NULL;
			op_buffer_cut(text, 0);
			op_put_text(text, message);
			return op_buffer_error(text);
		}

		struct op_error *err = op_error_new(EREMOTE, *cure ? cure : NULL, "%s", message);

		if (strcmp(word, OP_REPLY_WARNING) != 0)
			return err;
		op_warn(notices, err);
	}
}

struct op_error *op_request_send(int fd, const char *request)
{
	/* A daemon that has hung up may have said why, so let the caller read its replies. */
	if (TEMP_FAILURE_RETRY(send(fd, request, strlen(request), MSG_NOSIGNAL)) < 0 &&
	    errno != EPIPE && errno != ECONNRESET)
		return op_error_os(errno, NULL, "cannot send '%s' to the daemon", request);
	return NULL;
}

struct op_error *op_request(int fd, const char *request, const struct op_notices *notices,
			    struct op_buffer *text)
{
	OP_TRY(op_request_send(fd, request));
	return op_reply_await(fd, notices, text);
}

const char *op_reply_value(const struct op_buffer *text, const char *name)
{
	size_t length = strlen(name);

	for (const char *line = op_buffer_text(text); *line; line += !!*line) {
		if (!strncmp(line, name, length) && line[length] == ' ')
			return line + length + 1;
		line = strchrnul(line, '\n');
	}
	return "";
}

uint64_t op_reply_number(const struct op_buffer *text, const char *name)
{
	return strtoull(op_reply_value(text, name), NULL, 10);
}
