// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/settings/trust.h"

#include <grp.h>
#include <limits.h>
#include <pwd.h>
#include <string.h>
#include <sys/xattr.h>

#include "libop/base/file.h"

#define LINKS_MAX 40

static bool owner_trusted(const struct stat *st)
{
	return !st->st_uid || st->st_uid == geteuid();
}

/* Where each user has a private group, the usual umask lets that group write, which is safe. */
static bool group_is_private(int fd, const struct stat *st)
{
	if (!geteuid() || st->st_gid != getegid() ||
	    fgetxattr(fd, "system.posix_acl_access", NULL, 0) >= 0)
		return false;

	const struct passwd *user = getpwuid(geteuid());
	const struct group *group = getgrgid(st->st_gid);

	return user && group && !group->gr_mem[0] && !strcmp(user->pw_name, group->gr_name);
}

struct op_error *op_check_trusted(int fd, const char *path)
{
	struct stat st;

	if (fstat(fd, &st) < 0)
		return op_error_os(errno, NULL, "cannot examine %s", path);
	if (!owner_trusted(&st))
		return op_error_new(EPERM, "use one of your own, or take it over with chown",
				    "refusing %s: it belongs to another user (uid %u)", path,
				    st.st_uid);
	if ((st.st_mode & S_IWOTH) || ((st.st_mode & S_IWGRP) && !group_is_private(fd, &st)))
		return op_error_new(EPERM, "use another, or close it with 'chmod go-w'",
				    "refusing %s: other users can write to it", path);
	return NULL;
}

struct op_error *op_check_not_link(int dir, const char *dir_path, const char *name)
{
	struct stat st;

	if (fstatat(dir, name, &st, AT_SYMLINK_NOFOLLOW) < 0)
		return NULL;
	if (S_ISLNK(st.st_mode))
		return op_error_new(EPERM, "remove it", "refusing %s/%s: it is a symbolic link",
				    dir_path, name);
	if (S_ISREG(st.st_mode) && st.st_nlink > 1)
		return op_error_new(EPERM, "remove it, or replace it by a copy",
				    "refusing %s/%s: it is a hard link", dir_path, name);
	return NULL;
}

struct path_walk {
	const char *shown;
	mode_t create;
	int links;
};

static op_must_check struct op_error *walk_path(struct path_walk *w, int *at, const char *path,
						bool is_last);

static op_must_check struct op_error *follow_link(struct path_walk *w, int *at, int link,
						  const char *name, bool last)
{
	op_auto_free char *target = calloc(1, PATH_MAX + 1);

	OP_TRY_ALLOC(target);
	if (++w->links > LINKS_MAX)
		return op_error_os(ELOOP, NULL, "cannot open %s", w->shown);
	if (readlinkat(link, "", target, PATH_MAX) < 0)
		return op_error_os(errno, NULL, "cannot read the link %s in %s", name, w->shown);
	return walk_path(w, at, target, last);
}

static op_must_check struct op_error *open_component(struct path_walk *w, int *at, const char *name,
						     bool last)
{
	op_auto_close int next = openat(*at, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	struct stat st;

	if (next < 0 && errno == ENOENT && w->create) {
		if (mkdirat(*at, name, last ? w->create : 0755) < 0 && errno != EEXIST)
			return op_error_write("cannot create %s", w->shown);
		next = openat(*at, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	}
	if (next < 0 || fstat(next, &st) < 0)
		return op_error_write("cannot open %s", w->shown);
	if (S_ISLNK(st.st_mode) && !owner_trusted(&st))
		return op_error_new(EPERM, "remove the link, or give the real path",
				    "refusing %s: '%s' is a symbolic link of another user (uid %u)",
				    w->shown, name, st.st_uid);
	if (S_ISLNK(st.st_mode))
		return follow_link(w, at, next, name, last);
	if (!S_ISDIR(st.st_mode))
		return op_error_new(ENOTDIR, "choose another place",
				    "cannot open %s: '%s' is not a directory", w->shown, name);
	op_closep(at);
	*at = op_take_fd(next);
	return NULL;
}

/* Advances the descriptor *@at along @path. @is_last says that no component follows @path. */
static op_must_check struct op_error *walk_path(struct path_walk *w, int *at, const char *path,
						bool is_last)
{
	op_auto_free char *copy = strdup(path);
	char *rest;

	OP_TRY_ALLOC(copy);
	if (*path == '/')
		OP_TRY(open_component(w, at, "/", false));
	for (const char *name = strtok_r(copy, "/", &rest), *next; name; name = next) {
		next = strtok_r(NULL, "/", &rest);
		OP_TRY(open_component(w, at, name, is_last && !next));
	}
	return NULL;
}

struct op_error *op_open_trusted_dir(const char *path, mode_t create, int *fd)
{
	struct path_walk w = { .shown = path, .create = create };
	op_auto_close int at = AT_FDCWD;

	OP_TRY(walk_path(&w, &at, path, true));

	op_auto_close int dir = openat(at, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (dir < 0)
		return op_error_write("cannot open %s", path);
	OP_TRY(op_check_trusted(dir, path));
	*fd = op_take_fd(dir);
	return NULL;
}
