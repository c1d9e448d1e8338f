// SPDX-License-Identifier: GPL-2.0-or-later
/* oprofiled: collects samples into a session. */
#include "daemon/daemon.h"
#include "daemon/options.h"
#include "daemon/process.h"
#include "libop/control/packet.h"
#include "libop/settings/golang.h"
#include "utils/common/cli.h"

static int serve(const struct op_settings *settings, int ready)
{
	static struct op_daemon daemon;

	op_daemon_init(&daemon, settings, ready);
	if (ready < 0)
		daemon.console = &op_cli_notices;

	struct op_error *err = op_daemon_start(&daemon) ?: op_daemon_run(&daemon);
	/* The starter hears of a failure when the session is free again. */
	op_auto_close int starter = op_take_fd(daemon.ready);

	op_daemon_deinit(&daemon);
	if (!err || starter < 0)
		return op_cli_status(err);
	op_reply_send(starter, OP_REPLY_ERROR, err->message, err->cure);
	op_error_destroy(err);
	return EXIT_FAILURE;
}

int main(int argc, const char **argv)
{
	op_cleanup(op_settings_deinit) struct op_settings settings;
	bool done = false;
	int ready;

	op_settings_init(&settings);

	struct op_error *err = op_daemon_options(argc, argv, &settings, &ready, &done);

	if (!err && !done && ready < 0 && !op_is_service())
		err = op_detach(&op_cli_notices, &ready, &done);
	settings.go_stacks |= settings.pid && op_is_go_process(settings.pid);
	return err || done ? op_cli_status(err) : serve(&settings, ready);
}
