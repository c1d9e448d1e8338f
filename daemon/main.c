// SPDX-License-Identifier: GPL-2.0-or-later
/* oprofiled: collects samples into a session. */
#include "daemon/daemon.h"
#include "daemon/options.h"
#include "daemon/process.h"
#include "libop/base/command_line.h"
#include "libop/control/packet.h"
#include "libop/settings/validate.h"

static void print_error(const char *level, const struct op_error *err)
{
	op_auto_buffer struct op_buffer line = { 0 };

	fputs(op_error_line(&line, level, err), stderr);
}

static void print_warning(void *data, const struct op_error *warning)
{
	print_error("warning: ", warning);
}

static const struct op_notices console = { .warn = print_warning };

/* Reports @err, if any, on the socket @launcher or else on stderr, and consumes it. */
static int exit_status(struct op_error *err, int launcher)
{
	if (!err)
		return EXIT_SUCCESS;
	if (launcher >= 0)
		op_reply_send(launcher, OP_REPLY_ERROR, err->message, err->cure);
	else
		print_error("", err);
	op_error_destroy(err);
	return EXIT_FAILURE;
}

static int run_daemon(const struct op_settings *settings, int ready)
{
	static struct op_daemon daemon;

	op_daemon_init(&daemon, settings, ready);
	if (ready < 0)
		daemon.console = &console;

	struct op_error *err = op_daemon_start(&daemon) ?: op_daemon_run(&daemon);
	/* Tell the launcher of a failure only after the session has been unlocked. */
	op_auto_close int launcher = op_take_fd(daemon.ready);

	op_daemon_deinit(&daemon);
	return exit_status(err, launcher);
}

int main(int argc, const char **argv)
{
	op_cleanup(op_settings_deinit) struct op_settings settings;
	bool done = false;
	int ready;

	op_settings_init(&settings);

	struct op_error *err = op_daemon_options(argc, argv, &settings, &ready, &done);

	if (!err && !done && settings.unit)
		err = op_find_unit(settings.unit, NULL, &settings.cgroup);
	if (!err && !done && ready < 0 && !op_is_service())
		err = op_detach(&console, &ready, &done);
	return err || done ? exit_status(err, ready) : run_daemon(&settings, ready);
}
