/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The processes that have a recipe. The collecting thread changes the table, and followers read it. */
#ifndef OP_DAEMON_SOURCE_PERF_FOLLOWED_H
#define OP_DAEMON_SOURCE_PERF_FOLLOWED_H

#include <pthread.h>
#include <stdatomic.h>

#include "libop/base/map.h"
#include "module/uapi.h"

struct op_followed {
	atomic_int references;
	int memory; /* /proc/PID/mem, or -1 if that is opened for each reading */
	atomic_bool is_gone; /* it has exited, runs another program, or may not be read */
	atomic_int n_stuck; /* followers that have not come back from its memory */
	struct op_recipe recipe;
};

struct op_followed_table {
	pthread_rwlock_t lock;
	struct op_map by_tgid;
	size_t n_open;
	struct op_peeker *opener;
};

#define OP_FOLLOWED_TABLE_INIT ((struct op_followed_table){ .lock = PTHREAD_RWLOCK_INITIALIZER })

/* Gives the process @recipe, or none. The table keeps up to @open_max descriptors. */
op_must_check struct op_error *op_followed_set(struct op_followed_table *table, uint32_t tgid,
					       const struct op_recipe *recipe, size_t open_max);
void op_followed_table_deinit(struct op_followed_table *table);

/* Returns a reference, or NULL if the process has no recipe or cannot be read now. */
struct op_followed *op_followed_get(struct op_followed_table *table, uint32_t tgid);
void op_followed_put(struct op_followed *process);

#endif
