// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/image/anonymous.h"

#include <pthread.h>

#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/hash.h"
#include "libop/base/text.h"
#include "libop/elf/debug_paths.h"
#include "libop/image/mapped.h"
#include "libop/image/open_mapping.h"
#include "libop/jit/eh_frames.h"
#include "libop/jit/process.h"

enum {
	/* The memory for the functions of all processes together. */
	BYTES_MAX = 16 << 20,
	EH_FRAMES_BYTES_MAX = 8 << 20, /* for each process */
	DUMP_RECORDS_MAX = 8 << 20, /* in one reading */
	/* An mtime is only as exact as the timer tick, and a process's start time to 10 ms. */
	AGE_SLACK_NS = 50 * OP_NS_PER_MS,
	/* The greatest age of a perf map whose process exited before it could be examined. */
	EXITED_MAP_AGE_SECONDS = 5,
};

/* What the images of one process share. The collecting thread fills it in, under the lock. */
struct process {
	struct op_task task;
	unsigned int references; /* one for each image, and one for op_jits.processes */
	int tmp; /* a handle on its /tmp, which stays usable after it exits; or -1 */
	int dump; /* its jitdump file, or -1 */
	char *dump_path;
	/* Only the collecting thread uses these. */
	struct op_jit_eh_frames eh_frames;
	uint64_t dump_id;
};

struct op_jits {
	const struct op_notices *notices;
	pthread_mutex_t lock;
	struct op_map processes; /* by tgid */
	size_t n_watched, max_watched;
	uint64_t n_dumps;
	atomic_size_t bytes;
	struct op_buffer name; /* the latest name looked up; only the writer thread uses it */
};

struct jit {
	struct op_image image;
	struct op_jits *jits;
	struct process *process;
	struct op_task task;
	struct op_jit_code code;
	struct op_jit_file map, dump;
	uint64_t map_inode;
	uint64_t start_time; /* in CLOCK_REALTIME; an older perf map is another process's */
	uint64_t checked_at; /* when the files were last checked for news (monotonic) */
	char *problem; /* the first problem, which is also stored in the session */
	bool failed, exited;
};

struct op_error *op_jits_create(const struct op_notices *notices, size_t max_watched,
				struct op_jits **out)
{
	*out = calloc(1, sizeof(**out));
	OP_TRY_ALLOC(*out);
	(*out)->notices = notices;
	(*out)->max_watched = max_watched;
	pthread_mutex_init(&(*out)->lock, NULL);
	return NULL;
}

/* Drops a reference. The caller holds the lock. */
static void process_put(struct op_jits *jits, struct process *process)
{
	if (--process->references)
		return;
	jits->n_watched -= process->tmp >= 0;
	op_closep(&process->tmp);
	op_closep(&process->dump);
	free(process->dump_path);
	op_jit_eh_frames_deinit(&process->eh_frames);
	free(process);
}

void op_jits_destroy(struct op_jits *jits)
{
	op_map_each(slot, &jits->processes)
		process_put(jits, slot->value);
	op_map_deinit(&jits->processes);
	op_buffer_deinit(&jits->name);
	pthread_mutex_destroy(&jits->lock);
	free(jits);
}

void op_jits_trim(struct op_jits *jits)
{
	op_auto_vec OP_VEC(uint64_t) unused = { 0 };

	pthread_mutex_lock(&jits->lock);
	op_map_each(slot, &jits->processes)
		if (((const struct process *)slot->value)->references == 1)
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
static struct process *process_of(struct op_jits *jits, uint32_t tgid, uint32_t tid)
{
	struct process *old = op_map_get(&jits->processes, tgid);
	struct op_task task;

	op_task_read(&task, tgid, tid);
	if (old && (!task.alive || task.started == old->task.started))
		return old;
	if (jits->processes.n >= jits->max_watched && jits->processes.n % jits->max_watched == 0) {
		op_jits_trim(jits);
		old = op_map_get(&jits->processes, tgid);
	}

	struct process *process = malloc(sizeof(*process));

	if (!process)
		return NULL;
	*process = (struct process){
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

void op_jits_add_dump(struct op_jits *jits, const struct op_map_desc *given)
{
	struct process *process = process_of(jits, given->tgid, given->tid);
	struct op_map_desc map = *given;
	struct op_opened_file file;

	if (!process || process->tmp < 0)
		return;
	map.time = 0; /* A jitdump is written after it is mapped, so skip that check. */

	op_auto_close int fd = op_open_mapping(&map, NULL, 0, &file);

	pthread_mutex_lock(&jits->lock);
	if (fd >= 0) {
		op_closep(&process->dump);
		process->dump = op_take_fd(fd);
		free(process->dump_path);
		process->dump_path = strdup(map.path);
		op_jit_eh_frames_deinit(&process->eh_frames);
		op_jit_eh_frames_init(&process->eh_frames, process->dump);
		process->eh_frames.failed =
			file.copied || (file.uid && file.uid != process->task.uid);
		process->dump_id = ++jits->n_dumps;
	}
	pthread_mutex_unlock(&jits->lock);
}

static void warn_once(struct jit *jit, const char *path, struct op_error *why)
{
	bool first = !jit->problem;

	if (first)
		jit->image.ident.problem = jit->problem =
			op_format("cannot use %s: %s", path, why->message);
	op_warn_of_file(first ? jit->jits->notices : NULL, "cannot use", path, why);
}

/* Anyone can write in /tmp, and must not be able to put names into another's profile. */
static bool check_owner(struct jit *jit, const char *path, uint32_t uid)
{
	struct op_task now;

	if (uid == jit->task.uid)
		return true;
	op_task_read(&now, jit->task.tgid, jit->task.tid);
	if (now.alive && now.started == jit->task.started && now.uid == uid) {
		jit->task.uid = uid;
		return true;
	}
	warn_once(jit, path,
		  op_error_new(EPERM, NULL, "it belongs to user %u, and process %u to user %u", uid,
			       jit->task.tgid, jit->task.uid));
	return false;
}

static void drop_code(struct jit *jit)
{
	jit->jits->bytes -= op_jit_code_bytes(&jit->code);
	op_jit_code_deinit(&jit->code);
	op_closep(&jit->map.fd);
	op_closep(&jit->dump.fd);
}

static struct op_jit_reading reading_of(const struct op_stamp *stamp, uint64_t now,
					size_t bytes_max)
{
	uint64_t wall = op_wall_time(now), age = wall - op_min(stamp->mtime, wall);

	return (struct op_jit_reading){ .size = stamp->size,
					.written = now - op_min(age, now),
					.now = now,
					.bytes_max = bytes_max,
					.records_max = DUMP_RECORDS_MAX };
}

static void read_file(struct jit *jit, struct op_jit_file *file, const char *path,
		      const struct op_stamp *stamp)
{
	size_t had = op_jit_code_bytes(&jit->code), others = jit->jits->bytes - had;
	struct op_jit_reading reading =
		reading_of(stamp, jit->checked_at, BYTES_MAX - op_min(others, (size_t)BYTES_MAX));
	struct op_error *err = NULL;

	if (stamp->size != file->done || stamp->mtime != file->written)
		err = file == &jit->dump ? op_read_jitdump(file, &reading, &jit->code) :
					   op_read_perf_map(file, &reading, &jit->code);
	file->written = stamp->mtime;
	jit->jits->bytes += op_jit_code_bytes(&jit->code) - had;
	if (!err)
		return;
	warn_once(jit, path, err);
	drop_code(jit);
	jit->failed = true;
}

/* Returns false if the process has no jitdump file. */
static bool refresh_dump(struct jit *jit)
{
	op_auto_free char *path = NULL;
	struct op_stamp stamp;
	struct stat st;

	pthread_mutex_lock(&jit->jits->lock);
	if (jit->process->dump_path)
		path = strdup(jit->process->dump_path);

	op_auto_close int fd =
		path && jit->dump.fd < 0 ? fcntl(jit->process->dump, F_DUPFD_CLOEXEC, 0) : -1;

	pthread_mutex_unlock(&jit->jits->lock);
	if (fd >= 0 && !fstat(fd, &st) && check_owner(jit, path, st.st_uid))
		jit->dump.fd = op_take_fd(fd);
	if (!path || !op_stamp_of(jit->dump.fd, &stamp))
		return false;
	read_file(jit, &jit->dump, path, &stamp);
	return true;
}

static void refresh_map(struct jit *jit)
{
	const char *path = op_short_path("/tmp/perf-%u.map", jit->task.inner_tgid);
	struct op_open_request request = { .root = jit->process->tmp,
					   .path = path + strlen("/tmp/"),
					   .no_follow = true,
					   .local_only = true,
					   .mount = jit->task.tgid };
	struct op_opened_file file;
	struct op_stamp stamp;
	op_auto_close int fd = op_safe_open(&request, &file);

	if (fd >= 0 && (jit->map.fd < 0 || file.stamp.inode != jit->map_inode) &&
	    file.stamp.mtime + AGE_SLACK_NS >= jit->start_time &&
	    check_owner(jit, path, file.uid)) {
		op_closep(&jit->map.fd);
		jit->map =
			(struct op_jit_file){ .fd = op_take_fd(fd), .read_at = jit->map.read_at };
		jit->map_inode = file.stamp.inode;
	}
	if (op_stamp_of(jit->map.fd, &stamp))
		read_file(jit, &jit->map, path, &stamp);
}

/* Reads what was written up to now, unless that has been done since @time. */
static void refresh(struct jit *jit, uint64_t time)
{
	struct op_task now;

	if (time <= jit->checked_at || jit->failed || jit->exited || jit->process->tmp < 0)
		return;
	jit->checked_at = op_clock_ns(CLOCK_MONOTONIC);
	op_task_read(&now, jit->task.tgid, jit->task.tgid);

	bool pid_reused = now.alive && now.started != jit->task.started;

	if (!pid_reused && !refresh_dump(jit))
		refresh_map(jit);
	jit->map.read_at = jit->dump.read_at = jit->checked_at;
	/* After it has exited, new files with those names belong to another process. */
	jit->exited = !now.alive || pid_reused;
}

static const struct op_image_ops jit_ops;

uint64_t op_image_jit_offset(struct op_image *image, uint64_t address, uint64_t time)
{
	struct jit *jit = (struct jit *)image;

	if (image->ops != &jit_ops)
		return address;
	/* An address this high leaves no room for a generation, so it gets no name. */
	if (address >> OP_JIT_SHIFT)
		return address | (uint64_t)OP_JIT_AMBIGUOUS << OP_JIT_SHIFT;
	refresh(jit, time);
	return address | (uint64_t)op_jit_code_generation(&jit->code, address, time)
				 << OP_JIT_SHIFT;
}

uint32_t op_jit_tid(const struct op_image *image)
{
	return image->ops == &jit_ops ? ((const struct jit *)image)->process->task.tgid : 0;
}

bool op_jit_unwind_info(struct op_image *image, uint64_t address, uint64_t time,
			struct op_jit_unwind *out)
{
	struct process *process = image->ops == &jit_ops ? ((struct jit *)image)->process : NULL;
	struct op_stamp stamp;

	if (!process || process->dump < 0 || process->eh_frames.failed)
		return false;
	if (time > process->eh_frames.file.read_at) {
		uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

		if (!op_stamp_of(process->dump, &stamp))
			return false;
		op_jit_eh_frames_read(&process->eh_frames,
				      reading_of(&stamp, now, EH_FRAMES_BYTES_MAX));
	}

	const struct op_jit_function *f = op_jit_eh_frames_find(&process->eh_frames, address, time);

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

static const struct op_jit_function *function_at(const struct jit *jit, uint64_t offset)
{
	return op_jit_code_find(&jit->code, offset & ((1ULL << OP_JIT_SHIFT) - 1),
				(uint16_t)(offset >> OP_JIT_SHIFT));
}

static bool function(struct op_image *image, uint64_t offset, struct op_function *out)
{
	struct jit *jit = (struct jit *)image;
	const struct op_jit_function *f = function_at(jit, offset);

	/* The function may have been listed since. Check at most once in a millisecond. */
	if (!f) {
		uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

		refresh(jit, now - op_min(now, OP_NS_PER_MS));
		f = function_at(jit, offset);
	}
	if (!f || !op_jit_file_name(f->in_dump ? &jit->dump : &jit->map, f, &jit->jits->name))
		return false;
	*out = (struct op_function){
		.start = f->start | (uint64_t)f->generation << OP_JIT_SHIFT,
		.size = f->size,
		.name = jit->jits->name.data,
	};
	return true;
}

static bool code(struct op_image *image, const struct op_function *which, struct op_buffer *to)
{
	const struct jit *jit = (const struct jit *)image;
	const struct op_jit_function *f = function_at(jit, which->start);

	return f && f->has_code &&
	       op_append_from(to, jit->dump.fd, f->name_at + f->name_size + 1, f->size);
}

static void destroy(struct op_image *image)
{
	struct jit *jit = (struct jit *)image;

	drop_code(jit);
	pthread_mutex_lock(&jit->jits->lock);
	process_put(jit->jits, jit->process);
	pthread_mutex_unlock(&jit->jits->lock);
	free(jit->problem);
	free(jit);
}

static const struct op_image_ops jit_ops = { .destroy = destroy,
					     .function = function,
					     .code = code };

struct op_error *op_images_jit(struct op_images *images, uint32_t tgid, uint32_t tid,
			       struct op_image **out)
{
	struct op_jits *jits = images->jits;
	struct process *process = process_of(jits, tgid, tid);
	struct jit *jit = process ? calloc(1, sizeof(*jit)) : NULL;
	uint64_t now = op_clock_ns(CLOCK_REALTIME), key[] = { tgid, now };

	OP_TRY_ALLOC(jit);
	op_image_init(&jit->image, &jit_ops, OP_IMAGE_JIT, "[jit]");
	op_image_set_instance_id(&jit->image, key, sizeof(key));
	jit->jits = jits;
	jit->process = process;
	jit->task = process->task;

	jit->start_time = jit->task.alive ?
				  now - (op_clock_ns(CLOCK_BOOTTIME) - jit->task.started) :
				  now - EXITED_MAP_AGE_SECONDS * OP_NS_PER_S;
	jit->map.fd = jit->dump.fd = -1;
	pthread_mutex_lock(&jits->lock);
	process->references++;
	pthread_mutex_unlock(&jits->lock);
	*out = &jit->image;
	return NULL;
}

struct op_error *op_images_jit_fork(struct op_images *images, struct op_image *parent,
				    uint32_t tgid, uint32_t tid, uint64_t time,
				    struct op_image **out)
{
	return op_images_jit(images, tgid, tid, out);
}

void op_images_jit_exec(struct op_images *images, uint32_t tgid, uint64_t time)
{
	struct op_jits *jits = images->jits;

	if (!op_map_get(&jits->processes, tgid))
		return;
	pthread_mutex_lock(&jits->lock);
	process_put(jits, op_map_remove(&jits->processes, tgid));
	pthread_mutex_unlock(&jits->lock);
}
