/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Which processes are alive, and which descend from which, as /proc shows it. */
#ifndef OP_BASE_PROCESS_TREE_H
#define OP_BASE_PROCESS_TREE_H

#include "libop/base/ids.h"

struct op_task_stat {
	char state; /* the letter that ps shows */
	uint32_t parent; /* a process ID */
	uint32_t n_threads; /* of the whole process */
	uint64_t user_ticks; /* of this thread */
	uint64_t resident_pages;
	uint64_t started; /* in ticks since boot; tells apart the tasks that have had one ID */
};

/* Returns false if there is no thread @tid. */
bool op_task_stat_read(uint32_t tid, struct op_task_stat *stat);
/* The state of thread @tid, as in struct op_task_stat; 0 if there is none. */
static inline char op_task_state(uint32_t tid)
{
	struct op_task_stat stat;

	return op_task_stat_read(tid, &stat) ? stat.state : '\0';
}

/* Given the stat of a process's first thread, which stays a zombie until the others have ended. */
static inline bool op_process_lives(const struct op_task_stat *first)
{
	return (first->state != 'Z' && first->state != 'X') || first->n_threads > 1;
}

/* Returns the ID of the living process that has the thread @tid, or 0. */
uint32_t op_tgid_of(uint32_t tid);
/* Replaces @tree with those of @roots that live, and then their descendants, parents first. */
op_must_check struct op_error *op_process_tree(const struct op_ids *roots, struct op_ids *tree);

/* Some processes, each of which is told from any later one with its ID. A zeroed set is empty. */
struct op_process_set {
	struct op_process_identity {
		uint32_t tgid;
		uint64_t started;
	} *v;
	size_t n, cap;
};

/* Adds those of @tgids that live, except the caller. */
op_must_check struct op_error *op_process_set_add(struct op_process_set *set,
						  const struct op_ids *tgids);
/* Adds the descendants of @child, which must be the caller's and not yet reaped. */
op_must_check struct op_error *op_process_set_add_descendants(struct op_process_set *set,
							      uint32_t child);
/* Sends @signal to those that live, and to no later holder of their IDs. */
void op_process_set_signal(const struct op_process_set *set, int signal);
/* Removes those that have ended. */
void op_process_set_prune(struct op_process_set *set);
/*
 * Removes ended processes until the last one lives, and returns a pidfd for that one. It returns -1
 * if the set is then empty, or if the kernel gives no pidfd.
 */
int op_process_set_pidfd(struct op_process_set *set);

#endif
