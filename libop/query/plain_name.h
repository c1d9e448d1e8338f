/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The name of a C++ function as its source spells it, by which filters find it too. */
#ifndef OP_QUERY_PLAIN_NAME_H
#define OP_QUERY_PLAIN_NAME_H

#include <stdbool.h>

#include "libop/base/buffer.h"

/*
 * Replaces the text in @to by the demangled @name without its return type, parameters, qualifiers,
 * ABI tags and anonymous namespaces, and without template arguments unless @templates is set.
 * So "void ns::f<int>(int) const" becomes "ns::f", or "ns::f<int>". A name without parameters stays.
 */
void op_plain_name(struct op_buffer *to, const char *name, bool templates);

#endif
