// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/fleet/send/sender.h"

#include <inttypes.h>
#include <sys/file.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/fleet/send/progress.h"
#include "libop/store/dropped.h"

#define BATCH_BYTES (8 << 20)
#define STATE_CURE "give --state-dir a directory that this user may write to"

struct op_sender {
	const struct op_sender_options *options;
	struct op_fleet_identity identity; /* with the host of the rows in the batch */
	struct op_fleet_client client;
	struct op_fleet_about about;
	struct op_fleet_batch batch;
	struct op_progress_record progress;
	char *progress_path;
	bool is_unsaved; /* the progress differs from its file */
	bool cannot_save; /* the last attempt failed, and a warning has said so */
	struct op_sent_totals totals;
};

void op_sender_destroy(struct op_sender *s)
{
	op_fleet_close(&s->client);
	op_fleet_batch_deinit(&s->batch);
	op_vec_deinit(&s->progress.segments);
	free(s->progress_path);
	free(s);
}

struct op_error *op_sender_create(const struct op_sender_options *options, struct op_sender **out)
{
	op_cleanup(op_sender_destroyp) struct op_sender *s = calloc(1, sizeof(*s));
	uint64_t host_id = op_key_text(0, options->identity.host ?: "");
	uint64_t job =
		op_key_text(op_key_text(op_key_text(host_id, options->url), options->samples),
			    options->identity.session);
	op_auto_free char *known = op_format("%s/%016" PRIx64 ".known", options->state_dir, job);

	OP_TRY_ALLOC(s);
	s->options = options;
	s->identity = options->identity;
	s->identity.host = s->identity.host ?: s->progress.host;
	op_fleet_batch_init(&s->batch);
	OP_TRY(op_fleet_open(&s->client, options->url, options->access));
	s->progress_path = op_format("%s/%016" PRIx64 ".progress", options->state_dir, job);
	OP_TRY_ALLOC(known && s->progress_path);
	OP_TRY(op_error_with_cure(op_make_dirs(options->state_dir, 0700), STATE_CURE));
	s->batch.file = open(known, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	if (s->batch.file < 0)
		return op_error_os(errno, STATE_CURE, "cannot write %s", known);
	if (flock(s->batch.file, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return op_error_new(EBUSY, "leave it to that one, or end it first",
				    "another opsend is sending %s/%s there", options->samples,
				    options->identity.session);
	OP_TRY(op_progress_load(&s->progress, s->progress_path));
	*out = op_take(s);
	return NULL;
}

/* The progress is saved only after all the rows that it speaks of have arrived. */
static op_must_check struct op_error *flush(struct op_sender *s)
{
	OP_TRY(op_fleet_batch_send(&s->batch, &s->client));
	if (!s->is_unsaved)
		return NULL;

	struct op_error *err = op_error_wrap(op_progress_save(&s->progress, s->progress_path),
					     "the next run will send some commits again");
	bool warned = s->cannot_save;

	s->is_unsaved = s->cannot_save = err != NULL;
	op_warn(warned ? NULL : s->options->notices, err);
	return NULL;
}

/* Makes the batch ready for a row about @segment. */
static op_must_check struct op_error *make_room(struct op_sender *s,
						const struct op_segment *segment)
{
	uint64_t day = segment->start_s * OP_NS_PER_S / OP_DAY_NS;
	size_t size = op_fleet_batch_size(&s->batch);

	if (size && (day != s->batch.day || size > BATCH_BYTES))
		OP_TRY(flush(s));
	s->is_unsaved = true;
	return op_fleet_batch_begin(&s->batch, &s->about, day, op_key_text(0, s->identity.host));
}

/* Unless the host is given a name, each segment has the one that it was recorded under. */
static op_must_check struct op_error *follow_host(struct op_sender *s, const char *host)
{
	if (s->options->identity.host || !strcmp(host, s->progress.host))
		return NULL;
	OP_TRY(flush(s));
	snprintf(s->progress.host, sizeof(s->progress.host), "%s", host);
	return NULL;
}

static op_must_check struct op_error *
add_news(struct op_sender *s, const struct op_segment *segment, struct op_fleet_head head)
{
	OP_TRY(make_room(s, segment));
	head.id = head.segment = op_fleet_segment_key(&s->batch, segment->name, head.start);
	/* A later copy of an unfinished segment may go further, and is other news. */
	if (head.kind == OP_FLEET_ABANDONED)
		head.id = op_key_number(head.id, head.end);
	op_fleet_add_news(&s->batch, &s->identity, &head);
	return NULL;
}

static op_must_check struct op_error *send_commits(struct op_sender *s, struct op_commit_walk *walk,
						   struct op_sent_segment *sent)
{
	op_cleanup(op_segment_encoder_deinit) struct op_segment_encoder encoder = {
		.identity = &s->identity,
		.walk = walk,
		.name = sent->segment.name,
		.keys = { .profile = &walk->profile, .batch = &s->batch },
	};
	uint64_t abandoned_at = sent->state == OP_SENT_ABANDONED ? sent->end : 0;

	for (;;) {
		OP_TRY(op_commit_walk_next(walk));
		if (!walk->commit)
			break;
		OP_TRY(make_room(s, &sent->segment));
		OP_TRY(op_encode_commit(&encoder));
		sent->mark = walk->mark;
		sent->end = walk->commit->end;
		s->totals.commits++;
		s->totals.samples += walk->commit->samples;
	}
	if (walk->abandoned && walk->log.sum.end > abandoned_at)
		OP_TRY(add_news(s, &sent->segment,
				(struct op_fleet_head){ .kind = OP_FLEET_ABANDONED,
							.start = walk->log.began,
							.end = walk->log.sum.end }));
	return NULL;
}

/* Returns 0 if the segment has no commit file. */
static uint64_t stamp_of(int session, const char *name)
{
	struct stat st;

	if (fstatat(session, op_short_path("%s/" OP_STORE_COMMIT, name), &st, 0) < 0)
		return 0;
	return op_key_number(op_key_number((uint64_t)st.st_size, (uint64_t)st.st_mtim.tv_sec),
			     (uint64_t)st.st_mtim.tv_nsec);
}

static void keep_first(void *first, const struct op_error *warning)
{
	struct op_error **kept = first;

	*kept = *kept ?: op_error_copy(warning);
}

OP_DEFINE_CLEANUP(struct op_error *, op_error_destroy)

static op_must_check struct op_error *send_segment(struct op_sender *s, int session,
						   const char *path, struct op_sent_segment *sent)
{
	op_cleanup(op_error_destroyp) struct op_error *damage = NULL;
	const struct op_notices notices = { .warn = keep_first, .data = &damage };
	const char *name = sent->segment.name;
	uint64_t stamp = stamp_of(session, name);
	op_auto_free char *shown = op_format("%s/%s", path, name);
	op_cleanup(op_commit_walk_deinit) struct op_commit_walk walk = { 0 };
	op_auto_close int dir = -1;

	/* A writer that dies leaves its file as it was, so a live segment is read in any case. */
	sent->seen = stamp && stamp == sent->stamp && sent->state != OP_SENT_PARTLY;
	if (sent->seen)
		return NULL;
	OP_TRY(shown ? op_segment_open(session, path, name, &dir) : op_error_nomem());
	if (dir >= 0)
		OP_TRY(op_commit_walk_open(&walk, dir, shown, sent->mark, &notices));
	/* A segment that retention took while it was being read only looks damaged. */
	if (dir < 0 || (damage && faccessat(session, name, F_OK, 0) < 0))
		return NULL;
	sent->seen = true;
	if (stamp != sent->stamp)
		op_warn(s->options->notices, op_take(damage));
	if (walk.profile.origins.n)
		OP_TRY(follow_host(s, walk.profile.origins.v->host));
	OP_TRY(send_commits(s, &walk, sent));

	enum op_sent_state state = walk.log.closed ? OP_SENT_WHOLE :
				   walk.log.live   ? OP_SENT_PARTLY :
						     OP_SENT_ABANDONED;

	s->is_unsaved |= state != sent->state || stamp != sent->stamp;
	sent->state = state;
	sent->stamp = stamp;
	return NULL;
}

/* The fleet takes what it has had of a segment off the count that it is given here. */
static op_must_check struct op_error *send_dropped(struct op_sender *s, int session)
{
	op_auto_vec op_dropped_vec list = { 0 };

	OP_TRY(op_dropped_read(session, &list));
	op_vec_each(dropped, &list) {
		struct op_sent_segment *sent = op_progress_entry(&s->progress, &dropped->segment);

		OP_TRY_ALLOC(sent);
		if (sent->seen)
			continue;
		if (sent->state != OP_SENT_WHOLE && sent->state != OP_SENT_DROPPED &&
		    dropped->samples) {
			OP_TRY(follow_host(s, dropped->host));
			OP_TRY(add_news(s, &dropped->segment,
					(struct op_fleet_head){ .kind = OP_FLEET_DROPPED,
								.start = dropped->start,
								.end = dropped->end,
								.recorded = dropped->samples }));
		}
		sent->state = OP_SENT_DROPPED;
		sent->seen = true;
	}
	return NULL;
}

static op_must_check struct op_error *send_session(struct op_sender *s, const char *name)
{
	op_auto_free char *path = op_format("%s/%s", s->options->samples, name);
	op_auto_vec op_segment_vec segments = { 0 };
	op_auto_close int session = -1;

	OP_TRY_ALLOC(path);
	if (access(path, F_OK) < 0 && errno == ENOENT)
		return op_error_new(ENODATA, "start the daemon, or give --session-dir",
				    "there is no %s", path);
	OP_TRY(op_segments_open(path, &session, &segments));
	op_vec_each(segment, &segments) {
		struct op_sent_segment *sent = op_progress_entry(&s->progress, segment);

		OP_TRY_ALLOC(sent);
		/* Of the closed segments, only the last can have been replaced by one of its name. */
		if (sent->state == OP_SENT_WHOLE && segment < segments.v + segments.n - 1)
			sent->seen = true;
		else
			OP_TRY(send_segment(s, session, path, sent));
		op_progress(s->options->notices, "sending", (size_t)(segment - segments.v),
			    segments.n);
	}
	return send_dropped(s, session);
}

static bool session_has(const struct op_sender *s, const char *session, const char *segment)
{
	op_auto_free char *path = op_format("%s/%s/%s", s->options->samples, session, segment);

	return path && !access(path, F_OK);
}

/* "opcontrol --save" and operf give the session another name, with what has not been sent of it. */
static op_must_check struct op_error *finish_renamed(struct op_sender *s, struct op_segment last)
{
	if (session_has(s, s->options->identity.session, last.name))
		return NULL;

	op_auto_closedir DIR *dir = op_open_dir(AT_FDCWD, s->options->samples, 0);

	for (const struct dirent *entry; dir && (entry = op_next_entry(dir));)
		if (session_has(s, entry->d_name, last.name))
			return send_session(s, entry->d_name);
	return NULL;
}

/* Reports the segments from @last on that were not sent whole, and that nothing accounts for. */
static op_must_check struct op_error *send_deleted(struct op_sender *s,
						   const struct op_segment *last)
{
	const struct op_sent_segment *before = NULL;

	op_vec_each(sent, &s->progress.segments) {
		uint64_t missing = !sent->seen && sent->state == OP_SENT_PARTLY;
		uint64_t start = sent->segment.start_s * OP_NS_PER_S;

		if (sent->segment.start_s < last->start_s && !missing)
			continue;
		if (before && sent->segment.sequence > before->segment.sequence)
			missing += sent->segment.sequence - before->segment.sequence - 1;
		if (missing)
			OP_TRY(add_news(s, &sent->segment,
					(struct op_fleet_head){ .kind = OP_FLEET_DELETED,
								.start = start,
								.end = op_max(start, sent->end),
								.recorded = missing }));
		before = sent->segment.start_s < last->start_s ? NULL : sent;
	}
	return NULL;
}

static op_must_check struct op_error *make_pass(struct op_sender *s)
{
	typeof(s->progress.segments) *segments = &s->progress.segments;

	OP_TRY(op_fleet_check(&s->client, &s->about));
	if (s->progress.fleet != s->about.id)
		segments->n = 0;
	s->progress.fleet = s->about.id;
	op_vec_each(sent, segments)
		sent->seen = false;

	struct op_segment last =
		segments->n ? segments->v[segments->n - 1].segment : (struct op_segment){ 0 };

	if (segments->n)
		OP_TRY(finish_renamed(s, last));

	struct op_error *err = send_session(s, s->options->identity.session);

	/* A session that was there before has only been moved away, or reset. */
	OP_TRY(segments->n ? op_error_except(err, ENODATA) : err);
	if (*last.name)
		OP_TRY(send_deleted(s, &last));

	size_t n = segments->n;

	op_vec_keep(sent, segments, sent->seen);
	s->is_unsaved |= segments->n != n;
	return flush(s);
}

struct op_error *op_sender_run(struct op_sender *s, struct op_sent_totals *totals)
{
	s->totals = (struct op_sent_totals){ 0 };

	struct op_error *err = make_pass(s);

	*totals = s->totals;
	if (err && op_fleet_batch_size(&s->batch)) {
		op_fleet_batch_discard(&s->batch);
		op_ignore_error(op_progress_load(&s->progress, s->progress_path));
	}
	return err;
}
