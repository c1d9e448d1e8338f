// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/base/program.h"

#include <spawn.h>
#include <string.h>
#include <sys/wait.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

static char *runnable(const char *path)
{
	struct stat st;

	if (stat(path, &st) < 0)
		return NULL;
	if (S_ISREG(st.st_mode) && !eaccess(path, X_OK))
		return realpath(path, NULL) ?: strdup(path);
	errno = EACCES;
	return NULL;
}

char *op_find_program(const char *name)
{
	int code = ENOENT;

	if (!*name || strchr(name, '/'))
		return runnable(name);
	for (const char *dirs = getenv("PATH") ?: "/bin:/usr/bin";; dirs++) {
		int length = (int)strcspn(dirs, ":");
		op_auto_free char *path =
			op_format("%.*s%s%s", length, dirs, length ? "/" : "", name);
		char *found = path ? runnable(path) : NULL;

		if (found)
			return found;
		if (path && !access(path, F_OK))
			code = EACCES;
		dirs += length;
		if (!*dirs)
			break;
	}
	errno = code;
	return NULL;
}

/* Returns an errno. */
static int spawn(const struct op_program *program, int output, pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	int code = posix_spawn_file_actions_init(&actions);

	if (code)
		return code;
	code = posix_spawn_file_actions_adddup2(&actions, output, program->captured);
	if (!code && program->passed >= 0)
		code = posix_spawn_file_actions_adddup2(&actions, program->passed, OP_PASSED_FD);
	if (!code)
		code = posix_spawnp(pid, program->argv[0], &actions, NULL, program->argv,
				    program->environment);
	posix_spawn_file_actions_destroy(&actions);
	return code;
}

struct op_error *op_run_program(const struct op_program *program, struct op_buffer *output,
				bool *succeeded)
{
	const char *name = op_basename(program->argv[0]);
	int ends[2], status = 0;
	pid_t pid = 0;

	if (pipe2(ends, O_CLOEXEC) < 0)
		return op_error_os(errno, NULL, "cannot run %s", name);

	op_auto_close int from = ends[0];
	int code = spawn(program, ends[1], &pid);

	close(ends[1]);
	if (code)
		return op_error_os(code, program->cure, "cannot run %s", name);

	struct op_error *err = op_read_fd(from, name, program->most, output);

	op_closep(&from);
	*succeeded = TEMP_FAILURE_RETRY(waitpid(pid, &status, 0)) == pid && !status;
	return err;
}
