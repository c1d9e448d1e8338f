/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What the page may ask the server. Nothing in a request names a file, or is a pattern. */
#ifndef OP_UTILS_OPREPORT_SERVE_REQUEST_H
#define OP_UTILS_OPREPORT_SERVE_REQUEST_H

#include "utils/opreport/page/measures.h"

/* Longer than any path, even with each of its bytes escaped. */
#define OP_REQUEST_VALUE_MAX (4 * (size_t)PATH_MAX)

enum op_question {
	OP_ASK_OVERVIEW,
	OP_ASK_PROFILE,
	OP_ASK_CODE
};

/* A zeroed request asks for the overview of everything. */
struct op_page_request {
	enum op_question question;
	enum op_measure measure;
	struct op_narrowing narrowing; /* its strings are those that were given */
	uint64_t function; /* see op_page_function_id() */
	bool times; /* the profile's stacks keep their times */
	bool threads; /* the overview keeps threads apart */
	bool live; /* a daemon is first asked to write what it has */
};

/* Sets the question that @path names, and returns false if it names none. */
bool op_page_request_path(struct op_page_request *request, const char *path);
/* Takes one parameter of the URL. @value may be NULL, and must outlive the request. */
op_must_check struct op_error *op_page_request_set(struct op_page_request *request, const char *key,
						   const char *value);

#endif
