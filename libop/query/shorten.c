// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/query/shorten.h"

#include <ctype.h>
#include <string.h>

#include "libop/base/text.h"

/* Each is the default for a last template argument of the containers that are listed below. */
static const char *const defaults[] = {
	"allocator<", "char_traits<", "less<", "hash<", "equal_to<", "default_delete<",
};

static const char *const containers[] = {
	"vector",	 "list",
	"forward_list",	 "deque",
	"set",		 "multiset",
	"map",		 "multimap",
	"unordered_set", "unordered_multiset",
	"unordered_map", "unordered_multimap",
	"unique_ptr",	 "_Rb_tree",
	"_Vector_base",	 "_List_base",
	"_Deque_base",
};

#define NESTING_MAX 64

static bool is_word(char c)
{
	return isalnum((unsigned char)c) || c == '_';
}

static void erase(char *from, const char *to)
{
	memmove(from, to, strlen(to) + 1);
}

static bool has_defaults(const char *name, size_t length)
{
	for (size_t i = 0; i < OP_ARRAY_SIZE(containers); i++)
		if (strlen(containers[i]) == length && !strncmp(name, containers[i], length))
			return true;
	return op_starts_with(name, "basic_");
}

static bool is_default(const char *argument)
{
	for (size_t i = 0; i < OP_ARRAY_SIZE(defaults); i++)
		if (op_starts_with(argument, defaults[i]))
			return true;
	return false;
}

/* The comma before the last argument in the list that ends at @close, or NULL. */
static char *last_comma(const char *open, char *close)
{
	int depth = 0;

	for (char *c = close - 1; c > open; c--) {
		depth += (*c == '>' || *c == ')') - (*c == '<' || *c == '(');
		if (!depth && *c == ',' && c[1] == ' ')
			return c;
	}
	return NULL;
}

/*
 * Shortens the template at @name, whose arguments have been shortened already. Returns its new last
 * character.
 */
static char *shorten_template(char *name, char *open, char *close)
{
	if (!has_defaults(name, (size_t)(open - name)))
		return close;
	for (char *comma; (comma = last_comma(open, close)) && is_default(comma + 2);) {
		if (comma[-1] == '>')
			*comma++ = ' ';
		erase(comma, close);
		close = comma;
	}

	bool wide = op_starts_with(open, "<wchar_t>");

	if (!op_starts_with(name, "basic_") || !(wide || op_starts_with(open, "<char>")))
		return close;
	/* basic_string<char> is string, and basic_ostream<wchar_t> is wostream. */
	size_t erased = strlen("basic_") - wide;

	erase(open, close + 1);
	if (wide)
		name[erased] = 'w';
	erase(name, name + erased);
	open -= erased;
	if (op_starts_with(open, " >"))
		erase(open, open + 1);
	return open - 1;
}

void op_shorten_name(char *name)
{
	struct {
		char *name, *open; /* the name is NULL outside the standard library */
	} templates[NESTING_MAX];
	char *standard = NULL;
	size_t depth = 0;

	for (char *c = name; *c; c++) {
		if ((c == name || !(is_word(c[-1]) || c[-1] == ':')) &&
		    op_starts_with(c, "std::")) {
			erase(c, c + strlen("std::"));
			if (op_starts_with(c, "__cxx11::") || op_starts_with(c, "__1::"))
				erase(c, strchr(c, ':') + 2);
			standard = c;
			if (!*c)
				return;
		}
		if (*c == '<') {
			if (depth == NESTING_MAX)
				return;
			templates[depth].name = standard;
			templates[depth++].open = c;
		} else if (*c == '>' && depth && templates[--depth].name) {
			c = shorten_template(templates[depth].name, templates[depth].open, c);
		}
		if (!is_word(*c))
			standard = NULL;
	}
}
