/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The readers of the formats. Each writes the whole session, or fails. */
#ifndef OP_DAEMON_IMPORT_FORMATS_H
#define OP_DAEMON_IMPORT_FORMATS_H

#include "daemon/import/writer.h"
#include "libop/base/reader.h"

#define op_import_damaged(...) op_error_new(EBADMSG, "copy it again, or record again", __VA_ARGS__)

/* Its limits are in perf_file.h. */
op_must_check struct op_error *op_import_perf(struct op_import_writer *w, struct op_reader file);

/*
 * Limits of these two: those of named.h. A pprof file has at most OP_EVENTS_MAX kinds of value,
 * and OP_PPROF_TABLE_MAX each of strings, mappings, locations and functions.
 */
#define OP_PPROF_TABLE_MAX (1 << 24)
bool op_may_be_pprof(struct op_reader file);
op_must_check struct op_error *op_import_pprof(struct op_import_writer *w, struct op_reader file);
op_must_check struct op_error *op_import_folded(struct op_import_writer *w, struct op_reader file);

#endif
