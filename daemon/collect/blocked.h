/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Finds the waits whose start was not recorded: those in progress when sampling begins or resumes,
 * or after switches were lost. It also gets a stack for long waits that were recorded without one.
 *
 * The source is first told to report each thread's next switch in. What is then read of a thread
 * counts only if the records up to that reading have no switch of it.
 */
#ifndef OP_DAEMON_COLLECT_BLOCKED_H
#define OP_DAEMON_COLLECT_BLOCKED_H

#include "daemon/source/sleepers/finder.h"
#include "daemon/source/source.h"
#include "libop/base/ration.h"

struct op_collector;

struct op_blocked {
	struct op_finder *finder; /* NULL unless blocked time is recorded */
	const struct op_settings *settings;
	const struct op_notices *notices;
	bool is_paused, has_warned;
	bool wants_all; /* the next search is for every profiled thread */
	struct op_sleepers to_copy;
	struct op_sleepers postponed; /* to be copied again, once their process's memory answers */
	uint64_t postponed_at, next_retry;
	uint64_t next_search; /* the earliest time for it */
	struct op_ration searching;
};

/* @blocked must be zeroed. Call this before privileges are dropped. */
op_must_check struct op_error *op_blocked_init(struct op_blocked *blocked,
					       const struct op_source_config *config);
void op_blocked_deinit(struct op_blocked *blocked);
/* Readable when op_blocked_poll() has work; or -1. */
int op_blocked_fd(const struct op_blocked *blocked);
/* Whether stacks are on their way, which a flush now would count their waits without. */
bool op_blocked_awaits_stacks(const struct op_blocked *blocked);

/* Call this just after sampling was turned on. */
void op_blocked_resume(struct op_collector *collector);
/* Call this after each pass over the records. */
void op_blocked_poll(struct op_collector *collector);

#endif
