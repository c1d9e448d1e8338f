/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the code that a perf.data's mappings held. A file is used only if it has the recorded build
 * ID or, where perf recorded none, if it is the same inode and has not changed since.
 */
#ifndef OP_DAEMON_IMPORT_PERF_IMAGES_H
#define OP_DAEMON_IMPORT_PERF_IMAGES_H

#include "daemon/import/import.h"
#include "daemon/import/perf_records.h"

struct op_perf_images {
	const struct op_import_request *request;
	struct op_perf_file *file;
	uint64_t written_at; /* when the recording ended */
	bool is_our_host;
	struct op_images *images;
	struct op_map known; /* a reference to each image, by a hash of what names its file */
};

/* The caller sets the fields above @images first. */
op_must_check struct op_error *op_perf_images_init(struct op_perf_images *finder);
void op_perf_images_deinit(struct op_perf_images *finder);
/* Gives the image of a process's mapping, which @finder holds; or NULL for anonymous memory. */
op_must_check struct op_error *op_perf_images_find(struct op_perf_images *finder,
						   const struct op_imported_record *mapping,
						   struct op_image **out);
/* The build ID of a mapping's file, or NULL. @listed_as is its name in perf's table of them. */
const struct op_perf_build_id *op_perf_images_id(const struct op_perf_images *finder,
						 const struct op_imported_record *mapping,
						 const char *listed_as);
/* Whether it was recorded on this host, under this release of the kernel. */
bool op_perf_images_is_our_kernel(const struct op_perf_images *finder);
/* Opens the file @name that perf's cache has for a build, or returns -1. */
int op_perf_images_open_cached(const struct op_perf_images *finder,
			       const struct op_perf_build_id *id, const char *name);

#endif
