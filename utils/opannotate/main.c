// SPDX-License-Identifier: GPL-2.0-or-later
/* opannotate: shows sample counts beside source lines and instructions. */
#include <string.h>

#include "libop/base/text.h"
#include "utils/common/layout.h"
#include "utils/common/output.h"
#include "utils/opannotate/annotate.h"

enum list_option {
	SEARCH_DIRS,
	BASE_DIRS,
	INCLUDE_FILES,
	EXCLUDE_FILES,
	OBJDUMP_PARAMS,
	LISTS
};

#define DEFAULT_HOT_REGIONS "5"

/* The options as popt stores them, before they are split and validated. */
struct raw_options {
	char **lists[LISTS];
	char *hot;
};

static void raw_options_deinit(struct raw_options *raw)
{
	for (size_t i = 0; i < LISTS; i++) {
		for (char **item = raw->lists[i]; item && *item; item++)
			free(*item);
		free(raw->lists[i]);
	}
	free(raw->hot);
}

/*
 * Splits at white space the @items that were already split at commas. Quotes protect white space.
 * No shell is involved.
 */
static op_must_check struct op_error *split_params(const struct op_words *items,
						   struct op_words *params)
{
	op_vec_each(item, items) {
		op_auto_free const char **words = NULL;
		int n = 0, result = poptParseArgvString(*item, &n, &words);

		if (result < 0 && result != POPT_ERROR_NOARG)
			return op_error_new(EINVAL, "close its quotes",
					    "--objdump-params: bad value '%s'", *item);
		for (int i = 0; i < n; i++)
			OP_TRY(op_words_add(params, words[i]));
	}
	return NULL;
}

static op_must_check struct op_error *apply_options(struct op_annotation *a,
						    const struct raw_options *raw)
{
	op_cleanup(op_words_deinit) struct op_words params = { 0 };
	struct op_words *to[LISTS] = { &a->search_dirs, &a->base_dirs, &a->include_files,
				       &a->exclude_files, &params };
	uint64_t hot = 0;

	for (size_t i = 0; i < LISTS; i++)
		for (char **item = raw->lists[i]; item && *item; item++)
			OP_TRY(op_words_split(to[i], *item));
	if (raw->hot && (!op_parse_u64(raw->hot, 10, &hot) || !hot))
		return op_error_new(EINVAL, "give the number of stretches, from 1",
				    "--hot: bad value '%s'", raw->hot);
	a->hot = hot;
	return split_params(&params, &a->objdump_params);
}

static const struct op_help command_help = {
	.usage = "{--hot | -s | -a} [OPTION...] [PROFILE SPECIFICATION...]",
	.summary = "Show a profile's samples beside the source lines or instructions that ran.\n",
	.examples = "  opannotate --hot        # the five hottest stretches of code\n"
		    "  opannotate -s -t 5      # source files with 5% or more of the samples\n"
		    "  opannotate -a -i parse  # one function's instructions\n",
	.common = (const char *const[]){ "hot", "source", "assembly", "include-symbols",
					 "threshold", "search-dirs", "base-dirs", "output-dir",
					 "session-dir", NULL },
};

static op_must_check struct op_error *parse(struct op_annotation *a, int argc, const char **argv)
{
	op_cleanup(raw_options_deinit) struct raw_options raw = { 0 };
	const struct poptOption options[] = {
		OP_FLAG("source", 's', a->source, "annotate source files"),
		OP_FLAG("assembly", 'a', a->assembly, "annotate instructions; with -s, both"),
		OP_VALUE("hot", 0, raw.hot, "N",
			 "only the N hottest stretches; plain --hot is " DEFAULT_HOT_REGIONS),
		OP_VALUE("output-dir", 'o', a->output_dir, "DIR",
			 "write each annotated source file under DIR"),
		OP_LIST("search-dirs", 'd', raw.lists[SEARCH_DIRS], "DIRS",
			"look for source files in DIRS"),
		OP_LIST("base-dirs", 'b', raw.lists[BASE_DIRS], "DIRS",
			"strip these prefixes from source paths first"),
		OP_LIST("include-file", 0, raw.lists[INCLUDE_FILES], "GLOBS", "only these sources"),
		OP_LIST("exclude-file", 0, raw.lists[EXCLUDE_FILES], "GLOBS",
			"all but these sources"),
		OP_LIST("objdump-params", 0, raw.lists[OBJDUMP_PARAMS], "WORDS",
			"let objdump disassemble, with these options"),
		POPT_TABLEEND
	};

	/* Give a plain --hot its default here, or popt would take the next word as its value. */
	for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
		if (!strcmp(argv[i], "--hot"))
			argv[i] = "--hot=" DEFAULT_HOT_REGIONS;
	OP_TRY(op_query_args_parse(&a->args, argc, argv, &command_help, options, OP_ARGS_ALL));
	return apply_options(a, &raw);
}

static op_must_check struct op_error *validate_options(struct op_annotation *a)
{
	/* Plain --hot shows a runtime's functions too, as source alone. */
	a->args.query.native |= a->assembly;
	if (a->hot && !a->source && !a->assembly)
		a->source = a->assembly = a->sources.optional = true;

	const struct {
		bool violated;
		const char *message, *cure;
	} rules[] = {
		{ !a->source && !a->assembly, "nothing to annotate",
		  "give --source, --assembly, both, or --hot" },
		{ a->output_dir && (a->assembly || a->hot),
		  "--output-dir is for whole source files",
		  "leave out --assembly and --hot, or redirect the output" },
		{ a->output_dir && !*a->output_dir, "--output-dir is empty", "name a directory" },
		{ a->assembly && a->include_files.n + a->exclude_files.n,
		  "--include-file and --exclude-file cannot go with --assembly",
		  "select functions with -i or -e" },
		{ !a->assembly && a->objdump_params.n, "--objdump-params needs --assembly",
		  "add it" },
		{ a->base_dirs.n && !a->search_dirs.n, "--base-dirs needs --search-dirs",
		  "say where the sources are now" },
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(rules); i++)
		if (rules[i].violated)
			return op_error_new(EINVAL, rules[i].cure, "%s", rules[i].message);
	return NULL;
}

static op_must_check struct op_error *make_preamble(struct op_annotation *a)
{
	struct op_buffer *b = &a->preamble;

	op_put_between(b, "/* \n * Command line: ", a->args.command_line,
		       "\n * \n * Interpretation of command line:\n");
	op_put_format(b, " * Samples by %s\n", a->assembly ? "instruction" : "source line");
	if (a->hot)
		op_put_format(b, " * Only the hottest stretches, at most %zu\n", a->hot);
	else if (a->objdump_params.n)
		op_put_text(b, " * Disassembled by objdump\n");
	else if (!a->assembly)
		op_put_format(b, " * Files with at least %g%% of them\n", a->args.threshold);
	op_put_text(b, " * \n");
	op_put_header(b, a->result, " * ");
	op_put_text(b, " */\n");
	return op_buffer_error(b);
}

static op_must_check struct op_error *load(struct op_annotation *a)
{
	struct op_query *query = &a->args.query;

	query->want = OP_WANT_SYMBOLS | OP_WANT_POOLED |
		      (a->source && !query->native ? OP_WANT_SOURCES : 0);
	/* A library's function is listed once, whichever programs ran it. */
	if (!query->exclude_dependent)
		query->merge |= OP_MERGE_LIB;
	OP_TRY(op_query_run(query, &a->result));
	OP_TRY(op_code_create(a->result, &a->code));
	OP_TRY(op_rows_by_symbol(a->result, OP_ROWS_ADDRESSES, &a->rows));
	op_rows_sort(&a->rows, &(struct op_order){ 0 });
	a->sources.result = a->result;
	a->sources.search_dirs = &a->search_dirs;
	a->sources.base_dirs = &a->base_dirs;
	a->style = (struct op_page_style){ .n_columns = a->result->columns.n,
					   .totals = a->rows.totals,
					   .colour = !a->output_dir && op_cli_has_colour(stdout) };
	OP_TRY(op_vec_resize(&a->left_out, a->result->images.n));
	return make_preamble(a);
}

static op_must_check struct op_error *run(int argc, const char **argv)
{
	op_cleanup(op_annotation_deinit) struct op_annotation a = { 0 };
	struct op_output output;

	OP_TRY(parse(&a, argc, argv));
	if (a.args.done)
		return NULL;
	OP_TRY(validate_options(&a));
	OP_TRY(load(&a));
	OP_TRY(op_output_open(&output, NULL));

	struct op_error *err = a.assembly ? op_annotate_assembly(&a) : NULL;

	if (!err && a.source)
		err = op_annotate_source(&a);
	op_query_args_explain(&a.args, a.result);
	return op_output_finish(&output, err ?: op_annotation_finish(&a));
}

int main(int argc, const char **argv)
{
	return op_cli_status(run(argc, argv));
}
