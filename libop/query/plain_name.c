// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/plain_name.h"

#include <ctype.h>
#include <string.h>

#include "libop/base/text.h"

#define ANONYMOUS "(anonymous namespace)::"

/* The parenthesis that opens the function's own parameters, or NULL. */
static const char *find_parameters(const char *name)
{
	const char *c = strrchr(name, ')');

	/* Go's "main.(*T).f" and a lambda's "f()::{lambda()#1}" go on after the parenthesis. */
	if (!c || (c[1] && c[1] != ' '))
		return NULL;
	return op_opening_parenthesis(name, c);
}

/* The length of the operator's name that starts at @c, whose brackets and blanks are letters. */
static size_t operator_size(const char *name, const char *c, const char *end)
{
	size_t size = strlen("operator");

	if (!op_starts_with(c, "operator") || (c > name && c[-1] != ':' && c[-1] != ' ') ||
	    isalnum((unsigned char)c[size]) || c[size] == '_')
		return 0;
	if (c[size] == ' ')
		return (size_t)(end - c);
	if (c[size] == '(' || c[size] == '[')
		return size + 2;
	/* The demangler puts a blank between "operator<" and its template arguments. */
	size += c[size] == '<' ? strspn(c + size, "<=>") : strspn(c + size, "+-*/%^&|~!=>,");
	return size;
}

void op_plain_name(struct op_buffer *to, const char *name, bool templates)
{
	const char *end = find_parameters(name);
	int depth = 0, angles = 0;
	bool is_operator = false;

	op_buffer_cut(to, 0);
	if (!end) {
		op_put_text(to, name);
		return;
	}
	for (const char *c = name; c < end;) {
		size_t size = depth ? 0 : operator_size(name, c, end);

		if (size) {
			op_put_bytes(to, c, size);
			c += size;
			is_operator = true;
		} else if (op_starts_with(c, ANONYMOUS)) {
			c += strlen(ANONYMOUS);
		} else if (op_starts_with(c, "[abi:")) {
			c = strchr(c, ']') ? strchr(c, ']') + 1 : end;
		} else if (*c == ' ' && !depth) {
			/* What came before was the return type, or "const" after an outer function. */
			if (!is_operator && !op_starts_with(c, " const::"))
				op_buffer_cut(to, 0);
			c += op_starts_with(c, " const::") ? strlen(" const") : 1;
		} else {
			angles += *c == '<';
			if (templates || !angles)
				op_put_bytes(to, c, 1);
			angles -= *c == '>' && angles;
			depth += !!strchr("<({", *c) - (strchr(">)}", *c) && depth);
			c++;
		}
	}
}
