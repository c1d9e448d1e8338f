// SPDX-License-Identifier: GPL-2.0-or-later
/* Parses a profile specification, and matches origins, contexts and images against it. */
#include "libop/query/selection.h"

#include <fnmatch.h>
#include <unistd.h>

#include "libop/base/spelling.h"
#include "libop/base/text.h"
#include "libop/profile/host_labels.h"
#include "libop/profile/labels.h"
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

static bool parse_number(const char *text, uint64_t *value)
{
	return op_parse_u64(text, op_starts_with(text, "0x") ? 16 : 10, value);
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
		if (strcmp(values->v[i], "all") != 0 && !parse_number(values->v[i], &number))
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

/* Compare literally first, because names such as "[vdso]" look like patterns. */
static bool glob_matches(const char *pattern, const char *text)
{
	return !strcmp(pattern, text) || !fnmatch(pattern, text, 0);
}

static bool any_glob(const struct op_words *patterns, const char *text)
{
	op_vec_each(pattern, patterns)
		if (glob_matches(*pattern, text))
			return true;
	return false;
}

static bool wants_text(const struct op_words *patterns, const char *text)
{
	return !patterns->n || any_glob(patterns, text);
}

/* The only value that does not parse as a number is "all". */
static bool wants_number(const struct op_words *values, uint64_t number, bool known)
{
	uint64_t wanted;

	op_vec_each(value, values)
		if (!parse_number(*value, &wanted) || (known && wanted == number))
			return true;
	return !values->n;
}

/* A pattern also matches a cgroup's descendants, and may be given as a path under the mount. */
static bool wants_cgroup(const struct op_words *patterns, const char *cgroup)
{
	static const char *const mounts[] = { "/sys/fs/cgroup/unified", "/sys/fs/cgroup" };
	char pattern[PATH_MAX];

	op_vec_each(given, patterns) {
		const char *text = *given;

		for (size_t i = 0; i < OP_ARRAY_SIZE(mounts) && text == *given; i++)
			if (op_starts_with(text, mounts[i]))
				text += strlen(mounts[i]);
		snprintf(pattern, sizeof(pattern), "%s", text);
		if (op_ends_with(pattern, "/"))
			pattern[strlen(pattern) - 1] = '\0';
		if (*cgroup && (!*pattern || !strcmp(pattern, cgroup) ||
				!fnmatch(pattern, cgroup, FNM_LEADING_DIR)))
			return true;
		/* A relative pattern may match at any level of the hierarchy. */
		for (const char *c = cgroup; *pattern != '/' && (c = strchr(c, '/'));)
			if (!fnmatch(pattern, ++c, FNM_LEADING_DIR) || !strcmp(pattern, c))
				return true;
	}
	return !patterns->n;
}

static bool wants_label(const struct op_words *patterns, const char *cgroup,
			enum op_label_kind label)
{
	op_vec_each(pattern, patterns)
		if (op_label_matches(cgroup, label, *pattern))
			return true;
	return !patterns->n;
}

/* A host must match one of the patterns of each key. */
static bool wants_host_labels(const struct op_words *patterns, const char *labels)
{
	op_vec_each(pattern, patterns) {
		size_t size = strcspn(*pattern, "=");
		bool matched = false;

		op_vec_each(other, patterns)
			matched |= strcspn(*other, "=") == size &&
				   !strncmp(*other, *pattern, size) &&
				   op_host_label_matches(labels, *other);
		if (!matched)
			return false;
	}
	return true;
}

/* Sessions on disk have been chosen already, by their paths. */
static bool wants_session(const struct op_selection *spec, const char *name)
{
	return !name || (wants_text(&spec->values[OP_TAG_SESSION], name) &&
			 !any_glob(&spec->values[OP_TAG_SESSION_EXCLUDE], name));
}

bool op_selection_wants_origin(const struct op_selection *spec, const struct op_origin *origin)
{
	return wants_text(&spec->values[OP_TAG_HOST], origin->host) &&
	       wants_host_labels(&spec->values[OP_TAG_LABEL], origin->labels) &&
	       wants_session(spec, origin->session) &&
	       op_narrowing_wants_origin(&spec->narrowing, origin);
}

bool op_selection_has_all_origins(const struct op_selection *spec)
{
	return !spec->values[OP_TAG_HOST].n && !spec->values[OP_TAG_LABEL].n &&
	       !spec->values[OP_TAG_SESSION].n && !spec->values[OP_TAG_SESSION_EXCLUDE].n &&
	       !spec->narrowing.facets[OP_FACET_HOST];
}

bool op_origin_is_selected(const void *spec, const struct op_origin *origin)
{
	return op_selection_wants_origin(spec, origin);
}

/* An image in an archive matches by its recorded path, and also by the path of its copy. */
static bool any_path(const struct op_words *patterns, const char *path, const char *root)
{
	char copy[2 * PATH_MAX];

	if (!patterns->n)
		return false;
	snprintf(copy, sizeof(copy), "%s%s", root, path);
	op_vec_each(pattern, patterns)
		if (!strchr(*pattern, '/') && glob_matches(*pattern, op_basename(path)))
			return true;
	return any_glob(patterns, path) || any_glob(patterns, copy);
}

/*
 * Matches the name that the program @app was started by, which may have been cut short. A link of
 * another machine or of a container cannot be followed, so its path matches if it lay beside @app.
 */
static bool any_start_name(const struct op_words *patterns, const char *app, const char *name)
{
	size_t dir_length = (size_t)(op_basename(app) - app);

	if (!name || !*name)
		return false;
	op_vec_each(given, patterns) {
		const char *pattern = *given + (strncmp(*given, app, dir_length) ? 0 : dir_length);

		if (glob_matches(pattern, name) ||
		    (strlen(name) == OP_CUT_NAME_LENGTH && op_starts_with(pattern, name)))
			return true;
	}
	return false;
}

bool op_selection_wants_process(const struct op_selection *spec, const struct op_context *context,
				const struct op_profile_process *process)
{
	uint32_t tgid = process ? process->pid : context->tgid;

	return wants_number(&spec->values[OP_TAG_TGID], tgid, tgid != OP_NONE);
}

bool op_selection_wants_context(const struct op_selection *spec, const struct op_context *context,
				const struct op_event *event)
{
	const struct op_words *v = spec->values;

	return (!v[OP_TAG_EVENT].n || op_words_have(&v[OP_TAG_EVENT], event->name) ||
		op_words_have(&v[OP_TAG_EVENT], "all")) &&
	       wants_number(&v[OP_TAG_COUNT], event->count, true) &&
	       wants_number(&v[OP_TAG_UNIT_MASK], event->unit_mask, true) &&
	       wants_number(&v[OP_TAG_TID], context->tid, context->tid != OP_NONE) &&
	       wants_number(&v[OP_TAG_CPU], context->cpu, context->cpu != OP_NONE) &&
	       wants_text(&v[OP_TAG_COMM], context->comm) &&
	       wants_cgroup(&v[OP_TAG_CGROUP], context->cgroup) &&
	       wants_label(&v[OP_TAG_UNIT], context->cgroup, OP_LABEL_UNIT) &&
	       wants_label(&v[OP_TAG_CONTAINER], context->cgroup, OP_LABEL_CONTAINER) &&
	       wants_label(&v[OP_TAG_POD], context->cgroup, OP_LABEL_POD) &&
	       (!v[OP_TAG_APP].n || any_path(&v[OP_TAG_APP], context->app, "") ||
		any_start_name(&v[OP_TAG_APP], context->app, context->started_as)) &&
	       (!spec->stack_end || context->end == spec->stack_end) &&
	       op_narrowing_wants_context(&spec->narrowing, context);
}

/* The kernel writes a module's name with '_' where its file may have '-'. */
static bool is_module_file(const char *file, const char *module)
{
	for (; *module; file++, module++)
		if (*file != *module && !(*file == '-' && *module == '_'))
			return false;
	return !*file || op_starts_with(file, ".ko");
}

/* Kernel code is recorded under a short name, and asked for by the path of its file. */
static bool matches_image(const struct op_words *patterns, const struct op_image_use *use)
{
	const struct op_ident *ident = &use->image->ident;
	const char *vmlinux = use->origin->vmlinux;

	if (any_path(patterns, ident->path, use->image->root) ||
	    (!use->app && any_start_name(patterns, ident->path, use->started_as)))
		return true;
	op_vec_each(pattern, patterns) {
		const char *base = op_basename(*pattern);

		if (ident->kind == OP_IMAGE_MODULE &&
		    is_module_file(base, op_basename(ident->path)))
			return true;
		if (ident->kind == OP_IMAGE_KERNEL &&
		    (op_starts_with(base, "vmlinux") || !strcmp(base, "kallsyms") ||
		     (*vmlinux && glob_matches(*pattern, vmlinux))))
			return true;
	}
	return false;
}

static bool matches_app(const struct op_words *patterns, const struct op_image_use *use)
{
	if (!use->app)
		return matches_image(patterns, use);
	return any_path(patterns, use->app, use->image->root) ||
	       any_start_name(patterns, use->app, use->started_as);
}

static bool matches_app_or_image(const struct op_words *patterns, const struct op_image_use *use)
{
	return matches_app(patterns, use) || matches_image(patterns, use);
}

bool op_selection_needs_images(const struct op_selection *spec)
{
	const struct op_words *v = spec->values;

	return v[OP_TAG_IMAGE].n || v[OP_TAG_LIB_IMAGE].n || v[OP_TAG_IMAGE_EXCLUDE].n ||
	       v[OP_TAG_BARE].n;
}

bool op_selection_includes_image(const struct op_selection *spec, const struct op_image_use *use)
{
	const struct op_words *v = spec->values;

	return (!v[OP_TAG_IMAGE].n || matches_app(&v[OP_TAG_IMAGE], use)) &&
	       (!v[OP_TAG_LIB_IMAGE].n || matches_image(&v[OP_TAG_LIB_IMAGE], use)) &&
	       (!v[OP_TAG_BARE].n || matches_app_or_image(&v[OP_TAG_BARE], use));
}

bool op_selection_excludes_image(const struct op_selection *spec, const struct op_image_use *use)
{
	return matches_app_or_image(&spec->values[OP_TAG_IMAGE_EXCLUDE], use);
}
