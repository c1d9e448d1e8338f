/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Reads one ring of the BPF programs, in place. */
#ifndef OP_DAEMON_SOURCE_BPF_LANE_H
#define OP_DAEMON_SOURCE_BPF_LANE_H

#include "daemon/source/bpf/shared.h"
#include "daemon/source/entry.h"

/* What all lanes need to turn entries into records. */
struct op_bpf_decoder {
	struct op_entry_events events;
	/* The kernel's scheduler. The frames inside it are those of the BPF program. */
	uint64_t scheduler_start, scheduler_end, schedule;
};

struct op_bpf_lane {
	struct op_bpf_ring *ring;
	enum op_bpf_ring_kind kind;
	uint32_t size, slack;
	uint64_t head, tail;
	uint64_t overflowed, missed, held_up, target_ns; /* as last reported */
	struct op_record record;
	size_t used; /* the bytes that @record takes in the ring; 0 if there is no record */
};

/* Reads the kernel's symbols, which takes some 50 ms. */
void op_bpf_decoder_find_scheduler(struct op_bpf_decoder *decoder);

/* Takes in the entries that have been written so far, and adds what is new to @stats. */
void op_bpf_lane_fill(struct op_bpf_lane *lane, struct op_stats *stats);
const struct op_record *op_bpf_lane_peek(struct op_bpf_lane *lane,
					 const struct op_bpf_decoder *decoder);
void op_bpf_lane_pop(struct op_bpf_lane *lane);
/* Lets the ring wake the daemon again. */
void op_bpf_lane_release(struct op_bpf_lane *lane);

#endif
