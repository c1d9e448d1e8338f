/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Rewrites a demangled C++ name in place, without "std::" and the library's default arguments. */
#ifndef OP_QUERY_SHORTEN_H
#define OP_QUERY_SHORTEN_H

void op_shorten_name(char *name);

#endif
