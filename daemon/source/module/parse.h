/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Converts the driver's entries and notes to records, which point into the original bytes. */
#ifndef OP_DAEMON_SOURCE_MODULE_PARSE_H
#define OP_DAEMON_SOURCE_MODULE_PARSE_H

#include <limits.h>

#include "daemon/source/record.h"
#include "module/uapi.h"

/* The index, among the configured events, of each of the driver's counters and other events. */
struct op_module_events {
	uint32_t of_counter[OP_N_COUNTERS];
	uint32_t off_cpu, probe;
};

/* Room for the text of a note. */
struct op_module_name {
	char text[PATH_MAX + 1];
};

/**
 * op_module_parse_entry() - read the entry at the start of @size bytes
 * @data: aligned to 8 bytes
 * @used: receives the number of bytes to advance by, which is not 0 unless @size is
 *
 * Leaves the CPU of @record alone. A damaged entry becomes a record of one lost sample.
 * Return: false for an entry of an unknown type, which a newer driver may write.
 */
bool op_module_parse_entry(const void *data, size_t size, const struct op_module_events *events,
			   struct op_record *record, size_t *used);

/* Returns false for a note of an unknown type. One whose name is damaged becomes a lost note. */
bool op_module_parse_note(const struct op_note *note, const struct op_hash_map *map,
			  struct op_module_name *name, struct op_record *record);

#endif
