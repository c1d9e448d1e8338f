/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The processes that --pid stands for. */
#ifndef OP_DAEMON_SOURCE_TARGET_H
#define OP_DAEMON_SOURCE_TARGET_H

#include "libop/settings/settings.h"

/**
 * op_target_list() - list the named processes and their living descendants
 * @out: is replaced with their IDs, parents first; it is empty if all have gone
 *
 * The daemon and the operf that started it are left out. A process may fork before a source has
 * begun to follow it, so the source lists again until it finds none that it does not follow.
 */
op_must_check struct op_error *op_target_list(const struct op_settings *settings,
					      struct op_ids *out);
/* The error for a source that has found no process to follow. */
op_must_check struct op_error *op_target_missing(const struct op_settings *settings);

#endif
