/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Opens the source that the settings name, or else the best one that works. */
#ifndef OP_DAEMON_SOURCE_CHOICE_H
#define OP_DAEMON_SOURCE_CHOICE_H

#include "daemon/source/source.h"

/* With fewer spare descriptors, the files of one process would push each other out of the cache. */
#define OP_SPARE_DESCRIPTORS_MIN 16

/* If root is given the perf source, @passed_over receives the reason, which the caller owns. */
op_must_check struct op_error *op_source_open(struct op_source_config *config,
					      struct op_source **out,
					      struct op_error **passed_over);

#endif
