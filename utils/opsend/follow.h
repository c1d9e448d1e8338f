/* SPDX-License-Identifier: GPL-2.0-or-later */
/* When opsend sends: once, or for as long as it runs. */
#ifndef OP_UTILS_OPSEND_FOLLOW_H
#define OP_UTILS_OPSEND_FOLLOW_H

#include "libop/fleet/send/sender.h"

op_must_check struct op_error *op_send_once(struct op_sender *sender, bool verbose);
/* Returns only if the first pass fails for a reason that waiting will not cure. */
op_must_check struct op_error *op_follow(struct op_sender *sender, uint64_t interval_ms,
					 bool verbose);

#endif
