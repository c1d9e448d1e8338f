/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Joins the hits of uprobes, which perf_event gives, with the words that probe.bpf.h wrote. */
#ifndef OP_DAEMON_SOURCE_BPF_PROBE_WORDS_H
#define OP_DAEMON_SOURCE_BPF_PROBE_WORDS_H

#include "daemon/source/bpf/shared.h"
#include "daemon/source/record.h"

/* The ring of one CPU, which has one hit in hand at a time. */
struct op_probe_words {
	struct op_bpf_ring *ring;
	uint32_t size;
	uint64_t tail; /* ahead of the ring's own while @joined points into it */
	bool is_joined;
	struct op_record joined;
};

/* Returns @hit, or a copy that has its words. It gives the same until op_probe_words_pop(). */
const struct op_record *op_probe_words_join(struct op_probe_words *words,
					    const struct op_record *hit);
void op_probe_words_pop(struct op_probe_words *words);
/* Ends a pass that has popped all hits up to @time. It drops the words of hits that were lost. */
void op_probe_words_release(struct op_probe_words *words, uint64_t time);

#endif
