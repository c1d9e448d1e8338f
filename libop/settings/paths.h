/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The default locations of sessions and settings. */
#ifndef OP_SETTINGS_PATHS_H
#define OP_SETTINGS_PATHS_H

#include "libop/base/error.h"

#define OP_SYSTEM_SESSION_DIR "/var/lib/oprofile"
#define OP_OPERF_SESSION_DIR "oprofile_data" /* in the working directory */

/* Each returns a string to free() in its last argument. The first three need a home directory. */

/* opcontrol's default: OP_SYSTEM_SESSION_DIR for root, $XDG_STATE_HOME/oprofile for others. */
op_must_check struct op_error *op_default_session_dir(char **path);
/* The path of @name in $XDG_STATE_HOME, or else in ~/.local/state. */
op_must_check struct op_error *op_state_path(const char *name, char **path);
/* The path of @name in the home directory. */
op_must_check struct op_error *op_home_path(const char *name, char **path);
/* Makes @path absolute, and removes ".", a leading ".." and repeated slashes. It need not exist. */
op_must_check struct op_error *op_absolute_path(const char *path, char **absolute);

#endif
