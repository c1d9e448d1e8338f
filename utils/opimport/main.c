// SPDX-License-Identifier: GPL-2.0-or-later
/* opimport: rewrites one of OProfile's sample files in this machine's layout. */
#include <fcntl.h>
#include <string.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/legacy/file.h"
#include "utils/common/cli.h"
#include "utils/common/output.h"

#define ABI_MAX (64 << 10)

struct import_args {
	char *abi, *output;
	const char *input;
	int force, verbose, version;
};

static void args_deinit(struct import_args *c)
{
	free(c->abi);
	free(c->output);
}

static bool abi_value(const char *abi, const char *name, uint64_t *value)
{
	size_t length = strlen(name);

	for (const char *line = abi; *line; line += strspn(line, " \t\r\n")) {
		if (!strncmp(line, name, length) && (line[length] == ' ' || line[length] == '\t')) {
			*value = strtoull(line + length, NULL, 0);
			return true;
		}
		line = strchrnul(line, '\n');
	}
	return false;
}

/* The layout is detected from the sample file, so an abi file only has to agree with it. */
static op_must_check struct op_error *check_abi(const struct import_args *c,
						const struct op_legacy_file *file)
{
	static const char cure[] = "give the abi file of the machine that recorded it, or none";
	op_auto_buffer struct op_buffer abi = { 0 };
	uint64_t little, header_size;

	OP_TRY(op_read_file(AT_FDCWD, c->abi, ABI_MAX, &abi));
	if (!abi_value(op_buffer_text(&abi), "little_endian", &little) ||
	    !abi_value(op_buffer_text(&abi), "sizeof_struct_opd_header", &header_size))
		return op_error_new(EBADMSG, cure, "%s is not an abi file", c->abi);
	if (!little != file->big_endian || header_size != file->header_size)
		return op_error_new(EINVAL, cure, "%s does not describe %s", c->abi, c->input);
	return NULL;
}

static op_must_check struct op_error *convert(const struct import_args *c)
{
	op_auto_buffer struct op_buffer in = { 0 }, out = { 0 };
	struct op_legacy_file file;
	struct op_output output;

	OP_TRY(op_read_file(AT_FDCWD, c->input, OP_LEGACY_FILE_MAX, &in));
	OP_TRY(op_error_with_cure(
		op_error_wrap(op_legacy_parse_file(in.data, in.size, &file), "cannot convert %s",
			      c->input),
		"name one of OProfile's sample files; oprof's own need no converting"));
	if (c->abi)
		OP_TRY(check_abi(c, &file));
	if (c->verbose)
		fprintf(stderr, "format 0x%x, %s-endian, a header of %u bytes\n", file.version,
			file.big_endian ? "big" : "little", file.header_size);
	if (op_legacy_is_native(&file) && !c->force)
		return op_error_new(EEXIST, "use it as it is, or give --force",
				    "%s has this machine's layout already", c->input);
	OP_TRY(op_legacy_encode(&file, &out));
	OP_TRY(op_make_parent(c->output));
	OP_TRY(op_output_open(&output, c->output));
	return op_output_finish(&output, op_write_buffer(output.file, &out));
}

static op_must_check struct op_error *run(int argc, const char **argv)
{
	op_cleanup(args_deinit) struct import_args c = { 0 };
	const struct poptOption options[] = {
		OP_VALUE("abi", 'a', c.abi, "FILE", "the abi file of the recording machine"),
		OP_VALUE("output", 'o', c.output, "FILE", "the file to write"),
		OP_FLAG("force", 'f', c.force, "write it even if the layout is the same"),
		OP_FLAG("verbose", 'V', c.verbose, "say what layout the file has"),
		OP_FLAG("version", 'v', c.version, "show the version"),
		POPT_AUTOHELP POPT_TABLEEND
	};
	op_auto_popt poptContext popt = poptGetContext(NULL, argc, argv, options, 0);

	OP_TRY_ALLOC(popt);
	poptSetOtherOptionHelp(popt, "[OPTION...] -o FILE SAMPLE_FILE");

	int result = poptGetNextOpt(popt);

	if (result != -1)
		return op_cli_bad_option(popt, result);
	if (c.version) {
		printf(OP_VERSION_LINE);
		return NULL;
	}
	c.input = poptGetArg(popt);
	if (!c.input || poptPeekArg(popt) || !c.output)
		return op_usage_error("opimport", "one sample file and --output are needed");
	/* A .jo file holds JIT symbols as ELF, which needs no conversion. */
	return op_ends_with(c.input, ".jo") ? NULL : convert(&c);
}

int main(int argc, const char **argv)
{
	return op_cli_status(run(argc, argv));
}
