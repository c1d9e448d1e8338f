// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/write/cgroups.h"

#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/resource.h>

#include "libop/base/cgroup.h"
#include "libop/base/file.h"
#include "libop/base/map.h"
#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/base/thread.h"
#include "libop/base/vec.h"

#define WALK_EVERY_NS OP_NS_PER_S
/* A path that was removed is kept for at least this long, unless memory is short. */
#define SWEEP_EVERY_NS (60 * OP_NS_PER_S)
#define FILEID_KERNFS 0xfe

enum {
	BYTES_MAX = 2 << 20,
	WATCHES_MAX = 4096, /* the limit is shared with the user's other programs */
};

struct known_cgroup {
	int watch; /* or -1 */
	bool gone; /* the last sweep did not find it */
	char path[]; /* below the mount, with "" for its root */
};

struct op_cgroups {
	char *mount; /* NULL if there is none */
	int inotify, stop;
	pthread_t thread;
	bool started;
	uint64_t walked_at; /* when a look-up last walked the whole hierarchy */

	pthread_mutex_t lock; /* for the rest */
	struct op_map by_id, by_watch;
	size_t bytes;
	uint64_t swept_at;
};

static size_t size_for(const char *path)
{
	return sizeof(struct known_cgroup) + strlen(path) + 1;
}

/* Returns the ID of the cgroup at @path, which is the inode number of its directory; or 0. */
static uint64_t id_at(const struct op_cgroups *c, const char *path)
{
	op_auto_free char *dir = op_format("%s%s", c->mount, path);
	struct stat st;

	return dir && !op_starts_with(path, "/..") && !stat(dir, &st) ? st.st_ino : 0;
}

/* The caller holds the lock. */
static void sweep(struct op_cgroups *c)
{
	op_auto_vec OP_VEC(uint64_t) dropped = { 0 };

	op_map_each(slot, &c->by_id) {
		struct known_cgroup *known = slot->value;

		if (known->gone) {
			op_ignore_error(op_vec_push(&dropped, slot->key));
			continue;
		}
		known->gone = id_at(c, known->path) != slot->key;
		if (known->gone && known->watch >= 0) {
			inotify_rm_watch(c->inotify, known->watch);
			op_map_remove(&c->by_watch, (uint64_t)known->watch);
		}
	}
	op_vec_each(id, &dropped) {
		op_auto_free struct known_cgroup *known = op_map_remove(&c->by_id, *id);

		c->bytes -= size_for(known->path);
	}
	c->swept_at = op_clock_ns(CLOCK_MONOTONIC);
}

/* The caller holds the lock. */
static struct known_cgroup *insert(struct op_cgroups *c, uint64_t id, const char *path)
{
	bool crowded = c->bytes > BYTES_MAX / 2 || c->by_watch.n >= WATCHES_MAX;

	if (op_clock_ns(CLOCK_MONOTONIC) - c->swept_at > (crowded ? OP_NS_PER_S : SWEEP_EVERY_NS))
		sweep(c);

	op_auto_free struct known_cgroup *known =
		c->bytes < BYTES_MAX ? malloc(size_for(path)) : NULL;

	if (!known || op_failed(op_map_set(&c->by_id, id, known)))
		return NULL;
	*known = (struct known_cgroup){ .watch = -1 };
	memcpy(known->path, path, strlen(path) + 1);
	c->bytes += size_for(path);
	return op_take(known);
}

/* Remembers @path, and watches @dir for new cgroups unless that is NULL. */
static void add(struct op_cgroups *c, uint64_t id, const char *path, const char *dir)
{
	pthread_mutex_lock(&c->lock);

	struct known_cgroup *known = op_map_get(&c->by_id, id) ?: insert(c, id, path);

	if (known && !known->gone && known->watch < 0 && dir && c->by_watch.n < WATCHES_MAX) {
		int watch = inotify_add_watch(c->inotify, dir, IN_CREATE | IN_ONLYDIR);

		if (watch >= 0 && !op_map_get(&c->by_watch, (uint64_t)watch) &&
		    !op_failed(op_map_set(&c->by_watch, (uint64_t)watch, known)))
			known->watch = watch;
	}
	pthread_mutex_unlock(&c->lock);
}

static op_must_check struct op_error *add_and_watch(void *data, const char *dir, uint64_t id)
{
	struct op_cgroups *c = data;

	add(c, id, dir + strlen(c->mount), dir);
	return NULL;
}

static void add_tree(struct op_cgroups *c, const char *top)
{
	op_ignore_error(op_walk_cgroups(top, add_and_watch, c));
}

static void handle_event(struct op_cgroups *c, const struct inotify_event *event)
{
	if (event->mask & IN_Q_OVERFLOW)
		add_tree(c, c->mount);
	if (!(event->mask & IN_CREATE))
		return;
	pthread_mutex_lock(&c->lock);

	const struct known_cgroup *parent = op_map_get(&c->by_watch, (uint64_t)event->wd);
	op_auto_free char *dir =
		parent ? op_format("%s%s/%s", c->mount, parent->path, event->name) : NULL;

	pthread_mutex_unlock(&c->lock);
	if (dir)
		add_tree(c, dir);
}

static void *follow(void *data)
{
	struct op_cgroups *c = data;
	struct pollfd fds[] = { { .fd = c->inotify, .events = POLLIN },
				{ .fd = c->stop, .events = POLLIN } };
	_Alignas(struct inotify_event) char events[4096];

	/* It races with the programs that it watches, so root gives it a head start. */
	setpriority(PRIO_PROCESS, (id_t)gettid(), -10);
	add_tree(c, c->mount);
	while (TEMP_FAILURE_RETRY(poll(fds, OP_ARRAY_SIZE(fds), -1)) > 0 && !fds[1].revents) {
		ssize_t size = read(c->inotify, events, sizeof(events));

		for (ssize_t at = 0; at < size;) {
			const struct inotify_event *event = (const void *)(events + at);

			handle_event(c, event);
			at += (ssize_t)(sizeof(*event) + event->len);
		}
	}
	return NULL;
}

/*
 * In a cgroup namespace, the host's hierarchy may be mounted as well as the namespace's part of it.
 * The root of such a mount is shown as "/.." for each level that it lies higher.
 */
static char *find_widest_mount(void)
{
	op_auto_buffer struct op_buffer text = { 0 };
	const char *best = NULL;
	size_t highest = 0;

	op_ignore_error(op_read_proc((uint32_t)getpid(), "mountinfo", &text));
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		if (!strstr(line, " - cgroup2 "))
			continue;
		for (int skipped = 0; skipped < 3; skipped++)
			strsep(&line, " ");

		const char *root = strsep(&line, " "), *dir = strsep(&line, " ");

		if (dir && op_ends_with(root, "/..") && strlen(root) > highest &&
		    op_is_cgroup(dir)) {
			highest = strlen(root);
			best = dir;
		}
	}
	return best ? strdup(best) : op_find_cgroup("/");
}

struct op_error *op_cgroups_create(struct op_cgroups **out)
{
	struct op_cgroups *c = *out = malloc(sizeof(*c));

	OP_TRY_ALLOC(c);
	*c = (struct op_cgroups){ .mount = find_widest_mount(),
				  .lock = PTHREAD_MUTEX_INITIALIZER,
				  .swept_at = op_clock_ns(CLOCK_MONOTONIC) };
	c->inotify = c->mount ? inotify_init1(IN_CLOEXEC | IN_NONBLOCK) : -1;
	c->stop = c->inotify < 0 ? -1 : eventfd(0, EFD_CLOEXEC);
	c->started = c->stop >= 0 && op_thread_start(&c->thread, follow, c);
	return NULL;
}

void op_cgroups_destroy(struct op_cgroups *c)
{
	if (!c)
		return;
	if (c->started) {
		eventfd_write(c->stop, 1);
		pthread_join(c->thread, NULL);
	}
	op_closep(&c->inotify);
	op_closep(&c->stop);
	op_map_each(slot, &c->by_id)
		free(slot->value);
	op_map_deinit(&c->by_id);
	op_map_deinit(&c->by_watch);
	free(c->mount);
	free(c);
}

/* Whether @tid is in the cgroup @id, which may lie outside the mount. Only root can tell. */
static bool has_thread(const struct op_cgroups *c, uint64_t id, uint32_t tid)
{
	union {
		struct file_handle handle;
		char room[sizeof(struct file_handle) + sizeof(uint64_t)];
	} key = { .handle = { .handle_bytes = sizeof(id), .handle_type = FILEID_KERNFS } };

	memcpy(key.room + offsetof(struct file_handle, f_handle), &id, sizeof(id));

	op_auto_close int mount = open(c->mount, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	op_auto_close int dir = open_by_handle_at(mount, &key.handle, O_PATH | O_CLOEXEC);
	op_auto_buffer struct op_buffer list = { 0 };

	if (dir < 0 || op_failed(op_read_file(dir, "cgroup.threads", BYTES_MAX, &list)))
		return false;
	for (char *rest = list.data, *line; (line = strsep(&rest, "\n"));)
		if (strtoul(line, NULL, 10) == tid)
			return true;
	return false;
}

/* The thread may have moved since its sample, so its path counts only if it is that of @id. */
static void add_from_task(struct op_cgroups *c, uint64_t id, uint32_t tid)
{
	op_auto_buffer struct op_buffer text = { 0 };

	if (!tid || op_failed(op_read_proc(tid, "cgroup", &text)))
		return;
	for (char *rest = text.data, *line; (line = strsep(&rest, "\n"));) {
		if (!op_starts_with(line, "0::"))
			continue;

		const char *path = strcmp(line, "0::/") != 0 ? line + strlen("0::") : "";

		if (op_starts_with(path, "/..") ? has_thread(c, id, tid) : id_at(c, path) == id)
			add(c, id, path, NULL);
	}
}

static bool look_up(struct op_cgroups *c, uint64_t id, char *path)
{
	pthread_mutex_lock(&c->lock);

	const struct known_cgroup *known = op_map_get(&c->by_id, id);

	snprintf(path, PATH_MAX, "%s", !known ? "" : *known->path ? known->path : "/");
	pthread_mutex_unlock(&c->lock);
	return *path;
}

const char *op_cgroup_path(struct op_cgroups *c, uint64_t id, uint32_t tid, char path[PATH_MAX])
{
	*path = '\0';
	if (!id || !c->mount || look_up(c, id, path))
		return path;
	/* The walk comes first, because a mount may show more of the path than a namespace does. */
	if (op_clock_ns(CLOCK_MONOTONIC) - c->walked_at >= WALK_EVERY_NS) {
		add_tree(c, c->mount);
		c->walked_at = op_clock_ns(CLOCK_MONOTONIC);
	}
	if (!look_up(c, id, path))
		add_from_task(c, id, tid);
	look_up(c, id, path);
	return path;
}
