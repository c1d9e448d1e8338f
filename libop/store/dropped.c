// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/dropped.h"

#include "libop/base/file.h"

struct op_error *op_dropped_read(int session, op_dropped_vec *list)
{
	op_cleanup(op_block_reader_deinit) struct op_block_reader blocks = { 0 };

	if (op_failed(op_block_open(&blocks, session, OP_STORE_DROPPED)) ||
	    !op_block_next(&blocks) || blocks.kind != OP_BLOCK_DROPPED)
		return NULL;

	struct op_reader payload = op_block_payload(&blocks), r = op_read_column(&payload);

	for (size_t n = 0; op_reader_left(&r) && n < OP_DROPPED_MAX; n++) {
		struct op_dropped dropped = { 0 };
		bool named = op_segment_parse_name(op_read_string(&r), &dropped.segment);

		snprintf(dropped.host, sizeof(dropped.host), "%s", op_read_string(&r));
		dropped.start = op_read_varint(&r);
		dropped.end = dropped.start + op_read_varint(&r);
		dropped.samples = op_read_varint(&r);
		if (named && !r.failed)
			OP_TRY(op_vec_push(list, dropped));
	}
	return NULL;
}

struct op_error *op_dropped_add(int session, const struct op_store_location *place,
				const op_dropped_vec *more)
{
	op_cleanup(op_block_writer_deinit) struct op_block_writer w = { 0 };
	op_auto_vec op_dropped_vec list = { 0 };

	OP_TRY(op_dropped_read(session, &list));
	op_vec_each(dropped, more) {
		/* A daemon may have ended after it listed a segment, and before it dropped it. */
		op_vec_keep(old, &list,
			    old->start != dropped->start ||
				    old->segment.sequence != dropped->segment.sequence);
		OP_TRY(op_vec_push(&list, *dropped));
	}
	for (size_t i = list.n - op_min(list.n, (size_t)OP_DROPPED_MAX); i < list.n; i++) {
		op_put_string(&w.column[0], list.v[i].segment.name);
		op_put_string(&w.column[0], list.v[i].host);
		op_put_varint(&w.column[0], list.v[i].start);
		op_put_varint(&w.column[0], list.v[i].end - list.v[i].start);
		op_put_varint(&w.column[0], list.v[i].samples);
	}
	OP_TRY(op_block_finish(&w, OP_BLOCK_DROPPED, 1));
	return op_replace_file(session, OP_STORE_DROPPED, w.out.data, w.out.size, place->file_mode);
}
