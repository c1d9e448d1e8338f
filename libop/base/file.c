// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/file.h"

#include <stdarg.h>
#include <string.h>

#include "libop/base/text.h"

const char *op_format_short_path(char *path, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	vsnprintf(path, OP_SHORT_PATH_SIZE, fmt, args);
	va_end(args);
	return path;
}

bool op_is_same_file(const char *path, const struct stat *st)
{
	struct stat other;

	return path && !stat(path, &other) && other.st_dev == st->st_dev &&
	       other.st_ino == st->st_ino;
}

bool op_name_is_lost(int dir, const char *path, int fd)
{
	struct stat named, opened;

	if (fstatat(dir, path, &named, 0) < 0)
		return errno == ENOENT || errno == ENOTDIR;
	return !fstat(fd, &opened) &&
	       (named.st_dev != opened.st_dev || named.st_ino != opened.st_ino);
}

int op_open_regular(int dir, const char *path, int flags, struct stat *st)
{
	op_auto_close int handle = openat(dir, path, O_PATH | O_CLOEXEC | flags);
	struct stat own;

	if (!st)
		st = &own;
	if (handle < 0 || fstat(handle, st) < 0)
		return -1;
	if (!S_ISREG(st->st_mode)) {
		errno = S_ISDIR(st->st_mode) ? EISDIR : EINVAL;
		return -1;
	}
	/* Through the handle, so that the name cannot be swapped for a device in between. */
	int fd = open(op_short_path("/proc/self/fd/%d", handle), O_RDONLY | O_CLOEXEC | O_NONBLOCK);

	if (fd < 0 && errno == ENOENT) /* no /proc */
		fd = openat(dir, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags);
	return fd;
}

struct op_error *op_read_fd(int fd, const char *name, size_t limit, struct op_buffer *into)
{
	for (size_t start = into->size;;) {
		size_t had = into->size, step = op_max(had - start, (size_t)4096);
		char *to = op_buffer_extend(into, step);

		OP_TRY_ALLOC(to);

		ssize_t got = TEMP_FAILURE_RETRY(read(fd, to, step));

		op_buffer_cut(into, had + (got > 0 ? (size_t)got : 0));
		if (got < 0)
			return op_error_os(errno, NULL, "cannot read %s", name);
		if (!got)
			return NULL;
		if (into->size - start > limit)
			return op_error_new(EFBIG, NULL, "%s is larger than the limit of %zu bytes",
					    name, limit);
	}
}

struct op_error *op_read_file(int dir, const char *path, size_t limit, struct op_buffer *into)
{
	op_auto_close int fd = op_open_regular(dir, path, 0, NULL);

	op_buffer_cut(into, 0);
	if (fd < 0 && errno == EINVAL)
		return op_error_new(EINVAL, NULL, "%s is not a regular file", path);
	if (fd < 0)
		return op_error_os(errno, NULL, "cannot open %s", path);
	return op_read_fd(fd, path, limit, into);
}

struct op_error *op_read_proc(uint32_t id, const char *name, struct op_buffer *into)
{
	return op_read_file(AT_FDCWD, op_short_path("/proc/%u/%s", id, name), 64 << 20, into);
}

char *op_read_start(const char *path, char *text, size_t size)
{
	op_auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t got = fd < 0 ? 0 : read(fd, text, size - 1);

	text[got > 0 ? got : 0] = '\0';
	return text;
}

int64_t op_read_number(const char *path, int64_t fallback)
{
	char text[32], *end;
	int64_t value = strtoll(op_read_start(path, text, sizeof(text)), &end, 10);

	return end == text ? fallback : value;
}

bool op_write_all(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t put = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));

		if (put < 0)
			return false;
		done += (size_t)put;
	}
	return true;
}

const char *op_write_cure(int code)
{
	if (code == ENOSPC || code == EDQUOT)
		return "free some space there, or choose another place";
	if (code == EFBIG)
		return "raise the limit on file sizes ('ulimit -f')";
	if (code == EMFILE)
		return "raise the limit on open files ('ulimit -n')";
	if (code == EACCES || code == EPERM || code == EROFS || code == ENOTDIR || code == ENOENT)
		return "choose a place that you may write to";
	return NULL;
}

struct op_error *op_replace_file(int dir, const char *path, const void *data, size_t size,
				 mode_t mode)
{
	op_auto_free char *temp = op_format("%s.%d.tmp", path, getpid());

	OP_TRY_ALLOC(temp);
	unlinkat(dir, temp, 0);

	op_auto_close int fd = openat(dir, temp, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	if (fd >= 0 && op_write_all(fd, data, size) && !fdatasync(fd) &&
	    !renameat(dir, temp, dir, path))
		return NULL;

	int code = errno;

	unlinkat(dir, temp, 0);
	return op_error_os(code, op_write_cure(code), "cannot write %s", path);
}

struct op_error *op_make_dirs(const char *path, mode_t mode)
{
	op_auto_free char *part = strdup(path);
	struct stat st;

	OP_TRY_ALLOC(part);
	for (char *end = part + !!*part;; end++) {
		end = strchrnul(end, '/');

		char was = *end;

		*end = '\0';
		if (stat(part, &st) < 0 && mkdir(part, mode) < 0 && errno != EEXIST)
			return op_error_write("cannot create %s", part);
		*end = was;
		if (!was)
			return NULL;
	}
}

struct op_error *op_make_parent(const char *path)
{
	op_auto_free char *dir = strndup(path, (size_t)(op_basename(path) - path));

	OP_TRY_ALLOC(dir);
	return *dir ? op_make_dirs(dir, 0777) : NULL;
}

DIR *op_open_dir(int dir, const char *path, int flags)
{
	op_auto_close int fd = openat(dir, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC | flags);
	DIR *stream = fd < 0 ? NULL : fdopendir(fd);

	if (stream)
		fd = -1;
	return stream;
}

struct dirent *op_next_entry(DIR *dir)
{
	struct dirent *entry;

	do
		entry = readdir(dir);
	while (entry && (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")));
	return entry;
}

struct op_error *op_remove_tree(int dir, const char *path)
{
	if (!unlinkat(dir, path, 0) || errno == ENOENT)
		return NULL;

	int code = errno;
	op_auto_closedir DIR *inside = op_open_dir(dir, path, O_NOFOLLOW);

	if (!inside)
		return op_error_os(code == EISDIR ? errno : code, NULL, "cannot remove %s", path);
	for (const struct dirent *entry; (entry = op_next_entry(inside));)
		OP_TRY(op_remove_tree(dirfd(inside), entry->d_name));
	if (unlinkat(dir, path, AT_REMOVEDIR) < 0 && errno != ENOENT)
		return op_error_os(errno, NULL, "cannot remove %s", path);
	return NULL;
}
