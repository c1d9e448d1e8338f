// SPDX-License-Identifier: GPL-2.0-or-later
/* The start-up and tear-down of the daemon. */
#include "daemon/daemon.h"
#include "daemon/process.h"
#include "daemon/source/choice.h"
#include "daemon/source/target.h"
#include "libop/base/descriptors.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/control/packet.h"
#include "libop/control/protocol.h"
#include "libop/settings/events.h"

#define WARNINGS_KEPT_MAX 8

static void warn(void *data, const struct op_error *warning)
{
	struct op_daemon *d = data;

	op_log_error(&d->log, "warning", warning);
	if (d->ready >= 0)
		op_reply_send(d->ready, OP_REPLY_WARNING, warning->message, warning->cure);
	if (d->console)
		d->console->warn(d->console->data, warning);
}

static void warn_and_keep(void *data, const struct op_error *warning)
{
	struct op_daemon *d = data;

	warn(d, warning);
	if (d->server.launcher >= 0 && d->for_launcher.n < WARNINGS_KEPT_MAX &&
	    op_vec_reserve(&d->for_launcher, 1))
		d->for_launcher.v[d->for_launcher.n++] = op_error_copy(warning);
}

void op_daemon_init(struct op_daemon *d, const struct op_settings *settings, int ready)
{
	*d = (struct op_daemon){
		.settings = settings,
		.ready = ready,
		.notices = { .warn = warn, .data = d },
		.lasting_notices = { .warn = warn_and_keep, .data = d },
		.session = OP_SESSION_INIT,
		.log = OP_DAEMON_LOG_INIT,
		.cgroup = OP_CGROUP_WATCH_INIT,
		.config = { .settings = settings,
			    .events = d->events,
			    .depth = settings->depth,
			    .notices = &d->notices,
			    .lasting_notices = &d->lasting_notices,
			    .is_prompt = settings->runtimes && settings->depth },
		.fds[OP_POLL_SIGNALS] = { .fd = -1, .events = POLLIN },
		.paused = settings->paused,
	};
	op_server_init(&d->server, &d->fds[OP_POLL_SERVER]);
}

static op_must_check struct op_error *choose_events(struct op_daemon *d)
{
	static const struct op_event off_cpu = {
		.kind = OP_EVENT_OFF_CPU,
		.name = "OFF_CPU",
		.description = "time spent blocked, in microseconds",
		.kernel = true,
		.user = true,
	};

	OP_TRY(op_events_resolve(d->settings, d->events, &d->config.n_events, &d->notices));
	if (d->settings->off_cpu)
		d->events[d->config.n_events++] = off_cpu;
	return NULL;
}

static op_must_check struct op_error *choose_probes(struct op_daemon *d)
{
	static const struct op_event probe = {
		.kind = OP_EVENT_PROBE,
		.name = "PROBE",
		.description = "calls of probed functions",
		.kernel = true,
		.user = true,
	};
	const struct op_settings *s = d->settings;
	op_auto_vec struct op_ids running = { 0 };
	const struct op_probe_options options = {
		.specs = s->probes.v,
		.n_specs = s->probes.n,
		.scope = { .program = s->probe_app ?: s->program,
			   .pid = s->pids.n ? s->pids.v[0] : 0,
			   .running = &running },
		.count_only = s->probe_count_only,
	};

	if (!s->probes.n)
		return NULL;
	if (s->pids.n && !s->on_exec)
		OP_TRY(op_target_list(s, &running));
	d->events[d->config.n_events++] = probe;
	d->config.probes = &d->probes;
	return op_probe_set_resolve(&d->probes, &options) ?: op_probe_set_check(&d->probes);
}

static op_must_check struct op_error *open_source(struct op_daemon *d)
{
	struct op_error *passed_over = NULL,
			*err = op_source_open(&d->config, &d->source, &passed_over);

	if (passed_over)
		op_log(&d->log, "not using the bpf source: %s", passed_over->message);
	op_error_destroy(passed_over);
	return err;
}

static void describe_origin(struct op_daemon *d, bool system_wide)
{
	const struct op_settings *settings = d->settings;

	op_cpu_describe(&d->cpu);
	uname(&d->system);
	d->origin = (struct op_origin){
		.host = d->system.nodename,
		.source = d->source->name,
		.cpu_name = d->cpu.name,
		.cpu_type = d->cpu.type,
		.kernel_release = d->system.release,
		.vmlinux = settings->vmlinux ?: "",
		.command = settings->command ?: "",
		.cpu_khz = d->cpu.khz,
		.n_cpus = (uint32_t)sysconf(_SC_NPROCESSORS_ONLN),
		.depth = d->config.depth,
		.stack_size = d->config.stack_size,
		.flags = settings->separate | (system_wide ? OP_SYSTEM_WIDE : 0) |
			 OP_HAS_PROCESSES | (settings->command_lines ? OP_HAS_COMMAND_LINES : 0) |
			 (settings->go_stacks ? 0 : OP_NO_GO_STACKS) |
			 (d->source->kernel_denied ? OP_KERNEL_DENIED : 0),
	};
	for (uint32_t i = 0; i < d->config.n_events; i++)
		if (op_event_is_cycles(&d->events[i]))
			d->origin.flags |= OP_HAS_CPU_TIME;
}

/* Without CAP_DAC_OVERRIDE, root cannot write in a directory that belongs to another user. */
static bool is_foreign(int dir)
{
	struct stat st;

	return fstat(dir, &st) < 0 || st.st_uid != geteuid();
}

static op_must_check struct op_error *open_session(struct op_daemon *d, bool system_wide)
{
	OP_TRY(op_session_open(&d->session, d->settings->session_dir, system_wide));
	if (d->settings->session)
		OP_TRY(op_session_choose(&d->session, d->settings->session, !d->settings->rotate));
	OP_TRY(op_session_lock(&d->session, &d->notices));
	OP_TRY(op_daemon_log_open(&d->log, &d->session,
				  d->settings->transient ? OP_OPERF_LOG_NAME : OP_LOG_NAME));
	if (fchdir(d->session.dir) < 0)
		return op_error_os(errno, NULL, "cannot enter %s", d->session.path);
	if (!d->settings->transient)
		op_session_publish(&d->session, d->settings);
	return op_server_listen(&d->server, &d->session);
}

static op_must_check struct op_error *prepare_store(struct op_daemon *d)
{
	OP_TRY(op_segment_writer_init(&d->segments, &d->session, &d->log, &d->origin, &d->config));
	if (d->settings->rotate && !d->settings->session)
		OP_TRY(op_session_rotate(&d->session));
	/*
	 * Commit once, so that an unwritable store fails the start. A full disk may be temporary,
	 * and gets only a warning.
	 */
	if (!d->settings->transient && op_segment_writer_commit(&d->segments, OP_COMMIT_ALWAYS)) {
		const struct op_error *failure = d->segments.commit_error;
		struct op_error *err = op_error_copy(failure);

		if (err->code != ENOSPC && err->code != EDQUOT)
			return err;
		op_warn(&d->notices, err);
	}
	return NULL;
}

/*
 * The store has a reserve of descriptors. Of the rest, the image cache takes up to 9/16, the source
 * 3/16 and the clients a quarter.
 */
static op_must_check struct op_error *share_descriptors(struct op_daemon *d)
{
	struct op_descriptors count = op_descriptors_count();

	if (count.spare < OP_SPARE_DESCRIPTORS_MIN) {
		op_auto_free char *cure =
			op_format("raise 'ulimit -n' (LimitNOFILE= in a service) to at least %zu",
				  count.open + OP_DESCRIPTORS_RESERVED + OP_SPARE_DESCRIPTORS_MIN);

		return op_error_new(EMFILE, cure,
				    "the limit of %zu open files leaves too few to store samples",
				    count.limit);
	}
	d->source->descriptors_max = count.spare * 3 / 16;
	op_server_limit(&d->server, count.spare / 4);
	return NULL;
}

static op_must_check struct op_error *start_writer(struct op_daemon *d)
{
	d->writer = (struct op_writer_thread){
		.queue = &d->queue,
		.segments = &d->segments,
		.session = &d->session,
		.source = d->source->name,
	};
	return op_writer_thread_start(&d->writer);
}

static op_must_check struct op_error *scan_tasks(struct op_daemon *d)
{
	op_auto_vec struct op_ids tgids = { 0 };

	if (!d->settings->pids.n)
		return op_tasks_scan(&d->collector.tasks, 0);
	OP_TRY(op_target_list(d->settings, &tgids));
	op_vec_each(tgid, &tgids)
		OP_TRY(op_tasks_scan(&d->collector.tasks, *tgid));
	return NULL;
}

static op_must_check struct op_error *start(struct op_daemon *d)
{
	const struct op_settings *settings = d->settings;
	bool system_wide = !settings->pids.n && !settings->cgroup;

	umask(0);
	op_raise_limits();
	op_tune_malloc();
	OP_TRY(op_catch_signals(settings->transient, &d->fds[OP_POLL_SIGNALS].fd));
	OP_TRY(op_process_set_add(&d->named, &settings->pids));
	OP_TRY(choose_events(d));
	OP_TRY(choose_probes(d));
	OP_TRY(open_session(d, system_wide));
	OP_TRY(op_cgroup_watch_start(&d->cgroup, settings->cgroup, &d->notices));
	d->fds[OP_POLL_CGROUP] = (struct pollfd){ .fd = d->cgroup.fd, .events = POLLIN };
	OP_TRY(open_source(d));
	OP_TRY(op_blocked_init(&d->collector.blocked, &d->config));
	OP_TRY(share_descriptors(d));
	op_probe_set_warn(&d->probes, &d->notices);
	d->fds[OP_POLL_SOURCE] = (struct pollfd){ .fd = d->source->fd, .events = POLLIN };
	d->fds[OP_POLL_BLOCKED] =
		(struct pollfd){ .fd = op_blocked_fd(&d->collector.blocked), .events = POLLIN };
	describe_origin(d, system_wide);
	op_budget_init(&d->budget, settings->max_overhead_ppm, d->origin.n_cpus);
	OP_TRY(op_drop_privileges(is_foreign(d->session.dir) || is_foreign(d->session.samples)));
	OP_TRY(op_queue_init(&d->queue));
	OP_TRY(op_collector_init(&d->collector, d->source, &d->queue, &d->config));
	/* The source already reports forks and mappings, so none is missed during the scan. */
	if (settings->on_exec)
		d->collector.tasks.awaited = settings->pids.v[0];
	else
		OP_TRY(scan_tasks(d));
	/* The thread is idle until the first batch. It starts first, as a failure changes no data. */
	OP_TRY(start_writer(d));
	OP_TRY(prepare_store(d));
	op_cpu_time_start(&d->collector.cpu_time);
	if (settings->paused || settings->on_exec)
		return NULL;
	OP_TRY(d->source->ops->enable(d->source, true));
	op_blocked_resume(&d->collector);
	return NULL;
}

struct op_error *op_daemon_start(struct op_daemon *d)
{
	struct op_error *err = start(d);

	if (err && err->code == EMFILE && !strstr(err->cure ?: "", "ulimit -n"))
		err = op_error_with_cure(err, op_write_cure(EMFILE));
	if (err) {
		op_log_error(&d->log, "cannot start", err);
		op_writer_thread_abort(&d->writer);
		return err;
	}
	op_log_dated(&d->log, "oprofiled started");
	op_log(&d->log, "source %s, with %zu KB of buffers", d->source->name,
	       d->source->buffer_bytes >> 10);
	if (d->ready >= 0)
		op_reply_send(d->ready, OP_REPLY_OK, NULL, NULL);
	if (d->ready >= 0 && d->settings->transient)
		op_server_add_launcher(&d->server, op_take_fd(d->ready));
	op_closep(&d->ready);
	op_notify_service_manager("READY=1");
	return NULL;
}

void op_daemon_deinit(struct op_daemon *d)
{
	if (d->source)
		d->source->ops->destroy(d->source);
	op_queue_deinit(&d->queue);
	op_segment_writer_deinit(&d->segments);
	op_collector_deinit(&d->collector);
	op_probe_set_deinit(&d->probes);
	op_vec_deinit(&d->named);
	op_vec_each(warning, &d->for_launcher)
		op_error_destroy(*warning);
	op_vec_deinit(&d->for_launcher);
	op_cgroup_watch_deinit(&d->cgroup);
	op_server_deinit(&d->server);
	op_closep(&d->fds[OP_POLL_SIGNALS].fd);
	op_closep(&d->log.fd);
	op_session_close(&d->session);
	op_closep(&d->ready);
}
