/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The processes and threads being profiled, as they were at the time of the record in hand. */
#ifndef OP_DAEMON_COLLECT_TASKS_H
#define OP_DAEMON_COLLECT_TASKS_H

#include <string.h>

#include "daemon/collect/mappings.h"
#include "daemon/source/record.h"
#include "libop/base/map.h"

#define OP_UNKNOWN_COMM "[unknown]"

struct op_thread {
	uint32_t tid;
	char comm[OP_COMM_SIZE];
	uint64_t named_at; /* when @comm was last known to be right */
	uint64_t comm_from; /* before this time the thread may have had another name */
	struct op_process *process;
	uint64_t exited_at; /* 0 while it lives */
	struct op_thread *next_exited;
	/* The uprobe that it hit last. */
	struct {
		uint64_t ip, sp;
		uint8_t length;
	} probed;
};

struct op_tasks {
	struct op_images *images;
	struct op_runtimes *runtimes; /* NULL if they are not read */
	struct op_map processes, threads;
	/* Samples can follow a thread's exit note, so the thread stays on this list for a while. */
	struct op_thread *first_exited, *last_exited;
	uint64_t notes_lost_at; /* whatever was known only before this time is stale */
	uint64_t swept_at;
	bool command_lines; /* read those of the processes that are sampled */
	uint32_t awaited; /* a process that becomes the target when it calls exec, or 0 */
	size_t bytes_max; /* for all mappings and their images, besides a share for each process */
	size_t evict_above; /* more than the limit, if the last eviction could not reach it */
	/* For samples that come without a task's ID. */
	struct op_thread idle, outsider;
	struct op_process idle_process, outsider_process;
};

static inline void op_thread_set_comm(struct op_thread *thread, const char *comm)
{
	*stpncpy(thread->comm, comm, sizeof(thread->comm) - 1) = '\0';
	thread->comm_from = 0;
}

void op_tasks_init(struct op_tasks *tasks, struct op_images *images);
void op_tasks_deinit(struct op_tasks *tasks);

/* Reads a running process of the target from /proc, or all processes if @tgid is 0. */
op_must_check struct op_error *op_tasks_scan(struct op_tasks *tasks, uint32_t tgid);
/* Applies a record of a fork, an exec, a mapping, a rename or an exit. */
op_must_check struct op_error *op_tasks_note(struct op_tasks *tasks,
					     const struct op_record *record);
/*
 * Notes are missing, from the record in hand until as late as now. Each thread and process that was
 * last known before now is read from /proc again when it is next sampled. Until the time of that
 * reading, its samples are unknown wherever something may have changed.
 */
void op_tasks_mark_stale(struct op_tasks *tasks);
/* Forgets the threads that ended well before @now, and some mappings that are gone. */
void op_tasks_sweep(struct op_tasks *tasks, uint64_t now);

/* Finds the thread of a sample. It is valid until the next call of any of these functions. */
op_must_check struct op_error *op_tasks_find(struct op_tasks *tasks, const struct op_record *record,
					     struct op_thread **out);

#endif
