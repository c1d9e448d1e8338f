/* SPDX-License-Identifier: GPL-2.0-or-later */
/* glibc's /etc/ld.so.cache. */
#ifndef OP_PROBE_LDCACHE_H
#define OP_PROBE_LDCACHE_H

#include "libop/base/reader.h"

struct op_ldcache {
	struct op_reader entries, strings;
};

struct op_ldcache_entry {
	const char *name, *path; /* within the cache's bytes */
	bool for_some_cpus; /* it is in a subdirectory for particular processors */
};

/* What is no cache, or is damaged, has no entries from there on. */
struct op_ldcache op_ldcache_of(const void *data, size_t size);
bool op_ldcache_next(struct op_ldcache *cache, struct op_ldcache_entry *out);

#endif
