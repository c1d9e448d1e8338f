// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * popt's own help can neither put some options first nor keep within 80 columns, and it leaves the
 * '=' out of an option that may be repeated. The shell's completion reads the rows printed here.
 */
#include "utils/common/help.h"

#include <string.h>

enum {
	TEXT_COLUMN = 30,
	LINE_WIDTH = 79
};

struct listing {
	const struct op_help *help;
	FILE *out;
	const char *only; /* the one option to list, or NULL for all but the common ones */
	const char *title; /* printed before the next row */
};

/* Prints @text from TEXT_COLUMN on, broken between words. The cursor is at @column. */
static void print_wrapped(FILE *out, int column, const char *text)
{
	bool first = true;

	for (; *text; first = false) {
		int length = (int)strcspn(text, " ");

		if (first ? column + 2 > TEXT_COLUMN : column + 1 + length > LINE_WIDTH) {
			fputc('\n', out);
			column = 0;
		}
		column += fprintf(out, "%*s%.*s", column < TEXT_COLUMN ? TEXT_COLUMN - column : 1,
				  "", length, text);
		text += length + strspn(text + length, " ");
	}
	fputc('\n', out);
}

static void print_option(FILE *out, const struct poptOption *option)
{
	int column = option->shortName ? fprintf(out, "  -%c, ", option->shortName) :
					 fprintf(out, "%6s", "");

	column += fprintf(out, "--%s", option->longName);
	if (option->argDescrip && option->argInfo & POPT_ARGFLAG_OPTIONAL)
		column += fprintf(out, "[=%s]", option->argDescrip);
	else if (option->argDescrip)
		column += fprintf(out, "=%s", option->argDescrip);
	print_wrapped(out, column, option->descrip);
}

static bool is_listed(const struct listing *list, const struct poptOption *option)
{
	if (!option->longName || option->argInfo & POPT_ARGFLAG_DOC_HIDDEN)
		return false;
	if (list->only)
		return !strcmp(list->only, option->longName);
	for (const char *const *name = list->help->common; name && *name; name++)
		if (!strcmp(*name, option->longName))
			return false;
	return true;
}

static void print_table(struct listing *list, const struct poptOption *table)
{
	for (const struct poptOption *row = table; row->longName || row->arg; row++) {
		if ((row->argInfo & POPT_ARG_MASK) == POPT_ARG_INCLUDE_TABLE) {
			if (row->descrip && !list->only)
				list->title = row->descrip;
			print_table(list, row->arg);
		} else if (is_listed(list, row)) {
			if (list->title)
				fprintf(list->out, "\n%s\n", list->title);
			list->title = NULL;
			print_option(list->out, row);
		}
	}
}

static void print_help(FILE *out, const struct op_help *help)
{
	struct listing list = { .help = help, .out = out, .title = "Common options:" };

	fprintf(out, "Usage: %s %s\n%s\nExamples:\n%s", program_invocation_short_name, help->usage,
		help->summary, help->examples);
	for (const char *const *name = help->common; name && *name; name++) {
		list.only = *name;
		print_table(&list, help->options);
	}
	list.only = NULL;
	list.title = help->common ? "Other options:" : "Options:";
	print_table(&list, help->options);
	fprintf(out, "\n'man %s' has the details.\n", program_invocation_short_name);
}

bool op_print_info(poptContext popt, int option, const struct op_help *help)
{
	FILE *out = help->to_stderr ? stderr : stdout;

	switch (option) {
	case OP_OPTION_VERSION:
		printf(OP_VERSION_LINE);
		return true;
	case OP_OPTION_HELP:
		print_help(out, help);
		return true;
	case OP_OPTION_USAGE:
		poptSetOtherOptionHelp(popt, help->usage);
		poptPrintUsage(popt, out, 0);
		return true;
	default:
		return false;
	}
}
