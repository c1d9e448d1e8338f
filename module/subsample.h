/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Chooses the context switches to record. The driver and the BPF source both compile this.
 *
 * Frequent switches are subsampled: of each block of N, one chosen at random is recorded with
 * weight N. The choice is made before the length of the wait is known, so totals have no bias. Each
 * call site where a thread blocks is subsampled at its own rate, so that a busy site does not crowd
 * out a rare, long sleep. A second stage limits the records of the whole CPU.
 */
#ifndef OP_MODULE_SUBSAMPLE_H
#define OP_MODULE_SUBSAMPLE_H

#include <linux/types.h>

#define OP_WINDOWS_PER_S 20
#define OP_SITE_QUOTA 64 /* records for each call site in a window */
#define OP_CPU_QUOTA 256
#define OP_SITE_BITS 8
#define OP_GOLDEN_RATIO 0x61c8864680b583ebULL

struct op_subsampler {
	__u32 window;
	__u32 seen, seen_before; /* in this window, and in the one before */
	__u32 block, left; /* the size of the current block, and the switches left in it */
	__u32 pick; /* the value of @left at which a switch is recorded */
};

/* Each CPU has one. It is initialised by zeroing. */
struct op_subsamplers {
	struct op_subsampler sites[1 << OP_SITE_BITS], all;
};

struct op_switch {
	__u64 ip, sp; /* in user mode */
	__u32 tid;
	__u32 window; /* the time, which advances OP_WINDOWS_PER_S times a second */
	__u32 slow_down; /* at least 1; it divides the quotas */
	__u32 random;
	_Bool runnable;
};

/* @random has 16 bits. */
static __always_inline __u32 op_subsample(struct op_subsampler *t, const struct op_switch *now,
					  __u32 quota, __u32 random)
{
	if (t->window != now->window)
		*t = (struct op_subsampler){
			.window = now->window,
			.seen_before = now->window - t->window == 1 ? t->seen : 0,
		};
	if (!t->left) {
		quota = (quota + now->slow_down - 1) / now->slow_down;
		t->block = (t->seen > t->seen_before ? t->seen : t->seen_before) / quota + 1;
		t->left = t->block;
		t->pick = (__u64)random * t->block >> 16;
	}
	t->seen++;
	return --t->left == t->pick ? t->block : 0;
}

/* Returns the number of switches that this one stands for, or 0 to skip it. */
static __always_inline __u64 op_switch_weight(struct op_subsamplers *cpu,
					      const struct op_switch *now)
{
	__u64 site = now->tid, weight;
	struct op_subsampler *sampler;

	/* A thread can be preempted anywhere, so all its preemptions count as one site. */
	if (!now->runnable)
		site += (now->ip * OP_GOLDEN_RATIO + now->sp + 1) * OP_GOLDEN_RATIO;
	sampler = &cpu->sites[site * OP_GOLDEN_RATIO >> (64 - OP_SITE_BITS)];
	weight = op_subsample(sampler, now, OP_SITE_QUOTA, now->random & 0xffff);
	/* A quiet site skips the second stage. The size of the table bounds how many do. */
	if (!weight || (sampler->seen == 1 && sampler->seen_before <= 1))
		return weight;
	return weight * op_subsample(&cpu->all, now, OP_CPU_QUOTA, now->random >> 16);
}

#endif
