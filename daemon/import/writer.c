// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/import/writer.h"

#include "libop/store/format.h"

struct op_error *op_import_begin(struct op_import_writer *w, uint64_t start, uint64_t tick)
{
	w->segment_start = w->committed = start;
	return op_store_create(w->request->place, &w->origin, w->events, w->n_events, tick,
			       &w->store);
}

enum op_import_step op_import_due(const struct op_import_writer *w, uint64_t time)
{
	if (op_store_is_full(w->store) ||
	    time - w->segment_start >= OP_SEGMENT_SPAN_S / 2 * OP_NS_PER_S)
		return OP_IMPORT_ROLL_OVER;
	return op_store_needs_commit(w->store) ? OP_IMPORT_COMMIT : OP_IMPORT_GO_ON;
}

struct op_error *op_import_commit(struct op_import_writer *w, enum op_import_step step,
				  uint64_t end, uint64_t next)
{
	op_store_tables(w->store)->stats.n[OP_STAT_RECORDED_NS] += end - w->committed;
	OP_TRY(op_store_commit(w->store, w->committed, end, step != OP_IMPORT_COMMIT));
	w->committed = step == OP_IMPORT_COMMIT ? end : next;
	w->segment_start = step == OP_IMPORT_COMMIT ? w->segment_start : next;
	return NULL;
}

void op_import_writer_deinit(struct op_import_writer *w)
{
	op_store_destroy(w->store);
	op_strings_deinit(&w->strings);
}
