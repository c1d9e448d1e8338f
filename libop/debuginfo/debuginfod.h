/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Downloads from the debuginfod servers of DEBUGINFOD_URLS. For report commands only. */
#ifndef OP_DEBUGINFO_DEBUGINFOD_H
#define OP_DEBUGINFO_DEBUGINFOD_H

#include "libop/debuginfo/binary.h"

enum op_fetch_kind {
	OP_FETCH_DEBUG,
	OP_FETCH_BINARY,
	OP_FETCH_SOURCE
};

/*
 * Returns the path of the copy in the user's cache, to free(), or NULL if no server has the file.
 * The first time-out or other failure gives one warning, and after it no server is asked again.
 */
char *op_fetch(const struct op_search *search, enum op_fetch_kind kind,
	       const struct op_ident *ident, const char *source);

#endif
