// SPDX-License-Identifier: GPL-2.0-or-later
/* opimport: makes a session of another tool's profile, or converts one of OProfile's sample files. */
#include "libop/base/text.h"
#include "utils/common/cli.h"
#include "utils/opimport/opimport.h"

static const struct op_help command_help = {
	.usage = "[OPTION...] {--session-dir=DIR | -o FILE} FILE",
	.summary = "Make a session of another tool's profile, so that opreport can show it.\n",
	.examples = "  opimport --session-dir=theirs perf.data  # or cpu.pprof, or stacks.folded\n"
		    "  opreport --session-dir=theirs -l\n",
};

static void args_deinit(struct op_import_args *c)
{
	free(c->abi);
	free(c->output);
	free(c->session_dir);
	free(c->image_path);
	free(c->root);
}

static op_must_check struct op_error *run(int argc, const char **argv)
{
	op_cleanup(args_deinit) struct op_import_args c = { 0 };
	struct op_help help = command_help;
	struct poptOption importing[] = {
		OP_VALUE("session-dir", 0, c.session_dir, "DIR", "where to make the session"),
		OP_FLAG("separate-thread", 't', c.separate_thread,
			"keep a perf.data's threads apart"),
		OP_VALUE("image-path", 'p', c.image_path, "DIRS", "where else its binaries may be"),
		OP_VALUE("root", 'R', c.root, "DIR", "a copy of the recording machine's files"),
		POPT_TABLEEND
	};
	struct poptOption converting[] = {
		OP_VALUE("abi", 'a', c.abi, "FILE", "the abi file of the recording machine"),
		OP_VALUE("output", 'o', c.output, "FILE", "the file to write"),
		OP_FLAG("force", 'f', c.force, "write it even if the layout is the same"),
		OP_FLAG("verbose", 'V', c.verbose, "say what layout the file has"), POPT_TABLEEND
	};
	const struct poptOption others[] = {
		OP_SWITCH("version", 'v', OP_OPTION_VERSION, "show the version"),
		OP_HELP_OPTIONS,
		POPT_TABLEEND,
	};
	const struct poptOption options[] = {
		OP_INCLUDE(importing, "To import a perf.data, a pprof file or folded stacks:"),
		OP_INCLUDE(converting, "To convert one of OProfile's sample files:"),
		OP_INCLUDE(others, "Other options:"), POPT_TABLEEND
	};
	op_auto_popt poptContext popt = poptGetContext(NULL, argc, argv, options, 0);

	OP_TRY_ALLOC(popt);
	help.options = options;

	int result = poptGetNextOpt(popt);

	if (op_print_info(popt, result, &help))
		return NULL;
	if (result != -1)
		return op_cli_bad_option(popt, result);
	c.input = poptGetArg(popt);
	if (!c.input || poptPeekArg(popt) || !c.output == !(c.session_dir && *c.session_dir))
		return op_usage_error(
			"opimport",
			"one profile and --session-dir, or one sample file and --output are needed");
	if (c.output ? c.session_dir || c.separate_thread || c.image_path || c.root :
		       c.abi || c.force || c.verbose)
		return op_usage_error("opimport",
				      "the options that import and those that convert do not mix");
	if (!c.output)
		return op_import_session(&c);
	/* A .jo file holds JIT symbols as ELF, which needs no conversion. */
	return op_ends_with(c.input, ".jo") ? NULL : op_convert_sample_file(&c);
}

int main(int argc, const char **argv)
{
	return op_cli_status(run(argc, argv));
}
