/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Writes to the rings. They are plain arrays, since BPF's own ring takes a record of varying size
 * only as a second copy. One such ring is used all the same, to wake the daemon.
 *
 * Writers of one kind never nest: the kernel runs no sampler inside another, and switches tasks
 * with interrupts off. Those of probes see to it themselves.
 */
#ifndef OP_DAEMON_SOURCE_BPF_RING_BPF_H
#define OP_DAEMON_SOURCE_BPF_RING_BPF_H

#include "daemon/source/bpf/state.bpf.h"

/* The daemon sets their sizes. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
} op_samples SEC(".maps"), op_switches SEC(".maps"), op_probes SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} op_doorbell SEC(".maps");

/* @kind must be a constant. Returns NULL on a CPU that was added to the machine after the start. */
static __always_inline struct op_bpf_ring *ring_of(enum op_bpf_ring_kind kind)
{
	__u32 cpu = bpf_get_smp_processor_id();

	if (kind == OP_BPF_PROBES)
		return bpf_map_lookup_elem(&op_probes, &cpu);
	return bpf_map_lookup_elem(kind == OP_BPF_SAMPLES ? &op_samples : &op_switches, &cpu);
}

/* The entry that is being written. */
static __always_inline struct op_entry *entry_of(struct op_bpf_ring *ring,
						 enum op_bpf_ring_kind kind)
{
	return (struct op_entry *)(ring->data +
				   (ring->head & (constants.ring_size[kind] - OP_SLOT_SIZE)));
}

static __always_inline __u64 ring_used(const struct op_bpf_ring *ring)
{
	return ring->head - *(const volatile __u64 *)&ring->tail;
}

static __always_inline void wake_daemon(struct op_bpf_ring *ring)
{
	__u64 nothing = 0;

	if (!ring->rang)
		ring->rang = !bpf_ringbuf_output(&op_doorbell, &nothing, sizeof(nothing),
						 BPF_RB_FORCE_WAKEUP);
}

/* Whether an entry of up to @size bytes fits. If not, it is counted as lost. */
static __always_inline bool ring_reserve(struct op_bpf_ring *ring, enum op_bpf_ring_kind kind,
					 __u32 size)
{
	if (ring_used(ring) + size <= constants.ring_size[kind])
		return true;
	ring->overflowed++;
	wake_daemon(ring);
	return false;
}

/* Publishes the entry, of which @size bytes are filled in. */
static __always_inline void ring_commit(struct op_bpf_ring *ring, enum op_bpf_ring_kind kind,
					__u32 size)
{
	size = (size + OP_SLOT_SIZE - 1) & ~(OP_SLOT_SIZE - 1);
	entry_of(ring, kind)->size = size;
	/* An exchange is BPF's only barrier. */
	__sync_lock_test_and_set(&ring->head, ring->head + size);
	if (ring_used(ring) >= constants.watermark[kind])
		wake_daemon(ring);
}

#endif
