// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/read.h"

#include <sys/stat.h>

#include "libop/store/commit.h"
#include "libop/store/fields.h"
#include "libop/store/load.h"
#include "libop/store/segment.h"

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

	OP_TRY(op_segments_open(path, &session, &segments));
	op_vec_each(segment, &segments) {
		op_auto_close int dir = -1;

		OP_TRY(op_segment_open(session, path, segment->name, &dir));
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
	.span = op_store_span,
	.load = op_store_load,
	.archives_file = archives_file,
};
