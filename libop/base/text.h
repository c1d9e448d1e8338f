/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Text helpers. Names from profiled programs may hold any bytes, and are escaped here. */
#ifndef OP_BASE_TEXT_H
#define OP_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "libop/base/buffer.h"

#define OP_UTF8_MAX 4
/* Some editors put this at the start of a file in UTF-8. */
#define OP_BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Writes character @c in UTF-8, without a NUL, and returns the number of bytes. */
size_t op_utf8_encode(uint32_t c, char to[OP_UTF8_MAX]);

/**
 * op_put_printable() - append @text as valid UTF-8 with no control character
 * @also: further ASCII characters to replace, other than letters and underscores; or NULL
 *
 * A replaced byte becomes \xHH, and so does a backslash that would read as the start of one:
 * distinct names stay distinct.
 */
void op_put_printable(struct op_buffer *b, const char *text, const char *also);
/* Appends the printable form of @name between two texts, which are not escaped. */
void op_put_between(struct op_buffer *b, const char *before, const char *name, const char *after);
/* Whether op_put_printable() would leave @text as it is. */
bool op_is_printable(const char *text, const char *also);

/* Appends the printable form of @text as a JSON string, which is safe within HTML too. */
void op_put_json_text(struct op_buffer *b, const char *text);
/* Appends @text, quoted if a shell would otherwise act on it. */
void op_put_shell_word(struct op_buffer *b, const char *text);

/* Cuts any of @characters off the end of @text, and returns its first that is none of them. */
char *op_strip(char *text, const char *characters);
/* The same for spaces and tabs. */
char *op_trim(char *text);
char *op_skip_byte_order_mark(char *text);
const char *op_basename(const char *path);
bool op_starts_with(const char *text, const char *prefix);
bool op_ends_with(const char *text, const char *suffix);
/* Parses the whole of @text as strtoull() does, but refuses signs and blanks. */
bool op_parse_u64(const char *text, int base, uint64_t *value);
/* The same for a decimal number, or a hexadecimal one after "0x". A leading 0 does not mean octal. */
bool op_parse_number(const char *text, uint64_t *value);
/* Writes 2 * @size lower-case digits and a NUL. */
char *op_hex(char *to, const void *bytes, size_t size);
/* Returns a string to free(), or NULL if there is no memory. */
char *op_format(const char *fmt, ...) op_printf(1, 2);

/* The parenthesis that the one at @close closes, if it lies after the start of @text; or NULL. */
const char *op_opening_parenthesis(const char *text, const char *close);

#endif
