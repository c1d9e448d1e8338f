// SPDX-License-Identifier: GPL-2.0-or-later
/* Finds, trusts and reads the files that name generated code, and shares memory among them. */
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/elf/debug_paths.h"
#include "libop/image/anonymous.h"
#include "libop/image/jit_image.h"

enum {
	/* The memory for the names of all processes together. The largest give way. */
	NAMES_BYTES_MAX = 3 * OP_JIT_NAMES_BYTES_MAX,
	BALANCE_EVERY_BYTES = 32 << 10, /* of one process's growth */
	BEHIND_PAUSE_NS = 20 * OP_NS_PER_MS, /* between two readings of a backlog */
	/* The collecting thread's searches for a new process's map, at doubling intervals. */
	SEARCHES_MAX = 9,
	FIRST_SEARCH_NS = 10 * OP_NS_PER_MS,
};

static void warn_once(struct op_jit_image *jit, const char *path, struct op_error *why)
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
static bool check_owner(struct op_jit_image *jit, const char *path, uint32_t uid)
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

static void end_watch(struct op_jit_image *jit)
{
	op_jit_watch_end(op_take(jit->watch));
}

static void drop_names(struct op_jit_image *jit)
{
	end_watch(jit);
	op_jit_names_drop(&jit->names);
}

/* Returns a reference to the image with the most names, if it or all together have too many. */
static struct op_jit_image *get_oversized(struct op_jits *jits)
{
	struct op_jit_image *jit, *largest = NULL;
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
	    !op_jit_image_try_get(largest))
		largest = NULL;
	pthread_mutex_unlock(&jits->lock);
	return largest;
}

static void balance(struct op_jit_image *grown)
{
	size_t bytes = op_jit_code_bytes(&grown->names.code);

	grown->balanced_bytes = op_min(grown->balanced_bytes, bytes);
	if (bytes < grown->balanced_bytes + BALANCE_EVERY_BYTES)
		return;
	grown->balanced_bytes = bytes;
	for (struct op_jit_image *jit; (jit = get_oversized(grown->jits));
	     op_image_put(&jit->image)) {
		struct op_jit_code *code = &jit->names.code;

		if (op_failed(op_jit_code_shrink(code, op_jit_code_bytes(code) / 4 * 3)))
			drop_names(jit);
		jit->balanced_bytes = op_jit_code_bytes(code);
	}
}

static void read_file(struct op_jit_image *jit, struct op_jit_file *file, const char *path,
		      uint64_t time)
{
	struct op_jit_mark marks[OP_JIT_MARKS_MAX];
	size_t n_marks = op_jit_watch_take(jit->watch, marks);
	uint64_t replaced_at = jit->process->replaced_at;
	struct op_stamp stamp;

	if (!op_stamp_of(file->fd, &stamp) ||
	    (stamp.size == file->done && stamp.mtime == jit->mtime))
		return;

	struct op_jit_reading reading = op_jit_reading_of(&stamp);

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
static bool refresh_dump(struct op_jit_image *jit, uint64_t time)
{
	const struct op_jit_process *process = jit->process;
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

static int open_perf_map(const struct op_jit_process *process, struct op_opened_file *file)
{
	const struct op_task *task = &process->task;
	struct op_open_request request = { .root = process->tmp,
					   .path = op_short_path("perf-%u.map", task->inner_tgid),
					   .no_follow = true,
					   .local_only = true,
					   .mount = task->tgid };

	return op_safe_open(&request, file);
}

static void close_watched(struct op_watched_map *map)
{
	op_jit_watch_end(op_take(map->watch));
	op_closep(&map->fd);
}

void op_jit_note_sample(struct op_image *image, uint64_t time)
{
	struct op_jit_image *jit = (struct op_jit_image *)image;
	struct op_opened_file file;

	if (!image || jit->searches == SEARCHES_MAX || time < jit->search_at ||
	    jit->process->tmp < 0 || jit->process->dump >= 0)
		return;
	jit->search_at = time + ((uint64_t)FIRST_SEARCH_NS << jit->searches++);

	struct op_watched_map map = { .fd = open_perf_map(jit->process, &file) };

	if (map.fd < 0)
		return;
	map.inode = file.stamp.inode;
	map.watch = op_jit_watch_start(&jit->jits->watcher, map.fd);
	jit->searches = SEARCHES_MAX;
	pthread_mutex_lock(&jit->jits->lock);
	jit->early = map;
	pthread_mutex_unlock(&jit->jits->lock);
}

static void open_map(struct op_jit_image *jit, const char *path)
{
	op_cleanup(close_watched) struct op_watched_map early;
	struct op_jit_file *map = &jit->names.map;
	struct op_opened_file file;

	pthread_mutex_lock(&jit->jits->lock);
	early = jit->early;
	jit->early = (struct op_watched_map){ .fd = -1 };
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
static void refresh(struct op_jit_image *jit, uint64_t time)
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

uint64_t op_image_jit_offset(struct op_image *image, uint64_t address, uint64_t time)
{
	struct op_jit_image *jit = (struct op_jit_image *)image;
	uint64_t generation = OP_JIT_AMBIGUOUS, until = time;

	if (image->ops->function != op_jit_image_function)
		return address;
	for (struct op_jit_image *at = jit; at; until = at->forked_at, at = at->parent) {
		refresh(at, until);
		balance(at);
	}
	/* An address this high leaves no room for a generation, so it gets no name. */
	if (!(address >> OP_JIT_SHIFT))
		generation = op_jit_names_generation(&jit->names, address, time);
	return address | generation << OP_JIT_SHIFT;
}

static const struct op_jit_function *function_at(const struct op_jit_image *jit, uint64_t offset)
{
	return op_jit_code_find(&jit->names.code, offset & ((1ULL << OP_JIT_SHIFT) - 1),
				(uint16_t)(offset >> OP_JIT_SHIFT));
}

bool op_jit_image_function(struct op_image *image, uint64_t offset, struct op_function *out)
{
	struct op_jit_image *jit = (struct op_jit_image *)image;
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

bool op_jit_image_code(struct op_image *image, const struct op_function *which,
		       struct op_buffer *to)
{
	const struct op_jit_image *jit = (const struct op_jit_image *)image;
	const struct op_jit_function *f = function_at(jit, which->start);

	if (!f || !f->has_code)
		return false;

	const struct op_jit_file *file = op_jit_names_file(&jit->names, f);

	/* The session could not say that this code is for another machine than the image's. */
	return (!file->machine || file->machine == image->ident.machine) &&
	       op_append_from(to, file->fd, f->name_at + f->name_size + 1, f->size);
}

void op_jit_image_close(struct op_jit_image *jit)
{
	drop_names(jit);
	close_watched(&jit->early);
}
