/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The events that this machine has: the kernel's generic ones, then the processor's own. */
#ifndef OP_EVENT_CATALOG_H
#define OP_EVENT_CATALOG_H

#include "libop/base/strings.h"
#include "libop/base/vec.h"
#include "libop/event/spec.h"

struct op_mask_info {
	const char *name, *description;
	uint64_t value;
	bool is_default;
};

struct op_event_info {
	const char *name, *description;
	uint32_t code;
	uint64_t min_count;
	OP_VEC(struct op_mask_info) masks;
};

struct op_catalog {
	OP_VEC(struct op_event_info) events;
	struct op_strings names; /* of those that only sysfs lists */
};

bool op_is_generic_event(const char *name);
bool op_catalog_has(const struct op_catalog *catalog, const char *name);

/* The smallest and the default count of an event. */
struct op_event_limits {
	uint64_t min_count;
	uint64_t usual_count; /* 0 for an event that measures time, and is sampled by frequency */
};

op_must_check struct op_error *op_catalog_load(struct op_catalog *catalog);
void op_catalog_deinit(struct op_catalog *catalog);

/**
 * op_event_lookup() - fill in all of @event but its count, period and frequency
 * @fell_back: set if @spec asks for cycles and gets the timer, for want of a PMU
 */
op_must_check struct op_error *op_event_lookup(const struct op_spec *spec, struct op_event *event,
					       struct op_event_limits *limits, bool *fell_back);

#endif
