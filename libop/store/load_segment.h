/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Loads segments into a profile, reusing its buffers from one to the next. */
#ifndef OP_STORE_LOAD_SEGMENT_H
#define OP_STORE_LOAD_SEGMENT_H

#include "libop/profile/reader.h"

struct op_segment_loader;

/* @request and @profile must outlast the loader. */
op_must_check struct op_error *op_segment_loader_create(const struct op_load_request *request,
							struct op_profile *profile,
							struct op_segment_loader **out);
void op_segment_loader_destroy(struct op_segment_loader *loader);
OP_DEFINE_CLEANUP(struct op_segment_loader *, op_segment_loader_destroy)

/*
 * Loads the segment in the directory @dir, which messages call @path. Sets *@abandoned if its
 * writer ended without closing it.
 */
op_must_check struct op_error *op_load_segment(struct op_segment_loader *loader, int dir,
					       const char *path, bool *abandoned);

#endif
