/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Validates the settings that name something on this machine: files, processes and cgroups. */
#ifndef OP_SETTINGS_VALIDATE_H
#define OP_SETTINGS_VALIDATE_H

#include "libop/settings/keys.h"

/* Checks that what @key names exists, and makes its paths canonical. */
op_must_check struct op_error *op_key_validate(struct op_settings *settings, enum op_key key,
					       const struct op_notices *notices);
/* Validates every key, and checks that they agree with each other. */
op_must_check struct op_error *op_settings_validate(struct op_settings *settings,
						    const struct op_notices *notices);
/* Refuses a --stack-size that @source cannot copy. OP_SOURCE_AUTO allows what any source can. */
op_must_check struct op_error *op_check_stack_size(const struct op_settings *settings,
						   enum op_source_choice source);
/*
 * Replaces a thread's ID by its process's, and drops those that are gone, each with a warning: a
 * list from pidof may name a worker that has just ended. Fails if none is left.
 */
op_must_check struct op_error *op_validate_pids(struct op_ids *pids,
						const struct op_notices *notices);

/* Gives the directory of the control group of a running systemd @unit, to free(). */
op_must_check struct op_error *op_find_unit(const char *unit, const struct op_notices *notices,
					    char **cgroup);

#endif
