// SPDX-License-Identifier: GPL-2.0-or-later
#include "recipes.h"

#include <linux/percpu.h>
#include <linux/slab.h>
#include <linux/timekeeping.h>
#include <linux/uaccess.h>
#include <linux/vmalloc.h>

#include "arch/arch.h"
#include "filter.h"
#include "recipe.h"
#include "recipe_table.h"
#include "state.h"

/* Writers of one buffer never nest, so each buffer has its own. */
struct op_walkers {
	struct op_recipe_walker of[OP_BUFFER_KINDS];
};

static struct op_walkers __percpu *op_walkers;
/* Its process IDs are those of the reader's pid namespace. */
static struct op_recipe_table *op_recipes;

int op_recipes_start(void)
{
	if (!(op_run.request.flags & OP_RUN_RECIPES))
		return 0;
	op_walkers = alloc_percpu(struct op_walkers);
	op_recipes = vzalloc(sizeof(*op_recipes));
	if (op_walkers && op_recipes)
		return 0;
	op_recipes_stop();
	return -ENOMEM;
}

void op_recipes_stop(void)
{
	free_percpu(op_walkers);
	vfree(op_recipes);
	op_walkers = NULL;
	op_recipes = NULL;
}

int op_recipes_set(const struct op_recipe_request __user *from)
{
	struct op_recipe_request request;
	struct op_recipe *recipe;
	bool fits;

	lockdep_assert_held(&op_run_lock);
	/* A recipe can read any memory of any process, so an inherited descriptor is not enough. */
	if (!capable(CAP_SYS_PTRACE))
		return -EPERM;
	if (copy_from_user(&request, from, sizeof(request)))
		return -EFAULT;
	if (!op_recipes || !request.tgid || request.tgid >= PID_MAX_LIMIT || request.reserved)
		return -EINVAL;
	if (!request.recipe) {
		op_recipe_table_forget(op_recipes, request.tgid);
		return 0;
	}
	recipe = memdup_user(u64_to_user_ptr(request.recipe), sizeof(*recipe));
	if (IS_ERR(recipe))
		return PTR_ERR(recipe);
	fits = op_recipe_table_set(op_recipes, request.tgid, recipe);
	kfree(recipe);
	return fits ? 0 : -ENOSPC;
}

void op_recipes_forked(struct task_struct *child)
{
	if (op_recipes && thread_group_leader(child))
		op_recipe_table_inherit(op_recipes, op_task_tgid(current), op_task_tgid(child));
}

void op_recipes_forget(void)
{
	if (op_recipes)
		op_recipe_table_forget(op_recipes, op_task_tgid(current));
}

static long read_block(void *context, void *to, u64 address)
{
	return op_read_user(to, address, OP_RECIPE_BLOCK);
}

u32 op_recipes_follow(enum op_buffer_kind kind, const struct op_reservation *reserved, size_t used,
		      struct pt_regs *regs, u64 period)
{
	const struct op_entry *entry = (const struct op_entry *)reserved->data;
	const struct op_recipe *recipe =
		op_recipes ? op_recipe_table_find(op_recipes, entry->tgid) : NULL;
	u64 size = reserved->buffer->size, *words = (u64 *)(reserved->data + used);
	u32 words_max = recipe ? op_recipe_room(size, size - reserved->size + used) : 0;
	/* A probe that a task hits itself can only slow that task, however often it is hit. */
	bool has_budget = kind != OP_BUFFER_PROBES || !in_task();
	struct op_recipe_walker *walker;
	struct op_recipe_run *run;

	if (!words_max)
		return 0;
	walker = &this_cpu_ptr(op_walkers)->of[kind];
	run = &walker->run;
	op_recipe_start(run, recipe, words);
	run->r[OP_R_THREAD] = op_thread_pointer(regs);
	run->r[OP_R_SP] = regs->sp;
	run->r[OP_R_FP] = frame_pointer(regs);
	op_put_kept_regs(&run->r[OP_R_KEPT], regs);
	run->words_max = words_max;
	if (has_budget)
		run->fuel = op_recipe_grant(&walker->budget, ktime_get_mono_fast_ns(), period);
	op_recipe_finish(run, recipe, words, read_block, NULL);
	if (has_budget)
		op_recipe_charge(&walker->budget, ktime_get_mono_fast_ns());
	return run->n_words;
}
