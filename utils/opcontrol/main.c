// SPDX-License-Identifier: GPL-2.0-or-later
/* opcontrol: stores the settings, and controls the daemon. Its messages are OProfile's. */
#include "utils/opcontrol/opcontrol.h"

#include "libop/base/text.h"
#include "libop/control/client.h"
#include "libop/control/launch.h"
#include "libop/control/packet.h"
#include "libop/control/protocol.h"
#include "libop/driver/driver.h"
#include "libop/settings/events.h"
#include "libop/settings/paths.h"

static op_must_check struct op_error *do_setup(struct opcontrol *c, struct op_client *client)
{
	bool running;

	/* Here --session-dir is a new setting. A running daemon would be in the old directory. */
	client->session_dir = c->current.settings.session_dir;
	/* Ignore errors: an unusable old directory must not stop the user from choosing another. */
	if (op_failed(op_client_request(client, OP_REQUEST_STATUS, &running)))
		running = false;
	OP_TRY(op_control_merge(c, false));
	return op_control_save(c, running);
}

static op_must_check struct op_error *print_started(const struct op_settings *settings)
{
	op_auto_buffer struct op_buffer dir = { 0 };

	op_put_printable(&dir, settings->session_dir, NULL);
	if (!settings->events.n)
		printf("Using default event: %s\n", op_default_event());
	printf("Using 2.6+ OProfile kernel interface.\n"
	       "Using log file %s/" OP_SAMPLES_NAME "/" OP_LOG_NAME "\nDaemon started.\n",
	       op_buffer_text(&dir));
	return op_buffer_error(&dir);
}

static op_must_check struct op_error *launch(struct opcontrol *c)
{
	struct op_settings *settings = &op_control_next(c)->settings;
	op_auto_close int control_fd = -1;
	pid_t pid;

	OP_TRY(op_control_merge(c, true));
	if (settings->source == OP_SOURCE_MODULE)
		OP_TRY(op_driver_load());
	settings->paused = c->action == OP_ACTION_START_DAEMON;
	OP_TRY(op_daemon_launch(settings, &op_cli_notices, &control_fd, &pid));
	OP_TRY(print_started(settings));
	return c->configures ? op_control_save(c, false) : NULL;
}

static op_must_check struct op_error *do_start(struct opcontrol *c, struct op_client *client)
{
	bool running;

	OP_TRY(op_client_request(client, OP_REQUEST_STATUS, &running));
	op_session_close(&client->idle);
	if (running && c->configures) {
		OP_TRY(op_control_merge(c, false));
		OP_TRY(op_control_save(c, true));
	}
	if (running && c->action == OP_ACTION_START)
		OP_TRY(op_client_request(client, OP_REQUEST_START, &running));
	op_session_close(&client->idle);
	if (!running)
		OP_TRY(launch(c));
	if (c->action == OP_ACTION_START)
		puts("Profiler running.");
	return NULL;
}

static op_must_check struct op_error *do_dump(struct opcontrol *c, struct op_client *client)
{
	op_auto_close int control_fd = -1;
	bool answered;

	OP_TRY(op_client_request(client, OP_REQUEST_DUMP, &answered));
	if (answered)
		return NULL;
	/* As in OProfile, a user who has no daemon of their own dumps the system's. */
	if (geteuid() && !c->args.given[OP_KEY_SESSION_DIR] &&
	    !op_failed(op_connect(OP_SYSTEM_SESSION_DIR, &control_fd)))
		return op_request(control_fd, OP_REQUEST_DUMP, &op_cli_notices, NULL);
	return op_no_daemon(c->session_dir);
}

static op_must_check struct op_error *do_stop(struct opcontrol *c, struct op_client *client)
{
	bool shuts_down = c->action != OP_ACTION_STOP, answered;

	OP_TRY(op_client_request(client, shuts_down ? OP_REQUEST_SHUTDOWN : OP_REQUEST_STOP,
				 &answered));
	if (answered)
		printf("Stopping profiling.\n%s", shuts_down ? "Killing daemon.\n" : "");
	else if (c->action != OP_ACTION_DEINIT)
		fputs("Daemon not running\n", stderr);
	return c->action == OP_ACTION_DEINIT ? op_driver_unload() : NULL;
}

static op_must_check struct op_error *do_reset_or_save(struct opcontrol *c,
						       struct op_client *client)
{
	op_auto_free char *save =
		c->save_name ? op_format(OP_REQUEST_SAVE " %s", c->save_name) : NULL;
	const struct op_session *idle = &client->idle;
	bool answered;

	OP_TRY_ALLOC(save || !c->save_name);
	OP_TRY(op_client_request(client, save ? save : OP_REQUEST_RESET, &answered));
	if (answered) {
		puts("Signalling daemon... done");
		return NULL;
	}
	if (!save)
		return idle->dir < 0 ? NULL : op_session_reset(idle);

	bool empty = idle->dir < 0 || faccessat(idle->samples, OP_CURRENT_NAME, F_OK, 0) < 0;

	if (idle->dir >= 0)
		OP_TRY(op_session_save(idle, c->save_name));
	if (empty)
		op_warnf(&op_cli_notices, ENOENT, NULL, "there is nothing to save in %s",
			 c->session_dir);
	return NULL;
}

/* If the driver is missing or the user is not root, only warn, unless the settings require it. */
static op_must_check struct op_error *do_init(struct opcontrol *c, struct op_client *client)
{
	struct op_error *err = op_driver_load();

	if (!err || op_control_next(c)->settings.source == OP_SOURCE_MODULE ||
	    (err->code != ENOENT && !geteuid()))
		return err;
	op_warn(&op_cli_notices, op_error_with_cure(err, "another source will be used"));
	return NULL;
}

static op_must_check struct op_error *do_status(struct opcontrol *c, struct op_client *client)
{
	op_auto_buffer struct op_buffer target = { 0 };
	op_auto_close int control_fd = -1;
	bool running;

	OP_TRY(op_client_request(client, OP_REQUEST_STATUS, &running));
	/* The daemon of an earlier release does not know this request. */
	if (running && !op_failed(op_connect(c->session_dir, &control_fd)))
		op_ignore_error(op_request(control_fd, OP_REQUEST_TARGET, NULL, &target));
	return op_control_status(c, running ? &client->reply : NULL, &target);
}

static op_must_check struct op_error *list_events(void)
{
	op_auto_free char *ophelp = op_sibling_command("ophelp");

	OP_TRY_ALLOC(ophelp);
	execlp(ophelp, "ophelp", (char *)NULL);
	return op_error_os(errno, "check the installation", "cannot run %s", ophelp);
}

static op_must_check struct op_error *run_action(struct opcontrol *c)
{
	static struct op_error *(*const actions[])(struct opcontrol *, struct op_client *) = {
		[OP_ACTION_NONE] = do_setup,	     [OP_ACTION_START] = do_start,
		[OP_ACTION_START_DAEMON] = do_start, [OP_ACTION_DUMP] = do_dump,
		[OP_ACTION_STOP] = do_stop,	     [OP_ACTION_SHUTDOWN] = do_stop,
		[OP_ACTION_DEINIT] = do_stop,	     [OP_ACTION_RESET] = do_reset_or_save,
		[OP_ACTION_SAVE] = do_reset_or_save, [OP_ACTION_INIT] = do_init,
		[OP_ACTION_STATUS] = do_status,
	};

	if (c->action == OP_ACTION_LIST_EVENTS)
		return list_events();
	OP_TRY(op_control_load(c));

	struct op_client client = OP_CLIENT_INIT(c->session_dir, &op_cli_notices);
	struct op_error *err = actions[c->action](c, &client);

	op_client_deinit(&client);
	return err;
}

int main(int argc, const char **argv)
{
	struct opcontrol control = { 0 };

	op_settings_init(&control.args.settings);

	struct op_error *err = op_control_parse(&control, argc, argv);

	if (!err && control.action != OP_ACTION_DONE)
		err = run_action(&control);
	op_stored_deinit(&control.current);
	op_stored_deinit(&control.pending);
	op_settings_deinit(&control.args.settings);
	free(control.save_name);
	return op_cli_status(err);
}
