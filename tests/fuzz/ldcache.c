// SPDX-License-Identifier: GPL-2.0-or-later
/* The parser of ld.so.cache. Every string that it returns must lie in the input and be bounded. */
#include "libop/probe/ldcache.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void check_string(const char *text, const uint8_t *data, size_t size)
{
	size_t at = (uintptr_t)text - (uintptr_t)data;

	if (at >= size || strlen(text) >= PATH_MAX || strlen(text) >= size - at)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct op_ldcache cache = op_ldcache_of(data, size);
	struct op_ldcache_entry entry;

	while (op_ldcache_next(&cache, &entry)) {
		check_string(entry.name, data, size);
		check_string(entry.path, data, size);
	}
	/* Reading does not resume after the end or after damage. */
	if (op_ldcache_next(&cache, &entry))
		abort();
	return 0;
}
