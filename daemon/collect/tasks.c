// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/collect/tasks.h"

#include "daemon/collect/runtimes.h"
#include "libop/base/clock.h"
#include "libop/base/search.h"
#include "libop/base/table.h"
#include "libop/image/anonymous.h"

#define LINGER_NS OP_NS_PER_S
#define SWEEP_EVERY_NS (30 * OP_NS_PER_S)
#define PRUNE_AFTER_NS (10 * OP_NS_PER_S)

enum {
	PRUNES_PER_SWEEP = 8,
	BYTES_MAX = 16 << 20,
	BYTES_PER_PROCESS = 4 << 10,
	PATHS_WEIGHED = 128, /* for each process, so that weighing all of them stays quick */
};

void op_tasks_init(struct op_tasks *tasks, struct op_images *images)
{
	*tasks = (struct op_tasks){
		.images = images,
		.bytes_max = BYTES_MAX,
		.idle = { .comm = "swapper", .process = &tasks->idle_process },
		.outsider = { .comm = OP_UNKNOWN_COMM, .process = &tasks->outsider_process },
		.idle_process.kind = OP_TASK_IDLE,
	};
}

static void leave_process(struct op_tasks *tasks, struct op_process *process)
{
	if (--process->n_threads)
		return;
	if (op_map_get(&tasks->processes, process->tgid) == process)
		op_map_remove(&tasks->processes, process->tgid);
	op_runtime_set_destroy(process->runtimes);
	op_mappings_deinit(process);
	op_identity_deinit(&process->identity);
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

/* The longer a process has mapped nothing, the less often it is looked at. */
static bool is_due_for_pruning(const struct op_process *process, uint64_t now)
{
	uint64_t quiet = process->pruned_at - op_min(process->mapped_at, process->pruned_at);

	return process->space.n && now > process->pruned_at + op_max(quiet, PRUNE_AFTER_NS);
}

static void prune_some(struct op_tasks *tasks, uint64_t now)
{
	size_t n = 0;

	op_map_each(slot, &tasks->processes) {
		struct op_process *process = slot->value;

		op_mappings_advance(process, now);
		if (!is_due_for_pruning(process, now) || n++ >= PRUNES_PER_SWEEP)
			continue;
		if (op_runtime_set_answers(process->runtimes))
			op_ignore_error(op_mappings_prune(process, process->tgid));
		else
			process->pruned_at = now;
	}
}

void op_tasks_sweep(struct op_tasks *tasks, uint64_t now)
{
	destroy_exited(tasks, now > LINGER_NS ? now - LINGER_NS : 0);
	prune_some(tasks, now);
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
		*process = (struct op_process){ .tgid = ids->tgid,
						.known_at = ids->time,
						.pruned_at = ids->time };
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

static size_t mapped_bytes(const struct op_tasks *tasks)
{
	return op_address_spaces_bytes() + op_images_bytes(tasks->images);
}

static size_t n_mappings(const struct op_process *process)
{
	return op_max(process->space.n, process->later.space.n);
}

struct weighed {
	struct op_process *process;
	size_t bytes;
};

OP_DEFINE_ORDER(by_most_bytes, struct weighed, op_cmp(b->bytes, a->bytes))

/* Roughly what the mappings take. A few files with long paths cost as much as many others. */
static struct weighed weigh(struct op_process *process)
{
	const struct op_address_space *space =
		process->later.space.n > process->space.n ? &process->later.space : &process->space;
	size_t bytes = space->n * sizeof(struct op_mapping), n = 0;

	op_address_space_each(m, space) {
		if (n++ == PATHS_WEIGHED)
			break;
		bytes += strlen(op_image_path(m->image));
	}
	return (struct weighed){ .process = process, .bytes = bytes };
}

/* Any user can map code without end, so the processes that have the most pay for it. */
static void bound_memory(struct op_tasks *tasks)
{
	size_t limit = tasks->bytes_max + tasks->processes.n * BYTES_PER_PROCESS;
	op_auto_vec OP_VEC(struct weighed) largest = { 0 };

	if (mapped_bytes(tasks) <= limit)
		tasks->evict_above = 0;
	if (mapped_bytes(tasks) <= op_max(limit, tasks->evict_above))
		return;
	op_map_each(slot, &tasks->processes)
		op_ignore_error(op_vec_push(&largest, weigh(slot->value)));
	op_vec_sort(&largest, by_most_bytes);
	op_vec_each(next, &largest) {
		op_images_trim(tasks->images);
		if (mapped_bytes(tasks) <= limit / 4 * 3 || next->bytes <= BYTES_PER_PROCESS)
			break;
		op_mappings_evict(next->process);
	}
	op_images_trim(tasks->images);
	tasks->evict_above = mapped_bytes(tasks) + limit / 4;
}

/* Reads the name of @thread from /proc, and finds out whether its mappings must be read too. */
static void read_thread(const struct op_tasks *tasks, struct op_thread *thread)
{
	struct op_thread_status status = { .comm = OP_UNKNOWN_COMM };
	struct op_process *process = thread->process;

	thread->named_at = op_clock_ns(CLOCK_MONOTONIC);
	if (op_read_thread_status(process->tgid, thread->tid, &status))
		process->kind = status.in_kernel ? OP_TASK_KERNEL : OP_TASK_USER;
	/* A thread that has exited shows no mappings, so each of the others tries again. */
	process->wants_read |= !n_mappings(process) && process->kind == OP_TASK_USER;
	if (!strcmp(thread->comm, status.comm))
		return;
	op_thread_set_comm(thread, status.comm);
	if (tasks->notes_lost_at)
		thread->comm_from = thread->named_at;
}

/* Brings @thread and its process to @time, reading from /proc what lost notes may have changed. */
static op_must_check struct op_error *refresh(struct op_tasks *tasks, struct op_thread *thread,
					      uint64_t time)
{
	struct op_process *process = thread->process;

	op_mappings_advance(process, time);
	if (thread->named_at < tasks->notes_lost_at)
		read_thread(tasks, thread);
	if (process->known_at >= tasks->notes_lost_at && !process->wants_read)
		return NULL;
	OP_TRY(op_mappings_read(tasks->images, process, thread->tid, tasks->notes_lost_at));
	/* An exec may be among the notes that were lost. */
	if (process->later.is_snapshot && (!process->exe || process->exe != process->later.exe))
		op_runtime_set_destroy(op_take(process->runtimes));
	op_find_runtimes(tasks->runtimes, process, 0, UINT64_MAX);
	bound_memory(tasks);
	return NULL;
}

/* Finds the thread with the IDs of @ids, or reads it from /proc if its fork was not noted. */
static op_must_check struct op_error *
get_thread(struct op_tasks *tasks, const struct op_record *ids, struct op_thread **out)
{
	*out = op_map_get(&tasks->threads, ids->tid);
	if (*out && (*out)->process->tgid == ids->tgid) {
		op_mappings_advance((*out)->process, ids->time);
		return NULL;
	}
	OP_TRY(add_thread(tasks, op_map_get(&tasks->processes, ids->tgid), ids, out));
	read_thread(tasks, *out);
	return refresh(tasks, *out, ids->time);
}

struct op_error *op_tasks_scan(struct op_tasks *tasks, uint32_t tgid)
{
	op_auto_vec struct op_ids tgids = { 0 }, tids = { 0 };
	struct op_thread *thread;

	OP_TRY(tgid ? op_vec_push(&tgids, tgid) : op_ids_of_processes(&tgids));
	op_vec_each(process, &tgids) {
		OP_TRY(op_ids_of_threads(*process, &tids));
		op_vec_each(tid, &tids) {
			OP_TRY(get_thread(tasks,
					  &(struct op_record){ .tgid = *process, .tid = *tid },
					  &thread));
			/* Sampling has not begun, so no sample is older than what was read. */
			op_mappings_advance(thread->process, UINT64_MAX);
			thread->process->in_target = tgid;
		}
	}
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
	/* A parent that is never sampled would leave all its children stale. */
	if (record->time >= tasks->notes_lost_at)
		OP_TRY(refresh(tasks, parent, record->time));

	struct op_process *from = parent->process;
	bool same = record->tgid == ids.tgid;
	/* A parent without mappings may have gone before it was read, and so tells us nothing. */
	uint64_t time = n_mappings(from) ? record->time : 0;

	OP_TRY(add_thread(tasks, same ? from : NULL, record, &child));
	op_thread_set_comm(child, parent->comm);
	child->named_at = op_min(parent->named_at, time);
	if (record->time < parent->comm_from) {
		op_thread_set_comm(child, OP_UNKNOWN_COMM);
		child->named_at = 0;
	}
	if (same)
		return NULL;
	child->process->kind = from->kind;
	op_identity_fork(&child->process->identity, &from->identity, record->time);
	child->process->runtimes = op_runtime_set_fork(from->runtimes, record->tgid);
	child->process->in_target = from->in_target;
	child->process->known_at = op_min(from->known_at, time);
	return op_mappings_inherit(tasks->images, child->process, from, record->time);
}

static op_must_check struct op_error *note_exec(struct op_tasks *tasks,
						const struct op_record *record)
{
	const struct op_process *before = op_map_get(&tasks->processes, record->tgid);
	bool in_target = record->tgid == tasks->awaited || (before && before->in_target);
	uint64_t started = before ? before->identity.started : 0;
	struct op_thread *thread;

	if (record->tgid == tasks->awaited)
		tasks->awaited = 0;
	op_images_jit_exec(tasks->images, record->tgid, record->time);
	OP_TRY(add_thread(tasks, NULL, record, &thread));
	op_thread_set_comm(thread, record->comm);
	op_identity_exec(&thread->process->identity, started, record->comm, record->time);
	thread->process->in_target = in_target;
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

	/* A snapshot that is not yet in effect gives way to notes, unless some of them are lost. */
	bool already_read = known && record->time < known->read_at &&
			    (!known->later.is_snapshot || record->time < tasks->notes_lost_at);

	if (record->type == OP_RECORD_EXEC && !already_read)
		return note_exec(tasks, record);
	if (record->type == OP_RECORD_FORK)
		return already_read && record->tid == record->tgid ? NULL :
								     note_fork(tasks, record);
	OP_TRY(get_thread(tasks, record, &thread));
	if (record->type == OP_RECORD_MAP) {
		OP_TRY(op_mappings_add(tasks->images, thread->process, &record->map, record->time,
				       tasks->notes_lost_at));
		op_find_runtimes(tasks->runtimes, thread->process, record->map.start,
				 record->map.start + record->map.size);
		bound_memory(tasks);
		return NULL;
	}
	/* An exec that the mappings cover may still be later than the name that was read. */
	op_thread_set_comm(thread, record->comm);
	thread->named_at = record->time;
	return NULL;
}

void op_tasks_mark_stale(struct op_tasks *tasks)
{
	tasks->notes_lost_at = op_clock_ns(CLOCK_MONOTONIC);
}

static void identify(const struct op_tasks *tasks, const struct op_thread *thread,
		     const struct op_record *record)
{
	struct op_process *process = thread->process;
	const struct op_thread *first =
		thread->tid == process->tgid ? thread : op_map_get(&tasks->threads, process->tgid);

	op_identity_sampled(&process->identity,
			    &(struct op_sampled_task){
				    .tgid = process->tgid,
				    .tid = thread->tid,
				    .uid = record->sample.has_uid ? record->sample.uid : OP_NONE,
				    .time = record->time,
				    .comm = first && first->process == process ? first->comm : "",
				    .exe = process->exe,
				    .notes_lost_at = tasks->notes_lost_at,
				    .command_lines = tasks->command_lines });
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
	OP_TRY(refresh(tasks, *out, record->time));
	if (!sample->in_kernel && sample->ip) {
		(*out)->process->in_exec = false;
		OP_TRY(op_mappings_sampled(tasks->images, (*out)->process, record->tid, sample->ip,
					   record->time));
	}
	identify(tasks, *out, record);
	return NULL;
}
