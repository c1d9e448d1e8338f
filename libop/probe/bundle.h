/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Encodes a set of probes as a bundle, which the driver takes in one ioctl (module/uapi.h). */
#ifndef OP_PROBE_BUNDLE_H
#define OP_PROBE_BUNDLE_H

#include "libop/base/buffer.h"
#include "libop/probe/set.h"
#include "module/uapi.h"

struct op_bundle_options {
	const char *application; /* NULL for all */
	uint32_t buffer_size;
	bool stacks;
};

/* Replaces the contents of @out. Each point's id is its number in @set. */
op_must_check struct op_error *op_bundle_build(const struct op_probe_set *set,
					       const struct op_bundle_options *options,
					       struct op_buffer *out);
/* The point that the driver rejected in a bundle from op_bundle_build(), or OP_NONE. */
uint32_t op_bundle_rejected_point(const struct op_buffer *bundle,
				  const struct op_bundle_fault *fault);

#endif
