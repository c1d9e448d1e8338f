// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/tasks.h"

#include "libop/base/clock.h"

#define LINGER_NS OP_NS_PER_S
#define SEARCH_EVERY_NS OP_NS_PER_S
#define SWEEP_EVERY_NS (30 * OP_NS_PER_S)

void op_tasks_init(struct op_tasks *tasks, struct op_images *images)
{
	*tasks = (struct op_tasks){
		.images = images,
		.idle = { .comm = "swapper", .process = &tasks->idle_process },
		.outsider = { .comm = "[unknown]", .process = &tasks->outsider_process },
		.idle_process.kind = OP_TASK_IDLE,
	};
}

static void set_image(struct op_image **place, struct op_image *image)
{
	op_image_get(image);
	op_image_put(*place);
	*place = image;
}

static void set_comm(struct op_thread *thread, const char *comm)
{
	memset(thread->comm, 0, sizeof(thread->comm));
	memcpy(thread->comm, comm, strnlen(comm, sizeof(thread->comm) - 1));
}

static void leave_process(struct op_tasks *tasks, struct op_process *process)
{
	if (--process->n_threads)
		return;
	if (op_map_get(&tasks->processes, process->tgid) == process)
		op_map_remove(&tasks->processes, process->tgid);
	op_address_space_deinit(&process->space);
	set_image(&process->exe, NULL);
	set_image(&process->jit, NULL);
	free(process);
}

static void destroy_thread(struct op_tasks *tasks, struct op_thread *thread)
{
	if (op_map_get(&tasks->threads, thread->tid) == thread)
		op_map_remove(&tasks->threads, thread->tid);
	leave_process(tasks, thread->process);
	free(thread);
}

/*
 * Puts @thread on the list of exited threads. Every thread is destroyed from there, even one whose
 * ID has been reused.
 */
static void mark_exited(struct op_tasks *tasks, struct op_thread *thread, uint64_t time)
{
	if (!thread || thread->exited_at)
		return;
	thread->exited_at = time ?: 1;
	*(tasks->first_exited ? &tasks->last_exited->next_exited : &tasks->first_exited) = thread;
	tasks->last_exited = thread;
}

static void destroy_exited(struct op_tasks *tasks, uint64_t before)
{
	while (tasks->first_exited && tasks->first_exited->exited_at < before) {
		struct op_thread *thread = tasks->first_exited;

		tasks->first_exited = thread->next_exited;
		destroy_thread(tasks, thread);
	}
}

void op_tasks_deinit(struct op_tasks *tasks)
{
	op_map_each(slot, &tasks->threads)
		mark_exited(tasks, slot->value, 1);
	destroy_exited(tasks, UINT64_MAX);
	op_map_deinit(&tasks->threads);
	op_map_deinit(&tasks->processes);
}

void op_tasks_sweep(struct op_tasks *tasks, uint64_t now)
{
	destroy_exited(tasks, now > LINGER_NS ? now - LINGER_NS : 0);
	if (now - tasks->swept_at < SWEEP_EVERY_NS)
		return;
	/*
	 * An exit goes unnoted if notes are lost, and for the old ID of a thread that calls exec.
	 */
	op_map_each(slot, &tasks->threads)
		if (tasks->swept_at && !op_thread_exists((uint32_t)slot->key))
			mark_exited(tasks, slot->value, now);
	tasks->swept_at = now;
}

/*
 * Adds a thread to @process, or if that is NULL, to a new and empty process. It replaces any thread
 * and process with the same IDs.
 */
static op_must_check struct op_error *add_thread(struct op_tasks *tasks, struct op_process *process,
						 const struct op_record *ids,
						 struct op_thread **out)
{
	struct op_thread *thread = calloc(1, sizeof(*thread));
	struct op_thread *old = op_map_get(&tasks->threads, ids->tid);

	OP_TRY_ALLOC(thread);
	if (!process) {
		process = malloc(sizeof(*process));
		if (!process) {
			free(thread);
			return op_error_nomem();
		}
		*process = (struct op_process){ .tgid = ids->tgid, .known_at = ids->time };
	}
	*thread = (struct op_thread){ .tid = ids->tid, .process = process, .named_at = ids->time };
	process->n_threads++;

	struct op_error *err = op_map_set(&tasks->processes, ids->tgid, process) ?:
				       op_map_set(&tasks->threads, ids->tid, thread);

	if (err) {
		destroy_thread(tasks, thread);
		return err;
	}
	mark_exited(tasks, old, ids->time);
	*out = thread;
	return NULL;
}

static op_must_check struct op_error *add_mapping(struct op_tasks *tasks,
						  struct op_process *process,
						  const struct op_map_desc *map, bool is_exe)
{
	struct op_mapping mapping = { .start = map->start,
				      .end = map->start + map->size,
				      .offset = map->offset };

	if (!strcmp(map->path, "[uprobes]"))
		process->uprobe_slots = map->start;
	OP_TRY(op_images_open(tasks->images, map, &mapping.image));
	if (!mapping.image) {
		if (!process->jit)
			OP_TRY(op_images_jit(tasks->images, map->tgid, map->tid, &process->jit));
		mapping.image = op_image_get(process->jit);
		mapping.offset = map->start;
	} else if (is_exe) {
		set_image(&process->exe, mapping.image);
		process->wants_exe = false;
	}

	struct op_error *err = op_address_space_map(&process->space, &mapping);

	op_image_put(mapping.image);
	return err;
}

/* Reads all mappings from /proc, or if @address is not NULL, only the one that contains it. */
static op_must_check struct op_error *
read_mappings(struct op_tasks *tasks, const struct op_thread *thread, const uint64_t *address)
{
	op_cleanup(op_maps_close) struct op_maps_reader maps;
	struct op_process *process = thread->process;

	if (!op_maps_open(&maps, process->tgid, thread->tid))
		return NULL;
	while (op_maps_next(&maps))
		if (!address || *address - maps.map.start < maps.map.size)
			OP_TRY(add_mapping(tasks, process, &maps.map,
					   !address && maps.exe &&
						   !strcmp(maps.exe, maps.map.path)));
	return NULL;
}

/*
 * Replaces the mappings with those in /proc. A process that has ended is left with none, since the
 * old ones may be wrong.
 */
static op_must_check struct op_error *read_process(struct op_tasks *tasks,
						   const struct op_thread *thread)
{
	struct op_process *process = thread->process;
	/* Keep the old images open meanwhile, since their files may be hard to find again. */
	op_cleanup(op_address_space_deinit) __attribute__((unused)) struct op_address_space old =
		process->space;
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	process->space = (struct op_address_space){ 0 };
	process->known_at = now;
	process->wants_exe = process->in_exec = false;
	set_image(&process->exe, NULL);
	OP_TRY(read_mappings(tasks, thread, NULL));
	if (process->space.maps.n)
		process->read_at = now;
	return NULL;
}

static void read_name(struct op_thread *thread)
{
	struct op_thread_status status;

	thread->named_at = op_clock_ns(CLOCK_MONOTONIC);
	if (op_read_thread_status(thread->process->tgid, thread->tid, &status)) {
		set_comm(thread, status.comm);
		thread->process->kind = status.in_kernel ? OP_TASK_KERNEL : OP_TASK_USER;
	} else {
		set_comm(thread, "[unknown]");
	}
}

/* Reads the name of @thread from /proc, and the mappings of its process if they are needed. */
static op_must_check struct op_error *read_thread(struct op_tasks *tasks, struct op_thread *thread)
{
	const struct op_process *process = thread->process;

	read_name(thread);
	/* A thread that has exited shows no mappings, so each of the others tries again. */
	if (process->known_at < tasks->notes_lost_at ||
	    (!process->space.maps.n && process->kind == OP_TASK_USER))
		return read_process(tasks, thread);
	return NULL;
}

/* Finds the thread with the IDs of @ids, or reads it from /proc if its fork was not noted. */
static op_must_check struct op_error *
get_thread(struct op_tasks *tasks, const struct op_record *ids, struct op_thread **out)
{
	*out = op_map_get(&tasks->threads, ids->tid);
	if (*out && (*out)->process->tgid == ids->tgid)
		return NULL;
	OP_TRY(add_thread(tasks, op_map_get(&tasks->processes, ids->tgid), ids, out));
	return read_thread(tasks, *out);
}

struct op_error *op_tasks_scan(struct op_tasks *tasks, uint32_t tgid)
{
	op_auto_vec struct op_ids tgids = { 0 }, tids = { 0 };
	struct op_thread *thread;

	OP_TRY(tgid ? op_vec_push(&tgids, tgid) : op_ids_of_processes(&tgids));
	op_vec_each(process, &tgids) {
		OP_TRY(op_ids_of_threads(*process, &tids));
		op_vec_each(tid, &tids)
			OP_TRY(get_thread(tasks,
					  &(struct op_record){ .tgid = *process, .tid = *tid },
					  &thread));
	}
	return NULL;
}

/*
 * Copies the parent's mappings. The child gets a JIT image of its own, because from now on the two
 * may put different code at the same anonymous address.
 */
static op_must_check struct op_error *
inherit_space(struct op_tasks *tasks, const struct op_thread *child, const struct op_process *from)
{
	struct op_process *process = child->process;

	OP_TRY(op_address_space_copy(&process->space, &from->space));
	if (!from->jit)
		return NULL;
	OP_TRY(op_images_jit(tasks->images, process->tgid, child->tid, &process->jit));
	op_vec_each(mapping, &process->space.maps)
		if (mapping->image == from->jit)
			set_image(&mapping->image, process->jit);
	return NULL;
}

static op_must_check struct op_error *note_fork(struct op_tasks *tasks,
						const struct op_record *record)
{
	struct op_record ids = { .tgid = record->parent.tgid,
				 .tid = record->parent.tid,
				 .time = record->time };
	struct op_thread *parent, *child;

	if (!ids.tid)
		return NULL; /* the parent is outside our pid namespace; use /proc later */
	OP_TRY(get_thread(tasks, &ids, &parent));

	struct op_process *from = parent->process;
	bool same = record->tgid == ids.tgid;
	/* A parent without mappings may have gone before it was read, and so tells us nothing. */
	uint64_t time = from->space.maps.n ? record->time : 0;

	OP_TRY(add_thread(tasks, same ? from : NULL, record, &child));
	set_comm(child, parent->comm);
	child->named_at = op_min(parent->named_at, time);
	if (same)
		return NULL;
	child->process->kind = from->kind;
	child->process->known_at = op_min(from->known_at, time);
	set_image(&child->process->exe, from->exe);
	return inherit_space(tasks, child, from);
}

static op_must_check struct op_error *note_exec(struct op_tasks *tasks,
						const struct op_record *record)
{
	struct op_thread *thread;

	OP_TRY(add_thread(tasks, NULL, record, &thread));
	set_comm(thread, record->comm);
	thread->process->wants_exe = thread->process->in_exec = true;
	return NULL;
}

struct op_error *op_tasks_note(struct op_tasks *tasks, const struct op_record *record)
{
	const struct op_process *known = op_map_get(&tasks->processes, record->tgid);
	struct op_thread *thread;

	if (record->type == OP_RECORD_EXIT) {
		mark_exited(tasks, op_map_get(&tasks->threads, record->tid), record->time);
		return NULL;
	}
	if (!record->tid)
		return NULL;

	bool already_read = known && record->time < known->read_at;

	if (record->type == OP_RECORD_EXEC && !already_read)
		return note_exec(tasks, record);
	if (record->type == OP_RECORD_FORK)
		return already_read && record->tid == record->tgid ? NULL :
								     note_fork(tasks, record);
	OP_TRY(get_thread(tasks, record, &thread));
	if (record->type != OP_RECORD_MAP) {
		/* An exec that the mappings cover may still be later than the name that was read. */
		set_comm(thread, record->comm);
		thread->named_at = record->time;
	} else if (record->time >= thread->process->read_at) {
		return add_mapping(tasks, thread->process, &record->map,
				   thread->process->wants_exe);
	}
	return NULL;
}

void op_tasks_mark_stale(struct op_tasks *tasks)
{
	tasks->notes_lost_at = op_clock_ns(CLOCK_MONOTONIC);
}

struct op_error *op_tasks_find(struct op_tasks *tasks, const struct op_record *record,
			       struct op_thread **out)
{
	const struct op_sample_record *sample = &record->sample;

	/* The ID is 0 for the idle task and outside our pid namespace, and -1 late in exit. */
	if (!record->tid || record->tid == UINT32_MAX || record->tgid == UINT32_MAX) {
		bool idle = !record->tid && sample->in_kernel && !sample->regs.word_size;

		*out = idle ? &tasks->idle : &tasks->outsider;
		return NULL;
	}
	OP_TRY(get_thread(tasks, record, out));

	struct op_process *process = (*out)->process;

	if (op_min(process->known_at, (*out)->named_at) < tasks->notes_lost_at)
		OP_TRY(read_thread(tasks, *out));
	if (sample->in_kernel)
		return NULL;
	process->in_exec = false;
	/* perf_event does not report mremap(), so look for an unknown address in /proc. */
	if (record->time - process->searched_at >= SEARCH_EVERY_NS &&
	    !op_address_space_find(&process->space, sample->ip)) {
		process->searched_at = record->time;
		OP_TRY(read_mappings(tasks, *out, &sample->ip));
	}
	return NULL;
}
