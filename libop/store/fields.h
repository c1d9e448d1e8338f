/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Encodes origins, events, images, contexts and processes as numbered fields, so that later releases
 * can add fields. Decoded strings point into the cursor's bytes. Malformed input fails the cursor.
 */
#ifndef OP_STORE_FIELDS_H
#define OP_STORE_FIELDS_H

#include "libop/base/buffer.h"
#include "libop/base/reader.h"
#include "libop/profile/profile.h"
#include "libop/store/block.h"

/* Appends what a segment block holds: the origin, the number of events, and each event. */
void op_put_description(struct op_buffer *b, const struct op_origin *origin,
			const struct op_event *events, uint32_t n_events);
void op_put_ident(struct op_buffer *b, const struct op_ident *ident);
/*
 * Adds a block for the contexts of @tables from index @first on, if there are any. It leaves out
 * their origins and events, which the segment and the counts blocks supply.
 */
op_must_check struct op_error *op_contexts_put(struct op_block_writer *w,
					       const struct op_profile *tables, uint32_t first);
/* Leaves out the command line, which has a file of its own. */
void op_put_process(struct op_buffer *b, const struct op_profile_process *process);

void op_read_origin(struct op_reader *r, struct op_origin *origin);
void op_read_event(struct op_reader *r, struct op_event *event);
void op_read_ident(struct op_reader *r, struct op_ident *ident);
void op_read_context(struct op_reader *r, struct op_context *context);
void op_read_process(struct op_reader *r, struct op_profile_process *process);

#endif
