// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf/recipes.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "daemon/source/perf/follower.h"
#include "daemon/source/perf/parse.h"
#include "libop/base/file.h"
#include "libop/base/ration.h"
#include "libop/base/search.h"

#define FOLLOWER_WAIT_NS (5 * OP_NS_PER_MS)
#define TRIPWIRE_BURST_NS (20 * OP_NS_PER_MS)

enum {
	UNWANTED_MAX = 128, /* signals in a row for other processes, before they are turned off */
	TRIPWIRE_NS = 100000,
	TRIPWIRE_PARTS = 200, /* setting them may take one part in this many of the time */
	DESCRIPTORS_MAX = 1024,
};

struct switch_in {
	uint32_t tid;
	uint64_t time;
};

OP_DEFINE_ORDER(by_thread_and_time, struct switch_in,
		op_cmp(a->tid, b->tid) ?: op_cmp(a->time, b->time))

struct op_perf_recipes {
	struct op_follower_shared shared;
	OP_VEC(struct op_follower) followers; /* in the order of the CPUs */
	bool is_signalling;
	uint64_t n_unwanted;
	OP_VEC(int) tripwires;
	size_t descriptors; /* for memory, and as many for tripwires */
	struct op_ration setting_tripwires;
	/* All switches in that the rings hold, sorted; unless some may be missing. */
	OP_VEC(struct switch_in) switches;
	bool knows_switches;
	struct op_perf_parsed parsed;
};

static void remove_tripwires(struct op_perf_recipes *r)
{
	op_vec_each(fd, &r->tripwires)
		close(*fd);
	r->tripwires.n = 0;
}

void op_perf_recipes_destroy(struct op_perf_recipes *r)
{
	if (!r)
		return;
	remove_tripwires(r);
	op_vec_each(follower, &r->followers) {
		op_perf_events_signal(follower->cpu, 0);
		op_follower_stop(follower);
	}
	op_followed_table_deinit(&r->shared.followed);
	op_closep(&r->shared.alarm);
	op_vec_deinit(&r->followers);
	op_vec_deinit(&r->tripwires);
	op_vec_deinit(&r->switches);
	free(r);
}

static op_must_check struct op_error *start(struct op_perf_recipes *r, int epoll)
{
	struct epoll_event wanted = { .events = EPOLLIN };

	r->shared.alarm = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (r->shared.alarm < 0 || epoll_ctl(epoll, EPOLL_CTL_ADD, r->shared.alarm, &wanted) < 0)
		return op_error_os(errno, op_write_cure(errno), "cannot wait for samples");
	OP_TRY_ALLOC(op_vec_reserve(&r->followers, r->shared.events->cpus.n));
	op_vec_each(cpu, &r->shared.events->cpus)
		OP_TRY(op_follower_start(&r->followers.v[r->followers.n++], &r->shared, cpu));
	return NULL;
}

struct op_error *op_perf_recipes_create(struct op_perf_events *events, int epoll,
					struct op_perf_recipes **out)
{
	struct op_perf_recipes *r = calloc(1, sizeof(*r));

	OP_TRY_ALLOC(r);
	r->shared.events = events;
	r->shared.followed = OP_FOLLOWED_TABLE_INIT;

	struct op_error *err = start(r, epoll);

	if (err)
		op_perf_recipes_destroy(r);
	else
		*out = r;
	return err;
}

static void set_signalling(struct op_perf_recipes *r, bool on)
{
	r->is_signalling = on;
	op_vec_each(follower, &r->followers)
		op_perf_events_signal(follower->cpu, on ? op_follower_tid(follower) : 0);
	if (on)
		remove_tripwires(r);
}

struct op_error *op_perf_recipes_set(struct op_perf_recipes *r, uint32_t tgid,
				     const struct op_recipe *recipe, size_t descriptors)
{
	r->descriptors = op_min(descriptors / 2, (size_t)DESCRIPTORS_MAX);
	OP_TRY(op_followed_set(&r->shared.followed, tgid, recipe, r->descriptors));
	if (recipe) {
		r->n_unwanted = 0;
		set_signalling(r, true);
	}
	return NULL;
}

void op_perf_recipes_wake(struct op_perf_recipes *r, bool wanted)
{
	r->shared.wants_alarm = wanted;
}

/* Returns false if the thread lives, and has no tripwire. */
static bool add_tripwire(struct op_perf_recipes *r, uint32_t tid, pid_t listener)
{
	struct perf_event_attr attr = { .type = PERF_TYPE_SOFTWARE,
					.config = PERF_COUNT_SW_TASK_CLOCK,
					.sample_period = TRIPWIRE_NS,
					.exclude_kernel = r->shared.events->plan.kernel_denied,
					.exclude_hv = 1 };

	if (r->tripwires.n >= r->descriptors || !op_vec_reserve(&r->tripwires, 1))
		return false;

	int fd = op_perf_event_open(&attr, (int)tid, UINT32_MAX, 0);

	if (fd < 0)
		return errno == ESRCH;
	r->tripwires.v[r->tripwires.n++] = fd;
	return !fcntl(fd, F_SETSIG, OP_TRIP_SIGNAL) && op_perf_event_signal(fd, listener);
}

static bool set_tripwires(struct op_perf_recipes *r)
{
	op_auto_vec struct op_ids tids = { 0 };
	int here = sched_getcpu();
	pid_t listener = 0;

	/* A follower on a CPU that is offline would have to be moved before it could run. */
	op_vec_each(follower, &r->followers)
		if (!listener || (int)follower->cpu->number == here)
			listener = op_follower_tid(follower);
	op_map_each(slot, &r->shared.followed.by_tgid) {
		if (((const struct op_followed *)slot->value)->is_gone)
			continue;
		if (!listener || op_failed(op_ids_of_threads((uint32_t)slot->key, &tids)))
			return false;
		op_vec_each(tid, &tids)
			if (!add_tripwire(r, *tid, listener))
				return false;
	}
	return true;
}

static bool try_tripwires(struct op_perf_recipes *r)
{
	if (!op_ration_allows(&r->setting_tripwires, TRIPWIRE_PARTS, TRIPWIRE_BURST_NS))
		return false;

	uint64_t before = op_clock_ns(CLOCK_THREAD_CPUTIME_ID);
	bool are_set = set_tripwires(r);

	op_ration_charge(&r->setting_tripwires, TRIPWIRE_PARTS,
			 op_clock_ns(CLOCK_THREAD_CPUTIME_ID) - before);
	return are_set;
}

static void choose_signalling(struct op_perf_recipes *r)
{
	bool is_wanted = atomic_exchange(&r->shared.tripped, false), on = r->is_signalling;

	op_vec_each(follower, &r->followers) {
		is_wanted |= atomic_exchange(&follower->n_wanted, 0) != 0;
		r->n_unwanted += atomic_exchange(&follower->n_unwanted, 0);
	}
	if (is_wanted)
		r->n_unwanted = 0;
	if (!r->shared.followed.by_tgid.n) {
		remove_tripwires(r);
		on = false;
	} else if (is_wanted) {
		on = true;
	} else if (on && r->n_unwanted >= UNWANTED_MAX) {
		on = !try_tripwires(r);
	}
	set_signalling(r, on);
}

/* These rings are read as far as they go now, which covers the time of every reading that is shown. */
static bool list_switches(struct op_perf_recipes *r)
{
	r->switches.n = 0;
	op_vec_each(cpu, &r->shared.events->cpus) {
		struct op_perf_ring ring = cpu->rings[OP_PERF_SWITCHES];
		const struct op_record *record = &r->parsed.record;

		op_perf_ring_refresh(&ring);
		if (ring.head - ring.released > ring.size / 4 * 3)
			return false;
		for (; ring.tail < ring.head;
		     ring.tail += op_perf_ring_header(&ring, ring.tail).size) {
			if (!op_perf_parse_note(&ring, ring.tail, &r->parsed))
				continue;
			if (record->type == OP_RECORD_LOST ||
			    (record->type == OP_RECORD_SWITCH_IN &&
			     op_failed(
				     op_vec_push(&r->switches,
						 (struct switch_in){ record->tid, record->time }))))
				return false;
		}
	}
	op_vec_sort(&r->switches, by_thread_and_time);
	return true;
}

void op_perf_recipes_fill(struct op_perf_recipes *r, uint32_t divisor)
{
	struct timespec deadline = op_deadline_in(FOLLOWER_WAIT_NS);
	bool has_waits = false;
	eventfd_t count;

	r->shared.divisor = divisor;
	eventfd_read(r->shared.alarm, &count);
	op_vec_each(follower, &r->followers)
		op_follower_prompt(follower);
	op_vec_each(follower, &r->followers) {
		const struct op_readings *waits = follower->rings[OP_PERF_SWITCH_STACKS].readings;

		op_follower_await(follower, &deadline);
		has_waits |= waits && waits->shown != waits->tail;
	}
	r->knows_switches = has_waits && list_switches(r);
	choose_signalling(r);
}

/* Whether the thread was off its CPU from @record until @time. */
static bool stayed_out(const struct op_perf_recipes *r, const struct op_record *record,
		       uint64_t time)
{
	const struct switch_in *v = r->switches.v;
	size_t i = op_partition_point(
		at, r->switches.n,
		v[at].tid < record->tid || (v[at].tid == record->tid && v[at].time < record->time));

	return r->knows_switches &&
	       (i == r->switches.n || v[i].tid != record->tid || v[i].time > time);
}

void op_perf_recipes_join(struct op_perf_recipes *r, const struct op_perf_cpu *cpu,
			  enum op_perf_kind kind, struct op_record *record)
{
	struct op_readings *readings =
		r->followers.v[cpu - r->shared.events->cpus.v].rings[kind].readings;
	struct op_late_reading reading = { .position = cpu->rings[kind].tail };

	if (!readings || !op_readings_take(readings, &reading) ||
	    (kind == OP_PERF_SWITCH_STACKS && !stayed_out(r, record, reading.read_by)))
		return;
	record->sample.words = readings->taken;
	record->sample.n_words = (uint32_t)reading.n_words;
	record->sample.words_are_late = kind != OP_PERF_SWITCH_STACKS;
	record->sample.thread_has_moved = reading.has_moved;
}
