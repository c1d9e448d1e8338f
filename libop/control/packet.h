/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sends and receives the packets that protocol.h describes, for the daemon and its clients. */
#ifndef OP_CONTROL_PACKET_H
#define OP_CONTROL_PACKET_H

#include <sys/socket.h>
#include <sys/un.h>

#include "libop/base/buffer.h"

#define OP_REPLY_OK "ok"
#define OP_REPLY_WARNING "warning"
#define OP_REPLY_ERROR "error"

/*
 * Makes the address of the control socket in the directory open as @dir. It goes through
 * /proc/self/fd, so it fits however long the path is, and is valid while @dir stays open.
 */
socklen_t op_socket_address(int dir, struct sockaddr_un *address);

/**
 * op_reply_send() - send one reply, cut to fit a packet
 * @text: may be NULL, and so may @cure
 *
 * Never blocks or raises SIGPIPE. Return: false if the peer has gone or does not read.
 */
bool op_reply_send(int fd, const char *word, const char *text, const char *cure);

/* The error, with ESRCH, that no daemon listens in @session_dir. */
op_must_check struct op_error *op_no_daemon(const char *session_dir);
/* Fails with that error, among others. */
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
/* Calls op_request_send() and then op_reply_await(). */
op_must_check struct op_error *op_request(int fd, const char *request,
					  const struct op_notices *notices, struct op_buffer *text);
/*
 * Finds @name in a text of "name value" lines. Returns the rest of the text from its value on, or
 * "" if it is absent.
 */
const char *op_reply_value(const struct op_buffer *text, const char *name);
uint64_t op_reply_number(const struct op_buffer *text, const char *name);

#endif
