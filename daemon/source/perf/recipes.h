/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Recipes on the perf source. This runs the followers, and joins their readings to the records.
 *
 * An event signals for all the tasks that it samples or for none. So once only other processes are
 * being sampled, the signals are turned off, and each thread of the processes with a recipe gets a
 * tripwire: a timer that turns them on again as soon as the thread runs.
 */
#ifndef OP_DAEMON_SOURCE_PERF_RECIPES_H
#define OP_DAEMON_SOURCE_PERF_RECIPES_H

#include "daemon/source/perf/events.h"

struct op_perf_recipes;

/* @epoll becomes readable when op_perf_recipes_fill() is due. */
op_must_check struct op_error *op_perf_recipes_create(struct op_perf_events *events, int epoll,
						      struct op_perf_recipes **out);
/* Call this before the events are closed. */
void op_perf_recipes_destroy(struct op_perf_recipes *recipes);

/* As set_recipe() of a source. Up to @descriptors may be held for all processes together. */
op_must_check struct op_error *op_perf_recipes_set(struct op_perf_recipes *recipes, uint32_t tgid,
						   const struct op_recipe *recipe,
						   size_t descriptors);
/* Whether the next reading makes the epoll descriptor readable. */
void op_perf_recipes_wake(struct op_perf_recipes *recipes, bool wanted);

/*
 * Call this after the last refresh of the rings in a pass. From now on only one sample in @divisor
 * is read.
 */
void op_perf_recipes_fill(struct op_perf_recipes *recipes, uint32_t divisor);
/* Gives @record, which is the oldest in its ring, the words that were read for it. */
void op_perf_recipes_join(struct op_perf_recipes *recipes, const struct op_perf_cpu *cpu,
			  enum op_perf_kind kind, struct op_record *record);

#endif
