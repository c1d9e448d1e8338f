// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/write/cpu_shares.h"

#include "libop/event/cpu.h"

struct length_entry {
	uint32_t tgid, event;
	struct op_cycle_length length;
};

void op_cpu_shares_init(struct op_cpu_shares *shares, struct op_profile *tables)
{
	*shares = (struct op_cpu_shares){
		.tables = tables,
		.lengths =
			OP_TABLE_INIT(struct length_entry, offsetof(struct length_entry, length)),
	};
}

void op_cpu_shares_deinit(struct op_cpu_shares *shares)
{
	op_vec_deinit(&shares->waiting);
	op_table_deinit(&shares->lengths);
}

struct op_error *op_cpu_shares_await(struct op_cpu_shares *shares, const struct op_hit *hit,
				     uint32_t row)
{
	return op_vec_push(&shares->waiting, (struct op_waiting_row){ .weight = hit->weight,
								      .row = row,
								      .tgid = hit->labels.tgid,
								      .event = hit->labels.event });
}

void op_cpu_shares_take(struct op_cpu_shares *shares, const struct op_hit *hit)
{
	if (!hit->weight) {
		op_cpu_shares_flush(shares);
		return;
	}

	struct length_entry *entry = op_table_put(
		&shares->lengths,
		&(struct length_entry){ .tgid = hit->labels.tgid, .event = hit->labels.event },
		NULL);

	if (entry)
		op_cycle_length_add(&entry->length, hit->span, hit->weight);
	op_cycle_length_add(&shares->all[hit->labels.event], hit->span, hit->weight);
}

void op_cpu_shares_flush(struct op_cpu_shares *shares)
{
	op_vec_each(waiting, &shares->waiting) {
		struct op_sample *sample = op_table_at(&shares->tables->samples, waiting->row);
		uint32_t index = op_table_find(
			&shares->lengths,
			&(struct length_entry){ .tgid = waiting->tgid, .event = waiting->event });
		const struct length_entry *own =
			index == OP_NONE ? NULL : op_table_at(&shares->lengths, index);
		double cycle_ns = op_cycle_ns(own ? &own->length : &shares->all[waiting->event],
					      op_nominal_cycle_ns(0));

		sample->cpu_ns += (uint64_t)((double)waiting->weight * cycle_ns + 0.5);
	}
	shares->waiting.n = 0;
	op_table_clear(&shares->lengths);
}
