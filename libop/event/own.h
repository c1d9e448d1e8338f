/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The processor's own events, from libpfm4 and from sysfs, for each kind of core. */
#ifndef OP_EVENT_OWN_H
#define OP_EVENT_OWN_H

#include "libop/event/catalog.h"

op_must_check struct op_error *op_own_event_encode(const struct op_spec *spec,
						   struct op_event *event);
/* Adds the events that only sysfs knows, as on a processor that is newer than libpfm4. */
op_must_check struct op_error *op_own_events_list(struct op_catalog *catalog);

#endif
