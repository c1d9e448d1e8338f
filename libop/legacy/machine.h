/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Describes the CPU and the event that one of OProfile's sample files was recorded with. */
#ifndef OP_LEGACY_MACHINE_H
#define OP_LEGACY_MACHINE_H

#include "libop/legacy/file.h"
#include "libop/profile/profile.h"

/* Sets the CPU's names and its speed. */
void op_legacy_describe_cpu(const struct op_legacy_file *file, struct op_origin *origin);
/* The 64-bit machine of the CPU's architecture, or 0 if the file does not show which that is. */
uint16_t op_legacy_machine(const struct op_legacy_file *file);
void op_legacy_describe_event(const struct op_legacy_name *name, const struct op_legacy_file *file,
			      struct op_event *event);

#endif
