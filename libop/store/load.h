/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses the segments of a session that a request needs, and loads them. */
#ifndef OP_STORE_LOAD_H
#define OP_STORE_LOAD_H

#include "libop/profile/reader.h"

/* See @load and @span in struct op_session_reader. */
op_must_check struct op_error *
op_store_load(const char *path, const struct op_load_request *request, struct op_profile *profile);
op_must_check struct op_error *
op_store_span(const char *path, const struct op_load_request *request, struct op_time_span *span);

#endif
