/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where sessions and settings are, unless the user says otherwise. */
#ifndef OP_SETTINGS_PATHS_H
#define OP_SETTINGS_PATHS_H

#include "libop/base/error.h"

#define OP_SYSTEM_SESSION_DIR "/var/lib/oprofile"
#define OP_OPERF_SESSION_DIR "oprofile_data" /* in the working directory */

/* Each gives a string to free(). The first two fail for a user who has no home directory. */

/* opcontrol's: OP_SYSTEM_SESSION_DIR for root, $XDG_STATE_HOME/oprofile for others. */
op_must_check struct op_error *op_default_session_dir(char **path);
/* $HOME/.oprofile, which holds daemonrc. */
op_must_check struct op_error *op_settings_dir(char **path);
/* @path from the root, without "." and repeated slashes. It need not exist. */
op_must_check struct op_error *op_absolute_path(const char *path, char **absolute);

#endif
