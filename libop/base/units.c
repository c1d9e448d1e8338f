// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/units.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

const struct op_unit op_units_ms[] = {
	{ "d|day|days", 86400000 },
	{ "h|hr|hour|hours", 3600000 },
	{ "m|min|minute|minutes", 60000 },
	{ "s|sec|second|seconds", 1000 },
	{ "ms", 1 },
	{ "w|week|weeks", 604800000 }, /* never written, because days come first */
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

/* Takes a decimal number, which may have a fraction, and any blanks after it. */
static bool take_number(const char **text, long double *number)
{
	const char *start = *text, *at = start;
	long double place = 1;

	for (*number = 0; isdigit((unsigned char)*at); at++)
		*number = *number * 10 + (*at - '0');
	if (*at == '.' && isdigit((unsigned char)at[1]))
		for (at++; isdigit((unsigned char)*at); at++)
			*number += (place /= 10) * (*at - '0');
	*text = at + strspn(at, " ");
	return at != start;
}

/* Returns the size of the unit called @name, or 0 if there is none. */
static uint64_t unit_size(const struct op_unit *units, const char *name)
{
	while (units->size && !op_is_spelling(units->spellings, name))
		units++;
	return units->size;
}

/* Zero turns a limit off, so an amount that merely rounds to zero is refused. */
static bool round_amount(long double amount, uint64_t *value)
{
	if (amount >= 0x1p63L)
		return false;
	*value = (uint64_t)(amount + 0.5L);
	return *value || amount == 0;
}

bool op_parse_quantity(const char *text, const struct op_unit *units, uint64_t bare,
		       uint64_t *value)
{
	long double number;

	if (!take_number(&text, &number))
		return false;

	uint64_t size = *text ? unit_size(units, text) : bare;

	return size && round_amount(number * size, value);
}

bool op_parse_duration(const char *text, uint64_t bare_ms, uint64_t *ms)
{
	long double number, sum = 0;

	for (bool first = true; take_number(&text, &number); first = false) {
		size_t length = strcspn(text, " .0123456789");
		bool only_term = first && !text[length];
		char unit[sizeof("minutes")] = "";

		if (length >= sizeof(unit))
			return false;
		memcpy(unit, text, length);

		uint64_t size = only_term && !length ? bare_ms : unit_size(op_units_ms, unit);

		/* Whoever writes 1M15d means a month, and there is no such unit. */
		if (!size || (!only_term && !strcmp(unit, "M")))
			return false;
		sum += number * size;
		if (!text[length])
			return round_amount(sum, ms);
		text += length + strspn(text + length, " ");
	}
	return false;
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
