/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The processes and threads being profiled, as they were at the time of the record in hand. */
#ifndef OP_DAEMON_COLLECT_TASKS_H
#define OP_DAEMON_COLLECT_TASKS_H

#include "daemon/source/record.h"
#include "daemon/write/hit.h"
#include "libop/base/map.h"

/* One program in one process: an exec makes a new one. */
struct op_process {
	uint32_t tgid;
	uint32_t n_threads;
	enum op_task_kind kind;
	struct op_address_space space;
	struct op_image *exe, *jit; /* either may be NULL */
	bool wants_exe; /* it has exec'ed, and the next mapping is its executable */
	bool in_exec; /* it has not been seen in user mode since it exec'ed */
	uint64_t uprobe_slots; /* the address of the page of uprobe out-of-line slots, or 0 */
	uint64_t known_at; /* when all its mappings were last known: at an exec, or from /proc */
	uint64_t read_at; /* when /proc gave its mappings; older notes of them are ignored */
	uint64_t searched_at; /* when /proc was last searched for an unmapped address */
};

struct op_thread {
	uint32_t tid;
	char comm[OP_COMM_SIZE];
	uint64_t named_at; /* when @comm was last known to be right */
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
	struct op_map processes, threads;
	/* Samples can follow a thread's exit note, so the thread stays on this list for a while. */
	struct op_thread *first_exited, *last_exited;
	uint64_t notes_lost_at; /* whatever was known only before this time is stale */
	uint64_t swept_at;
	/* For samples that come without a task's ID. */
	struct op_thread idle, outsider;
	struct op_process idle_process, outsider_process;
};

void op_tasks_init(struct op_tasks *tasks, struct op_images *images);
void op_tasks_deinit(struct op_tasks *tasks);

/* Reads a running process from /proc, or all of them if @tgid is 0. */
op_must_check struct op_error *op_tasks_scan(struct op_tasks *tasks, uint32_t tgid);
/* Applies a record of a fork, an exec, a mapping, a rename or an exit. */
op_must_check struct op_error *op_tasks_note(struct op_tasks *tasks,
					     const struct op_record *record);
/*
 * Notes are missing, from the record in hand until as late as now. Each thread and process that was
 * last known before now is read from /proc again when it is next sampled.
 */
void op_tasks_mark_stale(struct op_tasks *tasks);
/* Forgets the threads that ended well before @now. */
void op_tasks_sweep(struct op_tasks *tasks, uint64_t now);

/* Finds the thread of a sample. It is valid until the next call of any of these functions. */
op_must_check struct op_error *op_tasks_find(struct op_tasks *tasks, const struct op_record *record,
					     struct op_thread **out);

#endif
