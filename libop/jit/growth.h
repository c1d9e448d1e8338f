/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * When perf maps grow. Their lines have no times, and the writer thread reads them only a few times
 * a second. So a thread of its own notes their sizes: often while a map is changing, and more and
 * more rarely while it is not. The thread starts with the first map. Any thread may call the
 * functions.
 */
#ifndef OP_JIT_GROWTH_H
#define OP_JIT_GROWTH_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/queue.h>

#define OP_JIT_MARKS_MAX 128

/* The file grew from @from to @size bytes. Times are monotonic. */
struct op_jit_mark {
	uint64_t from, size;
	uint64_t after, by; /* when it was last seen smaller, and first seen so large */
	uint64_t written; /* its mtime */
};

struct op_jit_watch;

struct op_jit_watcher {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	LIST_HEAD(, op_jit_watch) watches;
	pthread_t thread;
	bool started, ending;
};

void op_jit_watcher_init(struct op_jit_watcher *watcher);
/* Every watch must have been ended. */
void op_jit_watcher_deinit(struct op_jit_watcher *watcher);

/* Watches a local file, which must stay open. Returns NULL for lack of memory or of a thread. */
struct op_jit_watch *op_jit_watch_start(struct op_jit_watcher *watcher, int fd);
/* Both take NULL too. */
void op_jit_watch_end(struct op_jit_watch *watch);
/* Looks at the file now, and moves the marks since the last call to @marks. Returns their number. */
size_t op_jit_watch_take(struct op_jit_watch *watch, struct op_jit_mark marks[OP_JIT_MARKS_MAX]);

/* The monotonic time of a file's @mtime, which is at most @now. */
uint64_t op_jit_written_at(uint64_t mtime, uint64_t now);

#endif
