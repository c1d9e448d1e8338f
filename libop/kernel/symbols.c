// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/kernel/symbols.h"

#include <sys/mman.h>
#include <xxhash.h>

#include "libop/base/file.h"
#include "libop/base/search.h"
#include "libop/base/text.h"

/* Increase this when the layout of the cache file changes. The file is in the host's byte order. */
#define CACHE_VERSION 2

void op_ksyms_add(struct op_ksyms *table, uint32_t offset, const char *name)
{
	if (op_failed(op_vec_push(
		    &table->all,
		    (struct op_ksym){ .offset = offset, .name = (uint32_t)table->names.size })))
		table->names.failed = true;
	op_put_string(&table->names, name);
}

OP_DEFINE_ORDER(by_offset, struct op_ksym, op_cmp(a->offset, b->offset) ?: op_cmp(a->name, b->name))

void op_ksyms_finish(struct op_ksyms *table)
{
	if (table->names.failed || !table->all.n) {
		op_ksyms_deinit(table);
		return;
	}
	op_vec_sort(&table->all, by_offset);
	op_vec_keep(symbol, &table->all,
		    symbol == table->all.v || symbol->offset != symbol[-1].offset);
}

bool op_ksyms_find(const struct op_ksyms *table, uint64_t offset, struct op_function *out)
{
	const struct op_ksym *v = table->all.v;
	size_t next = op_partition_point(i, table->all.n, v[i].offset <= offset);

	if (!next || offset >= table->end || v[next - 1].name >= table->names.size)
		return false;
	out->start = v[next - 1].offset;
	out->size =
		op_min(next < table->all.n ? v[next].offset : UINT32_MAX, table->end) - out->start;
	out->name = table->names.data + v[next - 1].name;
	return true;
}

void op_ksyms_deinit(struct op_ksyms *table)
{
	if (table->mapping) {
		munmap(table->mapping, table->mapping_size);
	} else {
		op_vec_deinit(&table->all);
		op_buffer_deinit(&table->names);
	}
	*table = (struct op_ksyms){ 0 };
}

/* In the cache file, @n symbols follow this header, and then the names. */
struct cache_header {
	uint64_t hash; /* of the instance and of all that follows */
	uint32_t n, end, entry_start, entry_end;
};

/* Opens the cache directory. Returns -1 unless it is ours and nobody else can write to it. */
static int open_cache(bool create)
{
	const char *given = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
	op_auto_free char *path = NULL;
	struct stat st;

	if (!geteuid())
		path = strdup("/var/cache/oprofile");
	else if (given && *given == '/')
		path = op_format("%s/oprofile", given);
	else if (home && *home == '/')
		path = op_format("%s/.cache/oprofile", home);
	if (!path || (create && op_failed(op_make_dirs(path, 0700))))
		return -1;

	op_auto_close int dir = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);

	if (dir < 0 || fstat(dir, &st) < 0 || st.st_uid != geteuid() || (st.st_mode & 022))
		return -1;
	return op_take_fd(dir);
}

static uint64_t hash_of(const char *file, size_t size, const char *instance)
{
	return XXH3_64bits_withSeed(file + sizeof(uint64_t), size - sizeof(uint64_t),
				    XXH3_64bits(instance, strlen(instance)) + CACHE_VERSION);
}

void op_ksyms_save(const struct op_ksyms *table, const char *name, const char *instance)
{
	struct cache_header header = { .n = (uint32_t)table->all.n,
				       .end = table->end,
				       .entry_start = table->entry_start,
				       .entry_end = table->entry_end };
	op_auto_close int dir = table->all.n && *instance ? open_cache(true) : -1;
	op_auto_free char *path = op_format("%s.names", name);
	op_auto_free char *temp = op_format("%s.%d.tmp", name, getpid());
	op_auto_buffer struct op_buffer file = { 0 };

	if (dir < 0 || !path || !temp || strchr(name, '/'))
		return;
	op_put_bytes(&file, &header, sizeof(header));
	op_put_bytes(&file, table->all.v, table->all.n * sizeof(struct op_ksym));
	op_put_bytes(&file, table->names.data, table->names.size);
	if (file.failed)
		return;
	header.hash = hash_of(file.data, file.size, instance);
	memcpy(file.data, &header, sizeof(header));

	/* There is no fsync(), since the file is of no use after a reboot. */
	op_auto_close int fd = openat(dir, temp, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0400);

	if (fd < 0 || !op_write_all(fd, file.data, file.size) ||
	    (unlinkat(dir, path, 0) < 0 && errno != ENOENT) || renameat(dir, temp, dir, path) < 0)
		unlinkat(dir, temp, 0);
}

bool op_ksyms_load(struct op_ksyms *table, const char *name, const char *instance)
{
	op_auto_close int dir = *instance ? open_cache(false) : -1;
	op_auto_free char *path = op_format("%s.names", name);
	struct stat st;
	op_auto_close int fd = dir >= 0 && path ? op_open_regular(dir, path, O_NOFOLLOW, &st) : -1;

	if (fd < 0 || (size_t)st.st_size <= sizeof(struct cache_header))
		return false;

	/* Mapping the file is safe, since it is our own and is never modified in place. */
	size_t size = (size_t)st.st_size;
	char *file = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_POPULATE, fd, 0);

	if (file == MAP_FAILED)
		return false;

	const struct cache_header *header = (const void *)file;
	size_t names_at = sizeof(*header) + header->n * sizeof(struct op_ksym);

	if (names_at >= size || file[size - 1] || header->hash != hash_of(file, size, instance)) {
		munmap(file, size);
		return false;
	}
	/* The check has read every page, and look-ups will need few of them. */
	madvise(file, size, MADV_DONTNEED);
	*table = (struct op_ksyms){ .all = { .v = (void *)(header + 1), .n = header->n },
				    .names = { .data = file + names_at, .size = size - names_at },
				    .end = header->end,
				    .entry_start = header->entry_start,
				    .entry_end = header->entry_end,
				    .mapping = file,
				    .mapping_size = size };
	return true;
}
