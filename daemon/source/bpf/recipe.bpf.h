/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Follows the recipe of the current process, and keeps the table of recipes up to date. */
#ifndef OP_DAEMON_SOURCE_BPF_RECIPE_BPF_H
#define OP_DAEMON_SOURCE_BPF_RECIPE_BPF_H

#include "daemon/source/bpf/ring.bpf.h"
#include "libop/bpf/arch/native.bpf.h"
#include "module/recipe.h"

/* The verifier goes through each turn of a loop, but through a global function only once. */
#define STEPS_IN_BATCH 2
#define BATCHES_IN_LAP 32
#define LAPS_IN_ROUND 32
#define ROUNDS (OP_RECIPE_RUN_MAX / STEPS_IN_BATCH / BATCHES_IN_LAP / LAPS_IN_ROUND)

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct op_recipe_table);
} op_recipes SEC(".maps");

/* A sample can interrupt a switch, so each kind of ring has its own. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, OP_BPF_RING_KINDS);
	__type(key, __u32);
	__type(value, struct op_recipe_walker);
} op_walkers SEC(".maps");

struct words {
	__u64 v[OP_RECIPE_WORDS_MAX];
};

static __always_inline struct op_recipe_table *recipe_table(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&op_recipes, &zero);
}

__noinline int inherit_recipe(__u32 parent, __u32 child)
{
	struct op_recipe_table *table = recipe_table();

	if (table)
		op_recipe_table_inherit(table, parent, child);
	return 0;
}

__noinline int forget_recipe(__u32 tgid)
{
	struct op_recipe_table *table = recipe_table();

	if (table)
		op_recipe_table_forget(table, tgid);
	return 0;
}

__noinline __u32 recipe_owner(__u32 tgid)
{
	const struct op_recipe_table *table = recipe_table();

	return table ? op_recipe_table_owner(table, tgid) : 0;
}

static __always_inline long read_block(void *context, void *to, __u64 address)
{
	return bpf_probe_read_user(to, OP_RECIPE_BLOCK, (const void *)address);
}

/* This and the next two return false at the end of the run. */
__noinline int take_batch(struct op_recipe_run *run, const struct op_recipe *recipe,
			  struct words *words)
{
	if (!run || !recipe || !words)
		return false;
#pragma nounroll
	for (int i = 0; i < STEPS_IN_BATCH; i++)
		if (!op_recipe_advance(run, recipe, words->v, read_block, NULL))
			return false;
	return true;
}

__noinline int take_lap(struct op_recipe_run *run, const struct op_recipe *recipe,
			struct words *words)
{
#pragma nounroll
	for (int i = 0; i < BATCHES_IN_LAP; i++)
		if (!take_batch(run, recipe, words))
			return false;
	return true;
}

__noinline int take_round(struct op_recipe_run *run, const struct op_recipe *recipe,
			  struct words *words)
{
#pragma nounroll
	for (int i = 0; i < LAPS_IN_ROUND; i++)
		if (!take_lap(run, recipe, words))
			return false;
	return true;
}

struct recipe_job {
	__u64 period;
	__u32 kind, owner, words_max;
};

/* Returns the number of words. */
__noinline __u32 follow_recipe(const struct recipe_job *job, const struct op_cpu_regs *regs,
			       struct words *words)
{
	if (!job || !regs || !words)
		return 0;

	__u32 kind = job->kind;
	struct op_recipe_walker *walker = bpf_map_lookup_elem(&op_walkers, &kind);
	const struct op_recipe_table *table = recipe_table();

	if (!walker || !table)
		return 0;

	const struct op_recipe *recipe = &table->slots[job->owner % OP_RECIPES_MAX];
	struct op_recipe_run *run = &walker->run;

	op_recipe_start(run, recipe, words->v);
	run->r[OP_R_THREAD] = op_thread_pointer(bpf_get_current_task_btf(), regs);
	run->r[OP_R_SP] = regs->sp;
	run->r[OP_R_FP] = op_frame_pointer(regs);
	op_put_kept_regs(&run->r[OP_R_KEPT], regs);
	run->words_max = job->words_max;
	/* A probe can only slow the task that hits it, however often that is. */
	if (kind != OP_BPF_PROBES)
		run->fuel = op_recipe_grant(&walker->budget, bpf_ktime_get_ns(), job->period);
#pragma nounroll
	for (int i = 0; i < ROUNDS; i++)
		if (!take_round(run, recipe, words))
			break;
	if (kind != OP_BPF_PROBES)
		op_recipe_charge(&walker->budget, bpf_ktime_get_ns());
	return run->n_words;
}

static __always_inline bool is_timer(__u64 event)
{
	barrier_var(event);
	return event < OP_BPF_EVENTS && constants.events[event] & OP_BPF_TIMER;
}

/* Adds the words to the entry that is being written, which has @size bytes. Returns its new size. */
static __always_inline __u32 put_words(struct op_bpf_ring *ring, enum op_bpf_ring_kind kind,
				       const struct op_cpu_regs *regs, __u32 size)
{
	struct op_entry *entry = entry_of(ring, kind);
	struct recipe_job job = { .kind = kind, .owner = recipe_owner(entry->tgid) };
	__u64 at = (size + 7ULL) & ~7ULL;

	if (!job.owner)
		return size;
	if (kind == OP_BPF_SAMPLES && is_timer(entry->counter))
		job.period = entry->weight;
	job.words_max = op_recipe_room(constants.ring_size[kind], ring_used(ring) + at);
	barrier_var(at);
	if (!job.words_max || at > OP_BPF_ENTRY_HEAD + constants.stack_size)
		return size;
	entry->n_words = follow_recipe(&job, regs, (void *)entry + at);
	return at + entry->n_words * 8;
}

/* Call it once @entry is committed. */
static __always_inline void wake_for_words(struct op_bpf_ring *ring, const struct op_entry *entry)
{
	if (!control.awaiting_words || !entry->n_words)
		return;
	wake_daemon(ring);
	control.awaiting_words = !ring->rang;
}

#endif
