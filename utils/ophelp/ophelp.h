/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ophelp's two listings of the events. */
#ifndef OP_UTILS_OPHELP_OPHELP_H
#define OP_UTILS_OPHELP_OPHELP_H

#include "libop/event/catalog.h"

void op_help_print_text(const struct op_catalog *catalog, const char *cpu);
void op_help_print_xml(const struct op_catalog *catalog, const char *cpu);

struct op_settings;

/* The functions that the settings' probes match, and what would be measured of each. */
op_must_check struct op_error *op_help_print_probes(struct op_settings *settings);

#endif
