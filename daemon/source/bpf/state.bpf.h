/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The variables that all parts of the sampler use. */
#ifndef OP_DAEMON_SOURCE_BPF_STATE_BPF_H
#define OP_DAEMON_SOURCE_BPF_STATE_BPF_H

#include "daemon/source/bpf/shared.h"
#include "libop/bpf/kernel.bpf.h"

const volatile struct op_bpf_constants constants;
volatile struct op_bpf_control control;

/*
 * These are not variables, which libbpf fills in by a map update. One of this size would keep
 * every other profiler's sampler off the CPU for long enough to cost it ticks.
 */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, OP_BPF_ID_SETS);
	__type(key, __u32);
	__type(value, struct op_bpf_ids);
} op_id_sets SEC(".maps");

static __always_inline __u64 *word_of(__u32 set, __u32 id)
{
	struct op_bpf_ids *ids = bpf_map_lookup_elem(&op_id_sets, &set);

	return ids ? &ids->bits[id / 64 % OP_BPF_ID_WORDS] : NULL;
}

static __always_inline bool has_id(enum op_bpf_id_set set, __u32 id)
{
	const volatile __u64 *word = word_of(set, id);

	return word && *word >> id % 64 & 1;
}

static __always_inline void assign_id(enum op_bpf_id_set set, __u32 id, bool member)
{
	__u64 *word = word_of(set, id);

	if (word && member)
		__sync_fetch_and_or(word, 1ULL << id % 64);
	else if (word)
		__sync_fetch_and_and(word, ~(1ULL << id % 64));
}

#endif
