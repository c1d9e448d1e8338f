// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import/perf_tasks.h"

#include "libop/base/hash.h"
#include "libop/image/recorded.h"

/* A process is held by each of its threads, and by the table while it is the latest with its ID. */
static void put_process(struct op_process *process)
{
	if (!process || --process->n_threads)
		return;
	op_mappings_deinit(process);
	op_process_info_put(process->identity.info);
	free(process);
}

static void destroy_thread(struct op_thread *thread)
{
	if (thread)
		put_process(thread->process);
	free(thread);
}

void op_perf_tasks_deinit(struct op_perf_tasks *tasks)
{
	op_map_each(slot, &tasks->threads)
		destroy_thread(slot->value);
	op_map_each(slot, &tasks->processes)
		put_process(slot->value);
	op_map_deinit(&tasks->threads);
	op_map_deinit(&tasks->processes);
}

static op_must_check struct op_error *add_process(struct op_perf_tasks *tasks, uint32_t tgid,
						  struct op_process **out)
{
	struct op_process *old = op_map_get(&tasks->processes, tgid);
	op_auto_free struct op_process *process = calloc(1, sizeof(*process));

	OP_TRY_ALLOC(process);
	*process = (struct op_process){ .tgid = tgid, .n_threads = 1 };
	process->identity.started = old ? old->identity.started : 0;
	OP_TRY(op_map_set(&tasks->processes, tgid, process));
	put_process(old);
	*out = op_take(process);
	return NULL;
}

/* Finds the thread in the latest process with its ID, and adds either if it is missing. */
static op_must_check struct op_error *get_thread(struct op_perf_tasks *tasks, uint32_t tgid,
						 uint32_t tid, struct op_thread **out)
{
	struct op_process *process = op_map_get(&tasks->processes, tgid);
	struct op_thread *old = *out = op_map_get(&tasks->threads, tid);

	if (old && old->process == process)
		return NULL;
	if (!process)
		OP_TRY(add_process(tasks, tgid, &process));

	op_auto_free struct op_thread *thread = calloc(1, sizeof(*thread));

	OP_TRY_ALLOC(thread);
	*thread = (struct op_thread){ .tid = tid, .process = process };
	op_thread_set_comm(thread, tid ? OP_UNKNOWN_COMM : "swapper");
	OP_TRY(op_map_set(&tasks->threads, tid, thread));
	process->n_threads++;
	destroy_thread(old);
	*out = op_take(thread);
	return NULL;
}

/* A perf map in this machine's /tmp says nothing of another host's processes. */
static op_must_check struct op_error *add_jit(struct op_perf_tasks *tasks,
					      struct op_process *process)
{
	return op_recorded_jit_create(tasks->images->is_our_host ? process->tgid : 0,
				      op_hash_mix(tasks->images->written_at, ++tasks->n_programs),
				      &process->space.jit);
}

static op_must_check struct op_error *note_fork(struct op_perf_tasks *tasks,
						const struct op_imported_record *note)
{
	const struct op_record *record = &note->record;
	struct op_thread *parent, *child;
	struct op_process *process;

	if (note->is_made_up || record->tid == record->parent.tid)
		return NULL;
	OP_TRY(get_thread(tasks, record->parent.tgid, record->parent.tid, &parent));

	const struct op_process *from = parent->process;

	if (record->tgid != from->tgid) {
		OP_TRY(add_process(tasks, record->tgid, &process));
		process->identity.started = record->time;
		process->exe = op_image_get(from->exe);
		op_address_space_copy(&process->space, &from->space);
		if (from->space.jit)
			OP_TRY(add_jit(tasks, process));
	}
	OP_TRY(get_thread(tasks, record->tgid, record->tid, &child));
	op_thread_set_comm(child, parent->comm);
	return NULL;
}

static op_must_check struct op_error *note_mapping(struct op_perf_tasks *tasks,
						   struct op_process *process,
						   const struct op_imported_record *note)
{
	const struct op_map_desc *map = &note->record.map;
	struct op_image *image;

	if (map->start + map->size <= map->start)
		return NULL;
	OP_TRY(op_perf_images_find(tasks->images, note, &image));
	if (!image && !process->space.jit)
		OP_TRY(add_jit(tasks, process));
	if (image && !process->exe && op_image_kind(image) == OP_IMAGE_FILE)
		process->exe = op_image_get(image);
	return op_address_space_map(
		&process->space, &(struct op_mapping){ .start = map->start,
						       .end = map->start + map->size,
						       .offset = image ? map->offset : map->start,
						       .image = image ?: process->space.jit });
}

struct op_error *op_perf_tasks_note(struct op_perf_tasks *tasks,
				    const struct op_imported_record *note)
{
	const struct op_record *record = &note->record;
	struct op_process *process;
	struct op_thread *thread;

	if (record->type == OP_RECORD_FORK)
		return note_fork(tasks, note);
	if (record->type == OP_RECORD_EXEC) {
		OP_TRY(add_process(tasks, record->tgid, &process));
		process->in_exec = true;
	}
	OP_TRY(get_thread(tasks, record->tgid, record->tid, &thread));
	if (record->type == OP_RECORD_MAP)
		return note_mapping(tasks, thread->process, note);
	op_thread_set_comm(thread, record->comm);
	return NULL;
}

static op_must_check struct op_error *identify(const struct op_perf_tasks *tasks,
					       struct op_process *process)
{
	const struct op_thread *first = op_map_get(&tasks->threads, process->tgid);
	struct op_process_info *info = calloc(1, sizeof(*info));

	OP_TRY_ALLOC(info);
	*info = (struct op_process_info){ .references = 1,
					  .tgid = process->tgid,
					  .started = process->identity.started,
					  .uid = OP_NONE };
	if (first && first->process == process)
		memcpy(info->comm, first->comm, sizeof(info->comm));
	process->identity.info = info;
	return NULL;
}

struct op_error *op_perf_tasks_find(struct op_perf_tasks *tasks, const struct op_record *record,
				    struct op_thread **out)
{
	const struct op_sample_record *sample = &record->sample;

	OP_TRY(get_thread(tasks, record->tgid, record->tid, out));

	struct op_process *process = (*out)->process;
	bool has_user_code = process->space.n || process->in_exec || !sample->in_kernel ||
			     sample->regs.word_size || record->tgid == OP_NONE;

	process->in_exec &= sample->in_kernel;
	process->kind = has_user_code ? OP_TASK_USER : record->tid ? OP_TASK_KERNEL : OP_TASK_IDLE;
	if (process->identity.info || !record->tid || record->tgid == OP_NONE)
		return NULL;
	return identify(tasks, process);
}
