/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Loads a session's segments into a profile, reusing its buffers from one segment to the next. */
#ifndef OP_STORE_LOAD_H
#define OP_STORE_LOAD_H

#include "libop/profile/reader.h"

/* See @load in struct op_session_reader. */
op_must_check struct op_error *
op_store_load(const char *path, const struct op_load_request *request, struct op_profile *profile);

#endif
