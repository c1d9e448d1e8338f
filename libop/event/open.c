// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/event/open.h"

#include <sys/syscall.h>

#include "libop/base/buffer.h"

/* Before Linux 5.13 the headers lack this. */
#ifndef PERF_PMU_TYPE_SHIFT
#define PERF_PMU_TYPE_SHIFT 32
#endif

static int open_attr(struct perf_event_attr *attr, const struct op_event_place *place)
{
	attr->size = sizeof(*attr);
	return (int)syscall(SYS_perf_event_open, attr, place->pid, place->cpu, -1,
			    place->flags | PERF_FLAG_FD_CLOEXEC);
}

static bool is_generic(const struct perf_event_attr *attr)
{
	return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

/* Each PMU has its own errno for a level that it lacks, so only those about the place are final. */
static int open_precisely(const struct op_event *event, struct perf_event_attr attr,
			  const struct op_event_place *place)
{
	for (unsigned int level = attr.sample_period ? event->precise_max : 0;; level--) {
		attr.precise_ip = level & OP_PRECISE_MAX;

		int fd = open_attr(&attr, place);

		if (fd >= 0 || level <= event->precise_min || errno == ESRCH || errno == EMFILE ||
		    errno == ENODEV)
			return fd;
	}
}

/* A PMU that cannot count in guests, such as Apple's, wants to be told not to. */
static int open_encoded(const struct op_event *event, struct perf_event_attr attr,
			const struct op_event_place *place)
{
	int fd = open_precisely(event, attr, place);

	if (fd >= 0 || errno != EOPNOTSUPP || attr.exclude_guest || attr.exclude_host)
		return fd;
	attr.exclude_guest = 1;
	fd = open_precisely(event, attr, place);
	if (fd < 0)
		errno = EOPNOTSUPP;
	return fd;
}

static int open_own_event(const struct op_event *event, struct perf_event_attr attr,
			  const struct op_event_place *place)
{
	for (const struct op_encoding *e = event->encodings;
	     e < event->encodings + event->n_encodings; e++) {
		if (place->pmu && place->pmu->type != e->pmu_type)
			continue;
		attr.type = e->pmu_type;
		attr.config = e->config;
		attr.config1 = e->config1;
		attr.config2 = e->config2;

		int fd = open_encoded(event, attr, place);

		if (fd >= 0 || errno != ENOENT)
			return fd;
	}
	errno = ENOENT;
	return -1;
}

int op_event_open(const struct op_event *event, struct perf_event_attr attr,
		  const struct op_event_place *place)
{
	attr.type = event->perf_type;
	attr.config = event->perf_config;
	attr.config1 = event->perf_config1;
	attr.config2 = event->perf_config2;
	if (event->kind != OP_EVENT_HARDWARE)
		return open_attr(&attr, place);
	attr.exclude_guest = event->exclude_guest;
	attr.exclude_host = event->exclude_host;
	/* AMD's precise cycles come from a PMU that can exclude nothing. */
	attr.exclude_hv = attr.exclude_kernel;
	if (event->n_encodings)
		return open_own_event(event, attr, place);
	if (place->pmu && is_generic(&attr)) {
		struct perf_event_attr named = attr;

		named.config |= (uint64_t)place->pmu->type << PERF_PMU_TYPE_SHIFT;

		int fd = open_encoded(event, named, place);

		/* Arm's PMUs take this only from Linux 6.6. Before that, the CPU chooses one. */
		if (fd >= 0 || errno != ENOENT || place->cpu < 0)
			return fd;
	}
	return open_encoded(event, attr, place);
}

struct op_error *op_event_precision_error(const struct op_event *event, int code)
{
	return op_error_os(code, "write :P for the most precise level that works",
			   "cannot record %s at the precision :%.*s", event->name,
			   event->precise_min, "ppp");
}

void op_event_warn_absent(const struct op_event *event, const struct op_ids *cpus,
			  const struct op_notices *notices)
{
	op_auto_vec struct op_ids online = { 0 }, absent = { 0 };
	op_auto_buffer struct op_buffer list = { 0 };

	op_ignore_error(op_ids_of_cpus("online", &online));
	op_vec_each(cpu, &online)
		if (op_ids_has(cpus, *cpu))
			op_ignore_error(op_vec_push(&absent, *cpu));
	for (size_t first = 0, last = 0; first < absent.n; first = ++last) {
		while (last + 1 < absent.n && absent.v[last + 1] == absent.v[last] + 1)
			last++;
		op_put_format(&list, "%s%u", first ? "," : "", absent.v[first]);
		if (last > first)
			op_put_format(&list, "-%u", absent.v[last]);
	}
	if (absent.n)
		op_warnf(notices, ENOENT, OP_ABSENT_CURE,
			 "%s is not counted on CPU%s %s, where the kernel has no such event",
			 event->name, absent.n > 1 ? "s" : "", op_buffer_text(&list));
}
