/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The layout of a perf.data, as a file or from a pipe: its events, what it says of the machine and
 * the binaries, and its records in time order.
 *
 * Limits: it is little-endian, and has at most OP_PERF_ATTRS_MAX events. Records from "perf record
 * -z" unpack to at most OP_IMPORT_UNPACKED_MAX bytes, in memory. Each record takes 16 bytes more.
 */
#ifndef OP_DAEMON_IMPORT_PERF_FILE_H
#define OP_DAEMON_IMPORT_PERF_FILE_H

#include <linux/perf_event.h>

#include "libop/base/buffer.h"
#include "libop/base/reader.h"
#include "libop/base/strings.h"
#include "libop/base/table.h"
#include "libop/base/vec.h"

#define OP_PERF_ATTRS_MAX 4096
#define OP_PERF_BUILD_ID_MAX 20

struct op_perf_file_event {
	struct perf_event_attr attr;
	const char *name; /* NULL if the file has none */
	uint64_t n_samples;
};

struct op_perf_build_id {
	const char *path; /* the key; from the file's strings */
	uint8_t size; /* 0 if the file gives several for this path */
	uint8_t bytes[OP_PERF_BUILD_ID_MAX];
};

struct op_perf_place {
	uint64_t time;
	uint64_t offset; /* beyond the size of the data, it is one in the unpacked records */
};

struct op_perf_file {
	struct op_reader data;
	struct op_buffer unpacked;
	OP_VEC(struct op_perf_file_event) events;
	struct op_table ids, build_ids;
	OP_VEC(struct op_perf_place) records;
	struct op_strings strings;
	const char *host, *release, *arch, *cpu_name; /* each may be "" */
	uint32_t n_cpus;
	uint64_t wall_offset; /* added to a record's time, gives wall-clock time; 0 if unknown */
};

struct op_perf_file_record {
	uint32_t type;
	uint16_t misc;
	struct op_perf_file_event *event;
	struct op_reader body;
};

/* @file needs op_perf_file_deinit() even after a failure. */
op_must_check struct op_error *op_perf_file_read(struct op_perf_file *file, struct op_reader bytes);
void op_perf_file_deinit(struct op_perf_file *file);
struct op_perf_file_record op_perf_file_record(const struct op_perf_file *file,
					       const struct op_perf_place *place);
/* Returns NULL if the file has no build ID for @path, which is one of its strings. */
const struct op_perf_build_id *op_perf_file_build_id(const struct op_perf_file *file,
						     const char *path);

#endif
