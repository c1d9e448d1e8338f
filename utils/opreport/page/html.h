/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The page as one document: the HTML, style and scripts of this folder, around its data. */
#ifndef OP_UTILS_OPREPORT_PAGE_HTML_H
#define OP_UTILS_OPREPORT_PAGE_HTML_H

#include "libop/query/query.h"

/* Appends the page that has no profile in it, and asks a server for what it shows. */
op_must_check struct op_error *op_page_put_served(struct op_buffer *b,
						  const struct op_query *asked);

#endif
