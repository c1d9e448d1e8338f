/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every command does alike: printing errors, warnings and progress, and reading options. */
#ifndef OP_UTILS_COMMON_CLI_H
#define OP_UTILS_COMMON_CLI_H

#include "utils/common/help.h"

/* Prints warnings on stderr. If that is a terminal, it shows progress too, after one second. */
extern const struct op_notices op_cli_notices;

/* Prints @err as one line and consumes it, unless it is NULL. Returns the exit status. */
int op_cli_status(struct op_error *err);
/* Whether @out is a terminal whose user wants colour. */
bool op_cli_has_colour(FILE *out);

#endif
