/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The command line of oprofiled. */
#ifndef OP_DAEMON_OPTIONS_H
#define OP_DAEMON_OPTIONS_H

#include "libop/settings/settings.h"

/**
 * op_daemon_options() - read oprofiled's command line
 * @settings: from op_settings_init(); on success session_dir is set, and absolute
 * @ready_fd: -1 if --ready-fd was not given
 * @done: set if --help or --version has been answered
 */
op_must_check struct op_error *op_daemon_options(int argc, const char **argv,
						 struct op_settings *settings, int *ready_fd,
						 bool *done);

#endif
