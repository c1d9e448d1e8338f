// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/jit/growth.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "libop/base/clock.h"
#include "libop/base/thread.h"

#define INTERVAL_MIN_NS (10 * OP_NS_PER_MS)
#define INTERVAL_MAX_NS OP_NS_PER_S
/* The interval is this part of the time since the last change, which bounds a function's loss. */
#define QUIET_PARTS 64

struct op_jit_watch {
	LIST_ENTRY(op_jit_watch) link;
	struct op_jit_watcher *watcher;
	int fd;
	uint64_t size, looked_at, changed_at;
	size_t n_marks;
	struct op_jit_mark marks[OP_JIT_MARKS_MAX];
};

uint64_t op_jit_written_at(uint64_t mtime, uint64_t now)
{
	uint64_t wall = op_wall_time(now), age = wall - op_min(mtime, wall);

	return now - op_min(age, now);
}

/* Halves the marks by joining neighbours, so that a late reader loses precision evenly. */
static void join_marks(struct op_jit_watch *watch)
{
	watch->n_marks /= 2;
	for (size_t i = 0; i < watch->n_marks; i++) {
		struct op_jit_mark older = watch->marks[2 * i];

		watch->marks[i] = watch->marks[2 * i + 1];
		watch->marks[i].from = older.from;
		watch->marks[i].after = older.after;
	}
}

static void look(struct op_jit_watch *watch)
{
	uint64_t before = op_clock_ns(CLOCK_MONOTONIC);
	struct stat st;

	if (fstat(watch->fd, &st))
		return;
	if ((uint64_t)st.st_size != watch->size) {
		uint64_t mtime = (uint64_t)st.st_mtim.tv_sec * OP_NS_PER_S + st.st_mtim.tv_nsec;
		uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

		/* A file that shrinks has been written afresh. */
		if ((uint64_t)st.st_size < watch->size)
			watch->size = watch->n_marks = 0;
		if (watch->n_marks == OP_JIT_MARKS_MAX)
			join_marks(watch);
		watch->marks[watch->n_marks++] =
			(struct op_jit_mark){ .from = watch->size,
					      .size = (uint64_t)st.st_size,
					      .after = watch->looked_at,
					      .by = now,
					      .written = op_jit_written_at(mtime, now) };
		watch->size = (uint64_t)st.st_size;
		watch->changed_at = now;
	}
	watch->looked_at = before;
}

static uint64_t interval_of(const struct op_jit_watch *watch)
{
	uint64_t quiet = watch->looked_at - op_min(watch->changed_at, watch->looked_at);

	return op_min(op_max(quiet / QUIET_PARTS, INTERVAL_MIN_NS), INTERVAL_MAX_NS);
}

static void sleep_for(struct op_jit_watcher *watcher, uint64_t ns)
{
	struct timespec until = op_deadline_in(ns);

	pthread_cond_clockwait(&watcher->changed, &watcher->lock, CLOCK_MONOTONIC, &until);
}

static void *run(void *data)
{
	struct op_jit_watcher *watcher = data;
	struct op_jit_watch *watch;

	pthread_mutex_lock(&watcher->lock);
	while (!watcher->ending) {
		uint64_t now = op_clock_ns(CLOCK_MONOTONIC), wait = UINT64_MAX;

		LIST_FOREACH(watch, &watcher->watches, link) {
			/* Looking a little early lets all the maps share one wakeup. */
			if (watch->looked_at + interval_of(watch) <= now + INTERVAL_MIN_NS)
				look(watch);

			uint64_t due = watch->looked_at + interval_of(watch);

			wait = op_min(wait, op_max(due, now + INTERVAL_MIN_NS) - now);
		}
		if (wait == UINT64_MAX)
			pthread_cond_wait(&watcher->changed, &watcher->lock);
		else
			sleep_for(watcher, wait);
	}
	pthread_mutex_unlock(&watcher->lock);
	return NULL;
}

void op_jit_watcher_init(struct op_jit_watcher *watcher)
{
	*watcher = (struct op_jit_watcher){ .lock = PTHREAD_MUTEX_INITIALIZER,
					    .changed = PTHREAD_COND_INITIALIZER };
}

void op_jit_watcher_deinit(struct op_jit_watcher *watcher)
{
	pthread_mutex_lock(&watcher->lock);
	watcher->ending = true;
	pthread_cond_signal(&watcher->changed);
	pthread_mutex_unlock(&watcher->lock);
	if (watcher->started)
		pthread_join(watcher->thread, NULL);
	pthread_cond_destroy(&watcher->changed);
	pthread_mutex_destroy(&watcher->lock);
}

struct op_jit_watch *op_jit_watch_start(struct op_jit_watcher *watcher, int fd)
{
	op_auto_free struct op_jit_watch *watch = calloc(1, sizeof(*watch));

	if (!watch)
		return NULL;
	watch->watcher = watcher;
	watch->fd = fd;
	watch->changed_at = op_clock_ns(CLOCK_MONOTONIC);
	look(watch);
	pthread_mutex_lock(&watcher->lock);

	bool started = watcher->started || op_thread_start(&watcher->thread, run, watcher);

	watcher->started = started;
	if (started)
		LIST_INSERT_HEAD(&watcher->watches, watch, link);
	pthread_cond_signal(&watcher->changed);
	pthread_mutex_unlock(&watcher->lock);
	return started ? op_take(watch) : NULL;
}

void op_jit_watch_end(struct op_jit_watch *watch)
{
	if (!watch)
		return;
	pthread_mutex_lock(&watch->watcher->lock);
	LIST_REMOVE(watch, link);
	pthread_mutex_unlock(&watch->watcher->lock);
	free(watch);
}

size_t op_jit_watch_take(struct op_jit_watch *watch, struct op_jit_mark marks[OP_JIT_MARKS_MAX])
{
	if (!watch)
		return 0;
	pthread_mutex_lock(&watch->watcher->lock);
	look(watch);

	size_t n = watch->n_marks;

	memcpy(marks, watch->marks, n * sizeof(*marks));
	watch->n_marks = 0;
	pthread_mutex_unlock(&watch->watcher->lock);
	return n;
}
