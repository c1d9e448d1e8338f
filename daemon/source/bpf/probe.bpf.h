/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Follows the recipe at the hit of a uprobe, just before perf_event samples it. The words go into a
 * ring of their own, and the daemon joins the two. An entry's @ip holds the user stack pointer.
 */
#ifndef OP_DAEMON_SOURCE_BPF_PROBE_BPF_H
#define OP_DAEMON_SOURCE_BPF_PROBE_BPF_H

#include "daemon/source/bpf/filter.bpf.h"
#include "daemon/source/bpf/recipe.bpf.h"

/*
 * Words leave room for one more header. So a ring that overflows ends in an entry without words,
 * and a hit that has no entry is never given the words of the hit before.
 */
static __always_inline void put_probe_words(struct op_bpf_ring *ring, struct task_struct *task,
					    __u32 owner)
{
	__u64 size = constants.ring_size[OP_BPF_PROBES], used = ring_used(ring) + OP_SLOT_SIZE;
	struct op_entry *entry = entry_of(ring, OP_BPF_PROBES);
	const struct recipe_job job = {
		.kind = OP_BPF_PROBES,
		.owner = owner,
		.words_max = op_recipe_room(size, used + OP_SLOT_SIZE),
	};
	struct op_cpu_regs regs;

	if (used > size)
		return;
	op_saved_regs(task, &regs);
	entry->n_words = job.words_max ? follow_recipe(&job, &regs, (void *)(entry + 1)) : 0;
	entry->pid = tid_of(task);
	entry->ip = regs.sp;
	entry->time = bpf_ktime_get_ns();
	ring_commit(ring, OP_BPF_PROBES, sizeof(*entry) + entry->n_words * 8);
	wake_for_words(ring, entry);
}

/* A uprobe's program can be preempted. Other hits on that CPU then go without words. */
static __always_inline void record_probe_words(void)
{
	struct task_struct *task = bpf_get_current_task_btf();
	__u32 owner = recipe_owner(tgid_of(task));
	struct op_bpf_ring *ring = ring_of(OP_BPF_PROBES);

	if (!owner || !ring || !current_is_wanted() || __sync_lock_test_and_set(&ring->writing, 1))
		return;
	put_probe_words(ring, task, owner);
	__sync_lock_test_and_set(&ring->writing, 0);
}

#endif
