// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/read.h"

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/store/fields.h"
#include "libop/store/load.h"
#include "libop/store/log.h"
#include "libop/store/segment.h"

/* Segments repeat most function names, so duplicates are dropped after this many segments. */
enum {
	DEDUPLICATE_EVERY = 16
};

static op_must_check struct op_error *open_session(const char *path, int *fd,
						   op_segment_vec *segments)
{
	*fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*fd < 0)
		return op_error_os(errno, errno == EACCES ? OP_READ_CURE : NULL, "cannot read %s",
				   path);
	return op_segment_list(*fd, segments);
}

/* Leaves *@fd at -1 for a segment that retention has just dropped. */
static op_must_check struct op_error *open_segment(int session, const char *path, const char *name,
						   int *fd)
{
	*fd = openat(session, name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (*fd < 0 && errno != ENOENT && errno != ENOTDIR)
		return op_error_os(errno, errno == EACCES ? OP_READ_CURE : NULL,
				   "cannot read %s/%s", path, name);
	return NULL;
}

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

	op_warn(notices,
		op_error_new(EBADMSG, "end recordings with 'opcontrol --shutdown'",
			     "the profile is incomplete: %s/%s/" OP_STORE_COMMIT
			     "%s was never closed, so samples after its last commit are missing",
			     path, name, more ?: ""));
}

static op_must_check struct op_error *
load_session(const char *path, const struct op_load_request *request, struct op_profile *profile)
{
	op_cleanup(op_segment_loader_destroyp) struct op_segment_loader *loader = NULL;
	op_auto_vec op_segment_vec segments = { 0 };
	op_auto_close int session = -1;
	const char *last_abandoned = NULL;
	size_t n_abandoned = 0, n_read = 0;

	OP_TRY(open_session(path, &session, &segments));
	OP_TRY(op_segment_loader_create(request, profile, &loader));
	op_vec_each(segment, &segments) {
		if (!may_overlap(segment, request))
			continue;

		op_auto_free char *shown = op_format("%s/%s", path, segment->name);
		op_auto_close int dir = -1;
		bool abandoned = false;

		OP_TRY(shown ? open_segment(session, path, segment->name, &dir) : op_error_nomem());
		if (dir >= 0)
			OP_TRY(op_load_segment(loader, dir, shown, &abandoned));
		if (abandoned) {
			last_abandoned = segment->name;
			n_abandoned++;
		}
		if (++n_read % DEDUPLICATE_EVERY == 0)
			op_profile_settle(profile);
		op_progress(request->notices, "reading the session", (size_t)(segment - segments.v),
			    segments.n);
	}
	if (n_abandoned) {
		profile->partial = true;
		warn_abandoned(path, last_abandoned, n_abandoned, request->notices);
	}
	return NULL;
}

static void summarise_log(const struct op_commit_log *log, struct op_session_summary *out)
{
	struct op_reader r = op_reader_of(log->description.data, log->description.size);
	struct op_origin origin;

	op_read_origin(&r, &origin);
	if (!r.failed)
		snprintf(out->host, sizeof(out->host), "%s", origin.host);
	if (log->sum.end) {
		out->start = out->start ? op_min(out->start, log->sum.start) : log->sum.start;
		out->end = op_max(out->end, log->sum.end);
	}
	out->samples += log->sum.samples;
	out->complete += log->sum.complete;
	out->truncated += log->sum.truncated;
	op_stats_add(&out->stats, &log->sum.stats);
	out->live |= log->live;
}

static op_must_check struct op_error *summarise_session(const char *path,
							struct op_session_summary *out)
{
	op_cleanup(op_block_reader_deinit) struct op_block_reader blocks = { 0 };
	op_cleanup(op_commit_log_deinit) struct op_commit_log log = { 0 };
	op_auto_vec op_segment_vec segments = { 0 };
	op_auto_close int session = -1;

	OP_TRY(open_session(path, &session, &segments));
	op_vec_each(segment, &segments) {
		op_auto_close int dir = -1;

		OP_TRY(open_segment(session, path, segment->name, &dir));
		if (dir < 0)
			continue;
		out->segments++;
		out->bytes += op_segment_bytes(session, segment->name);
		if (!op_failed(op_commit_log_read(&log, &blocks, dir, 0, 0)))
			summarise_log(&log, out);
	}
	return NULL;
}

/* A session that has no samples yet is an empty directory. */
static bool is_directory(const char *path)
{
	struct stat st;

	return !stat(path, &st) && S_ISDIR(st.st_mode);
}

/* A segment is archived whole or not at all, so only the entries of the session itself matter. */
static bool archives_file(const char *name, const struct op_archive_scope *scope)
{
	struct op_segment segment;

	return !scope->by_time || strchr(name, '/') ||
	       (op_segment_parse_name(name, &segment) &&
		segment.start_s <= scope->end / OP_NS_PER_S &&
		segment.start_s + OP_SEGMENT_SPAN_S >= scope->start / OP_NS_PER_S);
}

const struct op_session_reader op_store_reader = {
	.description = "a session of oprof's",
	.recognise = is_directory,
	.summarise = summarise_session,
	.load = load_session,
	.archives_file = archives_file,
};
