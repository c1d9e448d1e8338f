// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf/probes.h"

#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "daemon/source/perf/ring.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/probe/tracefs.h"
#include "module/uapi.h"

#define GROUP "oprof"

enum {
	REMOVE_TRIES = 600,
	REMOVE_WAIT_MS = 50,
	PROFILE_MAX = 16 << 20
};

static const char *const suffixes[OP_TRACE_KINDS] = { "call", "return", "kcall", "kreturn" };

static int open_events_file(const struct op_perf_probes *probes, enum op_trace_kind kind)
{
	return openat(probes->tracefs,
		      kind < OP_TRACE_KERNEL_ENTRY ? "uprobe_events" : "kprobe_events",
		      O_WRONLY | O_APPEND | O_CLOEXEC);
}

/* An event is busy until the kernel has closed the last perf event on it. */
static void remove_events(const struct op_perf_probes *probes)
{
	for (int kind = 0; kind < OP_TRACE_KINDS; kind++) {
		op_auto_close int list = open_events_file(probes, kind);

		for (int tries = 0; list >= 0 && tries < REMOVE_TRIES; tries++) {
			if (dprintf(list, "-:" GROUP "/%s%s\n", probes->prefix, suffixes[kind]) >=
				    0 ||
			    errno != EBUSY)
				break;
			poll(NULL, 0, REMOVE_WAIT_MS);
		}
	}
}

/*
 * Trace events outlive the process that defined them. The sweeper is a child that waits for the
 * pipe @lifeline to close, which happens even if the daemon is killed, and then removes them.
 */
static _Noreturn void run_sweeper(struct op_perf_probes *probes, int lifeline)
{
	sigset_t all;
	char byte;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	setsid();
	prctl(PR_SET_NAME, "oprof-sweeper");
	/* So that "pidof oprofiled" names the daemon alone. */
	memset(program_invocation_name, '-', strlen(program_invocation_name));
	/* Close all else: the sweeper must not keep the session's lock or any pipe open. */
	lifeline = fcntl(lifeline, F_DUPFD, 3);
	probes->tracefs = dup2(fcntl(probes->tracefs, F_DUPFD, 3), 1);
	dup2(lifeline, 0);
	close_range(2, ~0U, 0);
	if (probes->tracefs >= 0 && !chdir("/") && read(0, &byte, 1) >= 0)
		remove_events(probes);
	_exit(0);
}

static op_must_check struct op_error *start_sweeper(struct op_perf_probes *probes)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) < 0)
		return op_error_os(errno, NULL, "cannot make a pipe");
	probes->lifeline = ends[1];
	probes->sweeper = fork();
	if (!probes->sweeper)
		run_sweeper(probes, ends[0]);
	op_closep(&ends[0]);
	return probes->sweeper < 0 ? op_error_os(errno, NULL, "cannot start a process") : NULL;
}

static enum op_trace_kind kind_of(const struct op_probe_point *point)
{
	return (point->file ? OP_TRACE_USER_ENTRY : OP_TRACE_KERNEL_ENTRY) + !point->is_entry;
}

/* Defines the point @number. Reusing the name of a trace event adds a point to that event. */
static bool define(const struct op_perf_probes *probes, const struct op_probe_set *set,
		   uint32_t number, uint32_t n_kernel, int list)
{
	const struct op_probe_point *point = op_probe_point_at(set, number);
	const struct op_probe_function *function = &set->functions.v[point->needed_by];
	enum op_trace_kind kind = kind_of(point);
	char how[16] = "p";

	if (kind == OP_TRACE_KERNEL_EXIT)
		snprintf(how, sizeof(how), "r%u", OP_CALLS_IN_FLIGHT(n_kernel));

	op_auto_free char *line = op_format(
		"%s:" GROUP "/%s%s %s%s%" PRIu64 " point=\\%u:u32\n", how, probes->prefix,
		suffixes[kind], point->file ? point->file->handle : function->symbol,
		point->file ? ":" : "+", point->file ? point->offset : function->address, number);

	return line && op_write_all(list, line, strlen(line));
}

static op_must_check struct op_error *define_kind(struct op_perf_probes *probes,
						  struct op_probe_set *set, enum op_trace_kind kind)
{
	op_auto_close int list = -1;
	op_auto_buffer struct op_buffer id = { 0 };
	uint32_t n_kernel = op_probe_set_kernel_points(set), n = 0;

	for (uint32_t i = 0; i < set->points.n; i++) {
		const struct op_probe_point *point = op_probe_point_at(set, i);

		if (kind_of(point) != kind || !op_probe_point_is_live(set, point))
			continue;
		if (list < 0)
			list = open_events_file(probes, kind);
		if (list < 0)
			return op_error_os(errno,
					   errno != ENOENT ? "run as root" :
					   point->file ? "use a kernel with CONFIG_UPROBE_EVENTS" :
							 "use a kernel with CONFIG_KPROBE_EVENTS",
					   "cannot place probes in %s",
					   point->file ? "programs" : "the kernel");
		if (define(probes, set, i, n_kernel, list))
			n++;
		else
			OP_TRY(op_probe_set_refuse(set, i, errno));
	}
	if (!n)
		return NULL;

	op_auto_free char *path =
		op_format("events/" GROUP "/%s%s/id", probes->prefix, suffixes[kind]);

	OP_TRY(path ? op_read_file(probes->tracefs, path, PATH_MAX, &id) : op_error_nomem());
	probes->ids[kind] = strtoull(op_buffer_text(&id), NULL, 10);
	return NULL;
}

struct op_error *op_perf_probes_define(struct op_perf_probes *probes, struct op_probe_set *set)
{
	/* The last kprobe to be placed runs first, and an entry must see the true return address. */
	static const enum op_trace_kind order[OP_TRACE_KINDS] = {
		OP_TRACE_USER_ENTRY,
		OP_TRACE_USER_EXIT,
		OP_TRACE_KERNEL_EXIT,
		OP_TRACE_KERNEL_ENTRY,
	};

	/* A process ID alone is not unique among containers. */
	snprintf(probes->prefix, sizeof(probes->prefix), GROUP "_%d_%" PRIx64 "_", getpid(),
		 op_clock_ns(CLOCK_MONOTONIC) >> 10 & UINT32_MAX);
	OP_TRY(op_tracefs_open(&probes->tracefs));
	OP_TRY(start_sweeper(probes));
	for (int i = 0; i < OP_TRACE_KINDS; i++)
		OP_TRY(define_kind(probes, set, order[i]));
	return NULL;
}

/*
 * The program belongs to the trace event, for as long as the perf event that attached it lives.
 * That one puts breakpoints in its task, so it is opened on the sweeper, which only sleeps.
 */
struct op_error *op_perf_probes_attach(struct op_perf_probes *probes, int program)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.config = probes->ids[OP_TRACE_USER_ENTRY],
		.disabled = 1,
	};

	if (!attr.config)
		return NULL;
	probes->holder = op_perf_event_open(&attr, probes->sweeper, UINT32_MAX, 0);
	if (probes->holder < 0 || ioctl(probes->holder, PERF_EVENT_IOC_SET_BPF, program) < 0)
		return op_error_os(errno, "use --no-runtimes, or another --source",
				   "cannot attach a BPF program to the probes");
	return NULL;
}

void op_perf_probes_remove(struct op_perf_probes *probes)
{
	op_closep(&probes->holder);
	op_closep(&probes->lifeline);
	if (probes->sweeper > 0)
		waitpid(probes->sweeper, NULL, 0);
	op_closep(&probes->tracefs);
	op_buffer_deinit(&probes->text);
}

uint64_t op_perf_probes_missed(struct op_perf_probes *probes)
{
	uint64_t before = probes->missed, all = 0;

	if (!probes->ids[OP_TRACE_KERNEL_ENTRY] ||
	    op_failed(op_read_file(probes->tracefs, "kprobe_profile", PROFILE_MAX, &probes->text)))
		return 0;
	/* Each line has a name, its hits and its misses. */
	for (char *at = probes->text.data; at && (at = strstr(at, probes->prefix));) {
		at += strcspn(at, " ");
		strtoull(at, &at, 10);
		all += strtoull(at, &at, 10);
	}
	probes->missed = op_max(all, before);
	return probes->missed - before;
}
