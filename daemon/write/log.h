/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The daemon's log, in the session's samples directory. Any thread may write to it. */
#ifndef OP_DAEMON_WRITE_LOG_H
#define OP_DAEMON_WRITE_LOG_H

#include <pthread.h>

#include "libop/control/session_dir.h"

struct op_daemon_log {
	pthread_mutex_t lock;
	const struct op_session *session;
	const char *name;
	int fd; /* -1 unless open; the owner closes it */
};

#define OP_DAEMON_LOG_INIT ((struct op_daemon_log){ .lock = PTHREAD_MUTEX_INITIALIZER, .fd = -1 })

op_must_check struct op_error *
op_daemon_log_open(struct op_daemon_log *log, const struct op_session *session, const char *name);
void op_daemon_log_reopen(struct op_daemon_log *log);

/* Writes one line. Errors are ignored: an unwritable log is no reason to stop profiling. */
void op_log(struct op_daemon_log *log, const char *fmt, ...) op_printf(2, 3);
/* Writes @what followed by the date. */
void op_log_dated(struct op_daemon_log *log, const char *what);
void op_log_error(struct op_daemon_log *log, const char *level, const struct op_error *err);

#endif
