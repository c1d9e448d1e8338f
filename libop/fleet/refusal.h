/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Explains a server's answer that is not a success. */
#ifndef OP_FLEET_REFUSAL_H
#define OP_FLEET_REFUSAL_H

#include "libop/base/error.h"

/**
 * op_fleet_refusal() - the error for the HTTP @status and its @text
 * @password: is kept out of the message, should the text repeat it; may be NULL
 *
 * Return: ENOENT for missing tables, EACCES for the account, ESTALE for a shard whose replicas are
 * behind, and EHOSTDOWN for whatever else time may cure.
 */
op_must_check struct op_error *op_fleet_refusal(const char *url, const char *password, long status,
						const char *text) op_never_null;

#endif
