// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/settings/stored.h"

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/settings/paths.h"
#include "libop/settings/trust.h"
#include "libop/settings/validate.h"

static const char *const names[] = { "daemonrc", "daemonrc_new" };

static op_must_check struct op_error *open_dir(bool create, char **path, int *dir)
{
	OP_TRY(op_home_path(".oprofile", path));
	return op_open_trusted_dir(*path, create ? 0755 : 0, dir);
}

static op_must_check struct op_error *read_trusted(struct op_stored *stored, const char *name,
						   struct op_buffer *text)
{
	op_auto_free char *dir_path = NULL;
	op_auto_close int dir = -1;

	OP_TRY(open_dir(false, &dir_path, &dir));
	OP_TRY(op_check_not_link(dir, dir_path, name));
	stored->path = op_format("%s/%s", dir_path, name);
	OP_TRY_ALLOC(stored->path);

	op_auto_close int fd = op_open_regular(dir, name, O_NOFOLLOW, NULL);

	if (fd < 0)
		return op_error_os(errno, "remove it to restore the defaults", "cannot open %s",
				   stored->path);
	OP_TRY(op_check_trusted(fd, stored->path));
	return op_read_fd(fd, stored->path, OP_DAEMONRC_MAX, text);
}

struct op_error *op_stored_load(struct op_stored *stored, enum op_stored_file file,
				const struct op_notices *notices)
{
	op_auto_buffer struct op_buffer text = { 0 };

	*stored = (struct op_stored){ 0 };
	op_settings_init(&stored->settings);

	struct op_error *err = read_trusted(stored, names[file], &text);

	stored->found = !err;
	OP_TRY(op_error_except(err, ENOENT));
	if (stored->found)
		OP_TRY(op_daemonrc_parse(stored->path, text.data, text.size, &stored->settings,
					 &stored->lines, notices));

	const char *dir = stored->settings.session_dir;

	/* A relative path would name a different directory from each working directory. */
	if (dir && *dir != '/')
		return op_stored_error_at(stored, stored->lines.key[OP_KEY_SESSION_DIR],
					  op_error_new(EINVAL, "write it from the root",
						       "SESSION_DIR: '%s' is not a full path",
						       dir));
	return op_key_validate(&stored->settings, OP_KEY_SESSION_DIR, notices);
}

void op_stored_deinit(struct op_stored *stored)
{
	op_settings_deinit(&stored->settings);
	free(op_take(stored->path));
}

struct op_error *op_stored_error_at(const struct op_stored *stored, uint32_t line,
				    struct op_error *err)
{
	return line ? op_error_wrap(err, "%s, line %u", stored->path, line) : err;
}

/* Writes @settings to the file @name. With a NULL @name it only checks that this can be done. */
static op_must_check struct op_error *save(const struct op_settings *settings, const char *name)
{
	op_auto_buffer struct op_buffer text = { 0 };
	op_auto_free char *path = NULL;
	op_auto_close int dir = -1;

	OP_TRY(op_daemonrc_format(settings, &text));
	OP_TRY(open_dir(true, &path, &dir));
	if (faccessat(dir, ".", W_OK, AT_EACCESS) < 0)
		return op_error_os(errno, "make it writable, or set HOME to another place",
				   "cannot write to %s", path);
	if (name)
		OP_TRY(op_error_wrap(op_replace_file(dir, name, text.data, text.size, 0644), "%s",
				     path));
	if (name == names[OP_STORED_CURRENT])
		unlinkat(dir, names[OP_STORED_PENDING], 0);
	return NULL;
}

struct op_error *op_stored_prepare(const struct op_settings *settings)
{
	return save(settings, NULL);
}

struct op_error *op_stored_save(const struct op_settings *settings, enum op_stored_file file)
{
	return save(settings, names[file]);
}

struct op_error *op_stored_promote(void)
{
	op_auto_free char *path = NULL;
	op_auto_close int dir = -1;

	OP_TRY(open_dir(false, &path, &dir));
	if (renameat(dir, names[OP_STORED_PENDING], dir, names[OP_STORED_CURRENT]) < 0 &&
	    errno != ENOENT)
		return op_error_write("cannot replace %s/%s", path, names[OP_STORED_CURRENT]);
	return NULL;
}
