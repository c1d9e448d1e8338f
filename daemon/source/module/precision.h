/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The driver has one setting for the precision of all its counters: the highest that works. */
#ifndef OP_DAEMON_SOURCE_MODULE_PRECISION_H
#define OP_DAEMON_SOURCE_MODULE_PRECISION_H

#include "daemon/source/source.h"

/* Whether the run should have OP_RUN_PRECISE. */
bool op_module_wants_precision(const struct op_source_config *config);
/* Fails unless each event will be at least as precise as its modifiers ask. */
op_must_check struct op_error *op_module_check_precision(const struct op_source_config *config,
							 bool run_is_precise);

#endif
