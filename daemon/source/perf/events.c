// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf/events.h"

#include <sys/ioctl.h>

#include "daemon/source/perf/sentinel.h"
#include "daemon/source/target.h"
#include "libop/base/descriptors.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/event/open.h"
#include "libop/settings/events.h"

/*
 * Wake after the notes of about ten short children, since each child may cost its parent a sample
 * until the parent's anchor is open.
 */
#define PARENTS_WATERMARK 1024
/* What the cure for too few descriptors allows for mapped files, and for threads that are to come. */
#define DESCRIPTORS_MARGIN 256

struct op_perf_values op_perf_handle_read(const struct op_perf_handle *handle)
{
	struct op_perf_values values = { 0 };

	return read(handle->fd, &values, sizeof(values)) > 0 ? values :
							       (struct op_perf_values){ 0 };
}

struct op_error *op_perf_events_find_cpus(struct op_perf_events *events)
{
	op_auto_vec struct op_ids present = { 0 };

	OP_TRY(op_ids_of_cpus("present", &present));
	op_vec_each(number, &present)
		OP_TRY(op_vec_push(&events->cpus,
				   (struct op_perf_cpu){ .number = *number, .sentinel = -1 }));
	return NULL;
}

/* The error, with its cure, for a perf_event_open() of @what that failed with @code. */
static op_must_check struct op_error *open_error(const struct op_perf_events *events,
						 const char *what, int code)
{
	const struct op_settings *settings = events->settings;
	int64_t paranoid = op_read_number("/proc/sys/kernel/perf_event_paranoid", 2);
	bool denied = code == EACCES || code == EPERM;

	if (denied && !settings->pids.n)
		return op_error_os(code, "run as root, or name a process of your own with --pid",
				   "cannot profile %s", settings->cgroup ?: "the whole system");
	if (denied && paranoid > 2)
		return op_error_os(code, "run as root, or 'sysctl kernel.perf_event_paranoid=2'",
				   "cannot profile process %u", settings->pids.v[0]);
	if (denied)
		return op_error_os(code, "run as root, or 'sysctl kernel.perf_event_paranoid=1'",
				   "cannot record %s", what);
	if (code == ENOENT && settings->cgroup)
		return op_error_new(code, "unmount its cgroup v1 hierarchy, or use --source=module",
				    "the cgroup %s lacks the perf_event controller",
				    settings->cgroup);
	if (code == EMFILE)
		return op_error_os(code, "raise the limit with 'ulimit -n'", "cannot record %s",
				   what);
	if (code == ENOSYS)
		return op_error_os(code,
				   "use a kernel with CONFIG_PERF_EVENTS, and no filter on "
				   "perf_event_open",
				   "cannot record %s", what);
	return op_error_os(code, "'ophelp' lists the events that work here", "cannot record %s",
			   what);
}

static op_must_check struct op_error *stream_error(const struct op_perf_events *events,
						   const struct op_perf_stream *stream, int code)
{
	if (op_perf_stream_is_hardware(stream) && stream->sampled->precise_min &&
	    (code == EOPNOTSUPP || code == EINVAL))
		return op_event_precision_error(stream->sampled, code);
	return open_error(events, stream->name, code);
}

static bool open_all_rings(struct op_perf_events *events)
{
	const struct op_perf_plan *plan = &events->plan;

	op_vec_each(cpu, &events->cpus) {
		for (int kind = 0; kind < OP_PERF_KINDS; kind++) {
			uint64_t size = plan->ring_size[kind];
			uint64_t mark = kind == OP_PERF_SAMPLES ? plan->watermark : 0;

			if (kind == OP_PERF_NOTES && plan->anchors_parents)
				mark = PARENTS_WATERMARK;
			if (kind == OP_PERF_NOTES && plan->notes_watermark)
				mark = plan->notes_watermark;
			/* Wake for every note, since a new process may need an anchor at once. */
			if (kind == OP_PERF_NOTES && plan->needs_anchors)
				mark = 1;
			if (size && !op_perf_ring_open(&cpu->rings[kind], cpu->number, size,
						       mark ?: size / 4))
				return false;
		}
	}
	return true;
}

static void close_rings(struct op_perf_events *events)
{
	op_vec_each(cpu, &events->cpus)
		for (int kind = 0; kind < OP_PERF_KINDS; kind++)
			op_perf_ring_close(&cpu->rings[kind]);
}

static op_must_check struct op_error *open_rings(struct op_perf_events *events,
						 const struct op_notices *notices)
{
	struct perf_event_attr *first = &events->plan.streams.v[0].attr;
	/* A source of probes alone copies a few bytes, for the return address. */
	bool samples = events->plan.streams.v[0].kind == OP_PERF_SAMPLES;
	uint32_t stack = samples ? first->sample_stack_user : 0;

	if (stack && stack + 8 <= op_min(events->settings->stack_size ?: UINT32_MAX,
					 (uint32_t)OP_PERF_STACK_MAX))
		op_warnf(notices, ERANGE, "raise --cpu-buffer-size, or leave it out",
			 "the buffers leave room for only %u bytes of each stack", stack);
	while (!open_all_rings(events)) {
		int code = errno;

		close_rings(events);
		if (code != EPERM && code != ENOMEM)
			return open_error(events, "samples", code);
		if (!op_perf_plan_shrink(&events->plan))
			return op_error_os(code,
					   "end other profilers, or raise 'ulimit -l'; in a "
					   "container, allow perf_event_open",
					   "cannot make the sample buffers");
	}
	if (first->sample_stack_user < stack)
		op_warnf(notices, ENOMEM, "raise 'ulimit -l'",
			 "the limit on locked memory leaves room for only %u "
			 "bytes of each stack",
			 first->sample_stack_user);
	return NULL;
}

/* The kernel refuses a frequency above its limit, which it may have lowered since the start. */
static uint64_t slowed_period(const struct op_perf_events *events,
			      const struct op_perf_stream *stream)
{
	if (!stream->attr.freq)
		return stream->attr.sample_period * events->divisor;

	uint64_t hz = stream->attr.sample_freq / events->divisor;

	return op_min(hz, (uint64_t)events->max_hz) ?: 1;
}

/* Reads what may have changed in the kernel, before events are opened or changed. */
static void look_at_kernel(struct op_perf_events *events)
{
	op_vec_each(stream, &events->plan.streams) {
		if (op_perf_stream_is_hardware(stream)) {
			op_pmus_read(&events->pmus);
			events->max_hz = op_max_sample_rate();
			return;
		}
	}
}

static int open_stream(const struct op_perf_events *events, const struct op_perf_stream *stream,
		       int pid, uint32_t cpu, unsigned long flags)
{
	struct perf_event_attr attr = stream->attr;

	if (!stream->sampled)
		return op_perf_event_open(&attr, pid, cpu, flags);
	attr.sample_period = slowed_period(events, stream);
	op_perf_set_clock(&attr);
	return op_event_open(stream->sampled, attr,
			     &(struct op_event_place){ .pid = pid,
						       .cpu = (int)cpu,
						       .flags = flags,
						       .pmu = op_pmu_of_cpu(&events->pmus, cpu) });
}

/* An event that saw every switch on its CPU would signal the listener for going to sleep. */
static void signal_listener(const struct op_perf_cpu *cpu, const struct op_perf_handle *handle)
{
	enum op_perf_kind kind = handle->stream->kind;

	if (kind == OP_PERF_SAMPLES || (kind == OP_PERF_SWITCH_STACKS && handle->tid >= 0))
		op_perf_event_signal(handle->fd, cpu->listener);
}

void op_perf_events_signal(struct op_perf_cpu *cpu, pid_t tid)
{
	if (cpu->listener == tid)
		return;
	cpu->listener = tid;
	op_vec_each(handle, &cpu->handles)
		signal_listener(cpu, handle);
}

/* A @stream of NULL forgets the ID. */
static bool set_stream(struct op_perf_events *events, uint64_t id, struct op_perf_stream *stream)
{
	bool is_set = true;

	pthread_rwlock_wrlock(&events->streams_lock);
	if (stream)
		is_set = !op_failed(op_map_set(&events->streams, id, stream));
	else
		op_map_remove(&events->streams, id);
	pthread_rwlock_unlock(&events->streams_lock);
	return is_set;
}

/*
 * Some kernels, such as Linux 6.12, fill in one sample for all the software events of a kind, so
 * each one's record has the ID of the first. The ring then tells them apart.
 */
const struct op_perf_stream *op_perf_events_stream(struct op_perf_events *events,
						   const struct op_perf_ring *ring, uint64_t at,
						   enum op_perf_kind kind)
{
	uint64_t id = op_perf_ring_get(ring, at + sizeof(struct perf_event_header), uint64_t);

	pthread_rwlock_rdlock(&events->streams_lock);

	const struct op_perf_stream *named = op_map_get(&events->streams, id);

	pthread_rwlock_unlock(&events->streams_lock);
	if (!named || named->kind == kind)
		return named;
	op_vec_each(stream, &events->plan.streams)
		if (stream->kind == kind && stream->attr.type == named->attr.type &&
		    stream->attr.config == named->attr.config)
			return stream;
	return NULL;
}

/* @tid is -1 for all tasks. Returns an errno, or 0 if it is open or there is nothing to open. */
static int open_handle(struct op_perf_events *events, struct op_perf_cpu *cpu,
		       struct op_perf_stream *stream, int tid)
{
	/* Notes are never limited to the cgroup: a task may join it after mapping its code. */
	bool notes = stream->kind == OP_PERF_NOTES, scoped = events->cgroup >= 0 && !notes;
	struct op_perf_handle handle = { .tid = tid, .stream = stream };
	op_auto_close int fd = -1;

	do
		fd = open_stream(events, stream, scoped ? events->cgroup : tid, cpu->number,
				 scoped ? PERF_FLAG_PID_CGROUP : 0);
	while (fd < 0 && !events->streams.n && op_perf_plan_fall_back(&events->plan, errno));
	/* The CPU is offline, or of a kind that lacks the event. */
	if (fd < 0 && errno == ENOENT && op_perf_stream_is_hardware(stream))
		return 0;
	/* A cgroup that has been removed has no files, and nothing to record. */
	if (fd < 0 && scoped && errno == ENOENT &&
	    faccessat(events->cgroup, "cgroup.procs", F_OK, 0))
		return 0;
	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, cpu->rings[stream->kind].fd) < 0 ||
	    ioctl(fd, PERF_EVENT_IOC_ID, &handle.id) < 0)
		return errno;
	if (stream->sampler && ioctl(fd, PERF_EVENT_IOC_SET_BPF, *stream->sampler) < 0)
		return errno;
	if (!op_vec_reserve(&cpu->handles, 1) || !set_stream(events, handle.id, stream))
		return ENOMEM;
	handle.fd = op_take_fd(fd);
	cpu->handles.v[cpu->handles.n++] = handle;
	if (cpu->listener)
		signal_listener(cpu, &handle);
	if ((notes || events->on) && !stream->attr.enable_on_exec &&
	    ioctl(handle.fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
		return errno;
	return 0;
}

/* The IDs stay in events->streams, since the rings may still hold records with them. */
static void close_handles(struct op_perf_cpu *cpu)
{
	op_vec_each(handle, &cpu->handles)
		close(handle->fd);
	op_vec_deinit(&cpu->handles);
	op_closep(&cpu->sentinel);
}

static op_must_check struct op_error *open_cpu(struct op_perf_events *events,
					       struct op_perf_cpu *cpu)
{
	cpu->sentinel = op_perf_sentinel_open(cpu->number);

	int code = cpu->sentinel < 0 ? errno : 0;

	/* Some kernels list a CPU under its PMU only while it is online. */
	if (!code && op_pmus_are_hybrid(&events->pmus) &&
	    !op_pmu_of_cpu(&events->pmus, cpu->number))
		op_pmus_read(&events->pmus);
	events->max_hz = code ? events->max_hz : op_max_sample_rate();
	op_vec_each(stream, &events->plan.streams) {
		code = code ?: open_handle(events, cpu, stream, -1);
		if (code) {
			close_handles(cpu);
			return code == ENODEV ? NULL : stream_error(events, stream, code);
		}
	}
	return NULL;
}

static op_must_check struct op_error *open_for_thread(struct op_perf_events *events,
						      struct op_perf_stream *stream, uint32_t tgid,
						      uint32_t tid)
{
	op_vec_each(cpu, &events->cpus) {
		int code = open_handle(events, cpu, stream, (int)tid);

		if (code == EACCES || code == EPERM)
			return op_error_os(code, "run as its user, or as root",
					   "cannot profile process %u", tgid);
		if (code)
			return stream_error(events, stream, code);
	}
	return NULL;
}

struct op_error *op_perf_events_open_thread(struct op_perf_events *events, uint32_t tgid,
					    uint32_t tid)
{
	struct op_perf_stream *notes = &events->plan.streams.v[events->plan.streams.n - 1];

	OP_TRY(open_for_thread(events, notes, tgid, tid));
	op_vec_each(stream, &events->plan.streams)
		if (stream != notes)
			OP_TRY(open_for_thread(events, stream, tgid, tid));
	return NULL;
}

void op_perf_events_close_thread(struct op_perf_events *events, uint32_t tid)
{
	op_vec_each(cpu, &events->cpus) {
		op_vec_each(handle, &cpu->handles)
			if (handle->tid == (int)tid)
				op_closep(&handle->fd);
		op_vec_keep(handle, &cpu->handles, handle->fd >= 0);
	}
}

bool op_perf_cpu_has(const struct op_perf_cpu *cpu, const struct op_perf_stream *stream)
{
	op_vec_each(handle, &cpu->handles)
		if (handle->stream == stream)
			return true;
	return false;
}

/* A hardware event may be missing on some CPUs, but not on all. */
static op_must_check struct op_error *check_absent(const struct op_perf_events *events,
						   const struct op_notices *notices)
{
	op_vec_each(stream, &events->plan.streams) {
		op_auto_vec struct op_ids absent = { 0 };

		if (!op_perf_stream_is_hardware(stream))
			continue;
		op_vec_each(cpu, &events->cpus)
			if (!op_perf_cpu_has(cpu, stream))
				OP_TRY(op_vec_push(&absent, cpu->number));
		if (absent.n == events->cpus.n)
			return open_error(events, stream->name, ENOENT);
		op_event_warn_absent(stream->sampled, &absent, notices);
	}
	return NULL;
}

/* Tries the plan on the daemon itself, so that a later refusal is known to be about its task. */
static op_must_check struct op_error *try_plan(struct op_perf_events *events,
					       const struct op_notices *notices)
{
	uint32_t self = (uint32_t)gettid();

	op_vec_each(stream, &events->plan.streams) {
		/* A probe is slow to open, and only root can have defined one. */
		size_t n_cpus = op_perf_stream_is_hardware(stream) ? events->cpus.n :
								     stream->kind != OP_PERF_PROBES;

		for (size_t i = 0; i < n_cpus; i++) {
			int code = open_handle(events, &events->cpus.v[i], stream, (int)self);

			if (code)
				return stream_error(events, stream, code);
		}
	}
	OP_TRY(check_absent(events, notices));
	op_perf_events_close_thread(events, self);
	return NULL;
}

/* Counts before anything is opened, so that the error can say how many descriptors are enough. */
static op_must_check struct op_error *check_descriptors(const struct op_perf_events *events)
{
	op_auto_vec struct op_ids tgids = { 0 }, tids = { 0 };
	size_t threads = 0, each = events->plan.streams.n * events->cpus.n;

	OP_TRY(op_target_list(events->settings, &tgids));
	op_vec_each(tgid, &tgids) {
		OP_TRY(op_ids_of_threads(*tgid, &tids));
		threads += tids.n;
	}

	struct op_descriptors count = op_descriptors_count();

	if (threads <= 1 || threads * each <= count.spare)
		return NULL;

	/* Probes need events for each thread on the bpf source too. */
	op_auto_free char *cure = op_format(
		"%sraise 'ulimit -n' (LimitNOFILE= in a service) to at least %zu",
		events->settings->probes.n ? "" : "record as root with --source=bpf, or ",
		count.open + OP_DESCRIPTORS_RESERVED + threads * each * 9 / 8 + DESCRIPTORS_MARGIN);

	return op_error_new(EMFILE, cure,
			    "cannot follow %zu threads under the limit of %zu open files, since "
			    "perf_event needs %zu for each",
			    threads, count.limit, each);
}

struct op_error *op_perf_events_open(struct op_perf_events *events,
				     const struct op_notices *notices)
{
	const struct op_settings *settings = events->settings;

	OP_TRY(open_rings(events, notices));
	look_at_kernel(events);
	if (settings->pids.n)
		return check_descriptors(events) ?: try_plan(events, notices);
	if (settings->cgroup) {
		events->cgroup = open(settings->cgroup, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
		if (events->cgroup < 0)
			return op_error_os(errno, "give --cgroup a directory under /sys/fs/cgroup",
					   "cannot open the cgroup %s", settings->cgroup);
	}
	op_vec_each(cpu, &events->cpus)
		OP_TRY(open_cpu(events, cpu));
	return events->streams.n ? check_absent(events, notices) :
				   open_error(events, events->plan.streams.v[0].name, ENODEV);
}

void op_perf_events_close(struct op_perf_events *events)
{
	op_vec_each(cpu, &events->cpus)
		close_handles(cpu);
	close_rings(events);
	op_vec_deinit(&events->cpus);
	op_vec_deinit(&events->plan.streams);
	op_pmus_deinit(&events->pmus);
	op_map_deinit(&events->streams);
	op_vec_deinit(&events->retired);
	op_closep(&events->cgroup);
}

static op_must_check struct op_error *enable_all(struct op_perf_events *events, bool on)
{
	events->on = on;
	op_vec_each(cpu, &events->cpus)
		op_vec_each(handle, &cpu->handles)
			if (handle->stream->kind != OP_PERF_NOTES &&
			    ioctl(handle->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
				  0) < 0)
				return op_error_os(errno, NULL, "cannot turn %s %s",
						   handle->stream->name, on ? "on" : "off");
	return NULL;
}

struct op_error *op_perf_events_enable(struct op_perf_events *events, bool on)
{
	OP_TRY(enable_all(events, on));
	/* A task that was being forked may have inherited the old state. */
	return events->settings->pids.n ? enable_all(events, on) : NULL;
}

void op_perf_events_enable_kind(const struct op_perf_cpu *cpu, enum op_perf_kind kind, bool on)
{
	op_vec_each(handle, &cpu->handles)
		if (handle->stream->kind == kind)
			ioctl(handle->fd, on ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

/*
 * The limit may fall again after it was read. A frequency that cannot be changed at all does no
 * harm, since each sample carries its period.
 */
static bool set_rate(const struct op_perf_events *events, const struct op_perf_handle *handle)
{
	for (uint64_t value = slowed_period(events, handle->stream); value; value /= 2) {
		if (!ioctl(handle->fd, PERF_EVENT_IOC_PERIOD, &value))
			return true;
		if (errno != EINVAL || !handle->stream->attr.freq)
			return false;
	}
	return true;
}

struct op_error *op_perf_events_slow_down(struct op_perf_events *events, uint32_t divisor)
{
	events->divisor = divisor;
	look_at_kernel(events);
	op_vec_each(cpu, &events->cpus) {
		op_vec_each(handle, &cpu->handles) {
			if (handle->stream->kind == OP_PERF_SAMPLES && !set_rate(events, handle))
				return op_error_os(errno, NULL, "cannot change the rate of %s",
						   handle->stream->name);
		}
	}
	return NULL;
}

/* Closes the events of a cgroup among the first @n of @cpu. */
static void retire_handles(struct op_perf_events *events, struct op_perf_cpu *cpu, size_t n)
{
	size_t kept = 0;

	for (size_t i = 0; i < cpu->handles.n; i++) {
		struct op_perf_handle handle = cpu->handles.v[i];

		if (i >= n || handle.stream->kind == OP_PERF_NOTES) {
			cpu->handles.v[kept++] = handle;
			continue;
		}
		cpu->lost_before[handle.stream->kind] += op_perf_handle_read(&handle).lost;
		op_ignore_error(op_vec_push(&events->retired, handle.id));
		close(handle.fd);
	}
	cpu->handles.n = kept;
}

/* The new events come first, since the kernel is slow to start over once it has none. */
struct op_error *op_perf_events_follow_cgroup(struct op_perf_events *events, int dir)
{
	struct op_error *err = NULL;

	if (dup3(dir, events->cgroup, O_CLOEXEC) < 0)
		return op_error_os(errno, NULL, "cannot open the cgroup");
	/* A pass has gone by since these were closed, so the rings have no more of their records. */
	op_vec_each(id, &events->retired)
		set_stream(events, *id, NULL);
	events->retired.n = 0;
	look_at_kernel(events);
	op_vec_each(cpu, &events->cpus) {
		size_t n_old = cpu->handles.n;

		op_vec_each(stream, &events->plan.streams) {
			bool wanted = !err && n_old && stream->kind != OP_PERF_NOTES;
			int code = wanted ? open_handle(events, cpu, stream, -1) : 0;

			if (code && code != ENODEV)
				err = stream_error(events, stream, code);
		}
		retire_handles(events, cpu, n_old);
	}
	/* After a failure no CPU keeps its events, so that what is not sampled can be stated. */
	op_vec_each(cpu, &events->cpus)
		retire_handles(events, cpu, err ? cpu->handles.n : 0);
	return err;
}

bool op_perf_events_check_cpu(struct op_perf_events *events, struct op_perf_cpu *cpu)
{
	bool announced = cpu->announced;

	cpu->announced = false;
	if (op_perf_sentinel_is_running(cpu->sentinel))
		return false;
	for (int kind = 0; kind < OP_PERF_KINDS; kind++)
		cpu->lost_before[kind] = op_perf_events_lost(cpu, kind);
	close_handles(cpu);
	return op_failed(open_cpu(events, cpu)) || cpu->handles.n || announced;
}

uint64_t op_perf_events_lost(const struct op_perf_cpu *cpu, enum op_perf_kind kind)
{
	uint64_t lost = cpu->lost_before[kind];

	op_vec_each(handle, &cpu->handles)
		if (handle->stream->kind == kind)
			lost += op_perf_handle_read(handle).lost;
	return lost;
}

/* Every thread has notes on every CPU, while a CPU may lack the clock's event. */
uint64_t op_perf_events_timed_threads(const struct op_perf_events *events)
{
	uint64_t threads = 0;

	op_vec_each(handle, &events->cpus.v[0].handles)
		threads += handle->stream->kind == OP_PERF_NOTES && handle->stream->attr.inherit;
	op_vec_each(stream, &events->plan.streams)
		if (stream->is_clock)
			return threads;
	return 0;
}
