/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lists of CPUs, processes and threads, by number. A zeroed list is empty. */
#ifndef OP_BASE_IDS_H
#define OP_BASE_IDS_H

#include <stdint.h>

#include "libop/base/vec.h"

/* What may stand between process IDs, as pidof and pgrep print them. */
#define OP_ID_SEPARATORS ", \t\n"

struct op_ids {
	uint32_t *v;
	size_t n, cap;
};

void op_ids_sort_unique(struct op_ids *ids);
bool op_ids_has(const struct op_ids *sorted, uint32_t id);
/* Adds the numbers of a text such as "0,2-5", and sorts the list. */
op_must_check struct op_error *op_ids_parse(const char *text, struct op_ids *ids);
/* Adds the CPUs whose @state is "online", or "present". */
op_must_check struct op_error *op_ids_of_cpus(const char *state, struct op_ids *cpus);
/* These two replace the list with what /proc shows. A process that has exited has no threads. */
op_must_check struct op_error *op_ids_of_processes(struct op_ids *tgids);
op_must_check struct op_error *op_ids_of_threads(uint32_t tgid, struct op_ids *tids);

#endif
