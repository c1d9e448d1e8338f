/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The languages whose own functions a profile can hold, each in an image of OP_IMAGE_RUNTIME. */
#ifndef OP_PROFILE_LANGUAGE_H
#define OP_PROFILE_LANGUAGE_H

#include <stdint.h>
#include <string.h>

enum op_language {
	OP_LANGUAGE_PYTHON,
	OP_LANGUAGE_JAVA,
	OP_LANGUAGE_JAVASCRIPT,
	OP_LANGUAGE_WASM,
	OP_LANGUAGE_RUBY,
	OP_LANGUAGE_PHP,
	OP_LANGUAGE_COUNT
};

/*
 * An offset in such an image is a function's number, shifted left by this much, plus a line or 0.
 * Function 0 stands for frames that could not be named.
 */
#define OP_LINE_BITS 24

static inline uint32_t op_runtime_line(uint64_t offset)
{
	return offset & ((1U << OP_LINE_BITS) - 1);
}

/* The path of the language's image, which is stored in sessions. */
static inline const char *op_language_image(enum op_language language)
{
	static const char *const paths[OP_LANGUAGE_COUNT] = {
		"[python]", "[java]", "[javascript]", "[wasm]", "[ruby]", "[php]",
	};

	return paths[language];
}

/* Returns OP_LANGUAGE_COUNT if @path is that of no language's image. */
static inline enum op_language op_language_of_image(const char *path)
{
	enum op_language language = OP_LANGUAGE_PYTHON;

	while (language < OP_LANGUAGE_COUNT && strcmp(op_language_image(language), path) != 0)
		language++;
	return language;
}

#endif
