// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/common/output.h"

#include <string.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

static op_must_check struct op_error *cannot_write(int code, const char *path)
{
	return op_error_os(code, op_write_cure(code) ?: "name another file with -o",
			   "cannot write %s", path ?: "the report");
}

static mode_t new_file_mode(void)
{
	mode_t mask = umask(0);

	umask(mask);
	return 0666 & ~mask;
}

static FILE *open_temporary(struct op_output *output, mode_t mode)
{
	const char *base = op_basename(output->path);

	output->temporary =
		op_format("%.*s.oprof-XXXXXX", (int)(base - output->path), output->path);

	op_auto_close int fd = output->temporary ? mkostemp(output->temporary, O_CLOEXEC) : -1;

	if (fd < 0) {
		free(op_take(output->temporary));
		return NULL;
	}
	fchmod(fd, mode);

	FILE *file = fdopen(fd, "w");

	if (file)
		fd = -1;
	return file;
}

struct op_error *op_output_open(struct op_output *output, const char *path)
{
	struct stat st;

	*output = (struct op_output){ .file = stdout };
	if (!path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout"))
		return NULL;

	bool exists = !stat(path, &st);

	/*
	 * Replace the target of a symbolic link, not the link. A device or a pipe cannot be
	 * replaced, so it is written directly.
	 */
	output->path = realpath(path, NULL) ?: strdup(path);
	if (!output->path || (exists && access(path, W_OK) < 0))
		output->file = NULL;
	else if (exists && !S_ISREG(st.st_mode))
		output->file = fopen(path, "we");
	else
		output->file = open_temporary(output, exists ? st.st_mode & 0777 : new_file_mode());
	return output->file ? NULL : op_output_finish(output, cannot_write(errno, path));
}

struct op_error *op_output_finish(struct op_output *output, struct op_error *err)
{
	int code = errno;
	bool failed = output->file && ferror(output->file);

	if (output->file && (output->file == stdout ? fflush : fclose)(output->file)) {
		failed = true;
		code = errno;
	}
	if (!err && failed)
		err = cannot_write(code ?: EIO, output->path);
	if (!err && output->temporary && rename(output->temporary, output->path) < 0)
		err = cannot_write(errno, output->path);
	if (err && output->temporary)
		unlink(output->temporary);
	free(output->path);
	free(output->temporary);
	*output = (struct op_output){ 0 };
	return err;
}

struct op_error *op_write_buffer(FILE *out, struct op_buffer *buffer)
{
	OP_TRY(op_buffer_error(buffer));
	if (buffer->size && fwrite(buffer->data, 1, buffer->size, out) != buffer->size)
		return cannot_write(errno, NULL);
	op_buffer_cut(buffer, 0);
	return NULL;
}
