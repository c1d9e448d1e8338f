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
#include "libop/jit/names.h"
#include "libop/jit/process.h"

enum {
	/* The memory for the names of all processes together. The largest give way. */
	NAMES_BYTES_MAX = 3 * OP_JIT_NAMES_BYTES_MAX,
	BALANCE_EVERY_BYTES = 32 << 10, /* of one process's growth */
	EH_FRAMES_BYTES_MAX = 8 << 20, /* for one process, and three times that for all */
	EH_FRAMES_BYTES_MIN = 128 << 10,
	FORKS_MAX = 16, /* in a line of processes that inherit code */
	/* An mtime is only as exact as the timer tick, and a process's start time to 10 ms. */
	TICK_MAX_NS = 10 * OP_NS_PER_MS,
	AGE_SLACK_NS = 50 * OP_NS_PER_MS,
	BEHIND_PAUSE_NS = 20 * OP_NS_PER_MS, /* between two readings of a backlog */
	/* The collecting thread's searches for a new process's map, at doubling intervals. */
	SEARCHES_MAX = 9,
	FIRST_SEARCH_NS = 10 * OP_NS_PER_MS,
	/* The greatest age of a perf map whose process exited before it could be examined. */
	EXITED_MAP_AGE_SECONDS = 5,
};

/* What the images of one program share. The collecting thread fills it in, under the lock. */
struct process {
	struct op_task task;
	unsigned int references; /* one for each image, and one for op_jits.processes */
	int tmp; /* a handle on its /tmp, which stays usable after it exits; or -1 */
	int dump; /* its jitdump file, or -1 */
	char *dump_path;
	uint64_t dump_mapped_at; /* 0 if unknown */
	uint64_t clock_offset; /* of its time namespace */
	_Atomic uint64_t replaced_at; /* when it called exec; 0 until then */
	/* Only the collecting thread uses these. */
	uint64_t born_at; /* the time of its fork or exec, if that was noted */
	struct op_jit_eh_frames eh_frames;
	uint64_t dump_id;
};

struct watched_map {
	int fd;
	uint64_t inode;
	struct op_jit_watch *watch;
};

struct jit {
	struct op_image image;
	LIST_ENTRY(jit) link;
	struct op_jits *jits;
	struct process *process;
	struct jit *parent; /* a reference to the image whose code it has inherited, or NULL */
	unsigned int forks; /* the number of its ancestors */
	uint64_t forked_at;
	/* The collecting thread looks for the perf map first, and leaves it here under the lock. */
	struct watched_map early;
	unsigned int searches; /* only that thread uses these two */
	uint64_t search_at;
	/* Only the writer thread uses these. */
	struct op_task task;
	struct op_jit_names names;
	struct op_jit_watch *watch; /* of its perf map */
	uint64_t map_inode;
	uint64_t mtime; /* of its file at the last reading */
	uint64_t oldest_mtime; /* an older perf map is another program's */
	uint64_t checked_at; /* when the files were last checked for news */
	size_t balanced_bytes;
	char *problem; /* the first problem, which is also stored in the session */
	bool exited;
};

struct op_jits {
	const struct op_notices *notices;
	pthread_mutex_t lock;
	struct op_map processes; /* by tgid */
	LIST_HEAD(, jit) images; /* the newest first; these are not references */
	struct op_jit_watcher watcher;
	size_t n_watched, max_watched;
	uint64_t n_dumps;
	atomic_size_t eh_frames_bytes;
	struct op_buffer name; /* the latest name looked up; only the writer thread uses it */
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

static void drop_eh_frames(struct op_jits *jits, struct process *process)
{
	jits->eh_frames_bytes -= op_jit_code_bytes(&process->eh_frames.code);
	op_jit_eh_frames_deinit(&process->eh_frames);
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
	struct op_clock_offsets offsets = *op_own_clock_offsets();
	struct op_map_desc map = *given;
	struct op_opened_file file;

	if (!process || process->tmp < 0)
		return;
	/* A forked child maps its parent's jitdump as well as its own. */
	if (process->dump >= 0 &&
	    !strcmp(op_basename(process->dump_path ?: ""),
		    op_short_path("jit-%u.dump", process->task.inner_tgid)) &&
	    strcmp(op_basename(map.path), op_basename(process->dump_path)) != 0)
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

static void warn_once(struct jit *jit, const char *path, struct op_error *why)
{
	bool first = !jit->problem;

	if (first)
		jit->image.ident.problem = jit->problem =
			op_format("cannot use %s: %s", path, why->message);
	op_warn_of_file(first ? jit->jits->notices : NULL, "cannot use", path, why);
}

/*
 * Anyone can write in /tmp, and must not be able to put names into another's profile. A server
 * often creates its map as root, and then becomes another user.
 */
static bool check_owner(struct jit *jit, const char *path, uint32_t uid)
{
	struct op_task now;

	if (!uid || uid == jit->task.uid)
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

static void end_watch(struct jit *jit)
{
	op_jit_watch_end(op_take(jit->watch));
}

static void drop_names(struct jit *jit)
{
	end_watch(jit);
	op_jit_names_drop(&jit->names);
}

/* Takes a reference to an image on the list, unless it is being destroyed. Needs the lock. */
static bool try_get(struct jit *jit)
{
	unsigned int n = jit->image.references;

	while (n && !atomic_compare_exchange_weak(&jit->image.references, &n, n + 1))
		;
	return n;
}

/* Returns a reference to the image with the most names, if it or all together have too many. */
static struct jit *get_oversized(struct op_jits *jits)
{
	struct jit *jit, *largest = NULL;
	size_t total = 0, most = 0;

	pthread_mutex_lock(&jits->lock);
	LIST_FOREACH(jit, &jits->images, link) {
		size_t bytes = op_jit_code_bytes(&jit->names.code);

		total += bytes;
		if (bytes > most) {
			most = bytes;
			largest = jit;
		}
	}
	if (!largest || (total <= NAMES_BYTES_MAX && most <= OP_JIT_NAMES_BYTES_MAX) ||
	    !try_get(largest))
		largest = NULL;
	pthread_mutex_unlock(&jits->lock);
	return largest;
}

static void balance(struct jit *grown)
{
	size_t bytes = op_jit_code_bytes(&grown->names.code);

	grown->balanced_bytes = op_min(grown->balanced_bytes, bytes);
	if (bytes < grown->balanced_bytes + BALANCE_EVERY_BYTES)
		return;
	grown->balanced_bytes = bytes;
	for (struct jit *jit; (jit = get_oversized(grown->jits)); op_image_put(&jit->image)) {
		struct op_jit_code *code = &jit->names.code;

		if (op_failed(op_jit_code_shrink(code, op_jit_code_bytes(code) / 4 * 3)))
			drop_names(jit);
		jit->balanced_bytes = op_jit_code_bytes(code);
	}
}

static struct op_jit_reading reading_of(const struct op_stamp *stamp)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

	return (struct op_jit_reading){ .size = stamp->size,
					.written = op_jit_written_at(stamp->mtime, now),
					.now = now };
}

static void read_file(struct jit *jit, struct op_jit_file *file, const char *path, uint64_t time)
{
	struct op_jit_mark marks[OP_JIT_MARKS_MAX];
	size_t n_marks = op_jit_watch_take(jit->watch, marks);
	uint64_t replaced_at = jit->process->replaced_at;
	struct op_stamp stamp;

	if (!op_stamp_of(file->fd, &stamp) ||
	    (stamp.size == file->done && stamp.mtime == jit->mtime))
		return;

	struct op_jit_reading reading = reading_of(&stamp);

	/* After an exec, the next program writes to the map of the same name. */
	if (file == &jit->names.map && replaced_at && reading.written > replaced_at)
		return;
	reading.marks = marks;
	reading.n_marks = n_marks;
	jit->mtime = stamp.mtime;

	struct op_error *err = op_jit_names_read(&jit->names, reading, time);

	if (!err)
		return;
	warn_once(jit, path, err);
	drop_names(jit);
}

/* Returns false if the process has no jitdump file. */
static bool refresh_dump(struct jit *jit, uint64_t time)
{
	const struct process *process = jit->process;
	struct op_jit_file *dump = &jit->names.dump;
	op_auto_free char *path = NULL;
	op_auto_close int fd = -1;
	struct stat st;

	pthread_mutex_lock(&jit->jits->lock);
	path = process->dump_path ? strdup(process->dump_path) : NULL;
	if (path && dump->fd < 0) {
		fd = fcntl(process->dump, F_DUPFD_CLOEXEC, 0);
		dump->clock_offset = process->clock_offset;
		jit->names.started = op_max(jit->names.started, process->dump_mapped_at);
	}
	pthread_mutex_unlock(&jit->jits->lock);
	if (fd >= 0 && !fstat(fd, &st) && check_owner(jit, path, st.st_uid))
		dump->fd = op_take_fd(fd);
	if (!path || dump->fd < 0)
		return false;
	end_watch(jit);
	read_file(jit, dump, path, time);
	return true;
}

/* The monotonic time at which a local file was created, or 0 if its file system does not tell. */
static uint64_t created_at(int fd, const struct op_stamp *stamp)
{
	struct statx st;

	if (statx(fd, "", AT_EMPTY_PATH, STATX_BTIME, &st) || !(st.stx_mask & STATX_BTIME))
		return 0;

	uint64_t time = (uint64_t)st.stx_btime.tv_sec * OP_NS_PER_S + st.stx_btime.tv_nsec;

	return time <= stamp->mtime ? op_jit_written_at(time, op_clock_ns(CLOCK_MONOTONIC)) : 0;
}

static int open_perf_map(const struct process *process, struct op_opened_file *file)
{
	const struct op_task *task = &process->task;
	struct op_open_request request = { .root = process->tmp,
					   .path = op_short_path("perf-%u.map", task->inner_tgid),
					   .no_follow = true,
					   .local_only = true,
					   .mount = task->tgid };

	return op_safe_open(&request, file);
}

static void close_watched(struct watched_map *map)
{
	op_jit_watch_end(op_take(map->watch));
	op_closep(&map->fd);
}

void op_jit_note_sample(struct op_image *image, uint64_t time)
{
	struct jit *jit = (struct jit *)image;
	struct op_opened_file file;

	if (!image || jit->searches == SEARCHES_MAX || time < jit->search_at ||
	    jit->process->tmp < 0 || jit->process->dump >= 0)
		return;
	jit->search_at = time + ((uint64_t)FIRST_SEARCH_NS << jit->searches++);

	struct watched_map map = { .fd = open_perf_map(jit->process, &file) };

	if (map.fd < 0)
		return;
	map.inode = file.stamp.inode;
	map.watch = op_jit_watch_start(&jit->jits->watcher, map.fd);
	jit->searches = SEARCHES_MAX;
	pthread_mutex_lock(&jit->jits->lock);
	jit->early = map;
	pthread_mutex_unlock(&jit->jits->lock);
}

static void open_map(struct jit *jit, const char *path)
{
	op_cleanup(close_watched) struct watched_map early;
	struct op_jit_file *map = &jit->names.map;
	struct op_opened_file file;

	pthread_mutex_lock(&jit->jits->lock);
	early = jit->early;
	jit->early = (struct watched_map){ .fd = -1 };
	pthread_mutex_unlock(&jit->jits->lock);

	op_auto_close int fd = open_perf_map(jit->process, &file);

	if (fd < 0 || (map->fd >= 0 && file.stamp.inode == jit->map_inode) ||
	    file.stamp.mtime < jit->oldest_mtime || !check_owner(jit, path, file.uid))
		return;
	end_watch(jit);
	op_closep(&map->fd);
	*map = (struct op_jit_file){ .read_at = op_max(map->read_at, created_at(fd, &file.stamp)) };
	jit->map_inode = file.stamp.inode;
	if (early.watch && early.inode == file.stamp.inode) {
		map->fd = op_take_fd(early.fd);
		jit->watch = op_take(early.watch);
	} else {
		map->fd = op_take_fd(fd);
		jit->watch = op_jit_watch_start(&jit->jits->watcher, map->fd);
	}
}

/* Reads what was written up to now, unless that has been done since @time. */
static void refresh(struct jit *jit, uint64_t time)
{
	struct op_jit_names *names = &jit->names;
	bool behind = op_jit_names_behind(names);
	struct op_task now;

	if (time <= jit->checked_at && !behind)
		return;
	if (names->failed || jit->process->tmp < 0 || (jit->exited && !behind))
		return;

	uint64_t start = op_clock_ns(CLOCK_MONOTONIC);

	if (behind && start < jit->checked_at + BEHIND_PAUSE_NS)
		return;
	jit->checked_at = start;
	op_task_read(&now, jit->task.tgid, jit->task.tgid);

	/* Once it has exited, new files with those names belong to another process. */
	bool pid_reused = jit->exited || (now.alive && now.started != jit->task.started);
	const char *path = op_short_path("/tmp/perf-%u.map", jit->task.inner_tgid);

	if (!refresh_dump(jit, time) && (!pid_reused || behind)) {
		if (!pid_reused)
			open_map(jit, path);
		read_file(jit, &names->map, path, time);
	}
	if (!op_jit_names_behind(names))
		names->map.read_at = names->dump.read_at = start;
	jit->exited = !now.alive || pid_reused;
	if (jit->exited)
		end_watch(jit);
}

static const struct op_image_ops jit_ops;

uint64_t op_image_jit_offset(struct op_image *image, uint64_t address, uint64_t time)
{
	struct jit *jit = (struct jit *)image;
	uint64_t generation = OP_JIT_AMBIGUOUS, until = time;

	if (image->ops != &jit_ops)
		return address;
	for (struct jit *at = jit; at; until = at->forked_at, at = at->parent) {
		refresh(at, until);
		balance(at);
	}
	/* An address this high leaves no room for a generation, so it gets no name. */
	if (!(address >> OP_JIT_SHIFT))
		generation = op_jit_names_generation(&jit->names, address, time);
	return address | generation << OP_JIT_SHIFT;
}

uint32_t op_jit_tid(const struct op_image *image)
{
	return image->ops == &jit_ops ? ((const struct jit *)image)->process->task.tgid : 0;
}

static void refresh_eh_frames(struct op_jits *jits, struct process *process, uint64_t time)
{
	struct op_jit_eh_frames *frames = &process->eh_frames;
	struct op_stamp stamp;

	if (frames->failed || time <= frames->checked_at || !op_stamp_of(process->dump, &stamp))
		return;

	struct op_jit_reading reading = reading_of(&stamp);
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
	const struct jit *jit = image->ops == &jit_ops ? (const struct jit *)image : NULL;
	const struct op_jit_function *f = NULL;
	struct process *process = NULL;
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

static const struct op_jit_function *function_at(const struct jit *jit, uint64_t offset)
{
	return op_jit_code_find(&jit->names.code, offset & ((1ULL << OP_JIT_SHIFT) - 1),
				(uint16_t)(offset >> OP_JIT_SHIFT));
}

static bool function(struct op_image *image, uint64_t offset, struct op_function *out)
{
	struct jit *jit = (struct jit *)image;
	const struct op_jit_function *f = function_at(jit, offset);

	/* The function may have been listed since. Check at most once in a millisecond. */
	if (!f && !(offset >> OP_JIT_SHIFT)) {
		uint64_t now = op_clock_ns(CLOCK_MONOTONIC);

		refresh(jit, now - op_min(now, OP_NS_PER_MS));
		balance(jit);
		f = function_at(jit, offset);
	}
	if (!f || !op_jit_file_name(op_jit_names_file(&jit->names, f), f, &jit->jits->name))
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
	       op_append_from(to, op_jit_names_file(&jit->names, f)->fd,
			      f->name_at + f->name_size + 1, f->size);
}

static void destroy(struct op_image *image)
{
	struct jit *jit = (struct jit *)image;

	pthread_mutex_lock(&jit->jits->lock);
	LIST_REMOVE(jit, link);
	process_put(jit->jits, jit->process);
	pthread_mutex_unlock(&jit->jits->lock);
	drop_names(jit);
	close_watched(&jit->early);
	if (jit->parent)
		op_image_put(&jit->parent->image);
	free(jit->problem);
	free(jit);
}

static const struct op_image_ops jit_ops = { .destroy = destroy,
					     .function = function,
					     .code = code };

/* The monotonic time at which a live task started; after a suspend, an earlier one. */
static uint64_t start_of(const struct op_task *task)
{
	uint64_t now = op_clock_ns(CLOCK_MONOTONIC), boottime = op_clock_ns(CLOCK_BOOTTIME);

	return now - op_min(boottime - op_min(task->started, boottime), now);
}

static uint64_t oldest_mtime_of(const struct process *process)
{
	uint64_t now = op_clock_ns(CLOCK_REALTIME);

	if (process->born_at)
		return op_wall_time(process->born_at) - TICK_MAX_NS;
	if (!process->task.alive)
		return now - EXITED_MAP_AGE_SECONDS * OP_NS_PER_S;
	return now - (op_clock_ns(CLOCK_BOOTTIME) - process->task.started) - AGE_SLACK_NS;
}

/* Returns NULL if there is no memory. */
static struct jit *create(struct op_jits *jits, struct process *process)
{
	struct jit *jit = process ? calloc(1, sizeof(*jit)) : NULL;

	if (!jit)
		return NULL;

	uint64_t key[] = { process->task.tgid, op_clock_ns(CLOCK_REALTIME) };

	op_image_init(&jit->image, &jit_ops, OP_IMAGE_JIT, "[jit]");
	op_image_set_instance_id(&jit->image, key, sizeof(key));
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

static void inherit(struct jit *child, struct jit *parent, uint64_t forked_at)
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
static struct jit *get_image_of(struct op_jits *jits, const struct process *process)
{
	struct jit *jit;

	pthread_mutex_lock(&jits->lock);
	LIST_FOREACH(jit, &jits->images, link)
		if (jit->process == process && try_get(jit))
			break;
	pthread_mutex_unlock(&jits->lock);
	return jit;
}

/*
 * Finds the ancestors of a process whose fork was not noted, as for the workers of a server that
 * was already running. A parent with another stack has adopted it, or has called exec since.
 */
static void find_ancestors(struct jit *child, unsigned int forks_left)
{
	const struct op_task *task = &child->process->task;
	struct op_task forker;

	if (!task->alive || !task->forked || !task->stack || !forks_left)
		return;
	op_task_read(&forker, task->parent, task->parent);
	if (!forker.alive || forker.stack != task->stack)
		return;

	struct process *process = process_of(child->jits, forker.tgid, forker.tid);
	struct jit *parent = get_image_of(child->jits, process);

	if (!parent && (parent = create(child->jits, process)))
		find_ancestors(parent, forks_left - 1);
	if (!parent)
		return;
	/* The start time is rounded down, and code that is listed just before a fork matters most. */
	inherit(child, parent, start_of(task) + TICK_MAX_NS);
	op_image_put(&parent->image);
}

struct op_error *op_images_jit(struct op_images *images, uint32_t tgid, uint32_t tid,
			       struct op_image **out)
{
	struct jit *jit = create(images->jits, process_of(images->jits, tgid, tid));

	OP_TRY_ALLOC(jit);
	find_ancestors(jit, FORKS_MAX);
	*out = &jit->image;
	return NULL;
}

/* Returns whether the process was known. */
static bool forget_process(struct op_jits *jits, uint32_t tgid, uint64_t time)
{
	struct process *process = op_map_get(&jits->processes, tgid);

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
	struct jit *from = (struct jit *)parent;

	forget_process(images->jits, tgid, time);

	struct process *process = process_of(images->jits, tgid, tid);

	OP_TRY_ALLOC(process);
	process->born_at = time;
	if (!process->task.alive)
		process->task.uid = from->process->task.uid;

	struct jit *jit = create(images->jits, process);

	OP_TRY_ALLOC(jit);
	op_jit_note_sample(parent, time);
	inherit(jit, from, time);
	*out = &jit->image;
	return NULL;
}

void op_images_jit_exec(struct op_images *images, uint32_t tgid, uint64_t time)
{
	struct process *process = forget_process(images->jits, tgid, time) ?
					  process_of(images->jits, tgid, tgid) :
					  NULL;

	if (process)
		process->born_at = time;
}
