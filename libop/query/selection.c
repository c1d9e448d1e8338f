// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/selection.h"

#include <fnmatch.h>

#include "libop/base/text.h"
#include "libop/profile/host_labels.h"
#include "libop/profile/labels.h"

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
		if (!op_parse_number(*value, &wanted) || (known && wanted == number))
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

static bool wants_host(const struct op_words *patterns, const struct op_origin *origin)
{
	return any_glob(patterns, origin->host);
}

/* A host must match one of the patterns of each key. */
static bool wants_host_labels(const struct op_words *patterns, const struct op_origin *origin)
{
	op_vec_each(pattern, patterns) {
		size_t size = strcspn(*pattern, "=");
		bool matched = false;

		op_vec_each(other, patterns)
			matched |= strcspn(*other, "=") == size &&
				   !strncmp(*other, *pattern, size) &&
				   op_host_label_matches(origin->labels, *other);
		if (!matched)
			return false;
	}
	return true;
}

/* Only a fleet's origins name their session. Those on disk have been chosen by their paths. */
static bool wants_session(const struct op_words *patterns, const struct op_origin *origin)
{
	return !origin->session || any_glob(patterns, origin->session);
}

static bool keeps_session(const struct op_words *excluded, const struct op_origin *origin)
{
	return !origin->session || !any_glob(excluded, origin->session);
}

/* The tags that select origins. A test is made only if its tag has values. */
static const struct {
	enum op_tag tag;
	bool (*passes)(const struct op_words *values, const struct op_origin *origin);
} origin_tests[] = {
	{ OP_TAG_HOST, wants_host },
	{ OP_TAG_LABEL, wants_host_labels },
	{ OP_TAG_SESSION, wants_session },
	{ OP_TAG_SESSION_EXCLUDE, keeps_session },
};

bool op_selection_wants_origin(const struct op_selection *spec, const struct op_origin *origin)
{
	for (size_t i = 0; i < OP_ARRAY_SIZE(origin_tests); i++) {
		const struct op_words *values = &spec->values[origin_tests[i].tag];

		if (values->n && !origin_tests[i].passes(values, origin))
			return false;
	}
	return op_narrowing_wants_origin(&spec->narrowing, origin);
}

static bool filter_origin(const void *spec, const struct op_origin *origin)
{
	return op_selection_wants_origin(spec, origin);
}

op_origin_filter op_selection_origin_filter(const struct op_selection *spec)
{
	for (size_t i = 0; i < OP_ARRAY_SIZE(origin_tests); i++)
		if (spec->values[origin_tests[i].tag].n)
			return filter_origin;
	return spec->narrowing.facets[OP_FACET_HOST] ? filter_origin : NULL;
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
