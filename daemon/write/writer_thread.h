/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The writer thread counts each batch, then runs the batch's command and replies to the client. */
#ifndef OP_DAEMON_WRITE_WRITER_THREAD_H
#define OP_DAEMON_WRITE_WRITER_THREAD_H

#include <stdatomic.h>

#include "daemon/write/segments.h"

struct op_writer_thread {
	struct op_queue *queue;
	struct op_segment_writer *segments;
	const struct op_session *session;
	const char *source;
	pthread_t thread;
	bool started;
	uint64_t session_checked; /* the monotonic time of the last look at the session directory */
	_Atomic enum op_session_state session_state; /* the collecting thread reads it */
};

op_must_check struct op_error *op_writer_thread_start(struct op_writer_thread *writer);
/* Ends the thread, if it was started, before it has been sent anything. */
void op_writer_thread_abort(struct op_writer_thread *writer);
/* Waits until the thread has run OP_WRITER_END, to which it sends no reply. */
void op_writer_thread_join(struct op_writer_thread *writer);
/*
 * Sends the reply to "status" or "shutdown", after a warning if samples are being lost. @more has
 * further lines for it.
 */
void op_writer_thread_report(const struct op_writer_thread *writer, int client, bool paused,
			     const char *more);

#endif
