// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/common/query_args.h"

#include "libop/base/text.h"
#include "libop/query/result.h"
#include "utils/common/tarball.h"

enum query_option {
	SESSION_DIR = 1,
	IMAGE_PATH,
	ROOT,
	VMLINUX,
	VERBOSE,
	DEPENDENT,
	THRESHOLD,
	INCLUDE,
	EXCLUDE,
	MERGE,
	DEMANGLE,
	FOCUS,
	IGNORE,
	WALL,
	HIDE,
	NATIVE,
	FLEET,
	PASSWORD_FILE,
	CA_FILE
};

/* Where an option stands in "COMMON { OLD } { NEW }". */
enum place {
	COMMON,
	OLD_SIDE,
	NEW_SIDE
};

struct given_option {
	enum query_option id;
	enum place place;
	char *value;
};

struct given_options {
	struct given_option *v;
	size_t n, cap;
};

static void given_options_deinit(struct given_options *given)
{
	op_vec_each(option, given)
		free(option->value);
	op_vec_deinit(given);
}

static const struct poptOption common_options[] = {
	OP_ARGUMENT("session-dir", 0, SESSION_DIR, "DIR", "read the sessions in DIR"),
	OP_ARGUMENT("image-path", 'p', IMAGE_PATH, "DIRS",
		    "also look for binaries and debug files in DIRS"),
	OP_ARGUMENT("root", 'R', ROOT, "DIR", "the file system that holds the binaries"),
	OP_ARGUMENT("vmlinux", 0, VMLINUX, "FILE", "the kernel with its debug information"),
	OP_ARGUMENT("verbose", 'V', VERBOSE, "all",
		    "name the sessions and binaries that were read"),
	OP_SWITCH("version", 'v', OP_OPTION_VERSION, "show the version"),
	OP_HELP_OPTIONS,
	POPT_TABLEEND
};

static const struct poptOption fleet_options[] = {
	OP_ARGUMENT("fleet", 0, FLEET, "URL", "read every host that opsend sends to this server"),
	OP_ARGUMENT("password-file", 0, PASSWORD_FILE, "FILE",
		    "read the password of the URL's user from FILE"),
	OP_ARGUMENT("ca-file", 0, CA_FILE, "FILE", "the certificates to trust for the fleet"),
	POPT_TABLEEND
};

static const struct poptOption dependent_options[] = {
	OP_SWITCH("exclude-dependent", 'x', DEPENDENT,
		  "leave out applications' libraries and kernel time"),
	POPT_TABLEEND
};

static const struct poptOption threshold_options[] = {
	OP_ARGUMENT("threshold", 't', THRESHOLD, "PERCENT", "hide what has less than this share"),
	POPT_TABLEEND,
};

static const struct poptOption symbol_options[] = {
	OP_ARGUMENT("include-symbols", 'i', INCLUDE, "NAMES", "only these functions"),
	OP_ARGUMENT("exclude-symbols", 'e', EXCLUDE, "NAMES", "all but these functions"),
	OP_ARGUMENT("focus", 0, FOCUS, "REGEX", "only stacks with a frame that matches"),
	OP_ARGUMENT("ignore", 0, IGNORE, "REGEX", "only stacks with no frame that matches"),
	OP_ARGUMENT(
		"hide", 0, HIDE, "WHAT",
		"'kernel' charges the kernel's time to its callers, and 'libraries' that of libraries too"),
	OP_SWITCH("wall", 0, WALL, "show CPU time plus blocked time, in microseconds"),
	OP_SWITCH("native", 0, NATIVE, "show the interpreter's frames, not the script's"),
	OP_ARGUMENT("merge", 'm', MERGE, "LIST", "sum over cpu, lib, tid, tgid, unitmask or all"),
	OP_ARGUMENT("demangle", 'D', DEMANGLE, "HOW", "none, normal (the default) or smart"),
	POPT_TABLEEND
};

struct op_error *op_choose(const char *option, const char *word, const struct op_choice *choices,
			   uint32_t *value)
{
	op_auto_buffer struct op_buffer cure = { 0 };

	for (const struct op_choice *choice = choices; choice->word; choice++) {
		if (!strcmp(choice->word, word)) {
			*value = choice->value;
			return NULL;
		}
		op_put_format(&cure, "%s%s", choice == choices ? "choose from " : ", ",
			      choice->word);
	}
	return op_error_new(EINVAL, op_buffer_text(&cure), "%s: unknown value '%s'", option, word);
}

/* ORs into @flags the value of each word of the comma-separated @list. */
static op_must_check struct op_error *choose_flags(const char *option, const char *list,
						   const struct op_choice *choices, uint32_t *flags)
{
	op_cleanup(op_words_deinit) struct op_words words = { 0 };
	uint32_t value = 0;

	OP_TRY(op_words_split(&words, list));
	op_vec_each(word, &words) {
		OP_TRY(op_choose(option, *word, choices, &value));
		*flags |= value;
	}
	return NULL;
}

bool op_parse_percent(const char *text, double *percent)
{
	char *end;

	*percent = strtod(text, &end);
	return end != text && (!*end || !strcmp(end, "%")) && *percent >= 0;
}

static op_must_check struct op_error *parse_threshold(struct op_query_args *args, const char *text)
{
	args->has_threshold = true;
	if (!op_parse_percent(text, &args->threshold) || args->threshold > 100)
		return op_error_new(EINVAL, "give a percentage from 0 to 100",
				    "--threshold: bad value '%s'", text);
	return NULL;
}

static op_must_check struct op_error *set_string(char **string, const char *value)
{
	free(*string);
	*string = strdup(value);
	return *string ? NULL : op_error_nomem();
}

static op_must_check struct op_error *set_directory(char **dir, const char *option,
						    const char *value)
{
	if (!*value)
		return op_error_new(EINVAL, "name a directory", "%s is empty", option);
	OP_TRY(set_string(dir, value));
	for (size_t end = strlen(*dir) - 1; end && (*dir)[end] == '/'; end--)
		(*dir)[end] = '\0';
	return NULL;
}

static op_must_check struct op_error *apply_option(struct op_query_args *args,
						   enum query_option option, const char *value)
{
	static const struct op_choice merges[] = {
		{ "cpu", OP_MERGE_CPU },
		{ "lib", OP_MERGE_LIB },
		{ "library", OP_MERGE_LIB },
		{ "tid", OP_MERGE_TID },
		{ "tgid", OP_MERGE_TGID | OP_MERGE_TID },
		{ "unitmask", OP_MERGE_UNIT_MASK },
		{ "all", OP_MERGE_ALL },
		{ 0 },
	};
	static const struct op_choice demanglings[] = {
		{ "none", OP_DEMANGLE_NONE },
		{ "normal", OP_DEMANGLE_NORMAL },
		{ "smart", OP_DEMANGLE_SMART },
		{ 0 },
	};
	static const struct op_choice hidings[] = {
		{ "kernel", OP_HIDE_KERNEL },
		{ "libraries", OP_HIDE_LIBRARIES },
		{ 0 },
	};
	/* OProfile's topics are accepted, and all mean the same. */
	static const struct op_choice topics[] = {
		{ "all", 1 },	{ "debug", 1 }, { "bfd", 1 }, { "level1", 1 },
		{ "sfile", 1 }, { "stats", 1 }, { "xml", 1 }, { 0 },
	};
	struct op_query *query = &args->query;

	switch (option) {
	case SESSION_DIR:
		return set_directory(&query->session_dir, "--session-dir", value);
	case FLEET:
		OP_TRY(op_fleet_check_url(value));
		return set_string(&query->fleet, value);
	case PASSWORD_FILE:
		return set_string(&args->access.password_file, value);
	case CA_FILE:
		return set_string(&args->access.ca_file, value);
	case ROOT:
		return set_directory(&query->root, "--root", value);
	case VMLINUX:
		return set_string(&query->vmlinux, value);
	case IMAGE_PATH:
		return op_words_split(&query->image_paths, value);
	case VERBOSE:
		return choose_flags("--verbose", value, topics, &args->verbose);
	case THRESHOLD:
		return parse_threshold(args, value);
	case INCLUDE:
		return op_words_split(&query->include_symbols, value);
	case EXCLUDE:
		return op_words_split(&query->exclude_symbols, value);
	case MERGE:
		OP_TRY(set_string(&args->merge, value));
		return choose_flags("--merge", value, merges, &query->merge);
	case DEMANGLE:
		return op_choose("--demangle", value, demanglings, &query->demangling);
	case HIDE:
		return *value ? choose_flags("--hide", value, hidings, &query->hide) :
				op_choose("--hide", value, hidings, &query->hide);
	case FOCUS:
		return set_string(&query->focus, value);
	case IGNORE:
		return set_string(&query->ignore, value);
	default:
		query->exclude_dependent |= option == DEPENDENT;
		query->wall |= option == WALL;
		query->native |= option == NATIVE;
		return NULL;
	}
}

/* Whether @option says what to read or select. The others shape the report, which has both sides. */
static bool belongs_to_side(enum query_option option)
{
	return option != VERBOSE && option != THRESHOLD && option != MERGE && option != DEMANGLE &&
	       option != WALL && option != HIDE && option != NATIVE && option != PASSWORD_FILE &&
	       option != CA_FILE;
}

/* Where the next word of the specification would go. */
static enum place next_place(const struct op_words *spec)
{
	enum place place = COMMON;
	unsigned int groups = 0;

	op_vec_each(word, spec) {
		groups += !strcmp(*word, "{") || !strcmp(*word, "{}");
		if (!strcmp(*word, "{"))
			place = groups == 1 ? OLD_SIDE : NEW_SIDE;
		else if (!strcmp(*word, "}"))
			place = COMMON;
	}
	return place;
}

static op_must_check struct op_error *
apply_options(struct op_query_args *args, const struct given_options *given, enum place place)
{
	op_vec_each(option, given)
		if (option->place == place)
			OP_TRY(apply_option(args, option->id, option->value ?: ""));
	if (args->query.exclude_dependent && args->query.merge & OP_MERGE_LIB)
		return op_error_new(EINVAL, "leave one out",
				    "--exclude-dependent cannot go with --merge=lib or all");
	return NULL;
}

/* Gives each side of a comparison the common options, and then its own. */
static op_must_check struct op_error *split_sides(struct op_query_args *args,
						  const struct given_options *given)
{
	op_cleanup(op_query_args_deinit) struct op_query_args old = { 0 };

	OP_TRY(apply_options(args, given, NEW_SIDE));
	OP_TRY(apply_options(&old, given, COMMON));
	OP_TRY(apply_options(&old, given, OLD_SIDE));
	args->query.old = malloc(sizeof(old.query));
	OP_TRY_ALLOC(args->query.old);
	*args->query.old = old.query;
	old.query = (struct op_query){ 0 };
	return NULL;
}

/* Adds the words that popt has passed over so far. */
static op_must_check struct op_error *take_words(poptContext popt, struct op_words *spec)
{
	for (const char *word; (word = poptGetArg(popt));)
		OP_TRY(op_words_add(spec, word));
	return NULL;
}

static op_must_check struct op_error *read_options(struct op_query_args *args, poptContext popt,
						   const struct op_help *help)
{
	op_cleanup(given_options_deinit) struct given_options given = { 0 };
	bool sides_differ = false;
	int id;

	while ((id = poptGetNextOpt(popt)) > 0) {
		op_auto_free char *value = poptGetOptArg(popt);
		struct given_option option = { .id = (enum query_option)id, .place = COMMON };

		args->done = op_print_info(popt, id, help);
		if (args->done)
			return NULL;
		OP_TRY(take_words(popt, &args->query.spec));
		if (belongs_to_side(option.id))
			option.place = next_place(&args->query.spec);
		sides_differ |= option.place != COMMON;
		OP_TRY(op_vec_push(&given, option));
		given.v[given.n - 1].value = op_take(value);
	}
	if (id != -1)
		return op_cli_bad_option(popt, id);
	OP_TRY(take_words(popt, &args->query.spec));
	OP_TRY(apply_options(args, &given, COMMON));
	OP_TRY(op_tarballs_unpack(&args->query.spec));
	return sides_differ ? split_sides(args, &given) : NULL;
}

/* Gives each side that has no fleet that of the environment, and all fleets one account. */
static op_must_check struct op_error *complete_fleets(struct op_query_args *args)
{
	const char *url = getenv(OP_FLEET_VARIABLE);
	bool any = false;

	for (struct op_query *side = &args->query; side; side = side->old) {
		side->access = &args->access;
		side->fleet_is_default = !side->fleet && !side->session_dir && url && *url;
		if (side->fleet_is_default)
			OP_TRY(op_error_wrap(op_fleet_check_url(url), OP_FLEET_VARIABLE) ?:
				       set_string(&side->fleet, url));
		any |= !!side->fleet;
	}
	if (!any && (args->access.password_file || args->access.ca_file))
		return op_error_new(EINVAL, "give --fleet=URL, or leave them out",
				    "--password-file and --ca-file are for a fleet");
	return any ? op_fleet_access_complete(&args->access) : NULL;
}

struct op_error *op_query_args_parse(struct op_query_args *args, int argc, const char **argv,
				     const struct op_help *help, const struct poptOption *own,
				     uint32_t groups)
{
	static const struct poptOption none[] = { POPT_TABLEEND };
	const struct poptOption options[] = {
		OP_INCLUDE(own ?: none, NULL),
		OP_INCLUDE(groups & OP_ARGS_THRESHOLD ? threshold_options : none, NULL),
		OP_INCLUDE(groups & OP_ARGS_DEPENDENT ? dependent_options : none, NULL),
		OP_INCLUDE(groups & OP_ARGS_SYMBOLS ? symbol_options : none, NULL),
		OP_INCLUDE(groups & OP_ARGS_FLEET ? fleet_options : none, NULL),
		OP_INCLUDE(common_options, NULL),
		POPT_TABLEEND
	};
	op_auto_popt poptContext popt = poptGetContext(NULL, argc, argv, options, 0);
	op_auto_buffer struct op_buffer line = { 0 };
	struct op_help with_options = *help;

	OP_TRY_ALLOC(popt);
	with_options.options = options;
	for (int i = 0; i < argc; i++)
		op_put_format(&line, "%s ", i ? argv[i] : op_basename(argv[i]));
	OP_TRY(op_buffer_error(&line));
	args->command_line = op_take(line.data);
	args->query.notices = &op_cli_notices;
	OP_TRY(read_options(args, popt, &with_options));
	return groups & OP_ARGS_FLEET && !args->done ? complete_fleets(args) : NULL;
}

void op_query_args_explain(const struct op_query_args *args, const struct op_result *result)
{
	op_auto_buffer struct op_buffer b = { 0 };

	if (!args->verbose)
		return;
	op_vec_each(session, &result->sessions)
		op_put_between(&b, "session ", *session, "\n");
	op_vec_each(image, &result->images) {
		if (!image->binary)
			continue;
		op_put_between(&b, "image ", image->name, ": binary ");
		op_put_printable(&b, op_binary_info(image->binary)->path ?: "not found", NULL);
		op_put_between(&b, ", debug file ",
			       op_binary_debug_path(image->binary) ?: "not found", "\n");
	}
	fputs(op_buffer_text(&b), stderr);
}

void op_query_args_deinit(struct op_query_args *args)
{
	op_query_deinit(&args->query);
	op_fleet_access_deinit(&args->access);
	free(args->merge);
	free(args->command_line);
}
