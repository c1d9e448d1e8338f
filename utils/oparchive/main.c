// SPDX-License-Identifier: GPL-2.0-or-later
/* oparchive: copies sessions, with all the files that are needed to read them elsewhere. */
#include <fnmatch.h>
#include <string.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "utils/common/output.h"
#include "utils/common/query_args.h"
#include "utils/common/tarball.h"
#include "utils/oparchive/archive.h"

static op_must_check struct op_error *list_files(const struct op_archive *archive)
{
	op_cleanup(op_map_deinit) struct op_map listed = { 0 };
	op_auto_buffer struct op_buffer b = { 0 };
	struct op_output output;

	op_table_each(struct op_copy, copy, &archive->copies) {
		if (copy->directory || op_map_get(&listed, (uintptr_t)copy->from))
			continue;
		OP_TRY(op_map_set(&listed, (uintptr_t)copy->from, copy));
		op_put_between(&b, "", copy->from, "\n");
	}
	OP_TRY(op_output_open(&output, NULL));
	return op_output_finish(&output, op_write_buffer(output.file, &b));
}

static op_must_check struct op_error *write_archive(const struct op_archive *archive,
						    const char *dir)
{
	OP_TRY(op_make_dirs(dir, 0777));

	op_auto_free char *real = realpath(dir, NULL);

	if (!real)
		return op_error_os(errno, NULL, "cannot use %s", dir);
	if (!strcmp(real, "/") || !strcmp(real, archive->result->archive))
		return op_error_new(EINVAL, "name another --output-directory",
				    "%s is where the files come from", dir);
	OP_TRY(op_archive_copy(archive, real));
	return op_archive_kernel_code(archive, real);
}

static op_must_check struct op_error *write_file(const struct op_archive *archive, const char *path)
{
	op_auto_free char *dir = NULL;

	OP_TRY(op_scratch_dir(&dir));
	OP_TRY(write_archive(archive, dir));
	/* The session may be closed to other users, and a tar file would not keep it so. */
	umask(077);
	return op_tarball_pack(dir, path);
}

static const struct op_help command_help = {
	.usage = "{-o DIR | -f FILE | -l} [OPTION...] [PROFILE SPECIFICATION...]",
	.summary =
		"Copy sessions with their binaries and debug files, to report on them elsewhere.\n",
	.examples = "  oparchive -f run.tar.gz         # pack the last profile\n"
		    "  opreport -l archive:run.tar.gz  # read it, on any machine\n",
};

static op_must_check struct op_error *run(int argc, const char **argv)
{
	op_cleanup(op_query_args_deinit) struct op_query_args args = { 0 };
	op_auto_result struct op_result *result = NULL;
	op_cleanup(op_archive_deinit) struct op_archive archive = { 0 };
	op_auto_free char *dir = NULL, *file = NULL;
	int list = 0;
	const struct poptOption options[] = {
		OP_VALUE("output-directory", 'o', dir, "DIR", "make the archive in DIR"),
		OP_VALUE("output-file", 'f', file, "FILE", "make it one file, such as run.tar.gz"),
		OP_FLAG("list-files", 'l', list, "only list what would be copied"), POPT_TABLEEND
	};

	OP_TRY(op_query_args_parse(&args, argc, argv, &command_help, options, OP_ARGS_DEPENDENT));
	if (args.done)
		return NULL;
	if (!list && !(dir && *dir) && !(file && *file))
		return op_error_new(
			EINVAL, "give --output-directory=DIR, --output-file=FILE, or --list-files",
			"nowhere to put the archive");
	if (file && (dir || list))
		return op_error_new(
			EINVAL, "leave one out",
			"--output-file cannot go with --output-directory or --list-files");
	if (dir && !list && !fnmatch("*.@(tar|tar.*|tgz)", op_basename(dir), FNM_EXTMATCH))
		op_warnf(&op_cli_notices, EINVAL, "for one file, give --output-file in place of -o",
			 "%s will be a directory", dir);
	args.query.want = OP_WANT_CALLS | OP_WANT_EVENT_COLUMNS | OP_WANT_ALL_EVENTS;
	args.query.native = true;
	OP_TRY(op_query_run(&args.query, &result));
	OP_TRY(op_archive_plan(&archive, result));
	op_query_args_explain(&args, result);
	if (list)
		return list_files(&archive);
	return file ? write_file(&archive, file) : write_archive(&archive, dir);
}

int main(int argc, const char **argv)
{
	return op_cli_status(run(argc, argv));
}
