// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/event/counter.h"

#include <linux/perf_event.h>
#include <sys/syscall.h>

static op_must_check struct op_error *open_error(int code, const struct op_event *event,
						 const struct op_counter_target *place)
{
	const char *cure = "'ophelp' lists the events of this machine";

	if (code == EACCES || code == EPERM)
		cure = place->cpu >= 0 ?
			       "run as root, or count a command of your own" :
			       "run as the process's owner or root, with kernel.perf_event_paranoid at 2 or less";
	else if (code == ESRCH)
		cure = "give a running one";
	else if (code == EMFILE)
		cure = "raise the limit with 'ulimit -n'";
	return op_error_os(code == EPERM ? EACCES : code, cure, "cannot count %s %s %d",
			   event->name, place->cpu >= 0 ? "on CPU" : "in task",
			   op_max(place->cpu, place->tid));
}

struct op_error *op_counter_open(const struct op_event *event,
				 const struct op_counter_target *place, int *fd)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = event->perf_type,
		.config = event->perf_config,
		.config1 = event->perf_config1,
		.config2 = event->perf_config2,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.exclude_kernel = !event->kernel,
		.exclude_user = !event->user,
		.inherit = place->inherit,
		.disabled = place->on_exec,
		.enable_on_exec = place->on_exec,
	};

	*fd = (int)syscall(SYS_perf_event_open, &attr, place->tid, place->cpu, -1,
			   PERF_FLAG_FD_CLOEXEC);
	return *fd < 0 ? open_error(errno, event, place) : NULL;
}

struct op_error *op_counter_read(int fd, struct op_reading *reading)
{
	if (read(fd, reading, sizeof(*reading)) != sizeof(*reading))
		return op_error_os(errno, NULL, "cannot read a counter");
	return NULL;
}

uint64_t op_reading_estimate(const struct op_reading *r)
{
	if (!r->running_ns || r->running_ns >= r->enabled_ns)
		return r->count;
	return (uint64_t)((long double)r->count * r->enabled_ns / r->running_ns);
}
