/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Resolves the user's event specifications to events that this machine can sample. */
#ifndef OP_SETTINGS_EVENTS_H
#define OP_SETTINGS_EVENTS_H

#include "libop/settings/settings.h"

/**
 * op_events_resolve() - the sampled events of @settings, or the default one
 * @events: room for OP_EVENTS_MAX; places are left for OFF_CPU and PROBE, if they are on
 * @notices: told of a fall-back to the timer, a clamped rate and a costly one
 *
 * The timer always comes with a period and no frequency. No rate is above
 * kernel.perf_event_max_sample_rate. Permissions are not checked.
 */
op_must_check struct op_error *op_events_resolve(const struct op_settings *settings,
						 struct op_event *events, uint32_t *n,
						 const struct op_notices *notices);

/* The most samples a second that the kernel allows now. It lowers this when samples take too long. */
uint32_t op_max_sample_rate(void);

/* Returns a specification with all five fields that means about the same as "default". */
const char *op_default_event(void);

#endif
