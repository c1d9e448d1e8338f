// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/fleet/send/progress.h"

#include <xxhash.h>

#include "libop/base/file.h"
#include "libop/base/search.h"

#define FILE_MAX (64 << 20)

struct op_error *op_progress_load(struct op_progress_record *record, const char *path)
{
	op_auto_buffer struct op_buffer file = { 0 };

	record->fleet = record->segments.n = 0;
	op_ignore_error(op_read_file(AT_FDCWD, path, FILE_MAX, &file));

	struct op_reader r = op_reader_of(file.data, file.size);
	uint64_t checksum = op_read_u64(&r);

	if (r.failed || checksum != XXH3_64bits_withSeed(r.data + r.off, op_reader_left(&r),
							 OP_PROGRESS_FORMAT))
		return NULL;
	record->fleet = op_read_u64(&r);
	snprintf(record->host, sizeof(record->host), "%s", op_read_string(&r));
	while (op_reader_left(&r)) {
		struct op_sent_segment sent = { 0 };
		bool named = op_segment_parse_name(op_read_string(&r), &sent.segment);

		sent.mark.offset = op_read_varint(&r);
		sent.mark.checksum = op_read_u64(&r);
		sent.end = op_read_u64(&r);
		sent.stamp = op_read_u64(&r);
		sent.state = op_read_u8(&r);
		if (named && !r.failed)
			OP_TRY(op_vec_push(&record->segments, sent));
	}
	return NULL;
}

struct op_error *op_progress_save(const struct op_progress_record *record, const char *path)
{
	op_auto_buffer struct op_buffer body = { 0 }, file = { 0 };

	op_put_uint(&body, record->fleet, 8);
	op_put_string(&body, record->host);
	op_vec_each(sent, &record->segments) {
		op_put_string(&body, sent->segment.name);
		op_put_varint(&body, sent->mark.offset);
		op_put_uint(&body, sent->mark.checksum, 8);
		op_put_uint(&body, sent->end, 8);
		op_put_uint(&body, sent->stamp, 8);
		op_put_uint(&body, sent->state, 1);
	}
	OP_TRY(op_buffer_error(&body));
	op_put_uint(&file, XXH3_64bits_withSeed(body.data, body.size, OP_PROGRESS_FORMAT), 8);
	op_put_bytes(&file, body.data, body.size);
	OP_TRY(op_buffer_error(&file));
	return op_replace_file(AT_FDCWD, path, file.data, file.size, 0600);
}

static int compare_segments(const struct op_segment *a, const struct op_segment *b)
{
	return op_cmp(a->start_s, b->start_s) ?: op_cmp(a->sequence, b->sequence);
}

struct op_sent_segment *op_progress_entry(struct op_progress_record *record,
					  const struct op_segment *segment)
{
	typeof(record->segments) *all = &record->segments;
	size_t at =
		op_partition_point(i, all->n, compare_segments(&all->v[i].segment, segment) < 0);

	if (at < all->n && !compare_segments(&all->v[at].segment, segment))
		return &all->v[at];
	if (!op_vec_reserve(all, 1))
		return NULL;
	memmove(all->v + at + 1, all->v + at, (all->n++ - at) * sizeof(*all->v));
	all->v[at] = (struct op_sent_segment){ .segment = *segment };
	return &all->v[at];
}
