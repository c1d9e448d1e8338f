// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/event/spec.h"

#include <inttypes.h>
#include <string.h>

#include "libop/base/text.h"

#define WORD_CHARACTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-.+"

static const char *next_field(char **rest)
{
	return *rest ? strsep(rest, ":") : "";
}

static bool parse_word(const char *field, char *word)
{
	return !field[strspn(field, WORD_CHARACTERS)] &&
	       snprintf(word, OP_EVENT_NAME_MAX, "%s", field) < OP_EVENT_NAME_MAX;
}

static bool parse_flag(const char *field, bool *flag)
{
	*flag = *field != '0';
	return !*field || !strcmp(field, "0") || !strcmp(field, "1");
}

/* Returns NULL, or a phrase that says what is wrong. */
static const char *parse_fields(char *rest, bool with_count, struct op_spec *spec)
{
	if (!parse_word(next_field(&rest), spec->name) || !*spec->name)
		return "that is no event's name";

	const char *count = with_count ? next_field(&rest) : "";

	spec->has_count = *count;
	if (*count && (!op_parse_u64(count, 0, &spec->count) || spec->count > INT64_MAX))
		return "the count is not a whole number";
	if (!parse_word(next_field(&rest), spec->mask))
		return "the unit mask is neither a number nor a name";
	if (!parse_flag(next_field(&rest), &spec->kernel) ||
	    !parse_flag(next_field(&rest), &spec->user))
		return "KERNEL and USER are 0 or 1";
	if (rest)
		return "it has too many fields";
	return spec->kernel || spec->user ? NULL : "it counts in neither kernel nor user mode";
}

struct op_error *op_spec_parse(const char *text, bool with_count, struct op_spec *spec)
{
	op_auto_free char *copy = strdup(text);

	*spec = (struct op_spec){ 0 };
	OP_TRY_ALLOC(copy);

	const char *fault = parse_fields(copy, with_count, spec);

	if (!fault)
		return NULL;
	return op_error_new(EINVAL,
			    with_count ? "write NAME[:COUNT[:MASK[:KERNEL[:USER]]]]" :
					 "write NAME[:MASK[:KERNEL[:USER]]]",
			    "bad event '%.200s': %s", text, fault);
}

void op_spec_put(struct op_buffer *to, const struct op_spec *spec)
{
	op_put_format(to, "%s:", spec->name);
	if (spec->has_count)
		op_put_format(to, "%" PRIu64, spec->count);
	op_put_format(to, ":%s:%d:%d", spec->mask, spec->kernel, spec->user);
}
