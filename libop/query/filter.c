// SPDX-License-Identifier: GPL-2.0-or-later
/* Filters the entries by the query's lists of symbols, and by --focus and --ignore. */
#include <regex.h>

#include "libop/query/steps.h"

static bool is_listed(const struct op_words *names, const struct op_symbol *symbol)
{
	return op_words_have(names, symbol->name) || op_words_have(names, symbol->mangled);
}

static void apply_lists(struct op_result *result)
{
	const struct op_query *query = result->query;

	op_vec_each(symbol, &result->symbols)
		if (is_listed(&query->exclude_symbols, symbol) ||
		    (query->include_symbols.n && !is_listed(&query->include_symbols, symbol)))
			symbol->flags |= OP_SYMBOL_EXCLUDED;
	if (result->want & OP_WANT_EXCLUDED)
		return;
	op_vec_keep(entry, &result->entries,
		    !(result->symbols.v[entry->symbol].flags & OP_SYMBOL_EXCLUDED));
}

static op_must_check struct op_error *match_symbols(const struct op_result *result,
						    const char *option, const char *pattern,
						    bool *matches)
{
	char why[128];
	regex_t regex;
	int failure = regcomp(&regex, pattern, REG_EXTENDED | REG_NOSUB);

	if (failure) {
		regerror(failure, &regex, why, sizeof(why));
		return op_error_new(EINVAL, "give an extended regular expression", "%s=%s: %s",
				    option, pattern, why);
	}
	for (size_t i = 0; i < result->symbols.n; i++)
		matches[i] = !regexec(&regex, result->symbols.v[i].name, 0, NULL, 0);
	regfree(&regex);
	return NULL;
}

/* Keeps only the stacks in which @pattern matches a frame, or drops them if @keep is false. */
static op_must_check struct op_error *apply_pattern(struct op_result *result, const char *pattern,
						    bool keep)
{
	const char *option = keep ? "--focus" : "--ignore";
	op_auto_free bool *symbols = calloc(result->symbols.n + 1, sizeof(bool));
	op_auto_free bool *frames = calloc(result->frames.n + 1UL, sizeof(bool));

	OP_TRY(symbols && frames ? match_symbols(result, option, pattern, symbols) :
				   op_error_nomem());
	for (uint32_t i = 0; i < result->frames.n; i++) {
		const struct op_frame *frame = op_frame_at(result, i);

		frames[i] = symbols[frame->symbol] ||
			    (frame->parent != OP_NONE && frames[frame->parent]);
	}
	op_vec_keep(entry, &result->entries, frames[entry->frame] == keep);
	if (result->entries.n || result->want & OP_WANT_EMPTY)
		return NULL;
	return op_error_new(ENODATA, "'opreport -c' shows the names that are in the stacks",
			    "no samples are left by %s=%s", option, pattern);
}

struct op_error *op_query_filter(struct op_result *result)
{
	if (result->query->focus)
		OP_TRY(apply_pattern(result, result->query->focus, true));
	if (result->query->ignore)
		OP_TRY(apply_pattern(result, result->query->ignore, false));
	apply_lists(result);
	return NULL;
}
