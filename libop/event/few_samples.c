// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/event/few_samples.h"

#include <string.h>

/* This goes by the name, since that is what a session stores. */
static bool is_kernel_only(const struct op_event *event)
{
	return !strcmp(event->name, "CONTEXT_SWITCHES") || !strcmp(event->name, "CPU_MIGRATIONS");
}

const char *op_few_samples_cure(const struct op_event *events, size_t n, bool kernel_denied)
{
	bool by_frequency = false, by_count = false, possible = false, impossible = false;

	for (const struct op_event *event = events; event < events + n; event++) {
		if (!op_event_is_sampled(event))
			continue;
		if (is_kernel_only(event) && (kernel_denied || !event->kernel)) {
			impossible = true;
			continue;
		}
		possible = true;
		by_frequency |= event->kind == OP_EVENT_TIMER || event->frequency;
		by_count |= event->count > 1;
	}
	if (impossible && !possible)
		return "the event happens only in the kernel, so record it as root, with KERNEL at 1";
	if (by_frequency)
		return "profile a longer run, or raise --frequency";
	return by_count ? "profile a longer run, or lower the event's count" :
			  "profile a run in which the event happens";
}
