/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The parser of glibc's /etc/ld.so.cache. It reads the new format ("glibc-ld.so.cache1.1"), alone
 * or after a table in the old one ("ld.so-1.7.0"). A cache with only the old table has no entries.
 *
 * Limits: it allocates nothing, and reads at most PATH_MAX bytes of each name and path. Callers
 * read no file that is larger than OP_LDCACHE_MAX.
 */
#ifndef OP_PROBE_LDCACHE_H
#define OP_PROBE_LDCACHE_H

#include "libop/base/reader.h"

#define OP_LDCACHE_MAX (64 << 20)

struct op_ldcache {
	struct op_reader entries, strings;
};

struct op_ldcache_entry {
	const char *name, *path; /* these point into the cache's bytes */
	bool for_some_cpus; /* it has hwcap bits, so only some processors can use it */
};

/* Starts at the first entry. Bytes that are not a cache have no entries. */
struct op_ldcache op_ldcache_of(const void *data, size_t size);
/* Returns false after the last entry, and from the first damaged one on. */
bool op_ldcache_next(struct op_ldcache *cache, struct op_ldcache_entry *out);

#endif
