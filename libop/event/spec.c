// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/event/spec.h"

#include <inttypes.h>
#include <string.h>

#include "libop/base/text.h"

#define LETTERS "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
#define WORD_CHARACTERS LETTERS "0123456789_-.+"
#define MODIFIERS "ukpPGH"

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

static bool consists_of(const char *field, const char *characters)
{
	return *field && !field[strspn(field, characters)];
}

/* Cuts off the last field, and returns it, if it is one of modifiers. */
static const char *take_modifiers(char *text)
{
	char *colon = strrchr(text, ':');

	if (!colon || !consists_of(colon + 1, MODIFIERS))
		return "";
	*colon = '\0';
	return colon + 1;
}

/* This and the next return NULL, or a phrase that says what is wrong. */
static const char *apply_modifiers(const char *modifiers, struct op_spec *spec)
{
	size_t precise = 0;

	for (const char *letter = modifiers; *letter; letter++)
		precise += *letter == 'p';
	spec->most_precise = strchr(modifiers, 'P');
	spec->guest = strchr(modifiers, 'G');
	spec->host = strchr(modifiers, 'H');
	if (precise > OP_PRECISE_MAX)
		return "ppp is the most precise level";
	spec->precise = (uint8_t)precise;
	if (!strpbrk(modifiers, "uk"))
		return NULL;
	if ((strchr(modifiers, 'k') && !spec->kernel) || (strchr(modifiers, 'u') && !spec->user))
		return "its modifiers contradict KERNEL and USER";
	spec->kernel = strchr(modifiers, 'k');
	spec->user = strchr(modifiers, 'u');
	return NULL;
}

static const char *parse_fields(char *rest, bool with_count, struct op_spec *spec)
{
	const char *modifiers = take_modifiers(rest);

	if (!parse_word(next_field(&rest), spec->name) || !*spec->name)
		return "that is no event's name";

	const char *count = with_count ? next_field(&rest) : "";

	spec->has_count = *count;
	if (*count && (!op_parse_u64(count, 0, &spec->count) || spec->count > INT64_MAX))
		return consists_of(count, LETTERS) && !rest ? "it has an unknown modifier" :
							      "the count is not a whole number";
	if (!parse_word(next_field(&rest), spec->mask))
		return "the unit mask is neither a number nor a name";
	if (!parse_flag(next_field(&rest), &spec->kernel) ||
	    !parse_flag(next_field(&rest), &spec->user))
		return "KERNEL and USER are 0 or 1";
	if (rest)
		return consists_of(rest, LETTERS) ? "it has an unknown modifier" :
						    "it has too many fields";
	if (!spec->kernel && !spec->user)
		return "it counts in neither kernel nor user mode";
	return apply_modifiers(modifiers, spec);
}

struct op_error *op_spec_parse(const char *text, bool with_count, struct op_spec *spec)
{
	op_auto_free char *copy = strdup(text);

	*spec = (struct op_spec){ 0 };
	OP_TRY_ALLOC(copy);

	const char *fault = parse_fields(copy, with_count, spec);

	if (!fault)
		return NULL;
	return op_error_new(
		EINVAL,
		with_count ?
			"write NAME[:COUNT[:MASK[:KERNEL[:USER]]]], then :u, :k, :p, :P, :G or :H if needed" :
			"write NAME[:MASK[:KERNEL[:USER]]], then :u, :k, :G or :H if needed",
		"bad event '%.200s': %s", text, fault);
}

void op_spec_put(struct op_buffer *to, const struct op_spec *spec)
{
	op_put_format(to, "%s:", spec->name);
	if (spec->has_count)
		op_put_format(to, "%" PRIu64, spec->count);
	op_put_format(to, ":%s:%d:%d", spec->mask, spec->kernel, spec->user);
	if (spec->precise || spec->most_precise || spec->guest || spec->host)
		op_put_format(to, ":%.*s%s%s%s", spec->precise, "ppp",
			      spec->most_precise ? "P" : "", spec->guest ? "G" : "",
			      spec->host ? "H" : "");
}
