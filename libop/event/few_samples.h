/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Advises on a recording that took no samples. */
#ifndef OP_EVENT_FEW_SAMPLES_H
#define OP_EVENT_FEW_SAMPLES_H

#include <stddef.h>

#include "libop/event/event.h"

/* Returns how to get samples of @events. @kernel_denied says that the user may not sample there. */
const char *op_few_samples_cure(const struct op_event *events, size_t n, bool kernel_denied);

#endif
