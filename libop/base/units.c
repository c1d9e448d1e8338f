// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

const struct op_unit op_units_ms[] = {
	{ "d|day|days", 86400000 },
	{ "h|hr|hour|hours", 3600000 },
	{ "m|min|minute|minutes", 60000 },
	{ "s|sec|second|seconds", 1000 },
	{ "ms", 1 },
	{ "w|week|weeks", 604800000 }, /* read, but never reached in writing */
	{ 0 },
};

const struct op_unit op_units_bytes[] = {
	{ "T|TB|TiB", 1ULL << 40 }, { "G|GB|GiB", 1 << 30 }, { "M|MB|MiB", 1 << 20 },
	{ "K|KB|KiB", 1 << 10 },    { "|B|bytes", 1 },	     { 0 },
};

static int fold(char c)
{
	return c == '-' ? '_' : tolower((unsigned char)c);
}

bool op_is_spelling(const char *spellings, const char *word)
{
	for (const char *at = spellings;; at++) {
		size_t length = strcspn(at, "|"), same = 0;

		while (same < length && fold(at[same]) == fold(word[same]))
			same++;
		if (same == length && !word[same])
			return true;
		at += length;
		if (!*at)
			return false;
	}
}

bool op_parse_quantity(const char *text, const struct op_unit *units, uint64_t bare,
		       uint64_t *value)
{
	const char *at = text;
	long double number = 0, place = 1;

	for (; isdigit((unsigned char)*at); at++)
		number = number * 10 + (*at - '0');
	if (*at == '.' && isdigit((unsigned char)at[1]))
		for (at++; isdigit((unsigned char)*at); at++)
			number += (place /= 10) * (*at - '0');
	if (at == text)
		return false;
	at += strspn(at, " ");

	uint64_t size = *at ? 0 : bare;

	for (; *at && !size && units->size; units++)
		if (op_is_spelling(units->spellings, at))
			size = units->size;
	if (number * size >= 0x1p63L)
		return false;
	*value = (uint64_t)roundl(number * size);
	/* Nothing but zero may come out as zero, which turns a limit off. */
	return *value || (number == 0 && (size || !*at));
}

void op_put_quantity(struct op_buffer *to, const struct op_unit *units, uint64_t value)
{
	if (!value) {
		op_put_text(to, "0");
		return;
	}
	while (value % units->size)
		units++;
	op_put_format(to, "%" PRIu64 "%.*s", value / units->size,
		      (int)strcspn(units->spellings, "|"), units->spellings);
}
