/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Escaping for the XML that opreport and ophelp write. */
#ifndef OP_UTILS_COMMON_XML_H
#define OP_UTILS_COMMON_XML_H

#include "libop/base/buffer.h"

/* Appends ` NAME="VALUE"`, with the value in printable form and XML's special characters escaped. */
void op_put_attribute(struct op_buffer *b, const char *name, const char *value);

#endif
