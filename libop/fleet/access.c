// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/fleet/access.h"

#include <string.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

#define PASSWORD_MAX 4096

bool op_is_fleet_url(const char *text)
{
	return op_starts_with(text, "http://") || op_starts_with(text, "https://");
}

struct op_error *op_fleet_check_url(const char *url)
{
	const char *rest = op_is_fleet_url(url) ? strstr(url, "//") : url;
	const char *at = strrchr(rest, '@');

	if ((at && memchr(rest, ':', (size_t)(at - rest))) || strcasestr(rest, "password="))
		return op_error_new(
			EINVAL,
			"give it in --password-file or OPROF_FLEET_PASSWORD, and only the user in the URL",
			"the fleet's URL holds a password, which other users could see");
	if (!op_is_fleet_url(url))
		return op_error_new(EINVAL,
				    "write it as http://HOST:8123 or https://USER@HOST:8443",
				    "'%s' is not the URL of a fleet", url);
	return NULL;
}

static op_must_check struct op_error *default_to_variable(char **value, const char *name)
{
	const char *text = getenv(name);

	if (!*value && text && *text)
		OP_TRY_ALLOC(*value = strdup(text));
	return NULL;
}

/* The file may be a pipe, so it is read just once. */
static op_must_check struct op_error *read_password(struct op_fleet_access *access)
{
	op_auto_close int fd = open(access->password_file, O_RDONLY | O_CLOEXEC);
	op_auto_buffer struct op_buffer file = { 0 };

	if (fd < 0)
		return op_error_os(errno, "name a file that this user may read",
				   "cannot read the password file %s", access->password_file);
	OP_TRY(op_error_with_cure(op_read_fd(fd, access->password_file, PASSWORD_MAX, &file),
				  "name a file that holds just the password"));
	if (strlen(op_buffer_text(&file)) != file.size)
		return op_error_new(EINVAL, "save it as UTF-8",
				    "the password file %s is in UTF-16, or is not text",
				    access->password_file);

	const char *text = file.size ? op_strip(op_skip_byte_order_mark(file.data), " \t\r\n") : "";

	if (!*text || strpbrk(text, "\r\n"))
		return op_error_new(EINVAL, "put just the password in it",
				    "the password file %s %s", access->password_file,
				    *text ? "has more than one line" : "is empty");
	access->password = strdup(text);
	return access->password ? NULL : op_error_nomem();
}

struct op_error *op_fleet_access_complete(struct op_fleet_access *access)
{
	OP_TRY(default_to_variable(&access->ca_file, OP_FLEET_VARIABLE "_CA_FILE"));
	OP_TRY(default_to_variable(&access->password_file, OP_FLEET_VARIABLE "_PASSWORD_FILE"));
	return access->password_file ?
		       read_password(access) :
		       default_to_variable(&access->password, OP_FLEET_VARIABLE "_PASSWORD");
}

void op_fleet_access_deinit(struct op_fleet_access *access)
{
	free(access->password_file);
	free(access->ca_file);
	free(access->password);
}
