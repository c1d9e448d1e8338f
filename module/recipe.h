/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Follows a recipe. The driver, the BPF source and the daemon all compile this, each with its own
 * way to read memory. Any bytes are a safe recipe, since every index is masked.
 */
#ifndef OP_MODULE_RECIPE_H
#define OP_MODULE_RECIPE_H

#include "uapi.h"

/* Memory is read in aligned blocks, since a read costs more than its bytes do. */
#define OP_RECIPE_BLOCK 256
#define OP_RECIPE_CACHED 16 /* blocks */

/* Fuel bounds the time of a run. A step uses 1, and these are roughly in proportion. */
#define OP_RECIPE_READ_FUEL 16
#define OP_RECIPE_FAULT_FUEL 256
#define OP_RECIPE_FUEL_MAX (4 * OP_RECIPE_RUN_MAX)

struct op_recipe_run {
	__u64 r[OP_RECIPE_REGS];
	__u32 next; /* the index of the next step */
	__u32 n_words;
	__u32 faulted;
	/* The caller may lower these two before the first step. @words_max must be at least 2. */
	__u32 words_max;
	__s64 fuel;
	__u64 block_at[OP_RECIPE_CACHED]; /* the address of each block; 1 if it holds nothing */
	__u64 blocks[OP_RECIPE_CACHED][OP_RECIPE_BLOCK / sizeof(__u64)];
};

/* Fills @to with the block at @address, and returns 0 if it could. */
typedef long (*op_recipe_read)(void *context, void *to, __u64 address);

/* The caller then sets the registers of the thread. @words has room for @run->words_max. */
static __always_inline void op_recipe_start(struct op_recipe_run *run,
					    const struct op_recipe *recipe, __u64 *words)
{
	for (int i = 0; i < OP_RECIPE_REGS; i++)
		run->r[i] = i < OP_R_CONSTANT ? 0 : recipe->constants[i - OP_R_CONSTANT];
	for (int i = 0; i < OP_RECIPE_CACHED; i++)
		run->block_at[i] = 1;
	run->next = run->faulted = 0;
	run->n_words = 1;
	run->words_max = OP_RECIPE_WORDS_MAX;
	run->fuel = OP_RECIPE_FUEL_MAX;
	words[0] = recipe->tag;
}

static __always_inline __u64 op_recipe_load(struct op_recipe_run *run, __u64 address, __u32 size,
					    op_recipe_read read, void *context)
{
	__u64 at = address & -(__u64)OP_RECIPE_BLOCK;
	__u64 way = address / OP_RECIPE_BLOCK % OP_RECIPE_CACHED, word;

	if (!at || address & (size - 1)) {
		run->faulted = 1;
		return 0;
	}
	if (at != run->block_at[way]) {
		if (read(context, run->blocks[way], at)) {
			run->fuel -= OP_RECIPE_FAULT_FUEL;
			run->block_at[way] = run->faulted = 1;
			return 0;
		}
		run->fuel -= OP_RECIPE_READ_FUEL;
		run->block_at[way] = at;
	}
	word = run->blocks[way][address % OP_RECIPE_BLOCK / sizeof(__u64)];
	return word >> address % sizeof(__u64) * 8 & ~0ULL >> (64 - 8 * size);
}

/* Takes one step. Returns 0 at the end. The caller keeps to OP_RECIPE_RUN_MAX. */
static __always_inline int op_recipe_advance(struct op_recipe_run *run,
					     const struct op_recipe *recipe, __u64 *words,
					     op_recipe_read read, void *context)
{
	struct op_recipe_step step = recipe->steps[run->next % OP_RECIPE_STEPS];
	__u64 *a = &run->r[step.a % OP_RECIPE_REGS], b = run->r[step.b % OP_RECIPE_REGS];
	__u64 k = (__u64)(__s64)step.k;
	int jumps = 0;

	switch (step.op) {
	case OP_DO_LOAD8:
	case OP_DO_LOAD16:
	case OP_DO_LOAD32:
	case OP_DO_LOAD64:
		*a = op_recipe_load(run, b + k, 1U << (step.op - OP_DO_LOAD8), read, context);
		break;
	case OP_DO_ADD:
		*a = b + k;
		break;
	case OP_DO_AND:
		*a = b & k;
		break;
	case OP_DO_SHIFT:
		*a = b >> k % 64;
		break;
	case OP_DO_INDEX:
		*a += b * k;
		break;
	case OP_DO_MIX:
		*a = *a * OP_RECIPE_MIX + b;
		break;
	case OP_DO_PUT:
		words[run->n_words++ % OP_RECIPE_WORDS_MAX] = *a;
		if (run->n_words >= run->words_max)
			return 0;
		break;
	case OP_DO_IF_EQUAL:
		jumps = *a == b + k;
		break;
	case OP_DO_IF_UNEQUAL:
		jumps = *a != b + k;
		break;
	case OP_DO_IF_BELOW:
		jumps = *a < b + k;
		break;
	case OP_DO_IF_FAULT:
		jumps = run->faulted != 0;
		run->faulted = 0;
		break;
	default:
		return 0;
	}
	run->next = jumps ? step.to : run->next + 1;
	return run->next < OP_RECIPE_STEPS && --run->fuel > 0;
}

/* Takes all the steps. */
static __always_inline void op_recipe_finish(struct op_recipe_run *run,
					     const struct op_recipe *recipe, __u64 *words,
					     op_recipe_read read, void *context)
{
	for (int i = 0; i < OP_RECIPE_RUN_MAX; i++)
		if (!op_recipe_advance(run, recipe, words, read, context))
			break;
}

/* The words that a record may have even in a buffer that is filling up. */
#define OP_RECIPE_WORDS_FEW 256

/*
 * Returns @words_max for a buffer of @size bytes, of which @used are in use, or 0 for no run at all.
 * A short chain is better than a lost sample, so long ones leave a quarter of the buffer free.
 */
static __always_inline __u32 op_recipe_room(__u64 size, __u64 used)
{
	__u64 spare = used < size / 4 * 3 ? (size / 4 * 3 - used) / sizeof(__u64) : 0;

	if (spare > OP_RECIPE_WORDS_FEW)
		return spare < OP_RECIPE_WORDS_MAX ? (__u32)spare : OP_RECIPE_WORDS_MAX;
	return used + OP_RECIPE_WORDS_FEW * sizeof(__u64) <= size ? OP_RECIPE_WORDS_FEW : 0;
}

/*
 * A sampler that took longer than its period would stall its CPU. So runs may take a quarter of a
 * CPU's time, and the closer they come to that, the less fuel each gets. A run that wants little
 * still finishes, whatever the others want.
 */
#define OP_RECIPE_SHARE 4
#define OP_RECIPE_DEBT_MAX (1 << 24) /* nanoseconds */

struct op_recipe_budget {
	__u64 debt; /* the time that runs took beyond their share */
	__u64 as_of;
};

/* What the writer of one buffer needs. It is initialised by zeroing. */
struct op_recipe_walker {
	struct op_recipe_run run;
	struct op_recipe_budget budget;
};

/* A unit of fuel takes half of this at most, so a run that keeps to it costs a timer no tick. */
#define OP_RECIPE_NS_PER_FUEL 8

/* Returns the fuel for a run that starts at @now. @period is that of its timer, or 0 if it has none. */
static __always_inline __s64 op_recipe_grant(struct op_recipe_budget *budget, __u64 now,
					     __u64 period)
{
	__u64 earned = now > budget->as_of ? (now - budget->as_of) / OP_RECIPE_SHARE : 0;
	__u64 fuel, in_period = period / OP_RECIPE_NS_PER_FUEL;

	budget->debt -= earned < budget->debt ? earned : budget->debt;
	budget->as_of = now;
	fuel = (OP_RECIPE_DEBT_MAX - budget->debt) / (OP_RECIPE_DEBT_MAX / OP_RECIPE_FUEL_MAX);
	return (__s64)(period && in_period < fuel ? in_period : fuel);
}

/* Charges the run that ends at @now. One that a hypervisor held up does not cost all the rest. */
static __always_inline void op_recipe_charge(struct op_recipe_budget *budget, __u64 now)
{
	__u64 spent = now > budget->as_of ? now - budget->as_of : 0;

	budget->debt += spent < OP_RECIPE_DEBT_MAX / 2 ? spent : OP_RECIPE_DEBT_MAX / 2;
	if (budget->debt > OP_RECIPE_DEBT_MAX)
		budget->debt = OP_RECIPE_DEBT_MAX;
}

#endif
