/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * A process can give its code the name of any file, and a report may be made by root and then passed
 * on. So a script's source is shown only if that reveals nothing which the process could not read.
 */
#ifndef OP_DISASM_SCRIPT_ACCESS_H
#define OP_DISASM_SCRIPT_ACCESS_H

#include <sys/stat.h>

#include "libop/query/result.h"

/**
 * op_may_show_script() - whether the file open as @fd may be shown as the source that @file names
 * @result: made with OP_WANT_SOURCES
 * @dirs: directories that the user offered, whose files may all be shown; may be NULL
 */
bool op_may_show_script(const struct op_result *result, const struct op_words *dirs,
			const char *file, int fd, const struct stat *st);

#endif
