/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Stores stacks whose frames another tool has named already. Each name becomes a function of its
 * own, in an image that matches no file.
 *
 * Limits: a name has at most OP_IMPORT_NAME_MAX bytes, and an event's values add up to less than
 * 2^62. Of a stack deeper than OP_DEPTH_MAX, the inner frames are kept and it is marked.
 */
#ifndef OP_DAEMON_IMPORT_NAMED_H
#define OP_DAEMON_IMPORT_NAMED_H

#include "daemon/import/writer.h"
#include "libop/base/reader.h"

#define OP_IMPORT_NAME_MAX (64 << 10)

/* Its strings are from op_named_text(). */
struct op_named_frame {
	const char *image;
	const char *name; /* NULL if only its place in the image's file is known */
	const char *build_id; /* in hex, or "" */
	uint64_t offset; /* in the file, if it has no name */
	uint32_t kind; /* enum op_image_kind */
	uint32_t unused; /* 0 */
};

struct op_named_stacks {
	struct op_import_writer *writer;
	uint64_t time; /* of all samples */
	uint64_t digest; /* of the file, which tells its images from those of other imports */
	struct op_strings strings;
	struct op_table frames;
	uint32_t segment; /* counts from 1 */
	uint64_t sums[OP_EVENTS_MAX];
	OP_VEC(struct op_named_frame) stack; /* the caller fills it, outermost frame first */
};

struct op_named_value {
	uint64_t count, weight;
};

void op_named_init(struct op_named_stacks *named, struct op_import_writer *writer,
		   struct op_reader file);
void op_named_deinit(struct op_named_stacks *named);
/* Call it once the writer has its events. */
op_must_check struct op_error *op_named_begin(struct op_named_stacks *named, uint64_t time);
/* Gives the one copy of a text, which ends at its first NUL if it has one. */
op_must_check struct op_error *op_named_text(struct op_named_stacks *named, const void *text,
					     size_t length, const char **out);
/* Adds @named->stack, which may be empty, with a value for each event. */
op_must_check struct op_error *op_named_add(struct op_named_stacks *named, const char *app,
					    const char *thread,
					    const struct op_named_value *values);
/* Ends the session. It is an error if there were no samples. */
op_must_check struct op_error *op_named_end(struct op_named_stacks *named, uint64_t duration);

#endif
