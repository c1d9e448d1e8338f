/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The counting thread: counts each batch, then carries out its order and answers it. */
#ifndef OP_DAEMON_WRITE_WRITER_THREAD_H
#define OP_DAEMON_WRITE_WRITER_THREAD_H

#include "daemon/write/segments.h"

struct op_writer_thread {
	struct op_queue *queue;
	struct op_segment_writer *keeper;
	const struct op_session *session;
	const char *source;
	pthread_t thread;
};

op_must_check struct op_error *op_writer_thread_start(struct op_writer_thread *clerk);
/* Waits for OP_ORDER_END to be carried out, which is not answered. */
void op_writer_thread_join(struct op_writer_thread *clerk);
/* The answer to "status" and "shutdown", with a warning first if samples are being lost. */
void op_writer_thread_report(const struct op_writer_thread *clerk, int client, bool paused);

#endif
