// SPDX-License-Identifier: GPL-2.0-or-later
/* oparchive: copies sessions, with all the files that are needed to read them elsewhere. */
#include <string.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "utils/common/output.h"
#include "utils/common/query_args.h"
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

static op_must_check struct op_error *run(int argc, const char **argv)
{
	op_cleanup(op_query_args_deinit) struct op_query_args args = { 0 };
	op_auto_result struct op_result *result = NULL;
	op_cleanup(op_archive_deinit) struct op_archive archive = { 0 };
	op_auto_free char *dir = NULL;
	int list = 0;
	const struct poptOption options[] = {
		OP_VALUE("output-directory", 'o', dir, "DIR", "where to make the archive"),
		OP_FLAG("list-files", 'l', list, "only list what would be copied"), POPT_TABLEEND
	};

	OP_TRY(op_query_args_parse(&args, argc, argv, options, OP_ARGS_DEPENDENT));
	if (args.done)
		return NULL;
	if (!list && !(dir && *dir))
		return op_error_new(EINVAL, "give --output-directory=DIR, or --list-files",
				    "nowhere to put the archive");
	args.query.want = OP_WANT_CALLS | OP_WANT_EVENT_COLUMNS | OP_WANT_ALL_EVENTS;
	args.query.native = true;
	OP_TRY(op_query_run(&args.query, &result));
	OP_TRY(op_archive_plan(&archive, result));
	op_query_args_explain(&args, result);
	return list ? list_files(&archive) : write_archive(&archive, dir);
}

int main(int argc, const char **argv)
{
	return op_cli_status(run(argc, argv));
}
