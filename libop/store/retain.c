// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/retain.h"

#include "libop/base/file.h"
#include "libop/store/fields.h"

#define DOOMED ".old"

static struct op_retained measure(int session, const struct op_segment *segment)
{
	op_cleanup(op_block_reader_deinit) struct op_block_reader blocks = { 0 };
	op_cleanup(op_commit_log_deinit) struct op_commit_log log = { 0 };
	op_auto_close int dir = openat(session, segment->name, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	bool dated =
		dir >= 0 && !op_failed(op_commit_log_read(&log, &blocks, dir, 0, 0)) && log.sum.end;
	uint64_t latest = (segment->start_s + OP_SEGMENT_SPAN_S) * OP_NS_PER_S;
	struct op_reader description = op_reader_of(log.description.data, log.description.size);
	struct op_retained retained = {
		.about = { .segment = *segment,
			   .start = dated ? log.began : latest,
			   .end = dated ? log.sum.end : latest,
			   .samples = op_commit_recorded(&log.sum) },
		.bytes = op_segment_bytes(session, segment->name),
		.may_grow = log.live,
	};
	struct op_origin origin;

	op_read_origin(&description, &origin);
	snprintf(retained.about.host, sizeof(retained.about.host), "%s", origin.host);
	return retained;
}

/* Closed segments never change, so each is measured once. */
static op_must_check struct op_error *refresh(struct op_retention *retention, int session,
					      const char *open)
{
	op_auto_vec op_segment_vec segments = { 0 };
	op_auto_vec typeof(retention->known) fresh = { 0 };
	size_t old = 0;

	OP_TRY(op_segment_list(session, &segments));
	op_vec_each(segment, &segments) {
		const struct op_retained *known = retention->known.v;

		if (open && !strcmp(segment->name, open))
			continue;
		while (old < retention->known.n &&
		       known[old].about.segment.sequence < segment->sequence)
			old++;

		bool same = old < retention->known.n &&
			    !strcmp(known[old].about.segment.name, segment->name) &&
			    !known[old].may_grow;

		OP_TRY(op_vec_push(&fresh, same ? known[old++] : measure(session, segment)));
	}
	op_vec_deinit(&retention->known);
	retention->known = fresh;
	fresh.v = NULL;
	return NULL;
}

/* Renames the segment first, so that a reader finds either all of it or none of it. */
static op_must_check struct op_error *drop(int session, const char *name)
{
	OP_TRY(op_remove_tree(session, DOOMED));
	if (renameat(session, name, session, DOOMED) < 0)
		return op_error_os(errno, NULL, "cannot drop the old segment %s", name);
	return op_remove_tree(session, DOOMED);
}

/* The list is written first, so that no crash leaves a segment both gone and unlisted. */
static op_must_check struct op_error *drop_all(int session, const struct op_store_location *place,
					       const op_dropped_vec *list)
{
	bool listed = !list->n || !op_failed(op_dropped_add(session, place, list));

	op_vec_each(dropped, list)
		OP_TRY(drop(session, dropped->segment.name));
	/* A full disk has room for it now. */
	return listed ? NULL : op_dropped_add(session, place, list);
}

struct op_error *op_retain(struct op_retention *retention, const struct op_store_location *place,
			   const char *open, uint64_t now, uint64_t *open_bytes)
{
	*open_bytes = 0;
	if (!retention->retain_s && !retention->max_bytes)
		return NULL;

	op_auto_close int session = openat(place->samples, place->session,
					   O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);

	if (session < 0)
		return NULL;
	OP_TRY(refresh(retention, session, open));
	*open_bytes = open ? op_segment_bytes(session, open) : 0;

	op_auto_vec op_dropped_vec doomed = { 0 };
	uint64_t total = *open_bytes;

	op_vec_each(closed, &retention->known)
		total += closed->bytes;
	op_vec_each(closed, &retention->known) {
		bool too_old = retention->retain_s && closed->about.end < now &&
			       (now - closed->about.end) / OP_NS_PER_S >= retention->retain_s;
		/* The newest data stays, even if it alone is over the limit. */
		bool too_big = retention->max_bytes && total > retention->max_bytes &&
			       (open || closed != &retention->known.v[retention->known.n - 1]);

		if (too_old || too_big) {
			OP_TRY(op_vec_push(&doomed, closed->about));
			total -= closed->bytes;
		}
	}
	return drop_all(session, place, &doomed);
}

void op_retention_deinit(struct op_retention *retention)
{
	op_vec_deinit(&retention->known);
}
