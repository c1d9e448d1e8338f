/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Quantities as people write them: 7d, 1.5G, 250ms. */
#ifndef OP_BASE_UNITS_H
#define OP_BASE_UNITS_H

#include "libop/base/buffer.h"

struct op_unit {
	const char *spellings; /* separated by '|'; the first is written; case is ignored */
	uint64_t size;
};

/* Each list runs from the largest unit down, and ends with a zero entry. */
extern const struct op_unit op_units_ms[], op_units_bytes[];

/* @bare is the size of the unit meant when there is none, or 0 if one is needed. */
bool op_parse_quantity(const char *text, const struct op_unit *units, uint64_t bare,
		       uint64_t *value);
/* In the largest unit that keeps it exact. */
void op_put_quantity(struct op_buffer *to, const struct op_unit *units, uint64_t value);
/* Whether @word is one of @spellings, where '-' and '_' are alike too. */
bool op_is_spelling(const char *spellings, const char *word);

#endif
