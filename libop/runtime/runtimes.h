/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the language runtimes in processes, and adds their frames to stacks (collecting thread). */
#ifndef OP_RUNTIME_RUNTIMES_H
#define OP_RUNTIME_RUNTIMES_H

#include "libop/profile/stats.h"
#include "libop/unwind/unwind.h"

struct op_recipe;
struct op_runtime_reader;
struct op_runtimes;
/* The runtimes of one program in one process. A process without any has NULL. */
struct op_runtime_set;

struct op_runtimes_config {
	const struct op_runtime_reader *const *readers; /* ends with NULL */
	const struct op_notices *notices;
	/* Has the source follow @recipe, or none, for a process. */
	op_must_check struct op_error *(*install)(void *data, uint32_t tgid,
						  const struct op_recipe *recipe);
	void *data;
};

op_must_check struct op_error *op_runtimes_create(const struct op_runtimes_config *config,
						  struct op_runtimes **out);
/* Every set must have been destroyed. */
void op_runtimes_destroy(struct op_runtimes *all);
/* The OP_STAT_RUNTIME_* counts since the caller last cleared them. */
struct op_stats *op_runtimes_stats(struct op_runtimes *all);

/* What tells how soon the next records should be collected. The times are monotonic, or 0. */
struct op_runtime_activity {
	uint64_t started_at; /* when a runtime was last found in a process, or forked */
	uint64_t named_at; /* when an object was last read that had not been seen before */
	uint64_t sampled_at; /* the time of the latest stack of a process with a runtime */
	uint32_t
		pace_ms; /* the least of the readers of the stacks around then; 0 if none has any */
	size_t n_without_recipe; /* the runtimes, in all processes, whose readers have none */
};

const struct op_runtime_activity *op_runtimes_activity(const struct op_runtimes *all);
/* Installs the recipes of young runtimes that had not started when they were found. */
void op_runtimes_poll(struct op_runtimes *all);

/* Tells that process @tgid has @mapping. If that is of a runtime, it is added to *@set. */
void op_runtimes_notice(struct op_runtimes *all, struct op_runtime_set **set, uint32_t tgid,
			const struct op_mapping *mapping);
/* Returns the set of a child that has just been forked. */
struct op_runtime_set *op_runtime_set_fork(const struct op_runtime_set *parent, uint32_t tgid);
void op_runtime_set_destroy(struct op_runtime_set *set);

/*
 * Whether the process's memory is not locked, as by a reader that waits for a dead mount. If it is,
 * to read its mappings in /proc would wait as well. @set may be NULL.
 */
bool op_runtime_set_answers(struct op_runtime_set *set);
/* Whether the stacks @since then may lack frames that a later reading would find. @set may be NULL. */
bool op_runtime_set_was_slow(const struct op_runtime_set *set, uint64_t since);
/*
 * Follows the recipe, if there is one, for a thread that is blocked. Returns the number of words,
 * which last until the next such call.
 */
uint32_t op_runtime_set_follow(struct op_runtime_set *set, uint32_t tid, const struct op_regs *regs,
			       const uint64_t **words);

struct op_runtime_stack {
	const struct op_address_space *space;
	const struct op_regs *regs;
	const struct op_stack_copy *copy;
	uint64_t time;
	uint32_t tid;
	const uint64_t *words; /* what the recipe put out, with the tag */
	uint32_t n_words;
	bool words_are_late; /* the thread may have run before they were read */
	bool thread_has_moved; /* it has */
};

/*
 * As op_unwind(), with the frames of the runtimes too. It takes at most @max native frames and as
 * many others, so @frames has room for twice that. Its images last until the next call.
 */
enum op_stack_end op_runtime_unwind(struct op_runtime_set *set, struct op_unwinder *unwinder,
				    const struct op_runtime_stack *stack,
				    struct op_user_frame *frames, uint32_t max, uint32_t *n);

#endif
