/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Who may ask the server. The token keeps out the machine's other users, and the check of the Host
 * header keeps out web sites whose names are made to resolve to this machine.
 */
#ifndef OP_UTILS_OPREPORT_SERVE_ACCESS_H
#define OP_UTILS_OPREPORT_SERVE_ACCESS_H

#include "libop/base/error.h"

#define OP_TOKEN_BYTES 16

struct op_token {
	char text[2 * OP_TOKEN_BYTES + 1];
};

op_must_check struct op_error *op_token_make(struct op_token *token);
/* Returns what follows "/TOKEN" in @url, or NULL if it does not start so. */
const char *op_after_token(const struct op_token *token, const char *url);
/* Whether @host, which may be NULL, names this machine's loopback. Any port will do, for tunnels. */
bool op_is_own_host(const char *host);

#endif
