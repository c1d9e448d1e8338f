/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading a stored session. Needs no lock: it sees what had been committed. */
#ifndef OP_STORE_READ_H
#define OP_STORE_READ_H

#include "libop/profile/profile.h"

#define OP_READ_CURE \
	"run as the session's owner; for a system-wide one, as root or in the group oprofile"

struct op_store_request {
	uint64_t since, until; /* wall-clock nanoseconds: since <= t < until; 0 for no bound */
	bool stacks; /* else every sample's caller is OP_NONE, and the call tree is not read */
	bool times; /* else every sample's time is 0 */
	const char *root; /* for op_profile_image(); may be NULL */
	/* Optional: false leaves out a segment, with its statistics. */
	bool (*want_origin)(void *data, const struct op_origin *origin);
	void *data;
	const struct op_notices *notices;
};

/**
 * op_store_read() - add the session in @path to @profile
 * @path: such as SESSION_DIR/samples/current; other entries in it are ignored
 *
 * Damage is a warning that names the file, and sets @profile->partial. A directory with no
 * segments adds nothing. A newer format is an error.
 */
op_must_check struct op_error *
op_store_read(const char *path, const struct op_store_request *request, struct op_profile *profile);

struct op_store_summary {
	uint64_t segments, bytes;
	uint64_t start, end; /* wall-clock nanoseconds */
	uint64_t samples, complete, truncated; /* of the sampled events */
	struct op_stats stats;
	char host[65]; /* of the newest segment */
	bool live; /* a daemon is writing it */
};

/* What a session holds, from its commit records alone. */
op_must_check struct op_error *op_store_summarise(const char *path, struct op_store_summary *out);

#endif
