// SPDX-License-Identifier: GPL-2.0-or-later
/* A function's name, in each language's demangler and then in the shortener. */
#include <stdint.h>
#include <string.h>

#include "libop/base/cleanup.h"
#include "libop/elf/demangle.h"
#include "libop/query/plain_name.h"
#include "libop/query/shorten.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	op_auto_free char *name = strndup(size ? (const char *)data : "", size);
	op_auto_free char *plain = op_demangle(name);
	op_auto_buffer struct op_buffer bare = { 0 };

	free(op_demangle_ada(name));
	op_plain_name(&bare, name, size & 1);
	if (bare.size > strlen(name))
		abort();
	if (!plain)
		return 0;
	if (!*plain || strlen(plain) > (256 << 10) + size)
		abort();
	op_shorten_name(plain);
	return 0;
}
