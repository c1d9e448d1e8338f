// SPDX-License-Identifier: GPL-2.0-or-later
/* Filters the entries by the query's lists of symbols, and by --focus and --ignore. */
#include <regex.h>

#include "libop/base/spelling.h"
#include "libop/base/text.h"
#include "libop/elf/demangle.h"
#include "libop/query/plain_name.h"
#include "libop/query/steps.h"

#define SEE_LEAVES "'opreport -l' lists those that were sampled, and --focus selects by callers"
#define SEE_STACKS "'opreport -c' shows the names that are in the stacks"

/* The spellings by which a filter finds a function. */
struct spellings {
	const char *v[3];
	struct op_buffer with_templates, plain;
};

static void spellings_deinit(struct spellings *s)
{
	op_buffer_deinit(&s->with_templates);
	op_buffer_deinit(&s->plain);
}

static op_must_check struct op_error *spell(struct spellings *s, const struct op_symbol *symbol)
{
	if (symbol->flags & OP_SYMBOL_RUNTIME) {
		s->v[0] = s->v[1] = s->v[2] = symbol->name;
		return NULL;
	}

	/* With --demangle=none, the name that is shown is still mangled. */
	op_auto_free char *demangled =
		symbol->name == symbol->mangled ? op_demangle(symbol->mangled) : NULL;

	op_plain_name(&s->with_templates, demangled ?: symbol->name, true);
	op_plain_name(&s->plain, demangled ?: symbol->name, false);
	s->v[0] = symbol->name;
	s->v[1] = op_buffer_text(&s->with_templates);
	s->v[2] = op_buffer_text(&s->plain);
	return op_error_first(op_buffer_error(&s->with_templates), op_buffer_error(&s->plain));
}

/* Whether @plain is @name in some namespace, class or package, or a clone of it. */
static bool is_variant(const char *plain, const char *name)
{
	size_t size = strlen(plain), name_size = strlen(name);

	return size > name_size &&
	       ((op_ends_with(plain, name) && strchr(":.#\\", plain[size - name_size - 1])) ||
		(op_starts_with(plain, name) && plain[name_size] == '.'));
}

/* Returns the complaint that @option lists a @name that no function has. */
static op_must_check struct op_error *unknown_name(const struct op_result *result,
						   const char *option, const char *name)
{
	op_cleanup(spellings_deinit) struct spellings spellings = { 0 };
	op_auto_buffer struct op_buffer plain = { 0 };
	unsigned int fewest = OP_TOO_DIFFERENT;
	op_auto_free char *cure = NULL;

	/* A name with its parameters misses when the function has a return type or is a clone. */
	op_plain_name(&plain, name, false);
	op_vec_each(symbol, &result->symbols) {
		OP_TRY(spell(&spellings, symbol));

		const char *text = spellings.v[2], *given = op_buffer_text(&plain);
		unsigned int typos = is_variant(text, given) ?
					     0 :
					     op_count_typos(given, plain.size, text, strlen(text));

		if (typos < fewest) {
			fewest = typos;
			free(cure);
			cure = op_format("did you mean '%s'?", text);
		}
	}
	return op_error_new(ENODATA, cure ?: SEE_LEAVES, "%s: no sampled function is called '%s'",
			    option, name);
}

/* Sets @found for each of @names that @symbol has, and returns whether there is one. */
static bool is_listed(const struct op_words *names, const struct op_symbol *symbol,
		      const struct spellings *spellings, bool *found)
{
	bool listed = false;

	for (size_t i = 0; i < names->n; i++) {
		bool same = !strcmp(names->v[i], symbol->mangled);

		for (size_t j = 0; j < OP_ARRAY_SIZE(spellings->v); j++)
			same |= !strcmp(names->v[i], spellings->v[j]);
		found[i] |= same;
		listed |= same;
	}
	return listed;
}

/* Excludes the symbols that are not in @names, or those that are if @keep is false. */
static op_must_check struct op_error *apply_list(struct op_result *result,
						 const struct op_words *names, bool keep)
{
	const char *option = keep ? "--include-symbols" : "--exclude-symbols";
	op_cleanup(spellings_deinit) struct spellings spellings = { 0 };
	op_auto_free bool *found = calloc(names->n, sizeof(bool));
	bool any_found = false;

	OP_TRY_ALLOC(found);
	op_vec_each(symbol, &result->symbols) {
		OP_TRY(spell(&spellings, symbol));

		bool listed = is_listed(names, symbol, &spellings, found);

		symbol->flags |= listed != keep ? OP_SYMBOL_EXCLUDED : 0;
		any_found |= listed;
	}
	if (keep && !any_found && result->want & OP_WANT_VERDICT)
		return unknown_name(result, option, names->v[0]);
	for (size_t i = 0; i < names->n; i++)
		if (!found[i])
			op_result_warn_no_match(result, unknown_name(result, option, names->v[i]));
	if (result->want & OP_WANT_EXCLUDED)
		return NULL;
	op_vec_keep(entry, &result->entries,
		    !(result->symbols.v[entry->symbol].flags & OP_SYMBOL_EXCLUDED));
	if (result->entries.n || !any_found)
		return NULL;

	struct op_error *empty = op_error_new(
		ENODATA, SEE_LEAVES, "no samples are left by %s: it %s", option,
		keep ? "names only functions with none of their own" : "names all the functions");

	/* OProfile prints an empty table, and succeeds. */
	if (result->want & OP_WANT_VERDICT)
		return empty;
	op_result_warn_no_match(result, empty);
	return NULL;
}

static op_must_check struct op_error *compile(regex_t *regex, const char *option,
					      const char *pattern)
{
	int failure = regcomp(regex, pattern, REG_EXTENDED | REG_NOSUB);
	char why[128];

	if (!failure)
		return NULL;
	regerror(failure, regex, why, sizeof(why));
	return op_error_new(EINVAL, "give an extended regular expression", "%s=%s: %s", option,
			    pattern, why);
}

struct op_error *op_query_check_patterns(const struct op_query *query)
{
	const char *const options[][2] = { { "--focus", query->focus },
					   { "--ignore", query->ignore } };
	regex_t regex;

	for (size_t i = 0; i < OP_ARRAY_SIZE(options); i++) {
		if (!options[i][1])
			continue;
		OP_TRY(compile(&regex, options[i][0], options[i][1]));
		regfree(&regex);
	}
	return NULL;
}

static op_must_check struct op_error *match_symbols(const struct op_result *result,
						    const char *option, const char *pattern,
						    bool *matches)
{
	op_cleanup(spellings_deinit) struct spellings spellings = { 0 };
	struct op_error *err = NULL;
	regex_t regex;

	OP_TRY(compile(&regex, option, pattern));
	for (size_t i = 0; i < result->symbols.n && !err; i++) {
		err = spell(&spellings, &result->symbols.v[i]);
		for (size_t j = 0; j < OP_ARRAY_SIZE(spellings.v) && !matches[i]; j++)
			if (!j || strcmp(spellings.v[j], spellings.v[j - 1]) != 0)
				matches[i] = !regexec(&regex, spellings.v[j], 0, NULL, 0);
	}
	regfree(&regex);
	return err;
}

/* Keeps only the stacks in which @pattern matches a frame, or drops them if @keep is false. */
static op_must_check struct op_error *apply_pattern(struct op_result *result, const char *pattern,
						    bool keep)
{
	const char *option = keep ? "--focus" : "--ignore";
	op_auto_free bool *symbols = calloc(result->symbols.n + 1, sizeof(bool));
	op_auto_free bool *frames = calloc(result->frames.n + 1UL, sizeof(bool));
	size_t before = result->entries.n;

	OP_TRY(symbols && frames ? match_symbols(result, option, pattern, symbols) :
				   op_error_nomem());
	for (uint32_t i = 0; i < result->frames.n; i++) {
		const struct op_frame *frame = op_frame_at(result, i);

		frames[i] = symbols[frame->symbol] ||
			    (frame->parent != OP_NONE && frames[frame->parent]);
	}
	op_vec_keep(entry, &result->entries, frames[entry->frame] == keep);
	if (!result->entries.n && !(result->want & OP_WANT_EMPTY))
		return op_error_new(ENODATA, SEE_STACKS, "no samples are left by %s=%s", option,
				    pattern);
	if (before && result->entries.n == (keep ? 0 : before))
		op_result_warn_no_match(result,
					op_error_new(ENODATA, SEE_STACKS, "%s=%s matches no frame",
						     option, pattern));
	return NULL;
}

struct op_error *op_query_filter(struct op_result *result)
{
	const struct op_query *query = result->query;

	if (query->focus)
		OP_TRY(apply_pattern(result, query->focus, true));
	if (query->ignore)
		OP_TRY(apply_pattern(result, query->ignore, false));
	if (query->include_symbols.n)
		OP_TRY(apply_list(result, &query->include_symbols, true));
	return query->exclude_symbols.n ? apply_list(result, &query->exclude_symbols, false) : NULL;
}
