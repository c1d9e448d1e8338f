// SPDX-License-Identifier: GPL-2.0-or-later
/* A file is a hash of its key and contents, followed by the contents. */
#include "libop/base/cache_file.h"

#include <string.h>
#include <sys/mman.h>
#include <xxhash.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

char *op_user_cache_path(const char *name)
{
	const char *given = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");

	if (given && *given == '/')
		return op_format("%s/%s", given, name);
	return home && *home == '/' ? op_format("%s/.cache/%s", home, name) : NULL;
}

/* Opens the cache directory. Returns -1 unless it is ours and nobody else can write to it. */
static int open_directory(bool create)
{
	op_auto_free char *path =
		geteuid() ? op_user_cache_path("oprofile") : strdup("/var/cache/oprofile");
	struct stat st;

	if (!path || (create && op_failed(op_make_dirs(path, 0700))))
		return -1;

	op_auto_close int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (dir < 0 || fstat(dir, &st) < 0 || st.st_uid != geteuid() || (st.st_mode & 022))
		return -1;
	return op_take_fd(dir);
}

static uint64_t hash_of(const void *contents, size_t size, const char *key)
{
	return XXH3_64bits_withSeed(contents, size, XXH3_64bits(key, strlen(key)));
}

void op_cache_file_save(const char *name, const char *key, const struct op_buffer *contents)
{
	op_auto_close int dir = *key && !contents->failed ? open_directory(true) : -1;
	op_auto_free char *temp = op_format("%s.%d.tmp", name, getpid());

	if (dir < 0 || !temp || strchr(name, '/'))
		return;

	uint64_t hash = hash_of(contents->data, contents->size, key);
	/* There is no fsync(), since a file that a crash has damaged is made again. */
	op_auto_close int fd = openat(dir, temp, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);

	if (fd < 0 || !op_write_all(fd, &hash, sizeof(hash)) ||
	    !op_write_all(fd, contents->data, contents->size) ||
	    (unlinkat(dir, name, 0) < 0 && errno != ENOENT) || renameat(dir, temp, dir, name) < 0)
		unlinkat(dir, temp, 0);
}

bool op_cache_file_load(struct op_cache_file *file, const char *name, const char *key)
{
	op_auto_close int dir = *key ? open_directory(false) : -1;
	struct stat st;
	op_auto_close int fd = dir >= 0 ? op_open_regular(dir, name, O_NOFOLLOW, &st) : -1;

	if (fd < 0 || (size_t)st.st_size <= sizeof(uint64_t))
		return false;

	/* Mapping the file is safe, since it is our own and is never modified in place. */
	size_t size = (size_t)st.st_size;
	uint64_t *hash = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);

	if (hash == MAP_FAILED)
		return false;
	if (*hash != hash_of(hash + 1, size - sizeof(*hash), key)) {
		munmap(hash, size);
		return false;
	}
	/* The check has read every page, and the caller may need few of them. */
	madvise(hash, size, MADV_DONTNEED);
	*file = (struct op_cache_file){ .data = hash + 1, .size = size - sizeof(*hash) };
	return true;
}

void op_cache_file_deinit(struct op_cache_file *file)
{
	if (file->data)
		munmap((uint64_t *)file->data - 1, file->size + sizeof(uint64_t));
	*file = (struct op_cache_file){ 0 };
}
