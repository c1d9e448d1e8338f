// SPDX-License-Identifier: GPL-2.0-or-later
/* Runs a query: finds and loads the sessions, and then takes the steps that steps.h lists. */
#include "libop/query/query.h"

#include <inttypes.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/query/readers.h"
#include "libop/query/sessions.h"
#include "libop/query/steps.h"

#define RECORD_AGAIN "record again with operf or opcontrol"

#define ID_BYTES_SHOWN 4

void op_query_deinit(struct op_query *query)
{
	op_words_deinit(&query->spec);
	op_words_deinit(&query->image_paths);
	op_words_deinit(&query->include_symbols);
	op_words_deinit(&query->exclude_symbols);
	free(query->session_dir);
	free(query->root);
	free(query->vmlinux);
	free(query->focus);
	free(query->ignore);
}

static uint32_t implied_wants(const struct op_query *query)
{
	uint32_t want = query->want;

	if (query->focus || query->ignore)
		want |= OP_WANT_STACKS;
	if (want & (OP_WANT_STACKS | OP_WANT_CALLS | OP_WANT_LINES | OP_WANT_INLINES) ||
	    query->include_symbols.n || query->exclude_symbols.n)
		want |= OP_WANT_SYMBOLS;
	return want;
}

static void keep_warning(void *result, const struct op_error *warning)
{
	op_result_warn(result, op_error_new(warning->code, warning->cure, "%s", warning->message));
}

static void pass_progress(void *data, const char *what, unsigned long long done,
			  unsigned long long total)
{
	const struct op_result *result = data;

	op_progress(result->query->notices, what, done, total);
}

static bool wants_origin(const void *spec, const struct op_origin *origin)
{
	return op_selection_wants_origin(spec, origin);
}

/* Refuses a query that needs something which the session's format does not record. */
static op_must_check struct op_error *check_traits(const struct op_result *result,
						   const struct op_session_reader *reader,
						   const char *path)
{
	/* A view that can do with arcs in place of stacks can also do without times. */
	bool needs_times = result->times_selected ||
			   (result->want & OP_WANT_TIMES && !(result->want & OP_WANT_CALLS));

	if (reader->traits & OP_NO_STACKS && result->want & OP_WANT_STACKS)
		return op_error_new(ENOTSUP, "'opreport -c' shows those; for stacks, " RECORD_AGAIN,
				    "this view needs call stacks, but %s is %s, which holds only "
				    "caller-callee pairs",
				    path, reader->description);
	if (reader->traits & OP_NO_TIMES && needs_times)
		return op_error_new(ENOTSUP, RECORD_AGAIN, "%s is %s, whose samples have no times",
				    path, reader->description);
	return NULL;
}

static op_must_check struct op_error *read_sessions(struct op_result *result,
						    const struct op_selection *spec)
{
	const struct op_notices notices = { .warn = keep_warning,
					    .progress = pass_progress,
					    .data = result };
	const struct op_load_request request = {
		.since = spec->since,
		.until = spec->until,
		.stacks = result->want & (OP_WANT_STACKS | OP_WANT_CALLS),
		.times = result->want & OP_WANT_TIMES,
		.root = result->archive,
		.want_origin = wants_origin,
		.data = spec,
		.notices = &notices,
	};

	op_vec_each(path, &result->sessions) {
		op_auto_vec op_reader_vec readers = { 0 };

		OP_TRY(op_find_readers(*path, &readers));
		op_vec_each(reader, &readers) {
			if ((*reader)->traits & OP_NO_HOST && spec->values[OP_TAG_HOST].n)
				continue;
			OP_TRY(check_traits(result, *reader, *path));
			OP_TRY((*reader)->load(*path, &request, &result->profile));
			result->profile.traits |= (*reader)->traits;
		}
	}
	op_progress(&notices, NULL, 0, 0);
	op_profile_sort_functions(&result->profile);
	return NULL;
}

static op_must_check struct op_error *find_sessions(struct op_result *result,
						    const struct op_selection *spec)
{
	op_cleanup(op_session_paths_deinit) struct op_session_paths paths = { 0 };
	const struct op_query *query = result->query;

	OP_TRY(op_session_paths_find(query, spec, false, &paths));
	result->sessions = paths.sessions;
	paths.sessions = (struct op_words){ 0 };
	result->session_dir = op_strings_add(&result->profile.strings, paths.session_dir);
	result->archive = op_strings_add(&result->profile.strings, paths.archive);
	result->search = (struct op_search){
		.root = query->root,
		.archive = *paths.archive ? result->archive : NULL,
		.image_paths = (const char *const *)query->image_paths.v,
		.n_image_paths = query->image_paths.n,
		.vmlinux = query->vmlinux,
		.notices = query->notices,
	};
	return result->session_dir && result->archive ? NULL : op_error_nomem();
}

/* The same build sampled in two boots, or two loads of a module, is still one build. */
static bool is_same_build(const struct op_ident *a, const struct op_ident *b)
{
	return a->id_size == b->id_size && !memcmp(a->id, b->id, a->id_size) &&
	       (a->id_size || a->mtime == b->mtime);
}

/* Names the image "PATH@ID", or "PATH@MTIME" if it has no ID, when two builds share a path. */
static op_must_check struct op_error *add_id_to_name(struct op_result *result,
						     struct op_result_image *image)
{
	const struct op_ident *ident = image->ident;
	char id[2 * ID_BYTES_SHOWN + 1];

	op_hex(id, ident->id, op_min((size_t)ident->id_size, (size_t)ID_BYTES_SHOWN));

	op_auto_free char *name = *id ? op_format("%s@%s", ident->path, id) :
					op_format("%s@%" PRIu64, ident->path, ident->mtime);

	image->name = name ? op_strings_add(&result->profile.strings, name) : NULL;
	return image->name ? NULL : op_error_nomem();
}

static op_must_check struct op_error *list_images(struct op_result *result)
{
	op_cleanup(op_map_deinit) struct op_map first = { 0 }, shared = { 0 };
	struct op_profile *profile = &result->profile;
	uint32_t none;

	/*
	 * Marks such as "[truncated]" need an image too. The symbolizer expects it to be the last.
	 */
	OP_TRY(op_profile_image(profile, &(struct op_ident){ .path = "[none]" }, "[none]", &none));
	OP_TRY(op_vec_resize(&result->images, profile->images.n));
	for (uint32_t i = 0; i < profile->images.n; i++) {
		struct op_ident *ident = &profile->images.v[i].ident;
		const struct op_ident *known = op_map_get(&first, (uintptr_t)ident->path);

		result->images.v[i] =
			(struct op_result_image){ .ident = ident,
						  .index = i,
						  .name = ident->path,
						  .path_only = profile->images.v[i].path_only };
		if (!known)
			OP_TRY(op_map_set(&first, (uintptr_t)ident->path, ident));
		else if (ident->id_kind != OP_ID_INSTANCE && !is_same_build(known, ident))
			OP_TRY(op_map_set(&shared, (uintptr_t)ident->path, ident));
	}
	op_vec_each(image, &result->images)
		if (op_map_get(&shared, (uintptr_t)image->name))
			OP_TRY(add_id_to_name(result, image));
	op_vec_each(origin, &profile->origins)
		if (*origin->vmlinux && !result->query->vmlinux)
			result->search.vmlinux = origin->vmlinux;
	result->search.origins = profile->origins.v;
	result->search.n_origins = profile->origins.n;
	return NULL;
}

/* Guesses why the query selected none of the samples that were read, and returns the cure. */
static const char *selection_cure(const struct op_result *result, const struct op_selection *spec)
{
	const struct op_words *values = spec->values;
	bool threads = false, cpus = false;

	for (uint32_t i = 0; i < result->profile.contexts.n; i++) {
		threads |= op_context_at(&result->profile, i)->tid != OP_NONE;
		cpus |= op_context_at(&result->profile, i)->cpu != OP_NONE;
	}
	if (!threads && values[OP_TAG_TGID].n + values[OP_TAG_TID].n)
		return "to select threads, record with --separate=thread (operf: -t)";
	if (!cpus && values[OP_TAG_CPU].n)
		return "to select CPUs, record with --separate=cpu (operf: -c)";
	op_vec_each(event, &result->profile.events)
		if (result->query->probes && event->kind == OP_EVENT_PROBE && !spec->text.size)
			return "no probed function was called; the compiler may have inlined it";
	if (result->query->probes)
		return "record with --probe=SPEC";
	if (op_words_have(&values[OP_TAG_EVENT], "OFF_CPU"))
		return "blocked time is recorded with --off-cpu";
	if (!spec->text.size && !result->query->exclude_dependent)
		return "blocked time is shown by event:OFF_CPU, and probes by --probes";
	return "a plain 'opreport -f' shows the events and images that have some";
}

static op_must_check struct op_error *no_samples_error(const struct op_result *result,
						       const struct op_selection *spec)
{
	const char *where = result->sessions.n == 1 ? result->sessions.v[0] : result->session_dir;
	uint64_t lost = op_stats_lost(&result->profile.stats);
	const char *cure = "let the program run for longer; with opcontrol, --dump first";

	if (result->profile.samples.n)
		cure = selection_cure(result, spec);
	else if (lost)
		return op_error_new(ENODATA, "'opreport --stats' says why",
				    "no samples in %s: all %" PRIu64 " were lost", where, lost);
	else if (result->times_selected || spec->values[OP_TAG_HOST].n)
		cure = "'opreport --sessions' shows the times and hosts that are stored";
	if (!spec->text.size)
		return op_error_new(ENODATA, cure, "no samples in %s", where);
	return op_error_new(ENODATA, cure, "no samples in %s match '%s'", where, spec->text.data);
}

/* Runs the query for one specification. A comparison has two. */
static op_must_check struct op_error *
run_side(const struct op_query *query, const struct op_selection *spec, struct op_result **out)
{
	op_auto_result struct op_result *result = calloc(1, sizeof(*result));

	OP_TRY_ALLOC(result);
	result->query = query;
	result->want = implied_wants(query);
	result->times_selected = spec->since || spec->until;
	result->frames = OP_TABLE_INIT(struct op_frame, sizeof(struct op_frame));
	op_profile_init(&result->profile);
	OP_TRY(find_sessions(result, spec));
	OP_TRY(read_sessions(result, spec));
	OP_TRY(list_images(result));
	OP_TRY(op_query_select(result, spec));
	if (!result->entries.n && !(result->want & OP_WANT_EMPTY))
		return no_samples_error(result, spec);
	if (result->want & OP_WANT_SYMBOLS) {
		OP_TRY(op_query_symbolize(result));
		OP_TRY(op_query_filter(result));
	}
	OP_TRY(op_query_check_health(result));
	*out = op_take(result);
	return NULL;
}

static op_must_check struct op_error *check_comparable(const struct op_result *old,
						       const struct op_result *new)
{
	if (old->columns.n != new->columns.n)
		return op_error_new(EINVAL, "select one event with event:, and use --merge=all",
				    "cannot compare %zu columns with %zu", old->columns.n,
				    new->columns.n);
	for (size_t i = 0; i < new->columns.n; i++) {
		const struct op_event *a = old->columns.v[i].event, *b = new->columns.v[i].event;

		if (strcmp(a->name, b->name) != 0 || a->count != b->count)
			return op_error_new(EINVAL, "record both with the same events and counts",
					    "cannot compare %s:%" PRIu64 " with %s:%" PRIu64,
					    a->name, a->count, b->name, b->count);
	}
	return NULL;
}

struct op_error *op_query_run(const struct op_query *query, struct op_result **out)
{
	op_auto_selection struct op_selection spec = { 0 }, old = { 0 };
	op_auto_result struct op_result *result = NULL;
	bool compared;

	OP_TRY(op_selection_parse(&query->spec, op_clock_ns(CLOCK_REALTIME), &spec, &old,
				  &compared));
	if (compared && !(query->want & OP_WANT_COMPARISON))
		return op_error_new(
			EINVAL, "compare with 'opreport -l', or with --format=html, json or folded",
			"this report cannot compare two profiles");
	OP_TRY(run_side(query, &spec, &result));
	if (compared) {
		OP_TRY(run_side(query, &old, &result->old));
		OP_TRY(check_comparable(result->old, result));
	}
	*out = op_take(result);
	return NULL;
}
