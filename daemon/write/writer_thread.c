// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/write/writer_thread.h"

#include <inttypes.h>

#include "libop/base/file.h"
#include "libop/control/packet.h"

#define CHECK_SESSION_EVERY_NS (150 * OP_NS_PER_MS)

void op_writer_thread_report(const struct op_writer_thread *writer, int client, bool paused,
			     const char *more)
{
	const struct op_error *failure = writer->segments->commit_error;
	struct op_store_totals totals = op_store_totals(writer->segments->store);
	op_auto_buffer struct op_buffer text = { 0 };

	if (failure)
		op_reply_send(client, OP_REPLY_WARNING, failure->message, failure->cure);
	op_put_format(&text, "pid %d\nstate %s\nsource %s\n", getpid(),
		      paused ? "paused" : "running", writer->source);
	op_put_format(&text,
		      "samples %" PRIu64 "\nstacks_complete %" PRIu64 "\nstacks_truncated %" PRIu64
		      "\nlost %" PRIu64 "\n",
		      totals.samples, totals.complete, totals.truncated, totals.lost);
	op_put_text(&text, more);
	op_reply_send(client, OP_REPLY_OK, op_buffer_text(&text), NULL);
}

static void reply(int client, const struct op_error *err)
{
	if (client >= 0 && err)
		op_reply_send(client, OP_REPLY_ERROR, err->message, err->cure);
	else if (client >= 0)
		op_reply_send(client, OP_REPLY_OK, NULL, NULL);
}

static void log_statistics(const struct op_segment_writer *segments)
{
	struct op_store_totals totals = op_store_totals(segments->store);

	op_log(segments->log, "-- OProfile Statistics --");
	op_log(segments->log, "Nr. samples: %" PRIu64, totals.samples);
	op_log(segments->log, "Nr. complete stacks: %" PRIu64, totals.complete);
	op_log(segments->log, "Nr. truncated stacks: %" PRIu64, totals.truncated);
	op_log(segments->log, "Nr. samples lost: %" PRIu64, totals.lost);
	for (int stat = 0; stat < OP_STAT_COUNT; stat++)
		if (segments->stats.n[stat])
			op_log(segments->log, "Nr. %s: %" PRIu64, op_stat_name(stat),
			       segments->stats.n[stat]);
}

/* OProfile's scripts delete this file, ask the driver for a dump, and wait for it to reappear. */
static void mark_dumped(const struct op_session *session)
{
	op_auto_close int fd = openat(session->dir, "complete_dump",
				      O_WRONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
				      session->file_mode);

	if (fd >= 0)
		op_write_all(fd, "1\n", 2);
}

static void dump(const struct op_writer_thread *writer, int client)
{
	const struct op_error *err = op_segment_writer_commit(writer->segments, 0);

	if (!err && !writer->segments->settings->transient)
		mark_dumped(writer->session);
	reply(client, err);
}

static void replace_session(const struct op_writer_thread *writer,
			    const struct op_writer_command *command)
{
	struct op_segment_writer *segments = writer->segments;
	const struct op_error *failure = op_segment_writer_commit(segments, OP_COMMIT_CLOSE);
	bool saving = command->kind == OP_WRITER_SAVE;
	struct op_error *err = saving ? op_session_save(writer->session, command->name) :
					op_session_reset(writer->session);

	if (failure && saving)
		op_reply_send(command->client, OP_REPLY_WARNING, failure->message, failure->cure);
	if (!saving)
		op_store_tables(segments->store)->stats = (struct op_stats){ 0 };
	op_segment_writer_reset(segments);
	reply(command->client, err);
	op_error_destroy(err);
}

static void run_command(const struct op_writer_thread *writer,
			const struct op_writer_command *command)
{
	struct op_segment_writer *segments = writer->segments;

	switch (command->kind) {
	case OP_WRITER_NONE:
		break;
	case OP_WRITER_COMMIT:
		op_segment_writer_commit(segments, 0);
		break;
	case OP_WRITER_DUMP:
		dump(writer, command->client);
		break;
	case OP_WRITER_STATUS:
		op_writer_thread_report(writer, command->client, command->paused, "");
		break;
	case OP_WRITER_RESET:
	case OP_WRITER_SAVE:
		replace_session(writer, command);
		break;
	case OP_WRITER_LOG:
		op_segment_writer_commit(segments, 0);
		log_statistics(segments);
		break;
	case OP_WRITER_REOPEN:
		op_segment_writer_commit(segments, OP_COMMIT_CLOSE);
		op_segment_writer_reset(segments);
		op_daemon_log_reopen(segments->log);
		break;
	case OP_WRITER_END:
		op_segment_writer_commit(segments, OP_COMMIT_CLOSE);
		log_statistics(segments);
		break;
	}
}

/* This looks at the disk, so the collecting thread must not do it. */
static void check_session(struct op_writer_thread *writer, const struct op_batch *batch)
{
	struct op_segment_writer *segments = writer->segments;

	if (batch->command.kind == OP_WRITER_NONE &&
	    batch->until < writer->session_checked + CHECK_SESSION_EVERY_NS)
		return;
	writer->session_checked = batch->until;
	writer->session_state = op_session_state(writer->session);
	if (writer->session_state == OP_SESSION_IN_PLACE && op_store_was_moved(segments->store)) {
		op_log_dated(segments->log, "samples/current was renamed, and starts afresh");
		op_segment_writer_commit(segments, OP_COMMIT_CLOSE);
		op_segment_writer_reset(segments);
	}
}

static void *writer_main(void *data)
{
	struct op_writer_thread *writer = data;

	for (bool end = false; !end;) {
		struct op_batch *batch = op_queue_wait(writer->queue);

		if (!batch)
			break;

		struct op_writer_command command = batch->command;

		check_session(writer, batch);
		op_segment_writer_count(writer->segments, batch);
		op_queue_recycle(writer->queue, batch);
		run_command(writer, &command);
		op_closep(&command.client);
		end = command.kind == OP_WRITER_END;
	}
	return NULL;
}

struct op_error *op_writer_thread_start(struct op_writer_thread *writer)
{
	int code = pthread_create(&writer->thread, NULL, writer_main, writer);

	writer->started = !code;
	return code ? op_error_os(code, "raise 'ulimit -u' or 'ulimit -v'",
				  "cannot start a thread") :
		      NULL;
}

void op_writer_thread_abort(struct op_writer_thread *writer)
{
	if (!writer->started)
		return;
	op_queue_close(writer->queue);
	op_writer_thread_join(writer);
}

void op_writer_thread_join(struct op_writer_thread *writer)
{
	pthread_join(writer->thread, NULL);
}
