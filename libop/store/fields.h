/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Descriptions are stored as numbered fields, so that later releases can add some. Strings that
 * are read point into the cursor's bytes; a bad description fails the cursor.
 */
#ifndef OP_STORE_FIELDS_H
#define OP_STORE_FIELDS_H

#include "libop/base/buffer.h"
#include "libop/base/reader.h"
#include "libop/profile/profile.h"

void op_put_origin(struct op_buffer *b, const struct op_origin *origin);
void op_put_event(struct op_buffer *b, const struct op_event *event);
void op_put_ident(struct op_buffer *b, const struct op_ident *ident);
/* Without its origin and event, which the segment and the block of counts give. */
void op_put_context(struct op_buffer *b, const struct op_context *context);

void op_read_origin(struct op_reader *r, struct op_origin *origin);
void op_read_event(struct op_reader *r, struct op_event *event);
void op_read_ident(struct op_reader *r, struct op_ident *ident);
void op_read_context(struct op_reader *r, struct op_context *context);

#endif
