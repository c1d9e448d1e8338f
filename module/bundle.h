/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Checks a probe bundle. Uses nothing of the kernel's, so that user space can fuzz it. */
#ifndef OP_MODULE_BUNDLE_H
#define OP_MODULE_BUNDLE_H

#include "uapi.h"

/* The parts of a bundle that has passed every check, in place. */
struct op_bundle {
	const struct op_bundle_head *head;
	const struct op_bundle_kernel_probe *kernel;
	const struct op_bundle_library *libraries;
	const struct op_bundle_offset *offsets;
	const char *strings;
};

/**
 * op_bundle_parse() - check every length, count, flag and string
 * @data: aligned to 8 bytes, and changed by nobody from now on
 * @fault: on failure, the entry to blame
 *
 * Return: 0; -EPROTO for another version; -E2BIG or -ENAMETOOLONG past a limit; else -EINVAL.
 */
int op_bundle_parse(const void *data, __u64 size, struct op_bundle *bundle,
		    struct op_bundle_fault *fault);

#endif
