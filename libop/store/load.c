// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/load.h"

#include <fcntl.h>

#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/store/commit.h"
#include "libop/store/load_segment.h"
#include "libop/store/segment.h"

/* Segments repeat most function names, so duplicates are dropped after this many segments. */
#define DEDUPLICATE_EVERY 16

static bool may_overlap(const struct op_segment *segment, const struct op_load_request *request)
{
	/*
	 * A sample has the time of the start of its tick, which can be just before the segment's.
	 */
	return segment->start_s + OP_SEGMENT_SPAN_S >= request->since / OP_NS_PER_S &&
	       (!request->until || segment->start_s <= request->until / OP_NS_PER_S + 1);
}

static void warn_abandoned(const char *path, const char *name, size_t count,
			   const struct op_notices *notices)
{
	op_auto_free char *more = count > 1 ? op_format(" (and %zu more)", count - 1) : NULL;

	op_warnf(notices, EBADMSG, "end recordings with 'opcontrol --shutdown'",
		 "the profile is incomplete: %s/%s/" OP_STORE_COMMIT
		 "%s was never closed, so samples after its last commit are missing",
		 path, name, more ?: "");
}

struct op_error *op_store_load(const char *path, const struct op_load_request *request,
			       struct op_profile *profile)
{
	op_cleanup(op_segment_loader_destroyp) struct op_segment_loader *loader = NULL;
	op_auto_vec op_segment_vec segments = { 0 };
	op_auto_close int session = -1;
	const char *last_abandoned = NULL;
	size_t n_abandoned = 0, n_read = 0;

	OP_TRY(op_segments_open(path, &session, &segments));
	OP_TRY(op_segment_loader_create(request, profile, &loader));

	size_t stride = request->survey_segments ? segments.n / request->survey_segments + 1 : 1;

	op_vec_each(segment, &segments) {
		if (!may_overlap(segment, request) || (size_t)(segment - segments.v) % stride)
			continue;

		op_auto_free char *shown = op_format("%s/%s", path, segment->name);
		op_auto_close int dir = -1;
		bool abandoned = false;

		OP_TRY(shown ? op_segment_open(session, path, segment->name, &dir) :
			       op_error_nomem());
		if (dir >= 0)
			OP_TRY(op_load_segment(loader, dir, shown, &abandoned));
		if (abandoned) {
			last_abandoned = segment->name;
			n_abandoned++;
		}
		if (++n_read % DEDUPLICATE_EVERY == 0)
			op_profile_sort_functions(profile);
		op_progress(request->notices, "reading the session", (size_t)(segment - segments.v),
			    segments.n);
	}
	if (n_abandoned) {
		profile->partial = true;
		warn_abandoned(path, last_abandoned, n_abandoned, request->notices);
	}
	return NULL;
}

/* The end of the last commit in range, or 0 if there is none. What cannot be read, loading reports. */
static uint64_t committed_end(int session, const struct op_segment *segment,
			      const struct op_load_request *request)
{
	op_cleanup(op_block_reader_deinit) struct op_block_reader blocks = { 0 };
	op_cleanup(op_commit_log_deinit) struct op_commit_log log = { 0 };
	op_auto_close int dir = openat(session, segment->name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	op_ignore_error(op_commit_log_read(&log, &blocks, dir, request->since, request->until));
	return log.sum.end;
}

OP_DEFINE_ORDER(compare_starts, struct op_segment, op_cmp(a->start_s, b->start_s))

struct op_error *op_store_span(const char *path, const struct op_load_request *request,
			       struct op_time_span *span)
{
	op_auto_vec op_segment_vec segments = { 0 };
	op_auto_close int session = -1;
	uint64_t end = 0;

	OP_TRY(op_segments_open(path, &session, &segments));
	op_vec_keep(segment, &segments, may_overlap(segment, request));
	op_vec_sort(&segments, compare_starts);
	for (size_t i = segments.n; !end && i-- > 0;)
		end = committed_end(session, &segments.v[i], request);
	if (!end)
		return NULL;

	uint64_t start = op_max(segments.v[0].start_s * OP_NS_PER_S, request->since);

	end = op_min(end + 1, request->until ?: UINT64_MAX);
	span->start = op_min(span->end ? span->start : UINT64_MAX, op_min(start, end));
	span->end = op_max(span->end, end);
	return NULL;
}
