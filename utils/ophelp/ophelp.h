/* SPDX-License-Identifier: GPL-2.0-or-later */
/* ophelp's listings: the events as text or as XML, and the functions that a probe matches. */
#ifndef OP_UTILS_OPHELP_OPHELP_H
#define OP_UTILS_OPHELP_OPHELP_H

#include "libop/event/catalog.h"

void op_help_print_text(const struct op_catalog *catalog, const char *cpu);
void op_help_print_xml(const struct op_catalog *catalog, const char *cpu);

struct op_settings;

/* Lists the functions that the probes match, and notes any that cannot be probed or timed. */
op_must_check struct op_error *op_help_print_probes(struct op_settings *settings);

#endif
