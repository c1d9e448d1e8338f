/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The packets of protocol.h, for both ends. */
#ifndef OP_CONTROL_PACKET_H
#define OP_CONTROL_PACKET_H

#include <sys/socket.h>
#include <sys/un.h>

#include "libop/base/buffer.h"

#define OP_REPLY_OK "ok"
#define OP_REPLY_WARNING "warning"
#define OP_REPLY_ERROR "error"

/* The control socket of the session open as @dir, however long its path; valid while @dir is. */
socklen_t op_socket_address(int dir, struct sockaddr_un *address);

/**
 * op_reply_send() - send one reply, cut to fit a packet
 * @text: may be NULL, and so may @cure
 *
 * Never blocks or raises SIGPIPE. Return: false if the peer has gone or does not read.
 */
bool op_reply_send(int fd, const char *word, const char *text, const char *cure);

/* Fails with ESRCH if no daemon listens there. */
op_must_check struct op_error *op_connect(const char *session_dir, int *fd);

/**
 * op_reply_await() - read replies up to the last one
 * @text: optional; receives the text of "ok"
 *
 * Return: the daemon's error, with code EREMOTE; ESRCH if it went without an answer.
 */
op_must_check struct op_error *op_reply_await(int fd, const struct op_notices *notices,
					      struct op_buffer *text);
op_must_check struct op_error *op_request_send(int fd, const char *request);
/* The two in turn. */
op_must_check struct op_error *op_request(int fd, const char *request,
					  const struct op_notices *notices, struct op_buffer *text);
/* What follows @name in a text of "name value" lines, up to the end of the text; else "". */
const char *op_reply_value(const struct op_buffer *text, const char *name);
uint64_t op_reply_number(const struct op_buffer *text, const char *name);

#endif
