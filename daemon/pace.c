// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/pace.h"

enum {
	HURRY_MS = 4,
	/* A command's last samples are named only if a pass comes between them and its exit. */
	LAUNCHER_HURRY_MS = 2,
	LAUNCHER_PACE_MS = 4,
	/* No source can tell when a process without a recipe starts to run again. */
	LAUNCHER_WATCH_MS = 10,
	/* Once processes have been starting for FLOOD_AFTER_NS, and none of them had a runtime. */
	FLOOD_MS = 10,
	PACE_DEFAULT_MS = 20,
};

#define YOUNG_FOR_NS (100 * OP_NS_PER_MS)
/* This spans the gap between two samples of a busy thread at the service's rate. */
#define ACTIVE_FOR_NS (30 * OP_NS_PER_MS)
#define FLOOD_AFTER_NS (200 * OP_NS_PER_MS)
#define CALM_AFTER_NS (10 * OP_NS_PER_S)

static bool is_recent(uint64_t time, uint64_t span, uint64_t now)
{
	return time && now < time + span;
}

/* At a low rate most short waits would end without a sample. Nobody waits for such a daemon. */
static uint32_t at_least_periods(const struct op_pace *pace, uint32_t wait_ms, uint32_t periods)
{
	if (pace->for_launcher)
		return wait_ms;
	return op_max(wait_ms, op_min(pace->period_ms * periods, (uint32_t)PACE_DEFAULT_MS));
}

static uint32_t wait_for_runtimes(const struct op_pace *pace, const struct op_runtime_activity *a,
				  uint64_t now)
{
	uint32_t hurry = pace->for_launcher ? LAUNCHER_HURRY_MS : HURRY_MS;

	if (is_recent(a->started_at, YOUNG_FOR_NS, now))
		return hurry;
	if (is_recent(a->named_at, ACTIVE_FOR_NS, now))
		return at_least_periods(pace, hurry, 1);
	if (!is_recent(a->sampled_at, ACTIVE_FOR_NS, now))
		return OP_QUIET_WAIT_MS;
	return op_min(at_least_periods(pace, a->pace_ms ?: PACE_DEFAULT_MS, 1),
		      pace->for_launcher ? (uint32_t)LAUNCHER_PACE_MS : OP_QUIET_WAIT_MS - 1);
}

static bool is_calm(const struct op_pace *pace, const struct op_runtime_activity *a, uint64_t now)
{
	return pace->may_be_calm && !a->n_without_recipe &&
	       !is_recent(a->sampled_at, CALM_AFTER_NS, now) &&
	       !is_recent(pace->generated_at, CALM_AFTER_NS, now);
}

void op_pace_choose(struct op_pace *pace, const struct op_runtime_activity *activity,
		    bool saw_notes, uint32_t divisor, uint64_t now)
{
	uint32_t wait = wait_for_runtimes(pace, activity, now);

	pace->wake_for = wait == OP_QUIET_WAIT_MS ? OP_WAKE_RECIPE : 0;
	if (pace->for_launcher && activity->n_without_recipe)
		wait = op_min(wait, (uint32_t)LAUNCHER_WATCH_MS);
	if (saw_notes) {
		if (!is_recent(pace->noted_at, ACTIVE_FOR_NS, now))
			pace->notes_began = now;
		pace->noted_at = now;

		bool is_flood =
			now > op_max(pace->notes_began, activity->started_at) + FLOOD_AFTER_NS;

		wait = op_min(wait, is_flood	       ? at_least_periods(pace, FLOOD_MS, 2) :
				    pace->for_launcher ? LAUNCHER_HURRY_MS :
							 HURRY_MS);
	} else {
		pace->wake_for |= OP_WAKE_NOTE;
	}
	pace->wait_ms =
		(uint32_t)op_min((uint64_t)wait * op_max(divisor, 1U), (uint64_t)OP_QUIET_WAIT_MS);
	if (wait == OP_QUIET_WAIT_MS && is_calm(pace, activity, now))
		pace->wait_ms = OP_CALM_WAIT_MS;
}
