// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/log.h"

static op_must_check struct op_error *add_commit(struct op_commit_log *log, uint64_t since,
						 uint64_t until)
{
	const struct op_commit *commit = &log->record;
	bool wanted = commit->end >= since && (!until || commit->start < until);

	log->closed = commit->closes;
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
	log->sum.start = log->sum.end ? op_min(log->sum.start, commit->start) : commit->start;
	log->sum.end = op_max(log->sum.end, commit->end);
	log->sum.samples += commit->samples;
	log->sum.complete += commit->complete;
	log->sum.truncated += commit->truncated;
	op_stats_add(&log->sum.stats, &commit->stats);
	return NULL;
}

struct op_error *op_commit_log_read(struct op_commit_log *log, struct op_block_reader *blocks,
				    int segment, uint64_t since, uint64_t until)
{
	op_buffer_cut(&log->description, 0);
	log->files.n = 0;
	log->sum = (struct op_commit){ 0 };
	log->closed = log->damaged = false;
	/*
	 * Test the lock first. If the writer is gone by now, the file that we read next is final.
	 */
	log->live = op_commit_is_locked(segment);
	OP_TRY(op_block_open(blocks, segment, OP_STORE_COMMIT));
	while (op_block_next(blocks)) {
		struct op_reader r = op_block_payload(blocks);

		if (blocks->kind == OP_BLOCK_SEGMENT && !log->description.size) {
			op_put_bytes(&log->description, r.data, r.size);
		} else if (blocks->kind == OP_BLOCK_COMMIT) {
			OP_TRY(op_commit_read(&r, &log->record));
			if (!r.failed)
				OP_TRY(add_commit(log, since, until));
		}
		log->damaged |= r.failed;
	}
	log->damaged |= blocks->damaged || (blocks->torn && log->closed);
	return op_buffer_error(&log->description);
}

void op_commit_log_deinit(struct op_commit_log *log)
{
	op_buffer_deinit(&log->description);
	op_vec_deinit(&log->files);
	op_vec_deinit(&log->record.files);
}
