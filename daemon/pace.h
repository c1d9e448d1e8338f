/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Chooses when the collecting thread runs next. A runtime's frames are named from the live process,
 * and its recipe must be in place before its samples, so a short process cannot wait for the usual
 * pass. While nothing happens, the source is asked to wake the thread, and there is no extra pass.
 */
#ifndef OP_DAEMON_PACE_H
#define OP_DAEMON_PACE_H

#include "daemon/source/source.h"
#include "libop/runtime/runtimes.h"

#define OP_QUIET_WAIT_MS 100
/*
 * Each pass starts with cold caches, so longer ones cost less for each sample. This is the wait while
 * no stack depends on what a live process holds, and the source would wake the thread if one did.
 */
#define OP_CALM_WAIT_MS 200

struct op_pace {
	bool for_launcher; /* it records named processes, while a user waits */
	bool may_be_calm; /* it records only samples, from a source that obeys @wake_for */
	uint32_t period_ms; /* between two stacks on a busy CPU; 0 if they may come at any rate */
	/* When a stack last had generated code. The caller keeps it current. */
	uint64_t generated_at;
	uint64_t noted_at, notes_began; /* the ends of the latest run of passes with notes */

	/* The choice. */
	uint32_t wait_ms;
	unsigned int wake_for; /* enum op_wake */
};

/* Call this after each pass. A budget that has slowed sampling by @divisor slows the passes too. */
void op_pace_choose(struct op_pace *pace, const struct op_runtime_activity *activity,
		    bool saw_notes, uint32_t divisor, uint64_t now);

#endif
