// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/settings/paths.h"

#include <pwd.h>
#include <string.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

struct op_error *op_home_path(const char *name, char **path)
{
	const char *home = getenv("HOME");

	if (!home || *home != '/') {
		const struct passwd *user = getpwuid(geteuid());

		if (!user)
			return op_error_new(ENOENT, "set HOME", "there is no home directory");
		home = user->pw_dir;
	}
	*path = op_format("%s%s%s", home, op_ends_with(home, "/") ? "" : "/", name);
	return *path ? NULL : op_error_nomem();
}

struct op_error *op_state_path(const char *name, char **path)
{
	const char *state = getenv("XDG_STATE_HOME");

	if (!state || *state != '/')
		return op_home_path(op_short_path(".local/state/%s", name), path);
	*path = op_format("%s/%s", state, name);
	return *path ? NULL : op_error_nomem();
}

struct op_error *op_default_session_dir(char **path)
{
	if (geteuid())
		return op_state_path("oprofile", path);
	*path = strdup(OP_SYSTEM_SESSION_DIR);
	return *path ? NULL : op_error_nomem();
}

static void put_components(struct op_buffer *to, const char *path)
{
	for (size_t length; *path; path += length + (path[length] == '/')) {
		length = strcspn(path, "/");
		if (length > 1 || (length && *path != '.')) {
			op_put_text(to, "/");
			op_put_bytes(to, path, length);
		}
	}
}

/*
 * Applies each leading ".." of @path to @here, which has no symbolic links, and returns the rest.
 * The result then outlives the working directory.
 */
static const char *climb(char *here, const char *path)
{
	for (size_t length;; path += length + strspn(path + length, "/")) {
		char *last = strrchr(here, '/');

		length = strcspn(path, "/");
		if (!length || length > 2 || strspn(path, ".") != length)
			return path;
		if (length == 2 && last)
			*last = '\0';
	}
}

struct op_error *op_absolute_path(const char *path, char **absolute)
{
	op_auto_buffer struct op_buffer whole = { 0 };

	if (*path != '/') {
		op_auto_free char *here = getcwd(NULL, 0);

		if (!here)
			return op_error_os(errno, "change to another, or give a full path",
					   "cannot find the working directory");
		path = climb(here, path);
		put_components(&whole, here);
	}
	put_components(&whole, path);
	if (!whole.size)
		op_put_text(&whole, "/");
	OP_TRY(op_buffer_error(&whole));
	*absolute = op_take(whole.data);
	return NULL;
}
