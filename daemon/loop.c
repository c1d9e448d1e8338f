// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * The main loop of the collecting thread. It waits for records and collects them, and turns timers,
 * signals and requests into commands for the writer thread.
 */
#include <fcntl.h>
#include <signal.h>
#include <sys/signalfd.h>

#include "daemon/daemon.h"
#include "daemon/pace.h"
#include "daemon/process.h"
#include "daemon/source/rate.h"
#include "daemon/survivors.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/control/packet.h"
#include "libop/control/protocol.h"

/*
 * A mapped file must be opened before its process ends, so the loop polls more often while
 * processes are being started.
 */
#define BUSY_WAIT_MS 20U
#define BUSY_FOR_NS (300 * OP_NS_PER_MS)
#define SEND_EVERY_NS (200 * OP_NS_PER_MS)
/* A flush is put off for this long at most, for the stacks of threads that were found blocked. */
#define STACKS_WAIT_NS (500 * OP_NS_PER_MS)
#define STACKS_POLL_MS 2
/* A wait becomes a row for each tick, so these bound the rows of one batch. */
#define FLUSH_WAITS_EVERY_NS (10 * OP_NS_PER_S)
#define FLUSH_WAITS_EVERY_TICKS 500
/*
 * Any user may write to the driver's "dump", and each commit takes room. So after a burst, the
 * requests of others than root are served no more often than the default commits.
 */
#define DUMP_BURST 4
#define DUMP_EVERY_NS (10 * OP_NS_PER_S)
#define LOG_EVERY_NS (600 * OP_NS_PER_S)

struct loop {
	struct op_daemon *d;
	/* The monotonic time at which each was last done. */
	uint64_t sent, committed, logged, recorded;
	bool ending;
	struct op_pace pace;
	/* When the driver's dumps so far would have been due, at the steady rate. */
	uint64_t dumps_paid;
	enum op_session_state loss; /* what has become of the session, if that ends the daemon */
	int shutdown_client; /* the client that asked for the shutdown, or -1 */
};

/* Adds the time since the last call to the recorded time, unless sampling was paused. */
static void count_recorded(struct loop *loop)
{
	uint64_t now = loop->d->collector.horizon;

	if (!loop->d->paused && now > loop->recorded)
		op_queue_count(&loop->d->queue, OP_STAT_RECORDED_NS, now - loop->recorded);
	loop->recorded = now;
}

/* Goes on collecting meanwhile. The source must be on, since a switch shows a stack to be stale. */
static op_must_check struct op_error *await_blocked_stacks(struct op_daemon *d)
{
	uint64_t deadline = op_clock_ns(CLOCK_MONOTONIC) + STACKS_WAIT_NS;

	while (op_blocked_awaits_stacks(&d->collector.blocked) && d->collector.horizon < deadline) {
		poll(d->fds, OP_POLL_BLOCKED + 1, STACKS_POLL_MS);
		OP_TRY(op_collect(&d->collector));
	}
	return NULL;
}

/*
 * Queues a command that runs after all samples collected so far. The writer thread replies on
 * @client, unless that is -1, and closes it.
 */
static op_must_check struct op_error *
queue_command(struct loop *loop, enum op_writer_command_kind kind, int client, const char *name)
{
	struct op_daemon *d = loop->d;
	struct op_writer_command command = { .kind = kind, .client = client, .paused = d->paused };

	OP_TRY(op_collect(&d->collector));
	if (op_command_flushes(kind))
		OP_TRY(await_blocked_stacks(d));
	count_recorded(loop);
	if (op_command_flushes(kind)) {
		op_collector_flush(&d->collector);
		loop->committed = d->collector.horizon;
	}
	loop->sent = d->collector.horizon;
	snprintf(command.name, sizeof(command.name), "%s", name);
	return op_queue_send(&d->queue, loop->sent, &command);
}

static op_must_check struct op_error *set_paused(struct loop *loop, bool paused)
{
	struct op_daemon *d = loop->d;

	if (paused) {
		OP_TRY(await_blocked_stacks(d));
		op_counters_read(&d->collector.counters, d->source);
	} else if (d->paused) {
		op_cpu_time_start(&d->collector.cpu_time);
	}
	OP_TRY(d->source->ops->enable(d->source, !paused));
	OP_TRY(op_collect(&d->collector));
	count_recorded(loop);
	op_unsampled_pause(&d->collector.unsampled, &d->collector.tasks, paused);
	if (d->paused && !paused)
		op_blocked_resume(&d->collector);
	d->paused = paused;
	if (paused) {
		op_collector_flush(&d->collector);
		op_collector_discard(&d->collector);
	}
	return NULL;
}

/* Returns the command that ends @request, or OP_WRITER_NONE if the writer thread has no part in it. */
static enum op_writer_command_kind command_of(const char *request, const char **name)
{
	*name = "";
	if (!strcmp(request, OP_REQUEST_STATUS))
		return OP_WRITER_STATUS;
	if (!strcmp(request, OP_REQUEST_DUMP) || !strcmp(request, OP_REQUEST_STOP))
		return OP_WRITER_DUMP;
	if (!strcmp(request, OP_REQUEST_RESET))
		return OP_WRITER_RESET;
	if (!op_starts_with(request, OP_REQUEST_SAVE " "))
		return OP_WRITER_NONE;
	*name = request + sizeof(OP_REQUEST_SAVE);
	return strlen(*name) < sizeof(((struct op_writer_command *)NULL)->name) ? OP_WRITER_SAVE :
										  OP_WRITER_NONE;
}

static op_must_check struct op_error *handle_request(struct loop *loop, const char *request,
						     int client)
{
	const char *name;
	enum op_writer_command_kind kind = command_of(request, &name);

	if (kind != OP_WRITER_NONE) {
		/* This comes first, since a request that is refused must have no effect. */
		op_auto_close int copy = fcntl(client, F_DUPFD_CLOEXEC, 0);

		if (copy < 0) {
			op_reply_send(client, OP_REPLY_ERROR,
				      "the daemon has too many files open, and did nothing",
				      "try again");
			return NULL;
		}
		if (!strcmp(request, OP_REQUEST_STOP))
			OP_TRY(set_paused(loop, true));
		OP_TRY(queue_command(loop, kind, copy, name));
		copy = -1;
		return NULL;
	}
	if (!strcmp(request, OP_REQUEST_START)) {
		OP_TRY(set_paused(loop, false));
		op_reply_send(client, OP_REPLY_OK, NULL, NULL);
	} else if (!strcmp(request, OP_REQUEST_TARGET)) {
		op_auto_buffer struct op_buffer text = { 0 };

		op_survivors_put(&text, loop->d);
		op_cgroup_watch_put(&text, &loop->d->cgroup);
		op_reply_send(client, OP_REPLY_OK, op_buffer_text(&text), NULL);
	} else if (!strcmp(request, OP_REQUEST_SHUTDOWN)) {
		loop->ending = true;
		loop->shutdown_client = client;
	} else {
		op_reply_send(client, OP_REPLY_ERROR, "the daemon does not know that request",
			      "restart it, so that it is of the same version");
	}
	return NULL;
}

static op_must_check struct op_error *handle_signals(struct loop *loop)
{
	struct signalfd_siginfo info;

	while (read(loop->d->fds[OP_POLL_SIGNALS].fd, &info, sizeof(info)) == sizeof(info)) {
		if (info.ssi_signo == SIGHUP)
			OP_TRY(queue_command(loop, OP_WRITER_REOPEN, -1, ""));
		else if (info.ssi_signo == SIGALRM)
			OP_TRY(queue_command(loop, OP_WRITER_LOG, -1, ""));
		else
			loop->ending = true;
	}
	return NULL;
}

static op_must_check struct op_error *enforce_budget(struct op_daemon *d, uint64_t now)
{
	uint32_t before = d->budget.divisor;

	if (!d->settings->max_overhead_ppm || !d->source->ops->slow_down)
		return NULL;

	uint64_t fixed_ns = op_clock_ns(CLOCK_THREAD_CPUTIME_ID) - d->collector.samples_ns;

	op_budget_check(&d->budget, now, op_clock_ns(CLOCK_PROCESS_CPUTIME_ID), fixed_ns);
	op_queue_count(&d->queue, OP_STAT_OVER_BUDGET_NS,
		       op_budget_report(&d->budget, &d->notices));
	if (d->budget.divisor == before)
		return NULL;
	op_queue_count(&d->queue, OP_STAT_RATE_CHANGES, 1);
	if (d->settings->verbose)
		op_log(&d->log, "sampling at 1/%u of the rate", d->budget.divisor);
	return d->source->ops->slow_down(d->source, d->budget.divisor);
}

static bool take_dump_request(struct loop *loop, uint64_t now, bool commit_due)
{
	struct op_source *source = loop->d->source;
	uint64_t burst_end = now + (DUMP_BURST - 1) * DUMP_EVERY_NS;

	if (!source->root_wants_dump) {
		if (!source->dump_wanted || (!commit_due && loop->dumps_paid >= burst_end))
			return false;
		loop->dumps_paid = op_min(op_max(loop->dumps_paid, now), burst_end) + DUMP_EVERY_NS;
	}
	source->dump_wanted = source->root_wants_dump = false;
	return true;
}

static op_must_check struct op_error *run_periodic_work(struct loop *loop)
{
	struct op_daemon *d = loop->d;
	uint64_t now = d->collector.horizon;
	/* Commit a little early: the next pass may be a whole wait away, and writing takes time. */
	uint64_t early_ms = op_min(d->settings->commit_ms / 4, 2U * OP_QUIET_WAIT_MS);
	bool commit_due =
		now >= loop->committed + (d->settings->commit_ms - early_ms) * OP_NS_PER_MS;

	OP_TRY(enforce_budget(d, now));
	if (take_dump_request(loop, now, commit_due))
		return queue_command(loop, OP_WRITER_DUMP, -1, "");
	if (now >= loop->logged + LOG_EVERY_NS) {
		loop->logged = now;
		return queue_command(loop, OP_WRITER_LOG, -1, "");
	}
	if (commit_due)
		return queue_command(loop, OP_WRITER_COMMIT, -1, "");
	if (now >=
	    d->collector.off_cpu.flushed_at +
		    op_min(FLUSH_WAITS_EVERY_TICKS * op_tick_ns(d->settings->tick) ?: UINT64_MAX,
			   (uint64_t)FLUSH_WAITS_EVERY_NS))
		op_off_cpu_flush(&d->collector.off_cpu, now);
	/* Even an empty batch makes the writer thread look whether the session is still there. */
	if (now < loop->sent + SEND_EVERY_NS)
		return NULL;
	loop->sent = now;
	return op_queue_send(&d->queue, now, NULL);
}

/*
 * A daemon that no command can find, or that can store nothing, must end. A transient one has its
 * own connection to its launcher. A loss is final, so that its reason is still known at the end.
 */
static bool session_is_lost(struct loop *loop)
{
	enum op_session_state state = loop->d->writer.session_state;

	if (loop->d->settings->transient ? state == OP_SESSION_DELETED :
					   state != OP_SESSION_IN_PLACE)
		loop->loss = state;
	return loop->loss != OP_SESSION_IN_PLACE;
}

static uint32_t choose_wait_ms(struct loop *loop)
{
	struct op_daemon *d = loop->d;
	const struct op_runtimes *runtimes = d->collector.tasks.runtimes;
	bool busy = d->settings->transient &&
		    d->collector.horizon < d->collector.last_mapping + BUSY_FOR_NS;
	/* A commit is made a little early, and no wait may carry the thread past that margin. */
	bool commits_soon = d->collector.horizon + 2 * OP_CALM_WAIT_MS * OP_NS_PER_MS >=
			    loop->committed + d->settings->commit_ms * OP_NS_PER_MS;
	uint32_t wait = busy			  ? BUSY_WAIT_MS :
			commits_soon || !runtimes ? OP_QUIET_WAIT_MS :
						    OP_CALM_WAIT_MS;

	if (!runtimes)
		return wait;
	loop->pace.generated_at = op_unwinder_generated_at(d->collector.unwinder);
	op_pace_choose(&loop->pace, op_runtimes_activity(runtimes), d->source->saw_notes,
		       d->budget.divisor, op_clock_ns(CLOCK_MONOTONIC));
	if (d->source->ops->wake_for)
		d->source->ops->wake_for(d->source, loop->pace.wake_for);
	return op_min(wait, loop->pace.wait_ms);
}

/*
 * A signal to any thread briefly wakes one that polls a signalfd, and the perf source may send one
 * for each sample. So a short wait leaves that descriptor out, and takes it to be readable.
 */
static op_must_check struct op_error *wait_for_work(struct loop *loop)
{
	struct op_daemon *d = loop->d;
	struct pollfd *signals = &d->fds[OP_POLL_SIGNALS];
	uint32_t wait_ms = choose_wait_ms(loop);
	int fd = signals->fd;

	signals->fd = wait_ms <= BUSY_WAIT_MS ? -1 : fd;

	int ready = poll(d->fds, OP_POLL_SERVER + op_server_polled(&d->server), (int)wait_ms);

	if (signals->fd < 0)
		signals->revents = POLLIN;
	signals->fd = fd;
	return ready < 0 && errno != EINTR ? op_error_os(errno, NULL, "cannot wait for samples") :
					     NULL;
}

static op_must_check struct op_error *iterate(struct loop *loop)
{
	struct op_daemon *d = loop->d;
	char request[OP_PACKET_MAX];
	int client;

	OP_TRY(wait_for_work(loop));
	op_cgroup_watch_check(&d->cgroup, d->source, d->paused ? NULL : &d->queue);
	OP_TRY(op_collect(&d->collector));
	if (d->fds[OP_POLL_SIGNALS].revents)
		OP_TRY(handle_signals(loop));
	while (!loop->ending && op_server_next(&d->server, request, &client))
		OP_TRY(handle_request(loop, request, client));
	loop->ending |= d->source->stop_wanted || session_is_lost(loop);
	return loop->ending ? NULL : run_periodic_work(loop);
}

/* Stores all that has been collected, even after an error. */
static void shut_down(struct loop *loop)
{
	struct op_daemon *d = loop->d;
	struct op_writer_command end = { .kind = OP_WRITER_END, .client = -1 };

	op_notify_service_manager("STOPPING=1");
	op_ignore_error(set_paused(loop, true));
	op_collector_flush(&d->collector);
	while (op_failed(op_queue_send(&d->queue, d->collector.horizon, &end)))
		poll(NULL, 0, BUSY_WAIT_MS);
	/* The kernel is slow to close the source, so do that while the last batches are counted. */
	d->source->ops->destroy(op_take(d->source));
	op_writer_thread_join(&d->writer);
}

static void warn_moved(struct op_daemon *d, int client)
{
	struct op_error *warning = op_session_explain(&d->session, OP_SESSION_MOVED,
						      "give the new name to --session-dir");

	op_reply_send(client, OP_REPLY_WARNING, warning->message, warning->cure);
	op_warn(&d->notices, warning);
}

static void report_run(const struct op_daemon *d, int client)
{
	struct op_coverage coverage = op_unsampled_coverage(&d->collector.unsampled);
	struct op_error *warning = op_coverage_warning(&coverage);
	op_auto_buffer struct op_buffer more = { 0 };

	if (warning) {
		op_put_between(&more, "unsampled ", warning->message, "; ");
		op_put_format(&more, "%s\n", warning->cure ?: "");
	}
	op_error_destroy(warning);
	op_writer_thread_report(&d->writer, client, true, op_buffer_text(&more));
}

static void say_goodbye(const struct op_daemon *d, int client, const struct op_error *err)
{
	if (client >= 0)
		op_cgroup_watch_warn(&d->cgroup, client);
	if (client >= 0 && client == d->server.launcher)
		op_vec_each(warning, &d->for_launcher)
			op_reply_send(client, OP_REPLY_WARNING, (*warning)->message,
				      (*warning)->cure);
	if (client >= 0 && d->budget.warned_at)
		op_reply_send(client, OP_REPLY_WARNING,
			      "--max-overhead could not be met at any sampling rate",
			      OP_BUDGET_CURE);
	if (client >= 0 && err)
		op_reply_send(client, OP_REPLY_ERROR, err->message, err->cure);
	else if (client >= 0)
		report_run(d, client);
}

static struct op_pace first_pace(const struct op_daemon *d)
{
	const struct op_source_config *config = &d->config;
	struct op_pace pace = { .for_launcher = d->settings->transient && d->settings->pids.n };

	for (uint32_t i = 0; i < config->n_events; i++)
		if (!op_event_is_sampled(&config->events[i]))
			return pace;
	pace.may_be_calm = d->source->ops->wake_for;
	pace.period_ms =
		(uint32_t)(1000 / op_expected_total_rate(config->events, config->n_events));
	return pace;
}

struct op_error *op_daemon_run(struct op_daemon *d)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);
	struct loop loop = {
		.d = d,
		.sent = now,
		.committed = now,
		.logged = now,
		.recorded = now,
		.pace = first_pace(d),
		.shutdown_client = -1,
	};
	struct op_error *err = NULL;

	d->collector.horizon = d->collector.last_mapping = now;
	op_raise_priority();
	while (!err && !loop.ending)
		err = iterate(&loop);
	shut_down(&loop);
	if (d->writer.session_state == OP_SESSION_MOVED && loop.shutdown_client >= 0)
		warn_moved(d, loop.shutdown_client);
	else if (!err && session_is_lost(&loop))
		err = op_error_wrap(op_session_explain(&d->session, loop.loss,
						       "start it again to record afresh"),
				    "the daemon has stopped");
	if (err)
		op_log_error(&d->log, "error", err);
	/* The log may be gone, and a daemon that is not a service has no other listener. */
	if (err && !d->settings->transient && !op_is_service())
		op_tell_system_log(err);
	op_log_dated(&d->log, "oprofiled stopped");
	op_session_unlock(&d->session);
	if (d->settings->transient && loop.shutdown_client >= 0)
		op_survivors_warn(d, loop.shutdown_client);
	say_goodbye(d, loop.shutdown_client, err);
	/* A launcher reads this when it gets to ask for the shutdown. */
	if (d->server.launcher != loop.shutdown_client && (err || loop.shutdown_client >= 0))
		say_goodbye(d, d->server.launcher, err);
	return err;
}
