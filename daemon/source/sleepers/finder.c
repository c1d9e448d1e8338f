// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * One worker runs while there is work. If it gets stuck in a process, as on the lock of its
 * mappings, it keeps that process's sleepers and another worker takes the rest.
 */
#include "daemon/source/sleepers/finder.h"

#include <sys/eventfd.h>

#include "daemon/source/sleepers/iterator.h"
#include "daemon/source/sleepers/proc.h"
#include "libop/base/clock.h"
#include "libop/base/search.h"
#include "libop/base/thread.h"

#define STUCK_NS (100 * OP_NS_PER_MS)
/* A process that has held a worker for this long gets no other. */
#define HOPELESS_NS OP_NS_PER_S

enum {
	WORKERS_MAX = 16,
	COPIED_BYTES_MAX = 1 << 20, /* of stacks that have not been taken yet */
};

struct worker {
	struct op_finder *finder; /* NULL if this slot is free */
	uint32_t tgid; /* the process that it is reading, or 0 */
	uint64_t busy_since;
};

/* The last of the owner and the workers frees it, since a worker may never return. */
struct op_finder {
	struct op_copy_limits limits;
	struct op_task_iterator *iterator; /* NULL without BPF */
	int fd;
	pthread_mutex_t lock; /* for all that follows */
	pthread_cond_t has_room;
	struct worker workers[WORKERS_MAX];
	unsigned int references;
	struct op_ids to_search;
	uint64_t asked_at, cancelled_at;
	bool is_searching;
	struct op_sleepers to_copy, done;
	size_t done_bytes;
	struct op_error *failure;
};

static void unlock_and_put(struct op_finder *f)
{
	bool is_last = !--f->references;

	pthread_mutex_unlock(&f->lock);
	if (!is_last)
		return;
	op_sleepers_clear(&f->to_copy);
	op_sleepers_clear(&f->done);
	op_vec_deinit(&f->to_search);
	op_error_destroy(f->failure);
	op_task_iterator_destroy(f->iterator);
	op_closep(&f->fd);
	free(f);
}

/* The caller holds the lock, so the times in the queue never fall. */
static void deliver(struct op_finder *f, struct op_sleeper *sleeper)
{
	if (!f->done.first)
		eventfd_write(f->fd, 1);
	sleeper->record.time = op_clock_ns(CLOCK_MONOTONIC);
	f->done_bytes += sleeper->copy_bytes;
	op_sleepers_push(&f->done, sleeper);
}

OP_DEFINE_ORDER(by_process, struct op_sleeper *, op_cmp((*a)->record.tgid, (*b)->record.tgid))

/* Each process's mappings are then read once. Without memory to sort, it is only slower. */
static void sort_by_process(struct op_sleepers *sleepers)
{
	op_auto_vec OP_VEC(struct op_sleeper *) all = { 0 };

	while (sleepers->first && op_vec_reserve(&all, 1))
		all.v[all.n++] = op_sleepers_pop(sleepers);
	op_vec_sort(&all, by_process);
	op_vec_each(sleeper, &all)
		op_sleepers_push(sleepers, *sleeper);
}

/* This and the next are called with the lock, and drop it while they work. */
static void search(struct op_finder *f)
{
	op_auto_vec struct op_ids tids = f->to_search;
	struct op_sleepers found = { 0 };

	f->to_search = (struct op_ids){ 0 };
	pthread_mutex_unlock(&f->lock);
	/* Before Linux 5.19, even reading an iterator may need privileges that have been dropped. */
	if (f->iterator && op_failed(op_task_iterator_find(f->iterator, &tids, &found))) {
		op_task_iterator_destroy(op_take(f->iterator));
		op_sleepers_clear(&found);
	}

	struct op_error *err = f->iterator ? NULL : op_proc_find_sleepers(&tids, &found);

	sort_by_process(&found);
	pthread_mutex_lock(&f->lock);
	f->failure = op_error_first(f->failure, err);
	while (found.first) {
		found.first->asked_at = f->asked_at;
		deliver(f, op_sleepers_pop(&found));
	}
	f->is_searching = false;
}

static bool seems_hung(const struct worker *w)
{
	return op_clock_ns(CLOCK_MONOTONIC) - w->busy_since > HOPELESS_NS;
}

static bool is_hopeless(const struct op_finder *f, uint32_t tgid)
{
	for (const struct worker *w = f->workers; w < f->workers + WORKERS_MAX; w++)
		if (w->tgid == tgid && seems_hung(w))
			return true;
	return false;
}

static bool read_stack(const struct op_finder *f, const struct op_sleeper_memory *memory,
		       struct op_sleeper *sleeper)
{
	return (!sleeper->word_size || op_proc_read_regs(sleeper)) &&
	       op_sleeper_copy_stack(memory, &f->limits, sleeper) && op_proc_still_waits(sleeper);
}

static void copy_process(struct op_finder *f, struct worker *self)
{
	uint32_t tgid = f->to_copy.first->record.tgid;
	struct op_sleeper_memory memory = { .pagemap = -1 };
	struct op_sleepers own = { 0 };

	while (f->to_copy.first && f->to_copy.first->record.tgid == tgid)
		op_sleepers_push(&own, op_sleepers_pop(&f->to_copy));
	if (is_hopeless(f, tgid))
		op_sleepers_clear(&own);
	self->tgid = tgid;
	for (struct op_sleeper *sleeper; (sleeper = op_sleepers_pop(&own));) {
		while (f->done_bytes > COPIED_BYTES_MAX && sleeper->asked_at > f->cancelled_at)
			pthread_cond_wait(&f->has_room, &f->lock);

		bool is_read = sleeper->asked_at > f->cancelled_at;

		self->busy_since = op_clock_ns(CLOCK_MONOTONIC);
		pthread_mutex_unlock(&f->lock);
		/* A thread that has exited meanwhile shows no mappings, so the next tries again. */
		if (is_read && !memory.areas.n) {
			op_sleeper_memory_close(&memory);
			op_sleeper_memory_open(&memory, tgid, sleeper->record.tid);
		}
		is_read = is_read && read_stack(f, &memory, sleeper);
		pthread_mutex_lock(&f->lock);
		if (is_read)
			deliver(f, sleeper);
		else
			op_sleeper_destroy(sleeper);
	}
	self->tgid = 0;
	op_sleeper_memory_close(&memory);
}

static void *work(void *data)
{
	struct worker *self = data;
	struct op_finder *f = self->finder;

	pthread_mutex_lock(&f->lock);
	while (f->to_search.n || f->to_copy.first) {
		self->busy_since = op_clock_ns(CLOCK_MONOTONIC);
		if (f->to_search.n)
			search(f);
		else
			copy_process(f, self);
	}
	self->finder = NULL;
	unlock_and_put(f);
	return NULL;
}

/* Starts a worker if there is work, and none that is getting on with it. */
static void staff(struct op_finder *f)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);
	struct worker *vacant = NULL;
	pthread_t thread;

	if ((!f->to_search.n && !f->to_copy.first) || f->done_bytes > COPIED_BYTES_MAX)
		return;
	for (struct worker *w = f->workers; w < f->workers + WORKERS_MAX; w++) {
		if (!w->finder)
			vacant = w;
		else if (now - w->busy_since < STUCK_NS)
			return;
	}
	if (!vacant)
		return;
	*vacant = (struct worker){ .finder = f, .busy_since = now };
	if (op_thread_start(&thread, work, vacant)) {
		f->references++;
		pthread_detach(thread);
		return;
	}
	vacant->finder = NULL;
	f->failure = f->failure ?: op_error_os(errno, "raise 'ulimit -u'", "cannot start a thread");
}

struct op_error *op_finder_create(const struct op_copy_limits *limits, struct op_error **no_bpf,
				  struct op_finder **out)
{
	op_auto_free struct op_finder *f = malloc(sizeof(*f));

	OP_TRY_ALLOC(f);
	*f = (struct op_finder){ .limits = *limits,
				 .fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
				 .lock = PTHREAD_MUTEX_INITIALIZER,
				 .has_room = PTHREAD_COND_INITIALIZER,
				 .references = 1 };
	if (f->fd < 0)
		return op_error_os(errno, NULL, "cannot look for blocked threads");
	*no_bpf = op_task_iterator_create(&f->iterator);
	*out = op_take(f);
	return NULL;
}

void op_finder_destroy(struct op_finder *f)
{
	if (!f)
		return;
	op_finder_cancel(f);
	pthread_mutex_lock(&f->lock);
	unlock_and_put(f);
}

int op_finder_fd(const struct op_finder *f)
{
	return f->fd;
}

bool op_finder_is_searching(struct op_finder *f)
{
	pthread_mutex_lock(&f->lock);

	bool is_searching = f->is_searching;

	pthread_mutex_unlock(&f->lock);
	return is_searching;
}

bool op_finder_is_busy(struct op_finder *f)
{
	pthread_mutex_lock(&f->lock);

	bool is_busy = f->done.first || f->to_copy.first;

	for (const struct worker *w = f->workers; w < f->workers + WORKERS_MAX; w++)
		is_busy |= w->finder && !seems_hung(w);
	pthread_mutex_unlock(&f->lock);
	return is_busy;
}

void op_finder_search(struct op_finder *f, struct op_ids *tids, uint64_t asked_at)
{
	if (!tids->n)
		return;
	pthread_mutex_lock(&f->lock);
	f->to_search = *tids;
	*tids = (struct op_ids){ 0 };
	f->asked_at = asked_at;
	f->is_searching = true;
	staff(f);
	pthread_mutex_unlock(&f->lock);
}

void op_finder_copy(struct op_finder *f, struct op_sleepers *sleepers)
{
	pthread_mutex_lock(&f->lock);
	op_sleepers_move(&f->to_copy, sleepers);
	staff(f);
	pthread_mutex_unlock(&f->lock);
}

void op_finder_cancel(struct op_finder *f)
{
	pthread_mutex_lock(&f->lock);
	f->cancelled_at = f->asked_at;
	op_sleepers_clear(&f->to_copy);
	pthread_cond_broadcast(&f->has_room);
	pthread_mutex_unlock(&f->lock);
}

struct op_error *op_finder_take(struct op_finder *f, uint64_t horizon, struct op_sleepers *out)
{
	pthread_mutex_lock(&f->lock);
	staff(f);
	if (f->done.first) {
		while (f->done.first && f->done.first->record.time <= horizon) {
			f->done_bytes -= f->done.first->copy_bytes;
			op_sleepers_push(out, op_sleepers_pop(&f->done));
		}
		if (!f->done.first)
			eventfd_read(f->fd, &(eventfd_t){ 0 });
		pthread_cond_broadcast(&f->has_room);
	}

	struct op_error *failure = op_take(f->failure);

	pthread_mutex_unlock(&f->lock);
	return failure;
}
