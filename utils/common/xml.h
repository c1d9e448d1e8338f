/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Escaping for the XML that opreport and ophelp write. */
#ifndef OP_UTILS_COMMON_XML_H
#define OP_UTILS_COMMON_XML_H

#include "libop/base/buffer.h"

/* Appends the printable form of @text, with XML's special characters written as entities. */
void op_put_xml_text(struct op_buffer *b, const char *text);
/* Appends ` NAME="VALUE"`, with the value escaped. */
void op_put_attribute(struct op_buffer *b, const char *name, const char *value);

#endif
