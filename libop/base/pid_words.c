// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/pid_words.h"

/* Finds the row with the @length bytes of @name as its long name, or else with @letter. */
static const struct poptOption *find_row(const struct poptOption *row, const char *name,
					 size_t length, char letter)
{
	for (; row->longName || row->shortName || row->arg; row++) {
		const struct poptOption *found = NULL;

		if ((row->argInfo & POPT_ARG_MASK) == POPT_ARG_INCLUDE_TABLE)
			found = find_row(row->arg, name, length, letter);
		else if (name ? row->longName && strlen(row->longName) == length &&
					 !strncmp(row->longName, name, length) :
				row->shortName == letter)
			found = row;
		if (found)
			return found;
	}
	return NULL;
}

static bool takes_value(const struct poptOption *row)
{
	return row && (row->argInfo & POPT_ARG_MASK) != POPT_ARG_NONE;
}

/* Returns the option in @word that takes a value, or NULL. @apart: the value is the next word. */
static const struct poptOption *valued_option(const struct poptOption *table, const char *word,
					      bool *apart)
{
	const struct poptOption *row = NULL;
	const char *rest = word + 1;

	if (*rest == '-') {
		row = find_row(table, word + 2, strcspn(word + 2, "="), 0);
		rest = strchrnul(word, '=');
	} else {
		while (*rest && !takes_value(row))
			row = find_row(table, NULL, 0, *rest++);
	}
	*apart = takes_value(row) && !*rest && !(row->argInfo & POPT_ARGFLAG_OPTIONAL);
	return takes_value(row) ? row : NULL;
}

static bool is_id_list(const char *word)
{
	return *word && !word[strspn(word, "0123456789,")];
}

struct op_error *op_pid_words_parse(int argc, const char **argv, const struct poptOption *table,
				    op_argument_vec *words, poptContext *popt)
{
	const struct poptOption *pid = find_row(table, "pid", strlen("pid"), 0), *last = NULL;
	bool in_options = true, is_value = true; /* The first word is the program's name. */

	for (int i = 0; i < argc; i++) {
		const char *word = argv[i];

		if (is_value || !in_options)
			is_value = false;
		else if (last && last->val == pid->val && is_id_list(word))
			OP_TRY(op_vec_push(words, "--pid"));
		else if (*word == '-' && word[1] && strcmp(word, "--") != 0)
			last = valued_option(table, word, &is_value);
		else if (last && last->argInfo & POPT_ARGFLAG_OPTIONAL)
			last = NULL;
		else
			in_options = false;
		OP_TRY(op_vec_push(words, word));
	}
	OP_TRY(op_vec_push(words, NULL));
	*popt = poptGetContext(NULL, (int)words->n - 1, words->v, table,
			       POPT_CONTEXT_POSIXMEHARDER);
	OP_TRY_ALLOC(*popt);
	return NULL;
}
