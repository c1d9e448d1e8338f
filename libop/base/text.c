// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/text.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

size_t op_utf8_encode(uint32_t c, char to[OP_UTF8_MAX])
{
	static const uint8_t leads[OP_UTF8_MAX] = { 0, 0xc0, 0xe0, 0xf0 };
	size_t more = (size_t)(c >= 0x80) + (c >= 0x800) + (c >= 0x10000);

	for (size_t i = more; i; i--, c >>= 6)
		to[i] = (char)(0x80 | (c & 0x3f));
	to[0] = (char)(leads[more] | c);
	return more + 1;
}

/* Returns the length of the UTF-8 character at @s if it is printable in any locale, else 0. */
static size_t printable_length(const char *s, const char *also)
{
	static const uint32_t minimum[] = { 0, 0, 0xa0, 0x800, 0x10000 };
	uint8_t lead = (uint8_t)*s;

	if (lead < 0x80)
		return lead >= ' ' && lead != 0x7f && !(lead == '\\' && s[1] == 'x') &&
		       !(also && strchr(also, lead));
	if (lead < 0xc2 || lead > 0xf4)
		return 0;

	size_t length = 2U + (lead >= 0xe0) + (lead >= 0xf0);
	uint32_t c = lead & (0x7fU >> length);

	for (size_t i = 1; i < length; i++) {
		if (((uint8_t)s[i] & 0xc0) != 0x80)
			return 0;
		c = c << 6 | ((uint8_t)s[i] & 0x3f);
	}

	bool invalid = c < minimum[length] || c > 0x10ffff || (c >= 0xd800 && c <= 0xdfff) ||
		       c == 0xfffe || c == 0xffff;
	/* Line separators and direction overrides rearrange the text around them. */
	bool layout = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);

	return invalid || layout ? 0 : length;
}

/* Most bytes of a name are letters, which need no closer look. */
static bool is_letter(char c)
{
	return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static size_t printable_span(const char *text, const char *also)
{
	size_t span = 0;

	for (size_t length;
	     (length = is_letter(text[span]) ? 1 : printable_length(text + span, also));)
		span += length;
	return span;
}

void op_put_printable(struct op_buffer *b, const char *text, const char *also)
{
	for (;; text++) {
		size_t span = printable_span(text, also);

		op_put_bytes(b, text, span);
		text += span;
		if (!*text)
			return;
		op_put_format(b, "\\x%02x", (uint8_t)*text);
	}
}

void op_put_between(struct op_buffer *b, const char *before, const char *name, const char *after)
{
	op_put_text(b, before);
	op_put_printable(b, name, NULL);
	op_put_text(b, after);
}

bool op_is_printable(const char *text, const char *also)
{
	return !text[printable_span(text, also)];
}

const char *op_basename(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

bool op_starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

bool op_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text), tail = strlen(suffix);

	return length >= tail && !strcmp(text + length - tail, suffix);
}

bool op_parse_u64(const char *text, int base, uint64_t *value)
{
	char *end;

	if (!isxdigit((unsigned char)*text))
		return false;
	errno = 0;
	*value = strtoull(text, &end, base);
	return !errno && !*end;
}

bool op_parse_number(const char *text, uint64_t *value)
{
	return op_parse_u64(text, op_starts_with(text, "0x") ? 16 : 10, value);
}

char *op_hex(char *to, const void *bytes, size_t size)
{
	*to = '\0';
	for (size_t i = 0; i < size; i++)
		snprintf(to + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
	return to;
}

char *op_format(const char *fmt, ...)
{
	va_list args;
	char *text;

	va_start(args, fmt);
	if (vasprintf(&text, fmt, args) < 0)
		text = NULL;
	va_end(args);
	return text;
}

char *op_strip(char *text, const char *characters)
{
	text += strspn(text, characters);
	for (size_t n = strlen(text); n && strchr(characters, text[n - 1]); n--)
		text[n - 1] = '\0';
	return text;
}

char *op_trim(char *text)
{
	return op_strip(text, " \t");
}

char *op_skip_byte_order_mark(char *text)
{
	return text + (op_starts_with(text, OP_BYTE_ORDER_MARK) ? strlen(OP_BYTE_ORDER_MARK) : 0);
}

void op_put_shell_word(struct op_buffer *b, const char *text)
{
	const char *bare =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-+:,./@%=";

	if (!text[strspn(text, bare)]) {
		op_put_text(b, text);
		return;
	}
	op_put_text(b, "'");
	for (; *text; text++)
		if (*text == '\'')
			op_put_text(b, "'\\''");
		else
			op_put_bytes(b, text, 1);
	op_put_text(b, "'");
}

void op_put_json_text(struct op_buffer *b, const char *text)
{
	op_auto_buffer struct op_buffer printable = { 0 };

	if (!op_is_printable(text, NULL)) {
		op_put_printable(&printable, text, NULL);
		b->failed |= printable.failed;
		text = op_buffer_text(&printable);
	}
	op_put_text(b, "\"");
	while (*text) {
		size_t plain = strcspn(text, "\"\\<");

		op_put_bytes(b, text, plain);
		text += plain;
		/* Within a script element, only "</" and "<!" mean anything. */
		if (*text == '<')
			op_put_text(b, text[1] == '/' || text[1] == '!' ? "\\u003c" : "<");
		else if (*text)
			op_put_format(b, "\\%c", *text);
		text += *text != '\0';
	}
	op_put_text(b, "\"");
}

const char *op_opening_parenthesis(const char *text, const char *close)
{
	int depth = 0;

	for (const char *c = close; c > text; c--) {
		depth += (*c == ')') - (*c == '(');
		if (!depth)
			return c;
	}
	return NULL;
}
