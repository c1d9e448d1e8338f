/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The start of the XML report: the <profile> tag, then <options>, <setup> and <classes>. */
#ifndef OP_UTILS_OPREPORT_EXPORT_XML_HEAD_H
#define OP_UTILS_OPREPORT_EXPORT_XML_HEAD_H

#include "utils/opreport/report.h"

/*
 * In OProfile's schema a class is one combination of event and CPU. @classes receives the class
 * number of each column, or OP_NONE for all of them if the report needs no classes.
 */
void op_put_xml_head(struct op_buffer *b, const struct op_report *report, uint32_t *classes);

#endif
