// SPDX-License-Identifier: GPL-2.0-or-later
/* The first step of a query: asks the readers for no more than it needs, and selects samples. */
#include <inttypes.h>

#include "libop/base/text.h"
#include "libop/query/cpu_time.h"
#include "libop/query/readers.h"
#include "libop/query/sessions.h"
#include "libop/query/steps.h"

#define RECORD_AGAIN "record again with operf or opcontrol"

#define ID_BYTES_SHOWN 4
#define LOAD_TRIES 3

static uint32_t implied_wants(const struct op_query *query)
{
	uint32_t want = query->want;

	if (query->focus || query->ignore)
		want |= OP_WANT_STACKS;
	if (want & (OP_WANT_STACKS | OP_WANT_CALLS | OP_WANT_LINES | OP_WANT_INLINES) ||
	    query->include_symbols.n || query->exclude_symbols.n)
		want |= OP_WANT_SYMBOLS;
	return want & OP_WANT_SYMBOLS ? want & ~(uint32_t)OP_WANT_LOAD_ONLY : want;
}

static void keep_warning(void *result, const struct op_error *warning)
{
	op_result_warn(result, op_error_copy(warning));
}

static void pass_progress(void *data, const char *what, unsigned long long done,
			  unsigned long long total)
{
	const struct op_result *result = data;

	op_progress(result->query->notices, what, done, total);
}

static bool wants_series(const void *spec, const struct op_context *context,
			 const struct op_event *event)
{
	return op_selection_wants_context(spec, context, event);
}

static enum op_detail needed_detail(const struct op_result *result, const struct op_selection *spec)
{
	const struct op_words *values = spec->values;

	if (!(result->want & OP_WANT_LOAD_ONLY))
		return OP_DETAIL_SITES;
	if (result->query->exclude_dependent || op_selection_needs_images(spec))
		return result->query->hide ? OP_DETAIL_SITES : OP_DETAIL_IMAGES;
	return result->want & OP_WANT_TASK_IDS || spec->narrowing.tid_plus_1 ||
			       values[OP_TAG_TGID].n || values[OP_TAG_TID].n ||
			       values[OP_TAG_CPU].n ?
		       OP_DETAIL_TASKS :
		       OP_DETAIL_TOTALS;
}

static bool hides_frames(const struct op_result *result, const struct op_selection *spec)
{
	return result->query->hide && needed_detail(result, spec) == OP_DETAIL_SITES;
}

static enum op_grain shown_grain(const struct op_result *result, const struct op_selection *spec)
{
	uint32_t want = result->want;
	bool needs_addresses = !(want & OP_WANT_NO_ADDRESSES) ||
			       want & (OP_WANT_LINES | OP_WANT_INLINES | OP_WANT_CALL_SITES);
	bool needs_images = !(want & OP_WANT_NO_IMAGES) || result->query->exclude_dependent ||
			    op_selection_needs_images(spec);

	if (want & OP_WANT_SYMBOLS || hides_frames(result, spec))
		return needs_addresses ? OP_GRAIN_ADDRESS : OP_GRAIN_FUNCTION;
	return needs_images ? OP_GRAIN_IMAGE : OP_GRAIN_TASK;
}

struct context_chooser {
	const struct op_result *result;
	const struct op_selection *spec;
};

static bool wants_context(const void *data, const struct op_context *context)
{
	const struct context_chooser *chooser = data;

	return op_query_selects_context(chooser->result, chooser->spec, context);
}

/* Refuses a query that needs something which the session's format does not record. */
static op_must_check struct op_error *check_traits(const struct op_result *result,
						   const struct op_session_reader *reader,
						   const char *path)
{
	/* A view that can do with arcs in place of stacks can also do without times. */
	bool needs_times = result->times_selected ||
			   (result->want & OP_WANT_TIMES && !(result->want & OP_WANT_CALLS));

	if (reader->traits & OP_NO_STACKS && (result->want & OP_WANT_STACKS || result->query->hide))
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
		.stacks = result->want & (OP_WANT_STACKS | OP_WANT_CALLS) ||
			  hides_frames(result, spec),
		.runtime_stacks = result->want & OP_WANT_SYMBOLS && !result->query->native,
		.times = result->want & OP_WANT_TIMES && !(result->want & OP_WANT_SERIES),
		.want_series = result->want & OP_WANT_SERIES ? wants_series : NULL,
		.detail = needed_detail(result, spec),
		.processes = result->want & (OP_WANT_PROCESSES | OP_WANT_SOURCES) ||
			     spec->values[OP_TAG_TGID].n,
		.shown = { .grain = shown_grain(result, spec),
			   .pooled = result->want & OP_WANT_POOLED,
			   .want_context = wants_context,
			   .data = &(struct context_chooser){ .result = result, .spec = spec } },
		.root = result->archive,
		.access = result->query->access,
		.want_origin = op_selection_origin_filter(spec),
		.data = spec,
		.notices = &notices,
	};

	result->profile.series.grid = result->query->grid;
	result->profile.series.may_coarsen = !result->query->grid.step;
	op_vec_each(path, &result->sessions) {
		op_auto_vec op_reader_vec readers = { 0 };

		OP_TRY(op_find_readers(*path, &readers));
		op_vec_each(reader, &readers) {
			if ((*reader)->traits & OP_NO_HOST &&
			    (spec->values[OP_TAG_HOST].n || spec->values[OP_TAG_LABEL].n))
				continue;
			OP_TRY(check_traits(result, *reader, *path));
			OP_TRY((*reader)->load(*path, &request, &result->profile));
			result->profile.traits |= (*reader)->traits;
		}
	}
	op_progress(&notices, NULL, 0, 0);
	op_profile_sort_functions(&result->profile);
	return op_series_close(&result->profile.series);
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

	/* Marks such as "[truncated]" need an image too, which must be the last. */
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

static op_must_check struct op_error *find_runtime_sites(struct op_result *result)
{
	OP_TRY(op_vec_push(&result->runtime_sites, OP_NONE));
	op_table_each(const struct op_node, node, &result->profile.nodes) {
		bool own =
			op_result_site_image(result, node->site)->ident->kind == OP_IMAGE_RUNTIME;
		uint32_t site = own ? node->site : result->runtime_sites.v[node->parent + 1];

		OP_TRY(op_vec_push(&result->runtime_sites, site));
	}
	return NULL;
}

/* Reads the sessions, and selects their samples. */
static op_must_check struct op_error *
load_once(const struct op_query *query, const struct op_selection *spec, struct op_result **out)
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
	op_estimate_cpu_time(result);
	if (hides_frames(result, spec))
		OP_TRY(op_query_hide(result));
	OP_TRY(list_images(result));
	OP_TRY(find_runtime_sites(result));
	OP_TRY(op_query_select(result, spec));
	*out = op_take(result);
	return NULL;
}

/* A fleet's reader notices if the fleet changes under it, and must then begin again. */
struct op_error *op_query_load(const struct op_query *query, const struct op_selection *spec,
			       struct op_result **out)
{
	for (int tries = 1; tries < LOAD_TRIES && !*out; tries++)
		OP_TRY(op_error_except(load_once(query, spec, out), EAGAIN));
	return *out ? NULL : load_once(query, spec, out);
}
