// SPDX-License-Identifier: GPL-2.0-or-later
/* optop: shows what is hot right now. It follows the running daemon, or starts one of its own. */
#include <fcntl.h>
#include <signal.h>
#include <string.h>

#include "libop/base/file.h"
#include "libop/base/pid_words.h"
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/control/client.h"
#include "libop/control/launch.h"
#include "libop/control/packet.h"
#include "libop/settings/stored.h"
#include "libop/settings/validate.h"
#include "utils/common/record_args.h"
#include "utils/optop/top.h"

enum {
	DELAY_MS = 1000,
	WINDOW_MS = 5000,
	DURATION_MAX_MS = 86400000
};

struct optop {
	struct op_top top;
	struct op_settings settings; /* for the daemon that optop starts, if it does */
	pid_t daemon;
	char *session_dir, *frequency, *event, *delay, *window, *updates, *filter;
	int system_wide, no_runtimes, native, batch;
	bool done; /* the help or the version was printed */
	const char **argv;
};

static const struct op_help command_help = {
	.usage = "[OPTION...] [COMMAND...]",
	.summary = "Show the hottest programs and functions of the last few seconds, as top does.\n"
		   "Without a COMMAND, --pid or --system-wide, it follows the running daemon.\n",
	.examples = "  sudo optop --system-wide    # everything; q quits\n"
		    "  optop --pid $(pidof nginx)  # one server\n",
};

static void optop_deinit(struct optop *c)
{
	char *strings[] = { c->session_dir, c->frequency, c->event, c->delay,
			    c->window,	    c->updates,	  c->filter };

	op_top_deinit(&c->top);
	if (c->daemon)
		op_daemon_reap(c->daemon);
	if (c->settings.transient)
		op_ignore_error(op_remove_tree(AT_FDCWD, c->settings.session_dir));
	op_settings_deinit(&c->settings);
	for (size_t i = 0; i < OP_ARRAY_SIZE(strings); i++)
		free(strings[i]);
}

static op_must_check struct op_error *parse_duration(const char *option, const char *text,
						     uint64_t *ms)
{
	if (text && (!op_parse_duration(text, 1000, ms) || !*ms || *ms > DURATION_MAX_MS))
		return op_error_new(EINVAL, "give a duration such as 500ms or 10s",
				    "%s: bad value '%s'", option, text);
	return NULL;
}

static op_must_check struct op_error *apply_options(struct optop *c)
{
	struct op_top *top = &c->top;
	int targets = !!c->argv + !!c->settings.pids.n + c->system_wide;

	if (targets + !!c->session_dir > 1)
		return op_usage_error(
			"optop",
			"give at most one of a command, --pid, --system-wide and --session-dir");
	if (!targets && (c->frequency || c->event))
		return op_error_new(EINVAL, "add a command, --pid or --system-wide",
				    "the running daemon's events are opcontrol's to set");
	if (!targets && c->no_runtimes)
		return op_error_new(
			EINVAL, "add a command, --pid or --system-wide",
			"--no-runtimes: what the running daemon reads is opcontrol's to set");
	if (c->updates && (!op_parse_u64(c->updates, 10, &top->updates) || !top->updates))
		return op_error_new(EINVAL, "give a number from 1", "--iterations: bad value '%s'",
				    c->updates);
	snprintf(top->filter, sizeof(top->filter), "%s", c->filter ?: "");
	OP_TRY(parse_duration("--delay", c->delay, &top->delay_ms));
	OP_TRY(parse_duration("--window", c->window, &top->window_ms));
	top->window_ms = (top->window_ms + 999) / 1000 * 1000;
	return NULL;
}

/*
 * While the screen is in use, the command must not write to the terminal or read from it, so it is
 * forked with /dev/null in place of each standard descriptor that is a terminal.
 */
static op_must_check struct op_error *fork_target(struct optop *c, bool on_screen)
{
	op_auto_close int null = on_screen ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
	int saved[STDERR_FILENO + 1];

	for (int fd = 0; null >= 0 && fd <= STDERR_FILENO; fd++) {
		saved[fd] = isatty(fd) ? fcntl(fd, F_DUPFD_CLOEXEC, 3) : -1;
		if (saved[fd] >= 0)
			dup2(null, fd);
	}

	struct op_error *err = op_target_init(&c->top.target, c->argv);

	if (!err && c->argv)
		err = op_target_fork(&c->top.target);

	for (int fd = 0; null >= 0 && fd <= STDERR_FILENO; fd++) {
		if (saved[fd] >= 0)
			dup2(saved[fd], fd);
		op_closep(&saved[fd]);
	}
	return err;
}

static op_must_check struct op_error *start_daemon(struct optop *c)
{
	struct op_settings *s = &c->settings;
	struct op_top *top = &c->top;

	OP_TRY(c->frequency ? op_key_set(s, OP_KEY_FREQUENCY, c->frequency) : NULL);
	OP_TRY(c->event ? op_key_set(s, OP_KEY_EVENTS, c->event) : NULL);
	s->session_dir = op_format("%s/optop.XXXXXX", getenv("TMPDIR") ?: "/tmp");
	if (!s->session_dir || !mkdtemp(s->session_dir))
		return op_error_os(errno, "set TMPDIR", "cannot make a temporary directory");
	s->runtimes = !c->no_runtimes;
	s->transient = true;
	s->retain_s = top->window_ms / 1000 + 240;
	OP_TRY(op_settings_validate(s, &op_cli_notices));
	if (c->argv)
		OP_TRY(op_record_command(s, &top->target));
	else
		OP_TRY(op_target_watch(&top->target, &s->pids));
	top->args.query.session_dir = strdup(s->session_dir);
	OP_TRY(op_daemon_launch(s, &op_cli_notices, &top->control_fd, &c->daemon));
	return op_target_release(&top->target);
}

static op_must_check struct op_error *follow_daemon(struct optop *c)
{
	char **dir = &c->top.args.query.session_dir;

	*dir = op_take(c->session_dir);
	if (!*dir) {
		op_cleanup(op_stored_deinit) struct op_stored stored = { 0 };

		OP_TRY(op_stored_load(&stored, OP_STORED_CURRENT, &op_cli_notices));
		*dir = op_take(stored.settings.session_dir);
	}

	struct op_error *err = op_connect(*dir, &c->top.control_fd);

	if (!err || err->code != ESRCH)
		return err;

	op_auto_free char *cure =
		op_format("give a command, --pid or --system-wide, or %s", err->cure);

	return op_error_with_cure(err, cure);
}

static op_must_check struct op_error *watch(struct optop *c)
{
	struct op_top *top = &c->top;
	bool on_screen = !c->batch && isatty(STDIN_FILENO) && isatty(STDOUT_FILENO);

	OP_TRY(apply_options(c));
	top->args.query.want =
		OP_WANT_STACKS | OP_WANT_EVENT_COLUMNS | OP_WANT_EMPTY | OP_WANT_OWN_UNITS;
	top->args.query.native = c->native;
	top->args.query.merge = OP_MERGE_ALL;
	OP_TRY(fork_target(c, on_screen));
	OP_TRY(c->argv || c->settings.pids.n || c->system_wide ? start_daemon(c) :
								 follow_daemon(c));

	struct op_error *err = on_screen ? op_top_screen(top) : op_top_print(top);

	/* The command was started only to be watched, so it ends when optop does. */
	op_target_terminate(&top->target);
	return err;
}

static op_must_check struct op_error *read_options(struct optop *c, poptContext popt,
						   const struct poptOption *options)
{
	struct op_help help = command_help;
	int option;

	help.options = options;
	while ((option = poptGetNextOpt(popt)) == 'p') {
		op_auto_free char *pids = poptGetOptArg(popt);

		OP_TRY(op_error_wrap(op_key_set(&c->settings, OP_KEY_PID, pids), "--pid"));
	}
	c->argv = poptGetArgs(popt);
	c->done = op_print_info(popt, option, &help);
	return option == -1 || c->done ? NULL : op_cli_bad_option(popt, option);
}

int main(int argc, const char **argv)
{
	struct optop c = { .top = { .target = OP_TARGET_INIT,
				    .control_fd = -1,
				    .delay_ms = DELAY_MS,
				    .window_ms = WINDOW_MS } };
	const struct poptOption options[] = {
		OP_ARGUMENT("pid", 'p', 'p', "PIDS", op_keys[OP_KEY_PID].help),
		OP_FLAG("system-wide", 's', c.system_wide, "profile everything; needs root"),
		OP_VALUE("session-dir", 0, c.session_dir, "DIR",
			 "follow the daemon that records in DIR"),
		OP_VALUE("frequency", 0, c.frequency, "HZ", "samples a second (997)"),
		OP_VALUE("event", 'e', c.event, "SPEC", "what to sample, as for operf"),
		OP_FLAG("no-runtimes", 0, c.no_runtimes, "read no language runtime, as for operf"),
		OP_FLAG("native", 0, c.native, "show the interpreter's frames, not the script's"),
		OP_VALUE("delay", 'd', c.delay, "DURATION", "the time between updates (1s)"),
		OP_VALUE("window", 'w', c.window, "DURATION",
			 "how far back each update looks (5s)"),
		OP_VALUE("iterations", 'n', c.updates, "N", "end after N updates"),
		OP_VALUE("filter", 0, c.filter, "TEXT", "show only rows that contain TEXT"),
		OP_FLAG("batch", 'b', c.batch, "print plain text, as into a pipe"),
		OP_SWITCH("version", 'v', OP_OPTION_VERSION, "show the version"),
		OP_HELP_OPTIONS,
		POPT_TABLEEND
	};
	op_auto_vec op_argument_vec words = { 0 };
	op_auto_popt poptContext popt = NULL;

	op_settings_init(&c.settings);

	struct op_error *err = op_pid_words_parse(argc, argv, options, &words, &popt) ?:
				       read_options(&c, popt, options);

	if (!err && !c.done)
		err = watch(&c);
	optop_deinit(&c);
	return op_target_finish(&c.top.target, err);
}
