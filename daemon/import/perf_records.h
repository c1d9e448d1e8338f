/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Converts the records of a perf.data to ours. Unlike those of our own rings, they may have any
 * fields, and any bytes.
 */
#ifndef OP_DAEMON_IMPORT_PERF_RECORDS_H
#define OP_DAEMON_IMPORT_PERF_RECORDS_H

#include "daemon/import/perf_file.h"
#include "daemon/source/record.h"

struct op_imported_record {
	struct op_record record;
	/* A sample's user frames, if the kernel followed frame pointers: the leaf, then callers. */
	const uint64_t *user_chain;
	uint32_t n_user;
	/* For a mapping. */
	struct op_perf_build_id build_id;
	bool is_kernel;
	/* perf made up this fork for a task that was running already, whose mappings follow. */
	bool is_made_up;
	uint64_t chain[UINT16_MAX / sizeof(uint64_t)];
};

enum op_import_parse {
	OP_PARSED,
	OP_PARSED_USELESS,
	OP_PARSED_DAMAGED
};

/* Sets all but the record's time, and a sample's event. */
enum op_import_parse op_perf_file_parse(struct op_perf_file_record from,
					struct op_imported_record *out);
/* Whether the samples of @attr have all that our unwinder needs. */
bool op_perf_attr_has_stacks(const struct perf_event_attr *attr);

#endif
