// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/probe/match.h"

#include <ctype.h>
#include <fnmatch.h>
#include OP_DEMANGLE_H

#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/elf/demangle.h"

enum match {
	NO_MATCH,
	MATCHES_GLOB,
	MATCHES_NAME
};

bool op_is_fragment(const char *name)
{
	return op_ends_with(name, ".cold") || strstr(name, ".cold.");
}

/* The length of @name without a symbol version or the suffix of a compiler's clone. */
static size_t stem_length(const char *name)
{
	static const char *const suffixes[] = { "@",	      ".constprop.", ".isra.",
						".lto_priv.", ".llvm.",	     ".abi0" };
	size_t length = strlen(name);

	for (size_t i = 0; i < OP_ARRAY_SIZE(suffixes); i++) {
		const char *found = strstr(name, suffixes[i]);

		length = found ? op_min(length, (size_t)(found - name)) : length;
	}
	return length;
}

/* Removes blanks and ABI tags in place, since users omit them or space names differently. */
static char *normalise(char *text)
{
	char *to = text;

	for (const char *from = text; from && *from; from++) {
		if (op_starts_with(from, "[abi:") && strchr(from, ']'))
			from = strchr(from, ']');
		else if (*from != ' ')
			*to++ = *from;
	}
	if (to)
		*to = '\0';
	return text;
}

/* Whether @text equals @name. With @bare, "f" also matches every instance "f<T>". */
static bool is_named(const char *text, const char *name, bool bare)
{
	size_t length = strlen(name);

	return !strncmp(text, name, length) &&
	       (!text[length] ||
		(bare && text[length] == '<' && op_ends_with(text, ">") &&
		 !op_ends_with(name, "operator") && !strstr(text + length, ">::")));
}

/*
 * A quick test that spares most symbols the demangler. A mangled name holds its last identifier as
 * it is written, unless that is an operator or one of the standard library's abbreviations.
 */
static bool may_be_named(const char *symbol, const char *name)
{
	size_t end = strcspn(name, "(<"), start = end;

	if (!op_may_be_mangled(symbol))
		return op_starts_with(symbol, name);
	while (start && (isalnum((unsigned char)name[start - 1]) || name[start - 1] == '_'))
		start--;
	/* A template's return type runs into its name, once the blanks are gone. */
	return name[end] == '<' || strstr(name, "operator") || strstr(name, "std::") ||
	       memmem(symbol, strlen(symbol), name + start, end - start);
}

/* D's demangler always writes the parameters, which are in the last parentheses. */
static char *without_d_parameters(const char *name)
{
	const char *close = strrchr(name, ')');
	const char *open = close ? op_opening_parenthesis(name, close) : NULL;

	return open ? strndup(name, (size_t)(open - name)) : NULL;
}

/* Tries a symbol as it is stored, without its suffix, and demangled with and without parameters. */
static enum match match_symbol(const char *symbol, const char *wanted, bool is_glob)
{
	op_auto_free char *stem = strndup(symbol, stem_length(symbol));
	op_auto_free char *full = stem ? normalise(op_demangle(stem)) : NULL;
	op_auto_free char *bare = NULL;
	enum match match = NO_MATCH;

	/* Here the demangler would drop ".part.0", and a part would match as the whole function. */
	if (full && !strstr(stem, ".part."))
		bare = op_starts_with(stem, "_D") ?
			       without_d_parameters(full) :
			       normalise(cplus_demangle(stem, DMGL_ANSI | DMGL_AUTO));

	const char *spellings[] = { symbol, stem, full, bare };

	for (size_t i = 0; i < OP_ARRAY_SIZE(spellings); i++) {
		if (spellings[i] && is_named(spellings[i], wanted, spellings[i] == bare))
			return MATCHES_NAME;
		if (spellings[i] && is_glob && !fnmatch(wanted, spellings[i], 0))
			match = MATCHES_GLOB;
	}
	return match;
}

/* Names with fewer leading underscores sort first, since they are the better-known aliases. */
OP_DEFINE_ORDER(by_name, struct op_probe_symbol,
		op_cmp(strspn(a->name, "_"), strspn(b->name, "_")) ?: strcmp(a->name, b->name))

struct op_error *op_match_functions(const op_probe_symbols *all, const char *pattern,
				    op_probe_symbols *into, bool *is_glob)
{
	op_auto_vec op_probe_symbols globbed = { 0 };
	op_auto_free char *wanted = normalise(strdup(pattern));

	OP_TRY_ALLOC(wanted);
	*is_glob = strpbrk(wanted, "*?[");
	op_vec_each(symbol, all) {
		if ((!*is_glob && !may_be_named(symbol->name, wanted)) ||
		    (op_is_fragment(symbol->name) && strcmp(symbol->name, pattern) != 0))
			continue;

		enum match match = match_symbol(symbol->name, wanted, *is_glob);

		if (match != NO_MATCH)
			OP_TRY(op_vec_push(match == MATCHES_NAME ? into : &globbed, *symbol));
	}
	*is_glob &= !into->n;
	if (*is_glob)
		op_vec_each(symbol, &globbed)
			OP_TRY(op_vec_push(into, *symbol));
	op_vec_sort(into, by_name);
	return NULL;
}
