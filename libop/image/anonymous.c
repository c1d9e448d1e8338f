// SPDX-License-Identifier: GPL-2.0-or-later
/* The collecting thread's side: processes, their forks and execs, and their unwind records. */
#include "libop/image/anonymous.h"

#include "libop/arch/native.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/hash.h"
#include "libop/base/text.h"
#include "libop/image/jit_image.h"
#include "libop/image/mapped.h"
#include "libop/image/open_mapping.h"

enum {
	EH_FRAMES_BYTES_MAX = 8 << 20, /* for one process, and three times that for all */
	EH_FRAMES_BYTES_MIN = 128 << 10,
	FORKS_MAX = 16, /* in a line of processes that inherit code */
	/* An mtime is only as exact as the timer tick, and a process's start time to 10 ms. */
	AGE_SLACK_NS = 50 * OP_NS_PER_MS,
	/* The greatest age of a perf map whose process exited before it could be examined. */
	EXITED_MAP_AGE_SECONDS = 5,
};

struct op_error *op_jits_create(const struct op_notices *notices, size_t max_watched,
				struct op_jits **out)
{
	*out = calloc(1, sizeof(**out));
	OP_TRY_ALLOC(*out);
	(*out)->notices = notices;
	(*out)->max_watched = max_watched;
	pthread_mutex_init(&(*out)->lock, NULL);
	op_jit_watcher_init(&(*out)->watcher);
	return NULL;
}

static void drop_eh_frames(struct op_jits *jits, struct op_jit_process *process)
{
	jits->eh_frames_bytes -= op_jit_code_bytes(&process->eh_frames.code);
	op_jit_eh_frames_deinit(&process->eh_frames);
}

/* Drops a reference. The caller holds the lock. */
static void process_put(struct op_jits *jits, struct op_jit_process *process)
{
	if (--process->references)
		return;
	jits->n_watched -= process->tmp >= 0;
	op_closep(&process->tmp);
	op_closep(&process->dump);
	free(process->dump_path);
	drop_eh_frames(jits, process);
	free(process);
}

void op_jits_destroy(struct op_jits *jits)
{
	op_map_each(slot, &jits->processes)
		process_put(jits, slot->value);
	op_map_deinit(&jits->processes);
	op_buffer_deinit(&jits->name);
	op_jit_watcher_deinit(&jits->watcher);
	pthread_mutex_destroy(&jits->lock);
	free(jits);
}

void op_jits_trim(struct op_jits *jits)
{
	op_auto_vec OP_VEC(uint64_t) unused = { 0 };

	pthread_mutex_lock(&jits->lock);
	op_map_each(slot, &jits->processes)
		if (((const struct op_jit_process *)slot->value)->references == 1)
			op_ignore_error(op_vec_push(&unused, slot->key));
	op_vec_each(tgid, &unused)
		process_put(jits, op_map_remove(&jits->processes, *tgid));
	pthread_mutex_unlock(&jits->lock);
}

static int open_tmp(const struct op_task *task)
{
	op_auto_close int root = task->alive ? op_open_root(task->tid) : -1;
	struct op_open_request request = { .root = root < 0 ? AT_FDCWD : root,
					   .path = "/tmp",
					   .handle_only = true,
					   .mount = task->tgid };
	struct op_opened_file file;

	return op_safe_open(&request, &file);
}

/*
 * Finds or adds a process; returns NULL if there is no memory. It runs on the collecting thread,
 * which may read @jits->processes without the lock because no other thread changes it.
 */
static struct op_jit_process *process_of(struct op_jits *jits, uint32_t tgid, uint32_t tid)
{
	struct op_jit_process *old = op_map_get(&jits->processes, tgid);
	struct op_task task;

	op_task_read(&task, tgid, tid);
	if (old && (!task.alive || task.started == old->task.started))
		return old;
	if (jits->processes.n >= jits->max_watched && jits->processes.n % jits->max_watched == 0) {
		op_jits_trim(jits);
		old = op_map_get(&jits->processes, tgid);
	}

	struct op_jit_process *process = malloc(sizeof(*process));

	if (!process)
		return NULL;
	*process = (struct op_jit_process){
		.task = task, .references = 1, .tmp = open_tmp(&task), .dump = -1
	};
	pthread_mutex_lock(&jits->lock);
	if (jits->n_watched >= jits->max_watched)
		op_closep(&process->tmp);
	jits->n_watched += process->tmp >= 0;
	if (op_failed(op_map_set(&jits->processes, tgid, process)))
		process_put(jits, op_take(process));
	else if (old)
		process_put(jits, old);
	pthread_mutex_unlock(&jits->lock);
	return process;
}

static bool is_dump_of(const char *path, const struct op_task *task)
{
	return !strcmp(op_basename(path), op_short_path("jit-%u.dump", task->inner_tgid));
}

/* A forked child maps its ancestors' jitdumps too, and what they list later is not its code. */
static struct op_jit_process *writer_of(struct op_jits *jits, const struct op_map_desc *dump)
{
	struct op_jit_process *mapper = process_of(jits, dump->tgid, dump->tid);
	struct op_task task, forker;

	if (!mapper || is_dump_of(dump->path, &mapper->task))
		return mapper;
	task = mapper->task;
	for (int i = 0; i < FORKS_MAX && op_task_read_forker(&task, &forker); i++, task = forker)
		if (is_dump_of(dump->path, &forker))
			return process_of(jits, forker.tgid, forker.tid);
	return mapper;
}

void op_jits_add_dump(struct op_jits *jits, const struct op_map_desc *given)
{
	struct op_jit_process *process = writer_of(jits, given);
	struct op_clock_offsets offsets = *op_own_clock_offsets();
	struct op_map_desc map = *given;
	struct op_opened_file file;

	if (!process || process->tmp < 0)
		return;
	/* Its own stands, against that of an ancestor that has ended, and against a child's copy. */
	if (process->dump >= 0 && is_dump_of(process->dump_path ?: "", &process->task) &&
	    (process->task.tgid != map.tgid || !is_dump_of(map.path, &process->task)))
		return;
	op_read_clock_offsets(map.tgid, &offsets);
	map.time = 0; /* A jitdump is written after it is mapped, so skip that check. */

	op_auto_close int fd = op_open_mapping(&map, NULL, 0, &file);

	pthread_mutex_lock(&jits->lock);
	if (fd >= 0) {
		op_closep(&process->dump);
		process->dump = op_take_fd(fd);
		free(process->dump_path);
		process->dump_path = strdup(map.path);
		process->dump_mapped_at = given->time;
		process->clock_offset = offsets.monotonic;
		drop_eh_frames(jits, process);
		op_jit_eh_frames_init(&process->eh_frames, process->dump, offsets.monotonic);
		process->eh_frames.failed =
			file.copied || (file.uid && file.uid != process->task.uid);
		process->dump_id = ++jits->n_dumps;
	}
	pthread_mutex_unlock(&jits->lock);
}

static const struct op_image_ops jit_ops;

uint32_t op_jit_tid(const struct op_image *image)
{
	return image->ops == &jit_ops ? ((const struct op_jit_image *)image)->process->task.tgid :
					0;
}

static void refresh_eh_frames(struct op_jits *jits, struct op_jit_process *process, uint64_t time)
{
	struct op_jit_eh_frames *frames = &process->eh_frames;
	struct op_stamp stamp;

	if (frames->failed || time <= frames->checked_at || !op_stamp_of(process->dump, &stamp))
		return;

	struct op_jit_reading reading = op_jit_reading_of(&stamp);
	size_t had = op_jit_code_bytes(&frames->code), all = 3 * (size_t)EH_FRAMES_BYTES_MAX;
	size_t left = all - op_min(jits->eh_frames_bytes - had, all - EH_FRAMES_BYTES_MIN);

	reading.started = process->dump_mapped_at;
	reading.bytes_max = op_min(left, (size_t)EH_FRAMES_BYTES_MAX);
	op_jit_eh_frames_read(frames, reading, time);
	jits->eh_frames_bytes += op_jit_code_bytes(&frames->code) - had;
}

bool op_jit_unwind_info(struct op_image *image, uint64_t address, uint64_t time,
			struct op_jit_unwind *out)
{
	const struct op_jit_image *jit =
		image->ops == &jit_ops ? (const struct op_jit_image *)image : NULL;
	const struct op_jit_function *f = NULL;
	struct op_jit_process *process = NULL;
	uint64_t sampled_at = time;

	for (bool unlisted = true; jit && unlisted; time = jit->forked_at, jit = jit->parent) {
		process = jit->process;
		if (process->dump < 0)
			continue;
		/* The moment of a fork does not advance, so a backlog goes by the sample's time. */
		refresh_eh_frames(jit->jits, process,
				  process->eh_frames.file.behind ? sampled_at : time);
		f = op_jit_eh_frames_find(&process->eh_frames, address, time, &unlisted);
	}
	if (!f)
		return false;
	*out = (struct op_jit_unwind){
		.id = op_hash_mix(op_hash_mix(op_hash_mix(0, process->dump_id), f->eh_frame_at),
				  f->start),
		.start = f->start,
		.size = f->size,
		/* The section follows the code, at the next multiple of 8 from its start. */
		.eh_frame_address = f->start + ((f->size + 7) & ~7U),
		.fd = process->dump,
		.eh_frame = { .offset = f->eh_frame_at, .size = f->eh_frame_size },
	};
	return true;
}

bool op_jit_eh_frame(const struct op_jit_unwind *function, struct op_buffer *to)
{
	op_buffer_cut(to, 0);
	return op_append_from(to, function->fd, function->eh_frame.offset, function->eh_frame.size);
}

static void destroy(struct op_image *image)
{
	struct op_jit_image *jit = (struct op_jit_image *)image;

	pthread_mutex_lock(&jit->jits->lock);
	LIST_REMOVE(jit, link);
	process_put(jit->jits, jit->process);
	pthread_mutex_unlock(&jit->jits->lock);
	op_jit_image_close(jit);
	if (jit->parent)
		op_image_put(&jit->parent->image);
	free(jit->problem);
	free(jit);
}

static const struct op_image_ops jit_ops = { .destroy = destroy,
					     .function = op_jit_image_function,
					     .code = op_jit_image_code };

/* The monotonic time at which a live task started; after a suspend, an earlier one. */
static uint64_t start_of(const struct op_task *task)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC), boottime = op_clock_ns(CLOCK_BOOTTIME);

	return now - op_min(boottime - op_min(task->started, boottime), now);
}

static uint64_t oldest_mtime_of(const struct op_jit_process *process)
{
	uint64_t now = op_clock_ns(CLOCK_REALTIME);

	if (process->born_at)
		return op_wall_time(process->born_at) - OP_TICK_MAX_NS;
	if (!process->task.alive)
		return now - EXITED_MAP_AGE_SECONDS * OP_NS_PER_S;
	return now - (op_clock_ns(CLOCK_BOOTTIME) - process->task.started) - AGE_SLACK_NS;
}

/* Returns NULL if there is no memory. */
static struct op_jit_image *create(struct op_jits *jits, struct op_jit_process *process)
{
	struct op_jit_image *jit = process ? calloc(1, sizeof(*jit)) : NULL;

	if (!jit)
		return NULL;

	uint64_t key[] = { process->task.tgid, op_clock_ns(CLOCK_REALTIME) };

	op_image_init(&jit->image, &jit_ops, OP_IMAGE_JIT, "[jit]");
	op_image_set_instance_id(&jit->image, key, sizeof(key));
	/* Only a 32-bit process starts with its stack below 4 GB. */
	if (process->task.stack && process->task.stack <= UINT32_MAX) {
		jit->image.ident.word_size = sizeof(uint32_t);
		jit->image.ident.machine = op_arch_machine(sizeof(uint32_t));
	}
	jit->jits = jits;
	jit->process = process;
	jit->task = process->task;
	jit->early.fd = -1;
	jit->oldest_mtime = oldest_mtime_of(process);
	op_jit_names_init(&jit->names, process->task.alive ? start_of(&process->task) : 0);
	pthread_mutex_lock(&jits->lock);
	process->references++;
	LIST_INSERT_HEAD(&jits->images, jit, link);
	pthread_mutex_unlock(&jits->lock);
	return jit;
}

static void inherit(struct op_jit_image *child, struct op_jit_image *parent, uint64_t forked_at)
{
	if (parent->forks == FORKS_MAX)
		return;
	op_image_get(&parent->image);
	child->parent = parent;
	child->forks = parent->forks + 1;
	child->forked_at = forked_at;
	op_jit_names_inherit(&child->names, &parent->names, forked_at);
}

/* Returns a reference to the latest image of @process, or NULL. */
static struct op_jit_image *get_image_of(struct op_jits *jits, const struct op_jit_process *process)
{
	struct op_jit_image *jit;

	pthread_mutex_lock(&jits->lock);
	LIST_FOREACH(jit, &jits->images, link)
		if (jit->process == process && op_jit_image_try_get(jit))
			break;
	pthread_mutex_unlock(&jits->lock);
	return jit;
}

/*
 * Finds the ancestors of a process whose fork was not noted, as for the workers of a server that
 * was already running.
 */
static void find_ancestors(struct op_jit_image *child, unsigned int forks_left)
{
	const struct op_task *task = &child->process->task;
	struct op_task forker;

	if (!forks_left || !op_task_read_forker(task, &forker))
		return;

	struct op_jit_process *process = process_of(child->jits, forker.tgid, forker.tid);
	struct op_jit_image *parent = get_image_of(child->jits, process);

	if (!parent && (parent = create(child->jits, process)))
		find_ancestors(parent, forks_left - 1);
	if (!parent)
		return;
	/* The start time is rounded down, and code that is listed just before a fork matters most. */
	inherit(child, parent, start_of(task) + OP_TICK_MAX_NS);
	op_image_put(&parent->image);
}

struct op_error *op_images_jit(struct op_images *images, uint32_t tgid, uint32_t tid,
			       struct op_image **out)
{
	struct op_jit_image *jit = create(images->jits, process_of(images->jits, tgid, tid));

	OP_TRY_ALLOC(jit);
	find_ancestors(jit, FORKS_MAX);
	*out = &jit->image;
	return NULL;
}

/* Returns whether the process was known. */
static bool forget_process(struct op_jits *jits, uint32_t tgid, uint64_t time)
{
	struct op_jit_process *process = op_map_get(&jits->processes, tgid);

	if (!process)
		return false;
	process->replaced_at = time;
	pthread_mutex_lock(&jits->lock);
	process_put(jits, op_map_remove(&jits->processes, tgid));
	pthread_mutex_unlock(&jits->lock);
	return true;
}

struct op_error *op_images_jit_fork(struct op_images *images, struct op_image *parent,
				    uint32_t tgid, uint32_t tid, uint64_t time,
				    struct op_image **out)
{
	struct op_jit_image *from = (struct op_jit_image *)parent;

	forget_process(images->jits, tgid, time);

	struct op_jit_process *process = process_of(images->jits, tgid, tid);

	OP_TRY_ALLOC(process);
	process->born_at = time;
	if (!process->task.alive)
		process->task.uid = from->process->task.uid;

	struct op_jit_image *jit = create(images->jits, process);

	OP_TRY_ALLOC(jit);
	op_jit_note_sample(parent, time);
	inherit(jit, from, time);
	*out = &jit->image;
	return NULL;
}

void op_images_jit_exec(struct op_images *images, uint32_t tgid, uint64_t time)
{
	struct op_jit_process *process = forget_process(images->jits, tgid, time) ?
						 process_of(images->jits, tgid, tgid) :
						 NULL;

	if (process)
		process->born_at = time;
}
