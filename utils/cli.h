/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What every command does alike: talk on stderr, and read its options. */
#ifndef OP_UTILS_CLI_H
#define OP_UTILS_CLI_H

#include <popt.h>

#include "libop/base/cleanup.h"
#include "libop/base/error.h"

OP_DEFINE_CLEANUP(poptContext, poptFreeContext)
#define op_auto_popt op_cleanup(poptFreeContextp)

/* Prints warnings on stderr, and after the first second progress too, if that is a terminal. */
extern const struct op_notices op_cli_notices;

/* The exit status for @err, which may be NULL. Prints it as one line, and consumes it. */
int op_cli_status(struct op_error *err);
/* The error for a negative result of poptGetNextOpt() other than -1. */
struct op_error *op_cli_bad_option(poptContext popt, int result);
/* Prints the line for --version. */
void op_cli_version(void);

#endif
