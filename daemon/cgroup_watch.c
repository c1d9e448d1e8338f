// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/cgroup_watch.h"

#include <sys/inotify.h>

#include "libop/base/cgroup.h"
#include "libop/base/clock.h"
#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/control/packet.h"
#include "libop/profile/cgroup_gap.h"

#define RETRY_EVERY_NS OP_NS_PER_S
#define USAGE_KEY "usage_usec "

enum {
	ROUNDS_MAX = 8 /* of one check, however fast groups come and go */
};

static const char *prefix(const struct op_cgroup_watch *watch, size_t length, char path[PATH_MAX])
{
	snprintf(path, PATH_MAX, "%.*s", (int)length, watch->path);
	return path;
}

static const char *child_name(const struct op_cgroup_watch *watch,
			      const struct op_cgroup_level *level, size_t *length)
{
	const char *name = watch->path + level->length + 1;

	*length = strcspn(name, "/");
	return name;
}

/* A group's ID is the inode number of its directory. Returns 0 if there is none. */
static uint64_t id_at(int dir, const char *path)
{
	struct stat st;

	return fstatat(dir, path, &st, AT_EMPTY_PATH) < 0 ? 0 : st.st_ino;
}

/* Each directory is watched before its child is looked at, so that no change falls in between. */
static void renew_watches(struct op_cgroup_watch *watch)
{
	char path[PATH_MAX];
	size_t length;

	op_vec_each(level, &watch->levels) {
		int now = inotify_add_watch(watch->fd, prefix(watch, level->length, path),
					    IN_CREATE | IN_DELETE | IN_ONLYDIR);

		if (level->watch >= 0 && level->watch != now)
			inotify_rm_watch(watch->fd, level->watch);
		if (level->watch != now)
			level->owed = 0;
		level->watch = now;
		child_name(watch, level, &length);

		uint64_t child = id_at(AT_FDCWD, prefix(watch, level->length + 1 + length, path));

		level->owed += child && child != level->child;
		level->child = child ?: level->child;
	}
}

/* Returns whether the path has changed. Counts in *@missed the groups that were never seen. */
static bool read_changes(struct op_cgroup_watch *watch, uint64_t *missed)
{
	char events[4096] __attribute__((aligned(__alignof__(struct inotify_event))));
	const struct inotify_event *event;
	bool changed = false;
	size_t length;

	for (ssize_t size; (size = read(watch->fd, events, sizeof(events))) > 0;) {
		for (char *at = events; at < events + size; at += sizeof(*event) + event->len) {
			event = (const struct inotify_event *)at;
			changed |= event->mask & IN_Q_OVERFLOW;
			op_vec_each(level, &watch->levels) {
				const char *name = child_name(watch, level, &length);

				if (event->wd != level->watch || !event->len ||
				    strncmp(event->name, name, length) != 0 || event->name[length])
					continue;
				changed = true;
				if (event->mask & IN_DELETE && level->owed)
					level->owed--;
				else if (event->mask & IN_DELETE)
					++*missed;
			}
		}
	}
	return changed;
}

struct op_error *op_cgroup_watch_start(struct op_cgroup_watch *watch, const char *path,
				       const struct op_notices *notices)
{
	char dir[PATH_MAX];

	if (!path)
		return NULL;
	watch->path = path;
	watch->notices = notices;
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
		struct op_cgroup_level level = { .length = (size_t)(slash - path), .watch = -1 };

		if (op_is_cgroup(prefix(watch, level.length, dir)))
			OP_TRY(op_vec_push(&watch->levels, level));
	}
	watch->fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	renew_watches(watch);
	watch->id = id_at(AT_FDCWD, path);
	if (watch->levels.n && watch->levels.v[watch->levels.n - 1].watch < 0)
		op_warnf(notices, ENOSPC, "raise the sysctls fs.inotify.max_user_*",
			 "a restart of %s may be noticed a tenth of a second late", path);
	return NULL;
}

void op_cgroup_watch_deinit(struct op_cgroup_watch *watch)
{
	op_closep(&watch->fd);
	op_vec_deinit(&watch->levels);
}

/* The CPU time of a group and those below it, which the kernel counts without any controller. */
static uint64_t used_ns(int dir)
{
	char text[64];

	op_read_start(op_short_path("/proc/self/fd/%d/cpu.stat", dir), text, sizeof(text));
	return op_starts_with(text, USAGE_KEY) ?
		       strtoull(text + strlen(USAGE_KEY), NULL, 10) * 1000 :
		       0;
}

/* Returns the CPU time that the group has newly used while it was not followed. */
static uint64_t follow(struct op_cgroup_watch *watch, struct op_source *source)
{
	op_auto_close int dir = open(watch->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	uint64_t id = dir < 0 ? 0 : id_at(dir, ""), now = op_clock_ns(CLOCK_MONOTONIC);

	if (!id && errno == ENOENT)
		watch->state = OP_CGROUP_GONE;
	if (!id || (id == watch->id && watch->state == OP_CGROUP_FOLLOWED))
		return 0;

	bool is_new = id != watch->id;

	if (is_new || now >= watch->retry_at) {
		struct op_error *err = source->ops->follow_cgroup(source, dir);

		watch->state = err ? OP_CGROUP_REFUSED : OP_CGROUP_FOLLOWED;
		watch->retry_at = now + RETRY_EVERY_NS;
		op_warn(is_new ? watch->notices : NULL,
			op_error_wrap(err, "%s was made again, and is not sampled", watch->path));
	}

	uint64_t before = is_new ? 0 : watch->used_ns;

	watch->id = id;
	watch->used_ns = op_max(used_ns(dir), before);
	return watch->used_ns - before;
}

void op_cgroup_watch_check(struct op_cgroup_watch *watch, struct op_source *source,
			   struct op_queue *queue)
{
	uint64_t missed = 0;

	if (!watch->path)
		return;
	for (int round = 0; round < ROUNDS_MAX && read_changes(watch, &missed); round++)
		renew_watches(watch);

	uint64_t gap_ns = follow(watch, source);

	if (!queue)
		return;
	op_queue_count(queue, OP_STAT_CGROUP_GAP_NS, gap_ns);
	op_queue_count(queue, OP_STAT_CGROUPS_MISSED, missed);
	watch->unsampled.n[OP_STAT_CGROUP_GAP_NS] += gap_ns;
	watch->unsampled.n[OP_STAT_CGROUPS_MISSED] += missed;
}

static bool is_empty(const char *path)
{
	op_auto_free char *events = op_format("%s/cgroup.events", path);
	char text[64];

	return events && op_starts_with(op_read_start(events, text, sizeof(text)), "populated 0");
}

void op_cgroup_watch_put(struct op_buffer *to, const struct op_cgroup_watch *watch)
{
	if (watch->path)
		op_put_format(to, "cgroup %s\n",
			      watch->state == OP_CGROUP_GONE	? "gone" :
			      watch->state == OP_CGROUP_REFUSED ? "refused" :
			      is_empty(watch->path)		? "empty" :
								  "running");
}

void op_cgroup_watch_warn(const struct op_cgroup_watch *watch, int client)
{
	struct op_error *gap = op_cgroup_gap_warning(&watch->unsampled);

	if (gap)
		op_reply_send(client, OP_REPLY_WARNING, gap->message, gap->cure);
	op_error_destroy(gap);
	if (watch->state == OP_CGROUP_GONE)
		op_reply_send(client, OP_REPLY_WARNING,
			      "the cgroup was removed during the recording, and was not made again",
			      "the profile ends at its removal");
}
