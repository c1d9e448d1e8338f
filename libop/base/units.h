/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Durations and sizes as people write them: 7d, 1h30m, 250ms, 1.5G. */
#ifndef OP_BASE_UNITS_H
#define OP_BASE_UNITS_H

#include "libop/base/buffer.h"

struct op_unit {
	const char *spellings; /* separated by '|'; the first is written; case is ignored */
	uint64_t size;
};

/* Each list runs from the largest unit down, and ends with a zero entry. */
extern const struct op_unit op_units_ms[], op_units_bytes[];

/**
 * op_parse_quantity() - read a decimal number and its unit, such as "1.5G"
 * @bare: the size of the unit that a number without one has; 0 if a unit is required
 *
 * Return: false for bad syntax, for 2^63 or more, and for an amount that only rounds to zero.
 */
bool op_parse_quantity(const char *text, const struct op_unit *units, uint64_t bare,
		       uint64_t *value);
/**
 * op_parse_duration() - read a sum of such terms in op_units_ms: "90s", "1.5 hours", "1h30m"
 * @bare_ms: as @bare above; it applies only if the number is the whole text
 *
 * Every option, setting and specification reads its durations here. Blanks may separate the terms.
 * A capital "M" means minutes if it is the only term, and is refused in a sum.
 */
bool op_parse_duration(const char *text, uint64_t bare_ms, uint64_t *ms);
/* Appends @value in the largest unit that keeps it exact. */
void op_put_quantity(struct op_buffer *to, const struct op_unit *units, uint64_t value);
/* Whether @word is one of @spellings, where '-' and '_' are alike too. */
bool op_is_spelling(const char *spellings, const char *word);

#endif
