// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/debuginfo/split_dwarf.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "libop/base/cleanup.h"
#include "libop/base/text.h"

#define LIBDW_WITH_DWP "0.191"

char *op_dwp_path(const char *path)
{
	op_auto_free char *real = realpath(path, NULL);

	return op_format("%s.dwp", real ?: path);
}

struct op_error *op_why_no_split_unit(const char *dwo, const char *skeleton, const char *binary)
{
	op_auto_free char *wanted = op_dwp_path(skeleton), *usual = op_dwp_path(binary ?: skeleton);

	OP_TRY_ALLOC(wanted && usual);

	const char *package = !access(wanted, F_OK) ? wanted : !access(usual, F_OK) ? usual : NULL;

	if (!package)
		return op_error_new(ENOENT,
				    "put back the .dwo files, or build without -gsplit-dwarf",
				    "%s is missing, or of another build", dwo);
	if (strverscmp(dwfl_version(NULL), LIBDW_WITH_DWP) < 0)
		return op_error_new(ENOTSUP,
				    "put back the .dwo files, or report with libdw " LIBDW_WITH_DWP
				    " or later",
				    "%s is missing, and libdw %s cannot read %s", dwo,
				    dwfl_version(NULL), package);
	if (package != wanted)
		return op_error_new(ENOENT, "copy or link it there", "libdw looks for %s at %s",
				    package, wanted);
	return op_error_new(ENOENT, "put back the .dwo files or the .dwp of this build",
			    "%s is missing, and %s does not have it", dwo, package);
}
