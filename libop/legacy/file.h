/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One of OProfile's sample files: its name, its header and its counts. */
#ifndef OP_LEGACY_FILE_H
#define OP_LEGACY_FILE_H

#include "libop/base/buffer.h"
#include "libop/base/reader.h"
#include "libop/base/strings.h"

enum {
	OP_LEGACY_VERSION_0_9_7 = 0x11,
	OP_LEGACY_VERSION_1_0 = 0x13,
	OP_LEGACY_FILE_MAX = 1 << 30 /* bytes */
};

/* An image, as a sample file's path names it. */
struct op_legacy_part {
	const char *name; /* a path, or "NAME (tgid:TGID range:START-END)"; NULL if absent */
	bool kernel; /* it is under {kern}; a real vmlinux is under {root} */
	/* For anonymous memory, the path of its JIT symbol file within the session; else NULL. */
	const char *jit_file;
};

struct op_legacy_name {
	struct op_legacy_part app, image, callee;
	const char *event;
	uint64_t count, unit_mask;
	uint32_t tgid, tid, cpu; /* OP_NONE for "all" */
};

/* @path is relative to the session's directory. The strings of @name are put in @pool. */
op_must_check struct op_error *op_legacy_parse_name(const char *path, struct op_strings *pool,
						    struct op_legacy_name *name);

struct op_legacy_file {
	uint32_t version, cpu_type, event_code, unit_mask, count;
	bool is_kernel, callee_is_kernel;
	bool big_endian;
	uint8_t header_size, mtime_size;
	double mhz;
	uint64_t mtime, anon_start, callee_anon_start;
	struct op_reader nodes; /* the hash table's used nodes; points into the file's bytes */
};

/* Works out the version, the byte order and the word size from the bytes alone. */
op_must_check struct op_error *op_legacy_parse_file(const void *bytes, size_t size,
						    struct op_legacy_file *file);
/* Reads the next key and its count, or returns false. A key may occur more than once. */
bool op_legacy_next(struct op_legacy_file *file, uint64_t *key, uint32_t *count);

/* Whether the file is laid out as OProfile would write it on this machine. */
bool op_legacy_is_native(const struct op_legacy_file *file);
/* Appends the file to @out in the native layout. This consumes @file->nodes. */
op_must_check struct op_error *op_legacy_encode(struct op_legacy_file *file, struct op_buffer *out);

#endif
