/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The records that every source yields. Those that tell of tasks and code, rather than of samples,
 * are called notes. What a record points to is valid until it is popped from its lane.
 */
#ifndef OP_DAEMON_SOURCE_RECORD_H
#define OP_DAEMON_SOURCE_RECORD_H

#include "libop/kernel/kernel.h"
#include "libop/profile/stats.h"
#include "libop/unwind/unwind.h"

enum op_record_type {
	OP_RECORD_SAMPLE,
	OP_RECORD_MAP,
	OP_RECORD_FORK, /* of a process or a thread; tgid and tid are the child's */
	OP_RECORD_EXEC, /* the old mappings are gone; the executable's comes next */
	OP_RECORD_EXIT, /* of one thread */
	OP_RECORD_RENAME,
	OP_RECORD_KERNEL_CODE,
	OP_RECORD_LOST,
	OP_RECORD_PROBE, /* a sample, with @probe */
	OP_RECORD_SWITCH_OUT, /* a sample, with @runnable, of a thread that leaves its CPU */
	OP_RECORD_SWITCH_IN, /* nothing but the thread and the time */
};

struct op_sample_record {
	uint32_t event; /* index among the configured events */
	uint64_t weight; /* the period that it stands for */
	/* A precise counter's is where the event was, a little before the stacks' first frame. */
	uint64_t ip;
	bool in_kernel;
	bool in_guest; /* its thread was running a virtual machine, and @ip means nothing */
	uint64_t cgroup; /* the cgroup2 ID, which is its directory's inode number; 0 if unknown */
	bool has_uid;
	uint32_t uid; /* the effective one */

	/* The kernel's call chain: @ip, then return addresses. It is empty if stacks are off. */
	const uint64_t *kernel_chain;
	uint32_t n_kernel;
	bool kernel_cut; /* the chain is truncated */

	/* With stacks off, the registers are not looked at. */
	struct op_regs regs;
	/* If not 0, @regs have a precise counter's address, and may otherwise be those of this one. */
	uint64_t interrupted_ip;
	struct op_stack_copy stack;
	bool no_user_stack; /* it has none just now, because it is in exec or exit */
	/* What the process's recipe put out, its tag first. It is empty if none was followed. */
	const uint64_t *words;
	uint32_t n_words;
	bool words_are_late; /* the daemon followed it, after the sample */
	bool thread_has_moved; /* with that: the thread is known to have run on before */

	uint32_t probe; /* index among the configured probe points */
	bool runnable; /* it was preempted, as opposed to going to sleep */
};

struct op_record {
	enum op_record_type type;
	uint64_t time; /* CLOCK_MONOTONIC nanoseconds */
	uint32_t tgid, tid, cpu; /* IDs as in the daemon's pid namespace */
	union {
		struct op_sample_record sample;
		struct op_map_desc map;
		struct {
			uint32_t tgid, tid;
		} parent; /* FORK */
		const char *comm; /* EXEC, RENAME */
		struct op_kernel_code code;
		struct {
			enum op_stat stat;
			uint64_t count;
		} lost; /* adds to any statistic; OP_STAT_NOTES_LOST makes tasks stale */
	};
};

/* Makes @record a count of something lost. Its time stays as it was. */
static inline void op_record_set_lost(struct op_record *record, enum op_stat stat, uint64_t count)
{
	record->type = OP_RECORD_LOST;
	record->lost.stat = stat;
	record->lost.count = count;
}

/* Moves one count that is not 0 from @stats to @record. Returns false if there is none. */
static inline bool op_record_take_stat(struct op_record *record, struct op_stats *stats)
{
	for (int stat = 0; stat < OP_STAT_COUNT; stat++) {
		if (!stats->n[stat])
			continue;
		op_record_set_lost(record, stat, stats->n[stat]);
		stats->n[stat] = 0;
		return true;
	}
	return false;
}

#endif
