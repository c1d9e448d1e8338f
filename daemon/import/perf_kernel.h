/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Names the kernel's code in a perf.data, from a kallsyms of the same build: the running kernel's,
 * or the copy in perf's cache. Either may be of another boot, so only its offsets are used. Without
 * one, reports look for a vmlinux with that build ID.
 */
#ifndef OP_DAEMON_IMPORT_PERF_KERNEL_H
#define OP_DAEMON_IMPORT_PERF_KERNEL_H

#include "daemon/import/perf_images.h"

/* Tells @kernel of a mapping of the kernel itself or of a module. */
op_must_check struct op_error *op_perf_kernel_map(const struct op_perf_images *finder,
						  const struct op_imported_record *mapping,
						  struct op_kernel *kernel);

#endif
