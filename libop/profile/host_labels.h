/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The labels that opsend gives a host. An origin has them as one text, with a line "KEY=VALUE" for
 * each, in the printable form of op_put_printable().
 */
#ifndef OP_PROFILE_HOST_LABELS_H
#define OP_PROFILE_HOST_LABELS_H

#include "libop/base/buffer.h"

void op_put_host_label(struct op_buffer *labels, const char *key, const char *value);
/*
 * Sets @value to the printable value of the label whose key is the first @size bytes of @key, and
 * returns whether there is one. @labels may be NULL.
 */
bool op_host_label(const char *labels, const char *key, size_t size, struct op_buffer *value);
/* Whether @labels has the "KEY" or "KEY=VALUE" of @pattern, in which the value may be a glob. */
bool op_host_label_matches(const char *labels, const char *pattern);

#endif
