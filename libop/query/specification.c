// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/specification.h"

#include <unistd.h>

#include "libop/base/spelling.h"
#include "libop/base/text.h"
#include "libop/query/when.h"

#define BRACES "a comparison is written: COMMON { OLD } { NEW }, with blanks around the braces"

enum value_kind {
	SINGLE, /* one value, in which a comma means nothing */
	LIST,
	NUMBERS,
	PATHS
};

static const struct {
	const char *prefix;
	enum value_kind kind;
} tags[OP_TAGS] = {
	[OP_TAG_ARCHIVE] = { "archive:", SINGLE },
	[OP_TAG_SESSION] = { "session:", LIST },
	[OP_TAG_SESSION_EXCLUDE] = { "session-exclude:", LIST },
	[OP_TAG_IMAGE] = { "image:", PATHS },
	[OP_TAG_LIB_IMAGE] = { "lib-image:", PATHS },
	[OP_TAG_IMAGE_EXCLUDE] = { "image-exclude:", PATHS },
	[OP_TAG_APP] = { "app:", PATHS },
	[OP_TAG_EVENT] = { "event:", LIST },
	[OP_TAG_COUNT] = { "count:", NUMBERS },
	[OP_TAG_UNIT_MASK] = { "unit-mask:", NUMBERS },
	[OP_TAG_TGID] = { "tgid:", NUMBERS },
	[OP_TAG_TID] = { "tid:", NUMBERS },
	[OP_TAG_CPU] = { "cpu:", NUMBERS },
	[OP_TAG_COMM] = { "comm:", LIST },
	[OP_TAG_CGROUP] = { "cgroup:", LIST },
	[OP_TAG_UNIT] = { "unit:", LIST },
	[OP_TAG_CONTAINER] = { "container:", LIST },
	[OP_TAG_POD] = { "pod:", LIST },
	[OP_TAG_HOST] = { "host:", LIST },
	[OP_TAG_LABEL] = { "label:", LIST },
	[OP_TAG_SINCE] = { "since:", SINGLE },
	[OP_TAG_UNTIL] = { "until:", SINGLE },
	[OP_TAG_BARE] = { "", SINGLE },
};

const char *op_tag_prefix(enum op_tag tag)
{
	return tags[tag].prefix;
}

/* The tag that the first @size bytes of @word were meant to be, or OP_TAG_BARE. */
static enum op_tag meant_tag(const char *word, size_t size)
{
	static const struct {
		const char *word;
		enum op_tag tag;
	} synonyms[] = {
		{ "pid", OP_TAG_TGID },	    { "process", OP_TAG_TGID }, { "thread", OP_TAG_TID },
		{ "from", OP_TAG_SINCE },   { "after", OP_TAG_SINCE },	{ "to", OP_TAG_UNTIL },
		{ "before", OP_TAG_UNTIL }, { "service", OP_TAG_UNIT },
	};
	unsigned int fewest = OP_TOO_DIFFERENT;
	enum op_tag meant = OP_TAG_BARE;

	for (size_t i = 0; i < OP_ARRAY_SIZE(synonyms); i++)
		if (!op_count_typos(word, size, synonyms[i].word, strlen(synonyms[i].word)))
			return synonyms[i].tag;
	for (enum op_tag tag = 0; tag < OP_TAG_BARE; tag++) {
		unsigned int typos =
			op_count_typos(word, size, tags[tag].prefix, strlen(tags[tag].prefix) - 1);

		meant = typos < fewest ? tag : meant;
		fewest = op_min(fewest, typos);
	}
	return meant;
}

/* A misspelt tag would pass for an image's name, and beside another image it would do nothing. */
static op_must_check struct op_error *check_bare_word(const char *word)
{
	size_t size = strcspn(word, ":=");
	enum op_tag tag = word[size] && access(word, F_OK) ? meant_tag(word, size) : OP_TAG_BARE;

	if (tag == OP_TAG_BARE)
		return NULL;

	op_auto_free char *cure =
		op_format("did you mean '%s%s'?", tags[tag].prefix, word + size + 1);

	return op_error_new(EINVAL, cure, "unknown tag '%.*s' in the profile specification",
			    (int)size + 1, word);
}

/*
 * Sessions hold canonical paths, so add the canonical form of each value. The value as it was given
 * stays too, because the session may come from another machine.
 */
static op_must_check struct op_error *add_canonical(struct op_words *values, size_t from)
{
	for (size_t i = from, n = values->n; i < n; i++) {
		op_auto_free char *real = realpath(values->v[i], NULL);

		if (real)
			OP_TRY(op_words_add(values, real));
	}
	return NULL;
}

/* In "label:version=41,42", the second value has the key of the first. */
static op_must_check struct op_error *inherit_keys(struct op_words *labels, size_t first)
{
	for (size_t i = first + 1; i < labels->n; i++) {
		const char *before = labels->v[i - 1], *equals = strchr(before, '=');

		if (!equals || strchr(labels->v[i], '='))
			continue;

		char *label = op_format("%.*s=%s", (int)(equals - before), before, labels->v[i]);

		OP_TRY_ALLOC(label);
		free(labels->v[i]);
		labels->v[i] = label;
	}
	return NULL;
}

static op_must_check struct op_error *add_word(struct op_selection *spec, const char *word)
{
	enum op_tag tag = 0;
	uint64_t number;

	while (!op_starts_with(word, tags[tag].prefix))
		tag++;

	const char *value = word + strlen(tags[tag].prefix);
	struct op_words *values = &spec->values[tag];
	size_t first = values->n;

	if (tag == OP_TAG_BARE)
		OP_TRY(check_bare_word(word));
	op_put_format(&spec->text, "%s%s", spec->text.size ? " " : "", word);
	if (*value)
		OP_TRY((tags[tag].kind == SINGLE ? op_words_add : op_words_split)(values, value));
	if (values->n == first)
		return op_error_new(EINVAL, "see PROFILE SPECIFICATION in 'man opreport'",
				    "'%s' in the profile specification has no value", word);
	if (tag == OP_TAG_LABEL)
		OP_TRY(inherit_keys(values, first));
	for (size_t i = first; tags[tag].kind == NUMBERS && i < values->n; i++)
		if (strcmp(values->v[i], "all") != 0 && !op_parse_number(values->v[i], &number))
			return op_error_new(EINVAL, "give numbers, or 'all'",
					    "bad value '%s' in '%s'", values->v[i], word);
	for (size_t i = first; i < values->n; i++)
		OP_TRY(op_words_add(&spec->given[tag], values->v[i]));
	if (tags[tag].kind == PATHS || tag == OP_TAG_BARE)
		OP_TRY(add_canonical(values, first));
	return op_buffer_error(&spec->text);
}

static op_must_check struct op_error *add_words(struct op_selection *spec, char *const *word,
						char *const *end)
{
	for (; word < end; word++) {
		bool timed = op_starts_with(*word, "since:") || op_starts_with(*word, "until:");

		/* The shell has split an unquoted "since:2026-03-04 03:00". */
		if (timed && word + 1 < end && op_is_time_of_day(word[1])) {
			op_auto_free char *joined = op_format("%s %s", word[0], word[1]);

			OP_TRY(joined ? add_word(spec, joined) : op_error_nomem());
			word++;
		} else {
			OP_TRY(add_word(spec, *word));
		}
	}
	return NULL;
}

const char *op_selection_value(const struct op_selection *spec, enum op_tag tag)
{
	const struct op_words *values = &spec->values[tag];

	return values->n ? values->v[values->n - 1] : NULL;
}

static op_must_check struct op_error *parse_times(struct op_selection *spec, uint64_t now)
{
	const char *since = op_selection_value(spec, OP_TAG_SINCE);
	const char *until = op_selection_value(spec, OP_TAG_UNTIL);

	if (since)
		OP_TRY(op_parse_time(since, now, 0, &spec->since));
	if (until)
		OP_TRY(op_parse_time(until, now, spec->since, &spec->until));
	if (since && until && spec->until <= spec->since)
		return op_error_new(EINVAL, "a day stands for its first moment; give a later end",
				    "until:%s is not after since:%s", until, since);
	return NULL;
}

static bool is_brace(const char *word)
{
	return !strcmp(word, "{") || !strcmp(word, "}") || !strcmp(word, "{}");
}

/* Adds the words from *@at up to the next brace, and leaves *@at there. */
static op_must_check struct op_error *add_until_brace(const struct op_words *words, size_t *at,
						      struct op_selection *spec)
{
	size_t first = *at;

	while (*at < words->n && !is_brace(words->v[*at]))
		++*at;
	return *at > first ? add_words(spec, words->v + first, words->v + *at) : NULL;
}

/*
 * Adds the words outside the braces to @spec. It skips each group in braces, and stores the index
 * of its opening brace in @groups.
 */
static op_must_check struct op_error *add_common(const struct op_words *words,
						 struct op_selection *spec, size_t groups[2],
						 size_t *n_groups)
{
	*n_groups = 0;
	for (size_t at = 0;; at++) {
		OP_TRY(add_until_brace(words, &at, spec));
		if (at == words->n)
			break;
		if (*n_groups == 2 || !strcmp(words->v[at], "}"))
			return op_error_new(EINVAL, BRACES, "unexpected '%s'", words->v[at]);
		groups[(*n_groups)++] = at;
		if (!strcmp(words->v[at], "{}"))
			continue;
		while (++at < words->n && !is_brace(words->v[at]))
			;
		if (at == words->n || strcmp(words->v[at], "}") != 0)
			return op_error_new(EINVAL, BRACES, "a '{' is not closed");
	}
	if (*n_groups == 1)
		return op_error_new(EINVAL, BRACES, "the comparison has only one side");
	return NULL;
}

/* Parses the common words, and those of group @side: 0 for the old profile, 1 for the new. */
static op_must_check struct op_error *parse_side(const struct op_words *words, size_t side,
						 uint64_t now, struct op_selection *spec,
						 bool *compared)
{
	size_t groups[2], n_groups;

	OP_TRY(add_common(words, spec, groups, &n_groups));
	*compared = n_groups;
	if (n_groups && !strcmp(words->v[groups[side]++], "{"))
		OP_TRY(add_until_brace(words, &groups[side], spec));
	return parse_times(spec, now);
}

struct op_error *op_selection_parse(const struct op_words *words, uint64_t now,
				    struct op_selection *spec, struct op_selection *old,
				    bool *compared)
{
	OP_TRY(parse_side(words, 1, now, spec, compared));
	return *compared ? parse_side(words, 0, now, old, compared) : NULL;
}

void op_selection_narrow(struct op_selection *spec, const struct op_narrowing *narrowing,
			 struct op_time_span span)
{
	spec->narrowing = *narrowing;
	spec->since = op_max(spec->since, span.start);
	if (span.end)
		spec->until = op_min(spec->until ?: UINT64_MAX, span.end);
}

void op_selection_deinit(struct op_selection *spec)
{
	for (size_t tag = 0; tag < OP_TAGS; tag++) {
		op_words_deinit(&spec->values[tag]);
		op_words_deinit(&spec->given[tag]);
	}
	op_buffer_deinit(&spec->text);
}
