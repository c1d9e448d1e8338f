/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Tells libop/runtime what each process has mapped, and gives its recipes to the source. */
#ifndef OP_DAEMON_COLLECT_RUNTIMES_H
#define OP_DAEMON_COLLECT_RUNTIMES_H

#include "daemon/collect/mappings.h"
#include "daemon/source/source.h"
#include "libop/runtime/runtimes.h"

/* @out is NULL if runtimes are not to be read. The source is *@source, until that is NULL. */
op_must_check struct op_error *op_collect_runtimes(const struct op_source_config *config,
						   struct op_source **source,
						   struct op_runtimes **out);
/* Looks for runtimes in what @process has mapped within a range. @runtimes may be NULL. */
void op_find_runtimes(struct op_runtimes *runtimes, struct op_process *process, uint64_t start,
		      uint64_t end);

#endif
