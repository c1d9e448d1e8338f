// SPDX-License-Identifier: GPL-2.0-or-later
/* Parses opcontrol's command line. */
#include "libop/base/pid_words.h"
#include "libop/control/session_dir.h"
#include "utils/opcontrol/opcontrol.h"

enum {
	OPT_SETUP = OP_ACTION_DONE + 1,
	OPT_XEN
};

#define ACTION(name, letter, action, help) OP_SWITCH(name, letter, OP_ACTION_##action, help)

static const struct poptOption actions[] = {
	ACTION("start", 's', START, "start the daemon if need be, and start sampling"),
	ACTION("start-daemon", 0, START_DAEMON, "start the daemon with sampling off"),
	ACTION("dump", 'd', DUMP, "wait until all samples so far are in the files"),
	ACTION("stop", 't', STOP, "turn sampling off and dump; the daemon stays"),
	ACTION("shutdown", 'h', SHUTDOWN, "stop, and end the daemon"),
	ACTION("reset", 0, RESET, "delete the current session's samples"),
	OP_ARGUMENT("save", 0, OP_ACTION_SAVE, "NAME",
		    "rename the current session, and go on in a new one"),
	ACTION("init", 0, INIT, "load the driver, if this kernel has it"),
	ACTION("deinit", 0, DEINIT, "shut down, and unload the driver"),
	ACTION("list-events", 'l', LIST_EVENTS, "list the events, as ophelp does"),
	ACTION("status", 0, STATUS, "show the daemon's state and the settings"),
	OP_SWITCH("version", 'v', OP_OPTION_VERSION, "show the version"),
	OP_SWITCH("help", '?', OP_OPTION_HELP, "show this help"),
	POPT_TABLEEND,
};

static const struct op_help command_help = {
	.usage = "[SETTING...] [ACTION]",
	.summary =
		"Control the daemon that profiles the machine, or a process, in the background.\n"
		"Settings are remembered. To profile one command, use operf.\n",
	.examples = "  sudo opcontrol --frequency=97 --retain=7d --max-size=1G --start\n"
		    "  sudo opcontrol --dump && sudo opreport -l since:-5m\n",
	.common = (const char *const[]){ "start", "dump", "stop", "shutdown", "status", "reset",
					 "pid", "frequency", "retain", NULL },
	/* Eclipse's OProfile plug-in looks for the help there. */
	.to_stderr = true,
};

static const char *action_name(enum op_action action)
{
	const struct poptOption *row = actions;

	while (row->val != (int)action)
		row++;
	return row->longName;
}

static op_must_check struct op_error *set_action(poptContext popt, struct opcontrol *c,
						 enum op_action action)
{
	/* --status wins over any other, as in OProfile. */
	if (c->action == OP_ACTION_STATUS)
		return NULL;
	if (c->action && action != OP_ACTION_STATUS)
		return op_error_new(EINVAL, "run opcontrol once for each",
				    "--%s and --%s are two actions", action_name(c->action),
				    action_name(action));
	c->action = action;
	if (action != OP_ACTION_SAVE)
		return NULL;
	c->save_name = poptGetOptArg(popt);
	return op_session_check_name(c->save_name);
}

static op_must_check struct op_error *check_combination(struct opcontrol *c, bool setup)
{
	struct op_record_args *args = &c->args;
	bool starts = c->action == OP_ACTION_START || c->action == OP_ACTION_START_DAEMON;
	bool stores = starts || !c->action;

	c->configures = args->system_wide || (stores && args->given[OP_KEY_SESSION_DIR]);
	for (int key = OP_KEY_SESSION_DIR + 1; key < OP_KEY_COUNT; key++)
		c->configures |= args->given[key] && op_keys[key].rc;
	if (c->action == OP_ACTION_STATUS)
		return NULL;
	if (args->given[OP_KEY_VERBOSE] && !starts)
		return op_usage_error("opcontrol",
				      "--verbose goes only with --start or --start-daemon");
	if (c->configures && !stores)
		return op_error_new(EINVAL, "give them on their own, or with --start",
				    "--%s takes no settings", action_name(c->action));
	if (!c->configures && (setup || !c->action))
		return op_usage_error("opcontrol",
				      setup ? "--setup needs a setting" : "there is nothing to do");
	if (!!args->settings.pids.n + !!args->settings.cgroup + !!args->settings.unit +
		    args->system_wide >
	    1)
		return op_usage_error("opcontrol",
				      "give only one of --pid, --cgroup, --unit and --system-wide");
	return NULL;
}

static op_must_check struct op_error *read_options(poptContext popt, struct opcontrol *c,
						   const struct op_help *help, bool wants_help)
{
	bool setup = false;

	for (int option = wants_help ? OP_OPTION_HELP : 0; option >= 0;) {
		if (op_print_info(popt, option, help)) {
			c->action = OP_ACTION_DONE;
			return NULL;
		}
		if (option == OPT_XEN)
			return op_error_new(ENOTSUP, "run oprof inside the guest",
					    "Xen domains are not supported");
		if (option && option < OPT_SETUP)
			OP_TRY(set_action(popt, c, option));
		setup |= option == OPT_SETUP;
		OP_TRY(op_record_next(popt, &c->args, &option));
	}
	if (poptPeekArg(popt))
		return op_error_new(EINVAL, "to profile a command, use operf",
				    "unexpected argument '%s'", poptPeekArg(popt));
	return check_combination(c, setup);
}

static struct poptOption optional(struct poptOption option)
{
	option.argInfo |= POPT_ARGFLAG_OPTIONAL;
	return option;
}

struct op_error *op_control_parse(struct opcontrol *c, int argc, const char **argv)
{
	const unsigned int hidden = POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN;
	struct poptOption settings[] = {
		OP_SWITCH("setup", 0, OPT_SETUP, "may stand before settings"),
		op_record_option(OP_KEY_PID, 0),
		OP_RECORD_SYSTEM_WIDE(0),
		op_record_option(OP_KEY_EVENTS, 'e'),
		op_record_option(OP_KEY_DEPTH, 'c'),
		OP_RECORD_SEPARATE('p'),
		op_record_option(OP_KEY_IMAGES, 'i'),
		op_record_option(OP_KEY_VMLINUX, 0),
		op_record_option(OP_KEY_SESSION_DIR, 0),
		optional(op_record_option(OP_KEY_VERBOSE, 'V')),
		{ "xen", 0, hidden, NULL, OPT_XEN, NULL, NULL },
		{ "active-domains", 0, hidden, NULL, OPT_XEN, NULL, NULL },
		POPT_TABLEEND,
	};
	const struct poptOption table[] = {
		OP_INCLUDE(actions, "Other actions, one at a time:"),
		OP_INCLUDE(settings, "Other settings, kept in ~/.oprofile/daemonrc:"),
		op_record_options(),
		POPT_TABLEEND,
	};
	op_auto_vec op_argument_vec words = { 0 };
	op_auto_popt poptContext popt = NULL;
	struct op_help help = command_help;

	help.options = table;
	OP_TRY(op_pid_words_parse(argc, argv, table, &words, &popt));
	return read_options(popt, c, &help, argc < 2);
}
