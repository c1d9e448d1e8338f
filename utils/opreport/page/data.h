/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The JSON objects that the page reads, from its own file or from the server. data.js has their types. */
#ifndef OP_UTILS_OPREPORT_PAGE_DATA_H
#define OP_UTILS_OPREPORT_PAGE_DATA_H

#include "utils/opreport/page/measures.h"

/* One result, and how it came about. */
struct op_page_result {
	const struct op_query *asked; /* the command line's query */
	enum op_measure measure;
	const struct op_result *result;
};

/* Appends an About: what the command line selects. */
void op_page_put_about(struct op_buffer *b, const struct op_query *asked, bool served);
/* Appends an Overview. The result needs only OP_WANT_SERIES. */
op_must_check struct op_error *op_page_put_overview(struct op_buffer *b,
						    const struct op_page_result *page);
/**
 * op_page_put_profile() - append a Profile, which is an Overview with stacks
 * @with_code: include the source and assembly of the hottest functions
 * @room: the bytes that it should fit in; only its resolution in time gives way to that
 */
op_must_check struct op_error *op_page_put_profile(struct op_buffer *b,
						   const struct op_page_result *page,
						   bool with_code, size_t room);

#endif
