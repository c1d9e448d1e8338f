/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reading OProfile's sessions, of formats 0x11 to 0x13, either word size and either byte order. */
#ifndef OP_LEGACY_SESSION_H
#define OP_LEGACY_SESSION_H

#include "libop/profile/profile.h"

struct op_legacy_request {
	bool arcs; /* else the call-graph files are not read */
	const char *root; /* for op_profile_image(); may be NULL */
	const struct op_notices *notices;
};

/* @path is such as SESSION_DIR/samples/current. */
bool op_legacy_is_session(const char *path);
bool op_legacy_is_image(const struct op_ident *ident);

/* Adds the session to @profile. A bad file is named in a warning, and sets @profile->partial. */
op_must_check struct op_error *op_legacy_read(const char *path,
					      const struct op_legacy_request *request,
					      struct op_profile *profile);

struct op_legacy_summary {
	uint64_t samples, bytes;
	uint64_t end; /* when a file was last written, in wall-clock nanoseconds */
};

/* All zero for a directory that holds none of OProfile's files. */
op_must_check struct op_error *op_legacy_summarise(const char *path, struct op_legacy_summary *out);

#endif
