// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf/followed.h"

#include "libop/base/proc_mem.h"
#include "libop/base/peek.h"

struct opening {
	uint32_t tgid;
	int fd;
};

static void open_memory(void *data)
{
	struct opening *job = data;

	job->fd = op_proc_mem_open(job->tgid);
}

static void discard_opening(void *data)
{
	op_closep(&((struct opening *)data)->fd);
}

/* This is done ahead, since the thread would run on while a follower waited for its descriptor. */
static int open_in_time(struct op_followed_table *table, uint32_t tgid)
{
	table->opener = table->opener ?: op_peeker_create(sizeof(struct opening));

	struct opening *job = table->opener ? op_peeker_data(table->opener) : NULL;

	if (!job)
		return -1;
	/* An answer that came too late. No descriptor is 0, since the standard ones are open. */
	if (job->fd > 0)
		close(job->fd);
	*job = (struct opening){ .tgid = tgid, .fd = -1 };
	return op_peeker_run(table->opener, open_memory) ? op_take_fd(job->fd) : -1;
}

static void drop(struct op_followed_table *table, uint32_t tgid)
{
	pthread_rwlock_wrlock(&table->lock);

	struct op_followed *process = op_map_remove(&table->by_tgid, tgid);

	pthread_rwlock_unlock(&table->lock);
	table->n_open -= process && process->memory >= 0;
	op_followed_put(process);
}

struct op_error *op_followed_set(struct op_followed_table *table, uint32_t tgid,
				 const struct op_recipe *recipe, size_t open_max)
{
	drop(table, tgid);
	if (!recipe)
		return NULL;

	struct op_followed *process = malloc(sizeof(*process));

	OP_TRY_ALLOC(process);
	*process = (struct op_followed){
		.references = 1,
		.memory = table->n_open < open_max ? open_in_time(table, tgid) : -1,
		.recipe = *recipe,
	};
	pthread_rwlock_wrlock(&table->lock);

	struct op_error *err = op_map_set(&table->by_tgid, tgid, process);

	pthread_rwlock_unlock(&table->lock);
	if (err)
		op_followed_put(process);
	else
		table->n_open += process->memory >= 0;
	return err;
}

void op_followed_table_deinit(struct op_followed_table *table)
{
	op_map_each(slot, &table->by_tgid)
		op_followed_put(slot->value);
	op_map_deinit(&table->by_tgid);
	op_peeker_destroy(op_take(table->opener), discard_opening);
}

struct op_followed *op_followed_get(struct op_followed_table *table, uint32_t tgid)
{
	pthread_rwlock_rdlock(&table->lock);

	struct op_followed *process = op_map_get(&table->by_tgid, tgid);

	if (process && (process->is_gone || process->n_stuck))
		process = NULL;
	if (process)
		process->references++;
	pthread_rwlock_unlock(&table->lock);
	return process;
}

void op_followed_put(struct op_followed *process)
{
	if (!process || --process->references)
		return;
	op_closep(&process->memory);
	free(process);
}
