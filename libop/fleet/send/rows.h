/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Turns a segment's commits, and the news of missing segments, into rows of a batch. */
#ifndef OP_FLEET_SEND_ROWS_H
#define OP_FLEET_SEND_ROWS_H

#include "libop/fleet/send/frames.h"
#include "libop/store/walk.h"

/* What the sender says of all that it sends. */
struct op_fleet_identity {
	const char *host, *session;
	const char *const *labels; /* each is "KEY=VALUE" */
	size_t n_labels;
	bool command_lines; /* they are sent */
};

/* A row of the table of commits, as far as all its kinds have it. */
struct op_fleet_head {
	enum op_fleet_row_kind kind;
	uint64_t id, segment;
	uint64_t start, end;
	uint64_t recorded;
};

/* Set the first four members, and zero the rest. */
struct op_segment_encoder {
	const struct op_fleet_identity *identity;
	const struct op_commit_walk *walk;
	const char *name; /* the segment's */
	struct op_frame_keys keys;
	uint64_t source;
	op_number_vec contexts, processes; /* their keys */
	OP_VEC(struct sent_entry) entries, sums;
};

/* The key of the segment called @name, whose first commit started at @began. */
uint64_t op_fleet_segment_key(const struct op_fleet_batch *batch, const char *name, uint64_t began);
/* Adds a row that has no samples. */
void op_fleet_add_news(struct op_fleet_batch *batch, const struct op_fleet_identity *identity,
		       const struct op_fleet_head *head);

/* Adds the walk's current commit, and the rows that it refers to. */
op_must_check struct op_error *op_encode_commit(struct op_segment_encoder *encoder);
void op_segment_encoder_deinit(struct op_segment_encoder *encoder);

#endif
