// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/write/log.h"

#include <stdarg.h>
#include <time.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

enum {
	LOG_MAX = 1 << 20,
	DATE_SIZE = 64
};

static bool open_file(struct op_daemon_log *log)
{
	op_closep(&log->fd);
	log->fd = openat(log->session->samples, log->name,
			 O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC,
			 log->session->file_mode);
	return log->fd >= 0;
}

struct op_error *op_daemon_log_open(struct op_daemon_log *log, const struct op_session *session,
				    const char *name)
{
	log->session = session;
	log->name = name;
	if (!open_file(log))
		return op_error_write("cannot write %s/samples/%s", session->path, name);
	return NULL;
}

void op_daemon_log_reopen(struct op_daemon_log *log)
{
	pthread_mutex_lock(&log->lock);
	open_file(log);
	pthread_mutex_unlock(&log->lock);
}

/* Keeps one older log, so that a daemon that is left on uses bounded space. */
static void rotate(struct op_daemon_log *log)
{
	op_auto_free char *old = op_format("%s.old", log->name);

	if (old && renameat(log->session->samples, log->name, log->session->samples, old) == 0)
		open_file(log);
}

void op_log(struct op_daemon_log *log, const char *fmt, ...)
{
	op_auto_buffer struct op_buffer line = { 0 };
	char text[2048];
	va_list args;

	va_start(args, fmt);
	vsnprintf(text, sizeof(text), fmt, args);
	va_end(args);
	op_put_between(&line, "", text, "\n");
	pthread_mutex_lock(&log->lock);
	if (log->fd >= 0 && op_write_all(log->fd, line.data, line.size) &&
	    lseek(log->fd, 0, SEEK_CUR) > LOG_MAX)
		rotate(log);
	pthread_mutex_unlock(&log->lock);
}

static const char *date(char *text)
{
	time_t now = time(NULL);
	struct tm parts;

	if (!localtime_r(&now, &parts) || !strftime(text, DATE_SIZE, "%a %b %e %T %Y", &parts))
		return "";
	return text;
}

void op_log_dated(struct op_daemon_log *log, const char *what)
{
	char text[DATE_SIZE];

	op_log(log, "%s %s", what, date(text));
}

void op_log_error(struct op_daemon_log *log, const char *level, const struct op_error *err)
{
	char text[DATE_SIZE];

	op_log(log, "%s: %s: %s%s%s", date(text), level, err->message, err->cure ? "; " : "",
	       err->cure ?: "");
}
