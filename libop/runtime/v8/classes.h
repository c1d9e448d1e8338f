/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Finds the methods of classes in JavaScript, by its tokens and brackets alone. */
#ifndef OP_RUNTIME_V8_CLASSES_H
#define OP_RUNTIME_V8_CLASSES_H

#include <stdbool.h>
#include <stdint.h>

#include "libop/base/vec.h"

/* Gives a source in pieces. */
struct op_v8_source {
	const uint16_t *next, *end;
	uint32_t end_position;
	/* Sets the fields above to the next piece, or returns false at the end. */
	bool (*refill)(struct op_v8_source *source);
};

struct op_v8_method {
	uint32_t position; /* of the parenthesis that opens its parameters */
	uint32_t class_name; /* an offset in the names */
};

struct op_v8_classes {
	OP_VEC(struct op_v8_method) methods; /* in order */
	OP_VEC(char) names;
};

/* Returns false if the result cannot be trusted. It may then have left some of @source unread. */
bool op_v8_find_classes(struct op_v8_source *source, struct op_v8_classes *out);

#endif
