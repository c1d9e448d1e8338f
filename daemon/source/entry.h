/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Converts the entries of the driver and the BPF programs to records that point into them. */
#ifndef OP_DAEMON_SOURCE_ENTRY_H
#define OP_DAEMON_SOURCE_ENTRY_H

#include "daemon/source/record.h"
#include "libop/event/event.h"
#include "module/uapi.h"

/* The index, among the configured events, of each counter and of the other events. */
struct op_entry_events {
	uint32_t of_counter[OP_EVENTS_MAX];
	uint32_t off_cpu, probe;
};

/**
 * op_entry_parse() - read the entry at the start of @size bytes
 * @data: aligned to 8 bytes
 * @used: receives the number of bytes to advance by, which is not 0 unless @size is
 *
 * Leaves the CPU of @record alone. A damaged entry becomes a record of one lost sample.
 * Return: false for an entry of an unknown type, which a newer driver may write.
 */
bool op_entry_parse(const void *data, size_t size, const struct op_entry_events *events,
		    struct op_record *record, size_t *used);

#endif
