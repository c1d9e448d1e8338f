// SPDX-License-Identifier: GPL-2.0-or-later
/* What can be known of a query before any sample is read. */
#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/control/protocol.h"
#include "libop/query/readers.h"
#include "libop/query/sessions.h"
#include "libop/query/steps.h"

struct op_error *op_query_parse(const struct op_query *query, struct op_selection *spec,
				struct op_selection *old, bool *compared)
{
	const struct op_narrowing *narrowing = &query->narrowing;
	uint64_t now = op_clock_ns(CLOCK_REALTIME);

	OP_TRY(op_selection_parse(&query->spec, now, spec, old, compared));
	if (!*compared && narrowing->old_span.end) {
		OP_TRY(op_selection_parse(&query->spec, now, old, NULL, compared));
		*compared = true;
	}
	op_selection_narrow(spec, narrowing, narrowing->span);
	op_selection_narrow(old, narrowing, narrowing->old_span);
	return NULL;
}

static op_must_check struct op_error *check_side(const struct op_query *query,
						 const struct op_selection *spec)
{
	op_cleanup(op_session_paths_deinit) struct op_session_paths paths = { 0 };

	OP_TRY(op_query_check_patterns(query));
	return op_session_paths_find(query, spec, false, &paths);
}

struct op_error *op_query_check(const struct op_query *query)
{
	op_auto_selection struct op_selection spec = { 0 }, old = { 0 };
	struct op_time_span span;
	bool compared;

	OP_TRY(op_query_parse(query, &spec, &old, &compared));
	OP_TRY(check_side(query, &spec));
	if (compared)
		OP_TRY(check_side(query->old ?: query, &old));
	return op_query_span(query, &span);
}

/* The query itself gives any warning about the choice of sessions. */
static op_must_check struct op_error *find_quietly(const struct op_query *query,
						   struct op_selection *spec,
						   struct op_session_paths *paths)
{
	op_auto_selection struct op_selection old = { 0 };
	struct op_query quiet = *query;
	bool compared;

	quiet.notices = NULL;
	OP_TRY(op_query_parse(query, spec, &old, &compared));
	return op_session_paths_find(&quiet, spec, false, paths);
}

struct op_error *op_query_recordings(const struct op_query *query, struct op_words *dirs)
{
	op_cleanup(op_session_paths_deinit) struct op_session_paths paths = { 0 };
	op_auto_selection struct op_selection spec = { 0 };

	/* There is no current session until a daemon's first commit. */
	if (op_failed(find_quietly(query, &spec, &paths)) && paths.session_dir) {
		op_auto_free char *current =
			op_format("%s/" OP_SAMPLES_NAME "/" OP_CURRENT_NAME, paths.session_dir);

		OP_TRY(current ? op_words_add(&paths.sessions, current) : op_error_nomem());
	}
	op_vec_each(session, &paths.sessions) {
		op_auto_free char *dir = op_recording_dir(*session);

		if (dir)
			OP_TRY(op_words_add(dirs, dir));
	}
	return NULL;
}

struct op_error *op_query_span(const struct op_query *query, struct op_time_span *span)
{
	op_auto_selection struct op_selection spec = { 0 };
	op_cleanup(op_session_paths_deinit) struct op_session_paths paths = { 0 };

	*span = (struct op_time_span){ 0 };
	OP_TRY(find_quietly(query, &spec, &paths));

	const struct op_load_request request = { .since = spec.since,
						 .until = spec.until,
						 .access = query->access,
						 .want_origin = op_selection_origin_filter(&spec),
						 .data = &spec };

	op_vec_each(path, &paths.sessions) {
		op_auto_vec op_reader_vec readers = { 0 };

		OP_TRY(op_find_readers(*path, &readers));
		op_vec_each(reader, &readers)
			if ((*reader)->span)
				OP_TRY((*reader)->span(*path, &request, span));
	}
	return NULL;
}
