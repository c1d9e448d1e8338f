/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Answers one request of the page, by running the command line's query narrowed to it. */
#ifndef OP_UTILS_OPREPORT_SERVE_ANSWER_H
#define OP_UTILS_OPREPORT_SERVE_ANSWER_H

#include "utils/opreport/serve/request.h"

/* Appends the JSON that data.js expects for the question, or else a Failure. */
void op_answer(struct op_buffer *b, const struct op_query *asked,
	       const struct op_page_request *request);
/* Replaces the contents of @b by the Failure for @err, which it consumes. */
void op_put_failure(struct op_buffer *b, struct op_error *err);
/* Whoever may read a session but not steer its daemon sees the samples at its next commit. */
void op_ask_for_dump(const struct op_query *query);

#endif
