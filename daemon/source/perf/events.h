/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The open events of the perf source, and the rings that they write to. */
#ifndef OP_DAEMON_SOURCE_PERF_EVENTS_H
#define OP_DAEMON_SOURCE_PERF_EVENTS_H

#include <pthread.h>

#include "daemon/source/perf/plan.h"
#include "daemon/source/perf/ring.h"
#include "libop/base/map.h"
#include "libop/event/pmu.h"

/* One open event: a stream on one CPU, for one thread or for all. */
struct op_perf_handle {
	int fd;
	int tid; /* -1 for all */
	uint64_t id;
	const struct op_perf_stream *stream;
	uint64_t enabled_ns, running_ns; /* when its times were last read */
};

/* What read() returns for an event of the plan. Old kernels leave @lost out. */
struct op_perf_values {
	uint64_t count, enabled_ns, running_ns, lost;
};

/* All are 0 if it cannot be read. */
struct op_perf_values op_perf_handle_read(const struct op_perf_handle *handle);

struct op_perf_cpu {
	uint32_t number;
	struct op_perf_ring rings[OP_PERF_KINDS];
	OP_VEC(struct op_perf_handle) handles; /* none while the CPU is offline */
	int sentinel; /* shows whether the handles still work: see sentinel.h; or -1 */
	pid_t listener; /* see op_perf_events_signal() */
	bool announced; /* a uevent has said that it came online, since it was last checked */
	uint64_t lost_before[OP_PERF_KINDS]; /* records lost by handles that are now closed */
};

struct op_perf_events {
	const struct op_settings *settings;
	struct op_perf_plan plan;
	OP_VEC(struct op_perf_cpu) cpus; /* all that are present, online or not */
	struct op_pmus pmus;
	struct op_map streams; /* by the ID in their records */
	pthread_rwlock_t streams_lock;
	int cgroup;
	OP_VEC(uint64_t) retired; /* the IDs of the events of the cgroup before that one */
	bool on;
	uint32_t divisor, max_hz;
};

#define OP_PERF_EVENTS_INIT(s)                                                \
	((struct op_perf_events){ .settings = (s),                            \
				  .streams_lock = PTHREAD_RWLOCK_INITIALIZER, \
				  .cgroup = -1,                               \
				  .divisor = 1 })

op_must_check struct op_error *op_perf_events_find_cpus(struct op_perf_events *events);
/*
 * Opens the rings and events of the plan, which is reduced if the kernel refuses it. Notes are
 * recorded from here on.
 */
op_must_check struct op_error *op_perf_events_open(struct op_perf_events *events,
						   const struct op_notices *notices);
/*
 * With --pid, op_perf_events_open() leaves the events to this. The ones for notes come first, so a
 * task that inherits any other has its fork noted. After a failure some may be open.
 */
op_must_check struct op_error *op_perf_events_open_thread(struct op_perf_events *events,
							  uint32_t tgid, uint32_t tid);
/* The tasks that have inherited the thread's events lose them too. */
void op_perf_events_close_thread(struct op_perf_events *events, uint32_t tid);
void op_perf_events_close(struct op_perf_events *events);

/* The stream of the sample at position @at of a ring of @kind, or NULL. Any thread may call this. */
const struct op_perf_stream *op_perf_events_stream(struct op_perf_events *events,
						   const struct op_perf_ring *ring, uint64_t at,
						   enum op_perf_kind kind);
/* Makes the samples of @cpu send SIGIO to thread @tid, or to none if that is 0. */
void op_perf_events_signal(struct op_perf_cpu *cpu, pid_t tid);

op_must_check struct op_error *op_perf_events_enable(struct op_perf_events *events, bool on);
/* Turns the events of one ring on or off. One that fails stays as it was. */
void op_perf_events_enable_kind(const struct op_perf_cpu *cpu, enum op_perf_kind kind, bool on);
/* Only for events of whole CPUs: the copies that tasks have inherited cannot be changed. */
op_must_check struct op_error *op_perf_events_slow_down(struct op_perf_events *events,
							uint32_t divisor);
/* Replaces the events of the cgroup by those of the one open as @dir. */
op_must_check struct op_error *op_perf_events_follow_cgroup(struct op_perf_events *events, int dir);
/*
 * Opens new events for @cpu if it has come online. Returns true if it may have run unrecorded since
 * the last call, as it also does for as long as the kernel refuses the new events.
 */
bool op_perf_events_check_cpu(struct op_perf_events *events, struct op_perf_cpu *cpu);

bool op_perf_cpu_has(const struct op_perf_cpu *cpu, const struct op_perf_stream *stream);
/* The total of records that did not fit in a ring, or 0 if the kernel does not report it. */
uint64_t op_perf_events_lost(const struct op_perf_cpu *cpu, enum op_perf_kind kind);
/* The number of threads that were given a timer of their own, as opposed to inheriting one. */
uint64_t op_perf_events_timed_threads(const struct op_perf_events *events);

#endif
