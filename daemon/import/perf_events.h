/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Describes the events of a perf.data as a session does. */
#ifndef OP_DAEMON_IMPORT_PERF_EVENTS_H
#define OP_DAEMON_IMPORT_PERF_EVENTS_H

#include "daemon/import/perf_file.h"
#include "daemon/import/writer.h"

/*
 * Gives @w the events that have samples, and the depth and stack size of its origin. @numbers gets
 * the index of each of them in @w. It is an error if there are none.
 */
op_must_check struct op_error *op_perf_file_events(const struct op_perf_file *file,
						   struct op_import_writer *w, uint32_t *numbers);

#endif
