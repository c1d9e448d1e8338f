/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Access to tracefs, whether or not it is mounted. */
#ifndef OP_PROBE_TRACEFS_H
#define OP_PROBE_TRACEFS_H

#include "libop/base/error.h"

/* Opens /sys/kernel/tracing or, if tracefs is not there, a detached mount that nobody else sees. */
op_must_check struct op_error *op_tracefs_open(int *dir);

#endif
