/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The parts of oprofiled, put together. */
#ifndef OP_DAEMON_DAEMON_H
#define OP_DAEMON_DAEMON_H

#include <sys/utsname.h>

#include "daemon/budget.h"
#include "daemon/collect/collect.h"
#include "daemon/server.h"
#include "daemon/write/writer_thread.h"
#include "libop/event/cpu.h"
#include "libop/probe/set.h"

enum {
	OP_POLL_SOURCE,
	OP_POLL_SIGNALS,
	OP_POLL_SERVER,
	OP_POLL_FDS = OP_POLL_SERVER + OP_SERVER_FDS
};

struct op_daemon {
	const struct op_settings *settings;
	int ready; /* where the starter waits, until it has been answered; or -1 */
	const struct op_notices *console; /* if not NULL, is told of warnings too */
	struct op_notices notices;
	struct op_session session;
	struct op_daemon_log log;
	struct op_event events[OP_EVENTS_MAX];
	struct op_probe_set probes;
	struct op_source_config config;
	struct op_cpu cpu;
	struct utsname system;
	struct op_origin origin;
	struct op_source *source;
	struct op_collector collector;
	struct op_queue queue;
	struct op_segment_writer keeper;
	struct op_writer_thread clerk;
	struct op_server server;
	struct op_budget budget;
	struct pollfd fds[OP_POLL_FDS];
	bool paused;
};

/* Takes @ready over. */
void op_daemon_init(struct op_daemon *daemon, const struct op_settings *settings, int ready);
/* Up to the point where samples flow. On failure, earlier data is as it was. */
op_must_check struct op_error *op_daemon_start(struct op_daemon *daemon);
/* Until it is told to end. The session is then closed and unlocked. */
op_must_check struct op_error *op_daemon_run(struct op_daemon *daemon);
void op_daemon_deinit(struct op_daemon *daemon);

#endif
