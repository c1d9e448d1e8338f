/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shares out the CPU time that was measured for each process among its samples of cycles. */
#ifndef OP_DAEMON_WRITE_CPU_SHARES_H
#define OP_DAEMON_WRITE_CPU_SHARES_H

#include "daemon/write/hit.h"
#include "libop/profile/profile.h"

struct op_waiting_row {
	uint64_t weight;
	uint32_t row, tgid, event;
};

struct op_cpu_shares {
	struct op_profile *tables;
	OP_VEC(struct op_waiting_row) waiting;
	struct op_table lengths; /* by process and event, for the rows that wait */
	struct op_cycle_length all[OP_EVENTS_MAX];
};

void op_cpu_shares_init(struct op_cpu_shares *shares, struct op_profile *tables);
/* Leaves @shares usable. */
void op_cpu_shares_deinit(struct op_cpu_shares *shares);

/* @hit has just been added to the sample at index @row of the tables. */
op_must_check struct op_error *op_cpu_shares_await(struct op_cpu_shares *shares,
						   const struct op_hit *hit, uint32_t row);
/* Takes a hit with @is_cpu_time. */
void op_cpu_shares_take(struct op_cpu_shares *shares, const struct op_hit *hit);
/* Gives every waiting row its time, by the mean if none has come. Call it before each commit. */
void op_cpu_shares_flush(struct op_cpu_shares *shares);

#endif
