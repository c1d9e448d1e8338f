/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Validates a probe bundle. It uses no kernel API, so that it can be fuzzed in user space. */
#ifndef OP_MODULE_BUNDLE_H
#define OP_MODULE_BUNDLE_H

#include "uapi.h"

/* Pointers to the parts of a bundle that has been validated. */
struct op_bundle {
	const struct op_bundle_head *head;
	const struct op_bundle_kernel_probe *kernel;
	const struct op_bundle_library *libraries;
	const struct op_bundle_offset *offsets;
	const char *strings;
};

/**
 * op_bundle_parse() - check every length, count, flag and string
 * @data: aligned to 8 bytes, and must not change while @bundle is in use
 * @fault: on failure, receives the entry that is wrong
 *
 * Return: 0; -EPROTO for another version; -E2BIG or -ENAMETOOLONG past a limit; else -EINVAL.
 */
int op_bundle_parse(const void *data, __u64 size, struct op_bundle *bundle,
		    struct op_bundle_fault *fault);

#endif
