/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The variables that all parts of the sampler use. */
#ifndef OP_DAEMON_SOURCE_BPF_STATE_BPF_H
#define OP_DAEMON_SOURCE_BPF_STATE_BPF_H

#include "daemon/source/bpf/shared.h"
#include "libop/bpf/kernel.bpf.h"

const volatile struct op_bpf_constants constants;
volatile struct op_bpf_control control;

static __always_inline volatile __u64 *word_of(volatile __u64 *bits, __u32 id)
{
	return &bits[id / 64 % OP_BPF_ID_WORDS];
}

static __always_inline bool has_bit(volatile __u64 *bits, __u32 id)
{
	return *word_of(bits, id) >> id % 64 & 1;
}

static __always_inline void assign_bit(volatile __u64 *bits, __u32 id, bool value)
{
	if (value)
		__sync_fetch_and_or(word_of(bits, id), 1ULL << id % 64);
	else
		__sync_fetch_and_and(word_of(bits, id), ~(1ULL << id % 64));
}

#endif
