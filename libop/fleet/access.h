/* SPDX-License-Identifier: GPL-2.0-or-later */
/* How a command is let into a fleet's server. */
#ifndef OP_FLEET_ACCESS_H
#define OP_FLEET_ACCESS_H

#include "libop/base/error.h"

#define OP_FLEET_VARIABLE "OPROF_FLEET"

/* It owns its strings, any of which may be NULL. */
struct op_fleet_access {
	char *password_file, *ca_file;
	char *password;
};

bool op_is_fleet_url(const char *text);
/* Refuses a URL with a password, without repeating it. Call this before any message shows @url. */
op_must_check struct op_error *op_fleet_check_url(const char *url);
/* Takes from the environment what the options left out, and reads the password. */
op_must_check struct op_error *op_fleet_access_complete(struct op_fleet_access *access);
void op_fleet_access_deinit(struct op_fleet_access *access);

#endif
