/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The start of opreport's XML, up to the classes, and the pieces that all of it is made of. */
#ifndef OP_UTILS_COMMON_XML_H
#define OP_UTILS_COMMON_XML_H

#include "utils/opreport/report.h"

/* Appends ` NAME="VALUE"`. */
void op_put_attribute(struct op_buffer *b, const char *name, const char *value);
/* Sets each column's class in @classes, or OP_NONE if there are no classes. */
void op_put_xml_head(struct op_buffer *b, const struct op_report *report, uint32_t *classes);

#endif
