/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The daemon's side of sampler.bpf.c: it sizes and loads the programs, and steers them. */
#ifndef OP_DAEMON_SOURCE_BPF_PROGRAMS_H
#define OP_DAEMON_SOURCE_BPF_PROGRAMS_H

#include "daemon/source/bpf/shared.h"
#include "daemon/source/source.h"
#include "libop/bpf/object.h"

/* It is initialised by zeroing. Call op_bpf_programs_close() even if loading fails. */
struct op_bpf_programs {
	struct op_bpf bpf;
	struct op_bpf_constants constants;
	struct op_bpf_control *control;
	struct op_bpf_ids *id_sets; /* indexed by enum op_bpf_id_set */
	struct op_recipe_table *recipes;
	uint8_t *rings[OP_BPF_RING_KINDS]; /* NULL for a kind that is not used */
	uint32_t n_cpus; /* one more than the highest that is present */
	struct ring_buffer *doorbell;
	int sampler; /* the program for the perf events */
	int on_probe; /* the one for uprobes, with @constants.probe_words */
	uint64_t periods[OP_BPF_EVENTS]; /* of the timers, at the configured rate */
	uint64_t tick_ns; /* the longest of them */
};

/* Afterwards they follow the target's forks, but record nothing until they are resumed. */
op_must_check struct op_error *op_bpf_programs_load(struct op_bpf_programs *programs,
						    struct op_source_config *config);
void op_bpf_programs_close(struct op_bpf_programs *programs);

struct op_bpf_ring *op_bpf_programs_ring(const struct op_bpf_programs *programs,
					 enum op_bpf_ring_kind kind, uint32_t cpu);

/* Stops the count of missed samples. Call it before the perf events are changed in any way. */
void op_bpf_programs_hold_ticks(struct op_bpf_programs *programs);
/* Starts that count again, once the events run, @divisor times slower than configured. */
void op_bpf_programs_count_ticks(struct op_bpf_programs *programs, uint32_t divisor);

bool op_bpf_programs_follow(const struct op_bpf_programs *programs, uint32_t tgid);
/* Has the next switch in of a thread recorded, though its switch out was not. */
void op_bpf_programs_watch(struct op_bpf_programs *programs, uint32_t tid);

#endif
