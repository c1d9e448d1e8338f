// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf/attach.h"

#include <poll.h>

#include "daemon/source/perf/markers.h"
#include "daemon/source/perf/parse.h"
#include "daemon/source/target.h"
#include "libop/base/clock.h"
#include "libop/base/process_tree.h"

enum {
	ROUNDS = 24,
	REOPENING_ROUNDS = 16,
	/* A fork is taken to last no longer than this, plus the time to copy the page tables. */
	FORK_NS = 50 * OP_NS_PER_MS,
	FORK_NS_PER_PAGE = 100,
};

enum share {
	NONE,
	SOME,
	ALL
};

struct task {
	uint32_t tid, tgid;
	struct task *parent; /* the thread that forked it, if that was noted */
	uint64_t born; /* the time of that note, which comes at the end of the fork */
	bool has_own; /* it has events of its own, which were opened between these two times */
	uint64_t opening, opened;
	uint64_t settled; /* a fork that ends after this began after @opened */
	uint64_t user_ticks, wait_until;
	uint64_t marker_before, marker_after; /* the IDs around its own events, or 0 */
	uint64_t marker_seen; /* the highest that it has shown */
	bool has_run; /* so @marker_seen is final */
	bool is_forking; /* its events had to be opened again */
	bool skipped; /* it has ended, or may not be profiled */
};

struct attach {
	struct op_perf_events *events;
	OP_VEC(struct task *) tasks; /* in the order of discovery, which has parents first */
	struct op_map by_tid;
	struct op_perf_markers markers;
	struct op_ids denied; /* processes */
	struct op_error *denial; /* of the first named process that was denied */
	bool has_named; /* a named process has events */
	bool notes_lost;
};

static void attach_deinit(struct attach *a)
{
	op_vec_each(task, &a->tasks)
		free(*task);
	op_vec_deinit(&a->tasks);
	op_map_deinit(&a->by_tid);
	op_perf_markers_deinit(&a->markers);
	op_vec_deinit(&a->denied);
	op_error_destroy(a->denial);
}

static op_must_check struct op_error *get_task(struct attach *a, uint32_t tgid, uint32_t tid,
					       struct task **out)
{
	*out = op_map_get(&a->by_tid, tid);
	if (*out)
		return NULL;
	*out = op_vec_reserve(&a->tasks, 1) ? malloc(sizeof(**out)) : NULL;
	OP_TRY_ALLOC(*out);
	**out = (struct task){ .tid = tid, .tgid = tgid };
	a->tasks.v[a->tasks.n++] = *out;
	return op_map_set(&a->by_tid, tid, *out);
}

static op_must_check struct op_error *list_tasks(struct attach *a)
{
	op_auto_vec struct op_ids tgids = { 0 }, tids = { 0 };
	struct task *task;

	OP_TRY(op_target_list(a->events->settings, &tgids));
	op_vec_each(tgid, &tgids) {
		OP_TRY(op_ids_of_threads(*tgid, &tids));
		op_vec_each(tid, &tids)
			OP_TRY(get_task(a, *tgid, *tid, &task));
	}
	return NULL;
}

static op_must_check struct op_error *note_fork(struct attach *a, const struct op_record *note)
{
	struct task *parent, *child;

	OP_TRY(get_task(a, note->parent.tgid, note->parent.tid, &parent));
	OP_TRY(get_task(a, note->tgid, note->tid, &child));
	if (child->parent)
		return NULL;
	child->parent = parent;
	child->born = note->time;
	/* A thread makes one fork at a time. */
	if (parent->has_own && note->time > parent->opened)
		parent->settled = op_min(parent->settled, note->time);
	return NULL;
}

/* The notes stay in the rings, for the collector. */
static op_must_check struct op_error *read_forks(struct attach *a)
{
	struct op_perf_parsed parsed;

	op_vec_each(cpu, &a->events->cpus) {
		struct op_perf_ring *ring = &cpu->rings[OP_PERF_NOTES];
		struct perf_event_header header;

		op_perf_ring_refresh(ring);
		a->notes_lost |= ring->size - (ring->head - ring->tail) < OP_PERF_NOTE_MAX;
		for (uint64_t at = ring->tail; at < ring->head; at += header.size) {
			header = op_perf_ring_header(ring, at);
			if (header.type == PERF_RECORD_FORK &&
			    op_perf_parse_note(ring, at, &parsed))
				OP_TRY(note_fork(a, &parsed.record));
		}
	}
	return NULL;
}

/* What @task has of its parent's own events. */
static enum share share_of_parent(const struct task *task)
{
	const struct task *parent = task->parent;

	if (!parent->has_own || task->born < parent->opening)
		return NONE;
	if (task->born > parent->settled)
		return ALL;
	if (!parent->marker_before || !parent->marker_after)
		return SOME;
	if (task->marker_seen >= parent->marker_after)
		return ALL;
	return task->has_run && task->marker_seen < parent->marker_before ? NONE : SOME;
}

/*
 * What @task has inherited. @from receives the task whose own events those are. Notes are opened
 * first, so a task whose fork was not noted has nothing else.
 */
static enum share inherited(const struct task *task, struct task **from)
{
	enum share most = NONE;

	/* Times fall towards the root, unless an ID has been used twice. */
	for (; task->parent && task->parent->born < task->born; task = task->parent) {
		enum share share = share_of_parent(task);

		if (share != NONE && most != SOME) {
			*from = task->parent;
			most = share;
		}
	}
	return most;
}

static bool lives(struct task *task, struct op_task_stat *stat)
{
	task->skipped |= !op_task_stat_read(task->tid, stat) || strchr("ZX", stat->state);
	return !task->skipped;
}

/* A thread is outside fork() if it sleeps interruptibly, is stopped, or has run in user mode. */
static void look_at(struct task *task, bool first)
{
	struct op_task_stat stat;

	if (!lives(task, &stat) || !strchr("RD", stat.state) ||
	    (!first && stat.user_ticks != task->user_ticks)) {
		task->settled = op_clock_ns(CLOCK_MONOTONIC);
	} else if (first) {
		task->user_ticks = stat.user_ticks;
		task->wait_until = task->opened + FORK_NS + stat.resident_pages * FORK_NS_PER_PAGE;
	}
}

/* Sets @waiting if a task in doubt has yet to run, and so to show its markers. */
static op_must_check struct op_error *read_markers(struct attach *a, bool *waiting)
{
	op_auto_vec OP_VEC(struct task *) ran = { 0 };
	struct op_task_stat stat;
	uint32_t tid;
	uint64_t id;

	op_vec_each(each, &a->tasks) {
		struct task *task = *each;

		if (!task->parent || !task->parent->marker_after || task->has_run ||
		    share_of_parent(task) != SOME)
			continue;
		if (!lives(task, &stat) || stat.state != 'R' || stat.user_ticks)
			OP_TRY(op_vec_push(&ran, task));
		else
			*waiting |= op_clock_ns(CLOCK_MONOTONIC) < task->born + FORK_NS;
	}
	op_perf_markers_refresh(&a->markers);
	while (op_perf_markers_next(&a->markers, &tid, &id)) {
		struct task *task;

		/* Its fork may have been noted since the notes were read. */
		if (!op_map_get(&a->by_tid, tid))
			OP_TRY(read_forks(a));
		task = op_map_get(&a->by_tid, tid);
		if (task)
			task->marker_seen = op_max(task->marker_seen, id);
	}
	op_vec_each(task, &ran)
		(*task)->has_run = !a->markers.incomplete;
	return NULL;
}

/* Waits for the end of the forks that began too early to inherit, since /proc lacks them yet. */
static op_must_check struct op_error *settle(struct attach *a)
{
	for (bool waiting = true; waiting;) {
		waiting = false;
		poll(NULL, 0, 2);
		OP_TRY(read_forks(a));
		op_vec_each(each, &a->tasks) {
			struct task *task = *each;

			if (!task->has_own || task->settled != UINT64_MAX ||
			    op_clock_ns(CLOCK_MONOTONIC) > task->wait_until)
				continue;
			look_at(task, false);
			waiting |= task->settled == UINT64_MAX;
		}
		OP_TRY(read_markers(a, &waiting));
	}
	return NULL;
}

static void close_own(struct attach *a, struct task *task)
{
	op_perf_events_close_thread(a->events, task->tid);
	op_perf_markers_remove(&a->markers, task->tid);
	task->has_own = false;
}

static op_must_check struct op_error *open_own(struct attach *a, struct task *task)
{
	bool named = op_ids_has(&a->events->settings->pids, task->tgid);

	if (task->is_forking)
		task->marker_before = op_perf_markers_add(&a->markers, a->events, task->tid);
	task->opening = op_clock_ns(CLOCK_MONOTONIC);

	struct op_error *err = op_perf_events_open_thread(a->events, task->tgid, task->tid);

	if (!err) {
		task->has_own = true;
		task->opened = op_clock_ns(CLOCK_MONOTONIC);
		if (task->is_forking)
			task->marker_after = op_perf_markers_add(&a->markers, a->events, task->tid);
		task->settled = UINT64_MAX;
		a->has_named |= named;
		look_at(task, true);
		return NULL;
	}
	close_own(a, task);
	task->skipped = true;
	if (err->code != EACCES && err->code != EPERM)
		return op_error_except(err, ESRCH);
	if (named)
		a->denial = op_error_first(a->denial, err);
	else
		op_error_destroy(err);
	return op_vec_push(&a->denied, task->tgid);
}

/* Sets @changed if any events were opened or closed, and counts the tasks that remain @in_doubt. */
static op_must_check struct op_error *run_round(struct attach *a, bool may_reopen, bool *changed,
						size_t *in_doubt)
{
	struct op_task_stat stat;
	struct task *from;

	*changed = false;
	*in_doubt = 0;
	op_vec_each(task, &a->tasks) {
		enum share share = inherited(*task, &from);

		/* /proc shows a task just before its fork is noted. */
		if ((*task)->has_own && share != NONE) {
			close_own(a, *task);
			*changed = true;
		}
		if (share != SOME || !lives(*task, &stat))
			continue;
		from->is_forking = true;
		if (may_reopen)
			close_own(a, from);
		*changed |= may_reopen;
		++*in_doubt;
	}
	op_vec_each(task, &a->tasks) {
		if ((*task)->has_own || (*task)->skipped || inherited(*task, &from) != NONE)
			continue;
		OP_TRY(open_own(a, *task));
		*changed |= (*task)->has_own;
	}
	return NULL;
}

static void warn_denied(struct attach *a, const struct op_notices *notices)
{
	op_ids_sort_unique(&a->denied);
	if (a->denied.n == 1)
		op_warnf(notices, EACCES, "run as root to include it",
			 "process %u is left out, as you may not profile it", a->denied.v[0]);
	else if (a->denied.n)
		op_warnf(notices, EACCES, "run as root to include them",
			 "process %u and %zu more are left out, as you may not profile them",
			 a->denied.v[0], a->denied.n - 1);
}

struct op_error *op_perf_attach(struct op_perf_events *events, const struct op_notices *notices)
{
	op_cleanup(attach_deinit) struct attach a = { .events = events };
	const struct op_settings *settings = events->settings;
	bool changed = true, any = false;
	size_t in_doubt = 0;

	if (settings->on_exec)
		return op_perf_events_open_thread(events, settings->pids.v[0], settings->pids.v[0]);
	for (int round = 0; changed && round < ROUNDS; round++) {
		OP_TRY(list_tasks(&a));
		OP_TRY(read_forks(&a));
		/* Without its note, a task that has inherited the events would get them twice. */
		if (a.notes_lost)
			break;
		OP_TRY(run_round(&a, round < REOPENING_ROUNDS, &changed, &in_doubt));
		if (a.denial && !a.has_named)
			return op_take(a.denial);
		any |= changed;
		if (changed)
			OP_TRY(settle(&a));
	}
	if (!any)
		return op_target_missing(settings);
	warn_denied(&a, notices);
	if (changed || in_doubt)
		op_warnf(notices, EAGAIN, "try again, or record as root with --source=bpf",
			 "the target forks so fast that a task which began just now may be missed");
	return NULL;
}
