/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The state of oprofiled, and its life cycle: init, start, run and deinit. */
#ifndef OP_DAEMON_DAEMON_H
#define OP_DAEMON_DAEMON_H

#include <sys/utsname.h>

#include "daemon/budget.h"
#include "daemon/cgroup_watch.h"
#include "daemon/collect/collect.h"
#include "daemon/server.h"
#include "daemon/write/writer_thread.h"
#include "libop/base/process_tree.h"
#include "libop/event/cpu.h"
#include "libop/probe/set.h"

enum {
	OP_POLL_SOURCE,
	OP_POLL_BLOCKED,
	OP_POLL_SIGNALS,
	OP_POLL_CGROUP,
	OP_POLL_SERVER,
	OP_POLL_FDS = OP_POLL_SERVER + OP_SERVER_FDS
};

struct op_daemon {
	const struct op_settings *settings;
	int ready; /* the socket on which the launcher awaits the result of starting; or -1 */
	const struct op_notices *console; /* if not NULL, receives warnings as well as the log */
	struct op_notices notices, lasting_notices;
	OP_VEC(struct op_error *) for_launcher; /* the warnings that it gets at the end */
	struct op_session session;
	struct op_daemon_log log;
	struct op_event events[OP_EVENTS_MAX];
	struct op_probe_set probes;
	struct op_source_config config;
	struct op_cpu cpu;
	struct utsname system;
	struct op_origin origin;
	struct op_process_set named; /* those of --pid that lived when last looked at */
	struct op_cgroup_watch cgroup;
	struct op_source *source;
	struct op_collector collector;
	struct op_queue queue;
	struct op_segment_writer segments;
	struct op_writer_thread writer;
	struct op_server server;
	struct op_budget budget;
	struct pollfd fds[OP_POLL_FDS];
	bool paused;
};

/* The daemon takes ownership of the descriptor @ready. */
void op_daemon_init(struct op_daemon *daemon, const struct op_settings *settings, int ready);
/* Does everything up to the start of sampling. A failure leaves earlier data unchanged. */
op_must_check struct op_error *op_daemon_start(struct op_daemon *daemon);
/* Records until a request or a signal ends it, then closes and unlocks the session. */
op_must_check struct op_error *op_daemon_run(struct op_daemon *daemon);
void op_daemon_deinit(struct op_daemon *daemon);

#endif
