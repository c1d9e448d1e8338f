/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_PROBE_TRACEFS_H
#define OP_PROBE_TRACEFS_H

#include "libop/base/error.h"

/* The kernel's tracing directory: where it is mounted, or else a mount that nobody else sees. */
op_must_check struct op_error *op_tracefs_open(int *dir);

#endif
