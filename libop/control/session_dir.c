// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/control/session_dir.h"

#include <grp.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/control/protocol.h"
#include "libop/settings/daemonrc.h"
#include "libop/settings/paths.h"
#include "libop/settings/trust.h"

#define READERS_GROUP "oprofile"
/* A session is renamed to this before it is deleted, so that no reader finds half of one. */
#define DISCARDED_NAME ".discarded"

static op_must_check struct op_error *open_subdir(int dir, const char *dir_path, const char *name,
						  int *fd)
{
	op_auto_free char *path = op_format("%s/%s", dir_path, name);

	OP_TRY_ALLOC(path);
	OP_TRY(op_check_not_link(dir, dir_path, name));
	*fd = openat(dir, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	if (*fd < 0)
		return op_error_write("cannot open %s", path);
	return op_check_trusted(*fd, path);
}

static op_must_check struct op_error *check_samples(const struct op_session *s)
{
	op_auto_free char *path = op_format("%s/" OP_SAMPLES_NAME, s->path);
	op_auto_close int current = -1;

	OP_TRY_ALLOC(path);
	if (faccessat(s->samples, ".", W_OK, AT_EACCESS) < 0)
		return op_error_write("cannot write to %s", path);
	OP_TRY(op_check_not_link(s->samples, path, OP_LOG_NAME));
	OP_TRY(op_check_not_link(s->samples, path, OP_OPERF_LOG_NAME));
	return op_error_except(open_subdir(s->samples, path, s->name, &current), ENOENT);
}

static op_must_check struct op_error *open_dirs(struct op_session *s)
{
	static const char *const written[] = { OP_LOCK_NAME, OP_SOCKET_NAME, "complete_dump" };
	/*
	 * The system directory holds both private and shared sessions over time, so it stays open
	 * and the mode of samples/ protects them.
	 */
	bool public = !strcmp(s->path, OP_SYSTEM_SESSION_DIR) || s->group != (gid_t)-1;

	OP_TRY(op_open_trusted_dir(s->path, public ? 0755 : 0700, &s->dir));
	if (faccessat(s->dir, ".", W_OK, AT_EACCESS) < 0)
		return op_error_os(errno, "choose another place with --session-dir",
				   "cannot write to %s", s->path);
	for (size_t i = 0; i < OP_ARRAY_SIZE(written); i++)
		OP_TRY(op_check_not_link(s->dir, s->path, written[i]));
	if (mkdirat(s->dir, OP_SAMPLES_NAME, 0700) < 0 && errno != EEXIST)
		return op_error_write("cannot create %s/" OP_SAMPLES_NAME, s->path);
	OP_TRY(open_subdir(s->dir, s->path, OP_SAMPLES_NAME, &s->samples));
	return check_samples(s);
}

struct op_error *op_session_open(struct op_session *s, const char *path, bool system_wide)
{
	*s = OP_SESSION_INIT;
	s->dir_mode = 0700;
	s->file_mode = 0600;
	s->group = (gid_t)-1;
	if (system_wide && !geteuid()) {
		const struct group *readers = getgrnam(READERS_GROUP);

		s->group = readers ? readers->gr_gid : getegid();
		s->dir_mode = S_ISGID | 0750;
		s->file_mode = 0640;
	}
	OP_TRY(path ? op_absolute_path(path, &s->path) : op_default_session_dir(&s->path));

	struct op_error *err = open_dirs(s);

	if (err)
		op_session_close(s);
	return err;
}

void op_session_close(struct op_session *s)
{
	op_session_unlock(s);
	op_closep(&s->samples);
	op_closep(&s->dir);
	free(s->path);
	*s = OP_SESSION_INIT;
}

static bool set_readers(const struct op_session *s, int dir)
{
	struct stat st;

	if (fstat(dir, &st) < 0)
		return false;
	if (s->group != (gid_t)-1)
		return (st.st_gid == s->group || !fchown(dir, (uid_t)-1, s->group)) &&
		       !fchmod(dir, s->dir_mode);

	/* Let the group keep its access to the system-wide sessions that are already there. */
	mode_t allowed = st.st_mode & S_ISGID && !geteuid() ? S_ISGID | 0750 : s->dir_mode;

	return !(st.st_mode & 077 & ~allowed) || !fchmod(dir, st.st_mode & allowed);
}

static op_must_check struct op_error *set_permissions(const struct op_session *s)
{
	op_auto_close int current =
		openat(s->samples, s->name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (set_readers(s, s->samples) && (current < 0 || set_readers(s, current)))
		return NULL;
	return op_error_os(errno, "choose another place with --session-dir",
			   "cannot set who may read %s/" OP_SAMPLES_NAME, s->path);
}

static long lock_owner(int lock)
{
	char text[24] = "";

	return pread(lock, text, sizeof(text) - 1, 0) > 0 ? strtol(text, NULL, 10) : 0;
}

/* Sets s->lock, unless the last holder unlinked the file before unlocking it. Then try again. */
static op_must_check struct op_error *try_lock(struct op_session *s)
{
	op_auto_close int fd = openat(s->dir, OP_LOCK_NAME,
				      O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, s->file_mode);
	struct stat st;

	if (fd >= 0 && !flock(fd, LOCK_EX | LOCK_NB) && !fstat(fd, &st)) {
		if (st.st_nlink)
			s->lock = op_take_fd(fd);
		return NULL;
	}
	if (errno == EWOULDBLOCK)
		return op_error_new(
			EBUSY,
			"use another --session-dir, or give this one to 'opcontrol --shutdown'",
			"a daemon is already running in %s (pid %ld)", s->path, lock_owner(fd));
	return op_error_write("cannot lock %s/" OP_LOCK_NAME, s->path);
}

static op_must_check struct op_error *write_pid(const struct op_session *s)
{
	if (ftruncate(s->lock, 0) < 0 || dprintf(s->lock, "%d", getpid()) < 0)
		return op_error_write("cannot write %s/" OP_LOCK_NAME, s->path);
	return NULL;
}

static void remove_leftovers(const struct op_session *s)
{
	unlinkat(s->dir, OP_SOCKET_NAME, 0);
	unlinkat(s->dir, OP_RUNNING_NAME, 0);
}

struct op_error *op_session_lock(struct op_session *s, const struct op_notices *notices)
{
	while (s->lock < 0)
		OP_TRY(try_lock(s));

	long stale = lock_owner(s->lock);

	if (stale)
		op_warnf(notices, ESRCH, "what it had committed is kept",
			 "removed the stale lock of a dead daemon (pid %ld) in %s", stale, s->path);
	remove_leftovers(s);

	struct op_error *err = set_permissions(s);

	if (err) {
		op_session_unlock(s);
		return err;
	}
	/* The pid is only informative, and a full disk must not prevent --reset. */
	op_warn(notices, write_pid(s));
	return NULL;
}

void op_session_publish(const struct op_session *s, const struct op_settings *settings)
{
	op_auto_buffer struct op_buffer text = { 0 };

	if (op_failed(op_daemonrc_format(settings, &text)))
		return;

	op_auto_close int fd = openat(s->dir, OP_RUNNING_NAME,
				      O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, s->file_mode);

	if (fd >= 0 && !op_write_all(fd, text.data, text.size))
		unlinkat(s->dir, OP_RUNNING_NAME, 0);
}

void op_session_unlock(struct op_session *s)
{
	if (s->lock < 0)
		return;
	/* If the lock was deleted, these names may belong to another daemon by now. */
	if (!op_name_is_lost(s->dir, OP_LOCK_NAME, s->lock) ||
	    faccessat(s->dir, OP_LOCK_NAME, F_OK, AT_EACCESS) < 0) {
		remove_leftovers(s);
		unlinkat(s->dir, OP_LOCK_NAME, 0);
	}
	op_closep(&s->lock);
}

enum op_session_state op_session_state(const struct op_session *s)
{
	if (op_name_is_lost(s->dir, OP_SAMPLES_NAME, s->samples))
		return OP_SESSION_DELETED;
	if (op_name_is_lost(s->dir, OP_LOCK_NAME, s->lock) ||
	    (faccessat(s->dir, OP_SOCKET_NAME, F_OK, AT_EACCESS) < 0 && errno == ENOENT))
		return OP_SESSION_UNLOCKED;
	return op_name_is_lost(AT_FDCWD, s->path, s->dir) ? OP_SESSION_MOVED : OP_SESSION_IN_PLACE;
}

struct op_error *op_session_explain(const struct op_session *s, enum op_session_state state,
				    const char *cure)
{
	op_auto_free char *now = realpath(op_short_path("/proc/self/fd/%d", s->dir), NULL);

	if (state == OP_SESSION_MOVED)
		return op_error_new(ESTALE, cure, "the session directory %s was renamed to %s",
				    s->path, now ?: "a place that cannot be reached");
	if (!now)
		return op_error_new(ESTALE, cure, "the session directory %s was deleted", s->path);
	return op_error_new(ESTALE, cure, "%s in the session directory %s was deleted or renamed",
			    state == OP_SESSION_DELETED ? OP_SAMPLES_NAME "/" :
							  "the lock or the socket",
			    s->path);
}

static op_must_check struct op_error *discard(const struct op_session *s, const char *name)
{
	struct op_error *err = op_remove_tree(s->samples, DISCARDED_NAME);
	bool renamed = !err && !renameat(s->samples, name, s->samples, DISCARDED_NAME);

	err = err ?: op_remove_tree(s->samples, renamed ? DISCARDED_NAME : name);
	return op_error_wrap(err, "cannot delete %s/" OP_SAMPLES_NAME "/%s", s->path, name);
}

struct op_error *op_session_reset(const struct op_session *s)
{
	return discard(s, s->name);
}

static bool exists(const struct op_session *s, const char *name)
{
	struct stat st;

	return !fstatat(s->samples, name, &st, AT_SYMLINK_NOFOLLOW);
}

struct op_error *op_session_check_name(const char *name)
{
	if (!*name || *name == '.' || strchr(name, '/') || strlen(name) > NAME_MAX ||
	    !op_is_printable(name, NULL))
		return op_error_new(EINVAL, "use a plain name, with no '/' and no '.' in front",
				    "cannot save a session as '%s'", name);
	if (!strcmp(name, OP_CURRENT_NAME) || !strcmp(name, OP_LOG_NAME) ||
	    !strcmp(name, OP_OPERF_LOG_NAME))
		return op_error_new(EINVAL, "choose another", "the name '%s' is reserved", name);
	return NULL;
}

struct op_error *op_session_choose(struct op_session *s, const char *name, bool append)
{
	OP_TRY(op_session_check_name(name));
	if (!strcmp(name, OP_PREVIOUS_NAME) && !(append && exists(s, name)))
		return op_error_new(EINVAL, "choose another name",
				    "the next run would replace a session named '%s'", name);
	if (!append && exists(s, name))
		return op_error_new(EEXIST, "choose another name, or add to it with --append",
				    "session %s/" OP_SAMPLES_NAME "/%s already exists", s->path,
				    name);
	s->name = name;
	return check_samples(s);
}

struct op_error *op_session_save(const struct op_session *s, const char *name)
{
	OP_TRY(op_session_check_name(name));
	if (exists(s, name))
		return op_error_new(EEXIST, "choose another name, or remove that one",
				    "session %s/" OP_SAMPLES_NAME "/%s already exists", s->path,
				    name);
	if (renameat(s->samples, s->name, s->samples, name) < 0 && errno != ENOENT)
		return op_error_write("cannot save %s/" OP_SAMPLES_NAME "/%s", s->path, name);
	return NULL;
}

struct op_error *op_session_rotate(const struct op_session *s)
{
	if (!exists(s, s->name))
		return NULL;
	OP_TRY(discard(s, OP_PREVIOUS_NAME));
	return op_session_save(s, OP_PREVIOUS_NAME);
}
