// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/probe/ldcache.h"

#include <limits.h>
#include <string.h>

enum {
	OLD_ENTRY_SIZE = 12,
	ENTRY_SIZE = 24,
	HEADER_REST = 24 /* the size of the header after the count of entries */
};

static bool take_magic(struct op_reader *r, const char *magic, size_t size)
{
	struct op_reader ahead = *r;
	const void *bytes = op_read_bytes(&ahead, size);

	if (!bytes || memcmp(bytes, magic, size) != 0)
		return false;
	*r = ahead;
	return true;
}

struct op_ldcache op_ldcache_of(const void *data, size_t size)
{
	static const char old[] = "ld.so-1.7.0", current[] = "glibc-ld.so.cache1.1";
	struct op_reader r = op_reader_of(data, size);
	struct op_ldcache cache = { 0 };

	/* Before glibc 2.32, a table in the older format comes first. */
	if (take_magic(&r, old, sizeof(old))) {
		op_read_bytes(&r, (uint64_t)op_read_u32(&r) * OLD_ENTRY_SIZE);
		op_read_bytes(&r, -r.off % 8); /* padding */
	}
	/* The offsets of strings count from the new header. */
	r = cache.strings = op_read_part(&r, op_reader_left(&r));
	if (take_magic(&r, current, sizeof(current) - 1)) {
		uint64_t n = op_read_u32(&r);

		op_read_bytes(&r, HEADER_REST);
		cache.entries = op_read_part(&r, n * ENTRY_SIZE);
	}
	return cache;
}

static const char *string_at(struct op_ldcache *cache, uint32_t at)
{
	op_reader_seek(&cache->strings, at);

	size_t left = op_reader_left(&cache->strings);
	struct op_reader part = op_read_part(&cache->strings, left < PATH_MAX ? left : PATH_MAX);
	const char *text = op_read_string(&part);

	cache->strings.failed |= part.failed;
	return text;
}

bool op_ldcache_next(struct op_ldcache *cache, struct op_ldcache_entry *out)
{
	/* Skip the flags, which name the architecture. The library's ELF header is checked instead. */
	op_read_bytes(&cache->entries, 4);
	out->name = string_at(cache, op_read_u32(&cache->entries));
	out->path = string_at(cache, op_read_u32(&cache->entries));
	op_read_bytes(&cache->entries, 4); /* the oldest kernel that it runs on */
	out->for_some_cpus = op_read_u64(&cache->entries);
	return !cache->entries.failed && !cache->strings.failed;
}
