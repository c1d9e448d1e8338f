// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/commit.h"

#include "libop/base/file.h"

#define FLAG_CLOSES 1

static void put_times(struct op_buffer *column, const struct op_stats *stats)
{
	for (unsigned int i = 0; i < OP_EVENTS_MAX; i++) {
		const struct op_counter_times *times = &stats->times[i];

		if (!times->enabled_ns && !times->absent_ns)
			continue;
		op_put_varint(column, i);
		op_put_varint(column, times->enabled_ns);
		op_put_varint(column, times->running_ns);
		op_put_varint(column, times->absent_ns);
	}
}

struct op_error *op_commit_put(struct op_block_writer *w, const struct op_commit *commit)
{
	op_put_varint(&w->head, commit->start);
	op_put_varint(&w->head, commit->end - commit->start);
	op_put_varint(&w->head, commit->closes ? FLAG_CLOSES : 0);
	op_put_varint(&w->head, commit->samples);
	op_put_varint(&w->head, commit->complete);
	op_put_varint(&w->head, commit->truncated);
	for (unsigned int i = 0; i < OP_STAT_COUNT; i++) {
		if (commit->stats.n[i]) {
			op_put_varint(&w->column[0], i);
			op_put_varint(&w->column[0], commit->stats.n[i]);
		}
	}
	op_vec_each(file, &commit->files) {
		op_put_varint(&w->column[1], file->number);
		op_put_varint(&w->column[1], file->length);
		op_put_varint(&w->column[1], file->samples);
	}
	op_put_bytes(&w->column[2], commit->unsampled.data, commit->unsampled.size);
	put_times(&w->column[3], &commit->stats);
	return op_block_finish(w, OP_BLOCK_COMMIT,
			       w->column[3].size      ? 4 :
			       commit->unsampled.size ? 3 :
							2);
}

static void read_times(struct op_reader *r, struct op_stats *stats)
{
	struct op_reader column = op_reader_left(r) ? op_read_column(r) : (struct op_reader){ 0 };

	while (op_reader_left(&column)) {
		uint64_t event = op_read_varint(&column);
		struct op_counter_times times;

		times.enabled_ns = op_read_varint(&column);
		times.running_ns = op_read_varint(&column);
		times.absent_ns = op_read_varint(&column);
		if (event < OP_EVENTS_MAX)
			stats->times[event] = times;
	}
	if (column.failed)
		op_reader_fail(r);
}

/* Decodes a record, reusing @commit's array. A malformed record fails the cursor. */
static op_must_check struct op_error *read_record(struct op_reader *r, struct op_commit *commit)
{
	commit->start = op_read_varint(r);
	commit->end = commit->start + op_read_varint(r);
	commit->closes = op_read_varint(r) & FLAG_CLOSES;
	commit->samples = op_read_varint(r);
	commit->complete = op_read_varint(r);
	commit->truncated = op_read_varint(r);
	commit->stats = (struct op_stats){ 0 };
	commit->files.n = 0;

	struct op_reader stats = op_read_column(r), files = op_read_column(r);

	commit->unsampled = op_reader_left(r) ? op_read_column(r) : (struct op_reader){ 0 };
	read_times(r, &commit->stats);
	while (op_reader_left(&stats)) {
		uint64_t stat = op_read_varint(&stats), value = op_read_varint(&stats);

		if (stat < OP_STAT_COUNT)
			commit->stats.n[stat] = value;
	}
	while (op_reader_left(&files)) {
		struct op_commit_file file;

		file.number = op_read_varint(&files);
		file.length = op_read_varint(&files);
		file.samples = op_read_varint(&files);
		if (file.number >= OP_FILE_IMAGES + OP_SEGMENT_IMAGES_MAX ||
		    commit->files.n >= OP_FILE_IMAGES + OP_SEGMENT_IMAGES_MAX)
			op_reader_fail(&files);
		else
			OP_TRY(op_vec_push(&commit->files, file));
	}
	if (stats.failed || files.failed || commit->end < commit->start || commit->end > INT64_MAX)
		op_reader_fail(r);
	return NULL;
}

void op_commit_add(struct op_commit *sum, const struct op_commit *commit)
{
	sum->start = sum->end ? op_min(sum->start, commit->start) : commit->start;
	sum->end = op_max(sum->end, commit->end);
	sum->samples += commit->samples;
	sum->complete += commit->complete;
	sum->truncated += commit->truncated;
	op_stats_add(&sum->stats, &commit->stats);
}

void op_commit_lock(int fd)
{
	struct flock lock = { .l_type = F_WRLCK };

	/*
	 * If the file system has no locks, readers only mistake an open segment for an abandoned
	 * one.
	 */
	fcntl(fd, F_OFD_SETLK, &lock);
}

static bool is_locked(int segment)
{
	op_auto_close int fd = op_open_regular(segment, OP_STORE_COMMIT, 0, NULL);
	struct flock lock = { .l_type = F_RDLCK };

	return fd >= 0 && !fcntl(fd, F_OFD_GETLK, &lock) && lock.l_type != F_UNLCK;
}

static op_must_check struct op_error *add_commit(struct op_commit_log *log, uint64_t since,
						 uint64_t until)
{
	const struct op_commit *commit = &log->record;
	bool wanted = commit->end >= since && (!until || commit->start < until);

	log->closed = commit->closes;
	log->began = log->began ?: commit->start;
	op_vec_each(grown, &commit->files) {
		OP_TRY(op_vec_resize(&log->files, op_max(log->files.n, grown->number + 1)));

		struct op_committed_file *file = &log->files.v[grown->number];

		if (wanted && !file->last)
			file->first = file->length;
		file->length = grown->length;
		if (wanted) {
			file->last = grown->length;
			file->samples += grown->samples;
		}
	}
	if (!wanted)
		return NULL;
	op_commit_add(&log->sum, commit);
	op_put_bytes(&log->unsampled, commit->unsampled.data, commit->unsampled.size);
	return NULL;
}

void op_commit_log_clear(struct op_commit_log *log)
{
	op_buffer_cut(&log->description, 0);
	op_buffer_cut(&log->unsampled, 0);
	log->files.n = 0;
	log->began = log->length = 0;
	log->sum = (struct op_commit){ 0 };
	log->closed = log->live = log->damaged = false;
}

struct op_error *op_commit_log_add(struct op_commit_log *log, struct op_block_reader *blocks,
				   uint64_t since, uint64_t until)
{
	struct op_reader r = op_block_payload(blocks);

	if (blocks->kind == OP_BLOCK_SEGMENT && !log->description.size) {
		op_put_bytes(&log->description, r.data, r.size);
	} else if (blocks->kind == OP_BLOCK_COMMIT) {
		OP_TRY(read_record(&r, &log->record));
		if (!r.failed) {
			OP_TRY(add_commit(log, since, until));
			log->length = blocks->off;
		}
	}
	log->damaged |= r.failed;
	return op_buffer_error(&log->description);
}

struct op_error *op_commit_log_read(struct op_commit_log *log, struct op_block_reader *blocks,
				    int segment, uint64_t since, uint64_t until)
{
	op_commit_log_clear(log);
	/*
	 * Test the lock first. If the writer is gone by now, the file that we read next is final.
	 */
	log->live = is_locked(segment);
	OP_TRY(op_block_open(blocks, segment, OP_STORE_COMMIT));
	while (op_block_next(blocks))
		OP_TRY(op_commit_log_add(log, blocks, since, until));
	log->damaged |= blocks->damaged || (blocks->torn && log->closed);
	return NULL;
}

void op_commit_log_deinit(struct op_commit_log *log)
{
	op_buffer_deinit(&log->description);
	op_buffer_deinit(&log->unsampled);
	op_vec_deinit(&log->files);
	op_vec_deinit(&log->record.files);
}
