// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/write/writer_thread.h"

#include <inttypes.h>

#include "libop/base/file.h"
#include "libop/control/packet.h"

void op_writer_thread_report(const struct op_writer_thread *clerk, int client, bool paused)
{
	const struct op_error *trouble = clerk->keeper->trouble;
	struct op_store_totals totals = op_store_totals(clerk->keeper->store);
	op_auto_buffer struct op_buffer text = { 0 };

	if (trouble)
		op_reply_send(client, OP_REPLY_WARNING, trouble->message, trouble->cure);
	op_put_format(&text, "pid %d\nstate %s\nsource %s\n", getpid(),
		      paused ? "paused" : "running", clerk->source);
	op_put_format(&text,
		      "samples %" PRIu64 "\nstacks_complete %" PRIu64 "\nstacks_truncated %" PRIu64
		      "\nlost %" PRIu64 "\n",
		      totals.samples, totals.complete, totals.truncated, totals.lost);
	op_reply_send(client, OP_REPLY_OK, op_buffer_text(&text), NULL);
}

static void answer(int client, const struct op_error *err)
{
	if (client >= 0 && err)
		op_reply_send(client, OP_REPLY_ERROR, err->message, err->cure);
	else if (client >= 0)
		op_reply_send(client, OP_REPLY_OK, NULL, NULL);
}

static void log_statistics(const struct op_segment_writer *keeper)
{
	struct op_store_totals totals = op_store_totals(keeper->store);

	op_say(keeper->log, "-- OProfile Statistics --");
	op_say(keeper->log, "Nr. samples: %" PRIu64, totals.samples);
	op_say(keeper->log, "Nr. complete stacks: %" PRIu64, totals.complete);
	op_say(keeper->log, "Nr. truncated stacks: %" PRIu64, totals.truncated);
	op_say(keeper->log, "Nr. samples lost: %" PRIu64, totals.lost);
	for (int stat = 0; stat < OP_STAT_COUNT; stat++)
		if (keeper->stats.n[stat])
			op_say(keeper->log, "Nr. %s: %" PRIu64, op_stat_name(stat),
			       keeper->stats.n[stat]);
}

/* OProfile's scripts delete this file, ask the driver for a dump, and wait for it to be back. */
static void mark_dumped(const struct op_session *session)
{
	op_auto_close int fd = openat(session->dir, "complete_dump",
				      O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
				      session->file_mode);

	if (fd >= 0)
		op_write_all(fd, "1\n", 2);
}

static void dump(const struct op_writer_thread *clerk, int client)
{
	const struct op_error *err = op_segment_writer_commit(clerk->keeper, 0);

	if (!err && !clerk->keeper->settings->transient)
		mark_dumped(clerk->session);
	answer(client, err);
}

static void replace_session(const struct op_writer_thread *clerk,
			    const struct op_writer_command *order)
{
	struct op_segment_writer *keeper = clerk->keeper;
	const struct op_error *trouble = op_segment_writer_commit(keeper, OP_COMMIT_CLOSE);
	bool saving = order->kind == OP_ORDER_SAVE;
	struct op_error *err = saving ? op_session_save(clerk->session, order->name) :
					op_session_reset(clerk->session);

	if (trouble && saving)
		op_reply_send(order->client, OP_REPLY_WARNING, trouble->message, trouble->cure);
	if (!saving)
		op_store_tables(keeper->store)->stats = (struct op_stats){ 0 };
	op_segment_writer_start_afresh(keeper);
	answer(order->client, err);
	op_error_destroy(err);
}

static void obey(const struct op_writer_thread *clerk, const struct op_writer_command *order)
{
	struct op_segment_writer *keeper = clerk->keeper;

	switch (order->kind) {
	case OP_ORDER_NONE:
		break;
	case OP_ORDER_COMMIT:
		op_segment_writer_commit(keeper, 0);
		break;
	case OP_ORDER_DUMP:
		dump(clerk, order->client);
		break;
	case OP_ORDER_STATUS:
		op_writer_thread_report(clerk, order->client, order->paused);
		break;
	case OP_ORDER_RESET:
	case OP_ORDER_SAVE:
		replace_session(clerk, order);
		break;
	case OP_ORDER_LOG:
		op_segment_writer_commit(keeper, 0);
		log_statistics(keeper);
		break;
	case OP_ORDER_REOPEN:
		op_segment_writer_commit(keeper, OP_COMMIT_CLOSE);
		op_segment_writer_start_afresh(keeper);
		op_daemon_log_reopen(keeper->log);
		break;
	case OP_ORDER_END:
		op_segment_writer_commit(keeper, OP_COMMIT_CLOSE);
		log_statistics(keeper);
		break;
	}
}

static void *work(void *data)
{
	const struct op_writer_thread *clerk = data;

	for (bool end = false; !end;) {
		struct op_batch *batch = op_queue_wait(clerk->queue);
		struct op_writer_command order = batch->order;

		op_segment_writer_count(clerk->keeper, batch);
		op_queue_recycle(clerk->queue, batch);
		obey(clerk, &order);
		op_closep(&order.client);
		end = order.kind == OP_ORDER_END;
	}
	return NULL;
}

struct op_error *op_writer_thread_start(struct op_writer_thread *clerk)
{
	int code = pthread_create(&clerk->thread, NULL, work, clerk);

	return code ? op_error_os(code, "raise 'ulimit -u'", "cannot start a thread") : NULL;
}

void op_writer_thread_join(struct op_writer_thread *clerk)
{
	pthread_join(clerk->thread, NULL);
}
