// SPDX-License-Identifier: GPL-2.0-or-later
/* operf: profiles a command, a process or the system, with a daemon just for that run. */
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/stat.h>

#include "libop/base/clock.h"
#include "libop/base/pid_words.h"
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/control/client.h"
#include "libop/control/launch.h"
#include "libop/control/packet.h"
#include "libop/control/protocol.h"
#include "libop/control/session_dir.h"
#include "libop/event/few_samples.h"
#include "libop/settings/events.h"
#include "libop/settings/paths.h"
#include "libop/settings/validate.h"
#include "utils/common/record_args.h"

enum {
	OPT_IGNORED = 1,
	OPT_APPEND,
	OPT_DURATION
};

#define COMMAND_TEXT_MAX 4096
#define DURATION_MAX_MS (3650ULL * 86400 * 1000)

struct operf {
	struct op_record_args args;
	const char **command;
	bool profiles_command; /* else a command only says how long to record the target */
	uint64_t duration_ms; /* 0 for no limit */
	bool done;
};

static const struct op_help command_help = {
	.usage = "[OPTION...] COMMAND...\n"
		 "  or:  operf [OPTION...] TARGET [COMMAND...]",
	.summary = "Record a profile, with call stacks, in ./oprofile_data for opreport to read.\n"
		   "A TARGET is --pid, --unit, --cgroup or --system-wide. It is recorded until\n"
		   "Ctrl-C, for --duration, or while a COMMAND such as 'sleep 10' runs.\n",
	.examples = "  operf ./program && opreport -l             # its hottest functions\n"
		    "  operf --pid $(pidof nginx) --duration=10s  # a running server\n",
	.common = (const char *const[]){ "pid", "unit", "system-wide", "duration", "frequency",
					 "off-cpu", "session-dir", NULL },
};

static op_must_check struct op_error *read_duration(poptContext popt, uint64_t *ms)
{
	op_auto_free char *text = poptGetOptArg(popt);

	if (!op_parse_duration(text, 1000, ms) || !*ms || *ms > DURATION_MAX_MS)
		return op_error_new(EINVAL, "give a time such as 500ms, 10s or 2h",
				    "--duration: bad value '%.200s'", text);
	return NULL;
}

static op_must_check struct op_error *
read_options(poptContext popt, const struct poptOption *options, struct operf *o)
{
	struct op_help help = command_help;

	help.options = options;
	for (int option; !o->done;) {
		OP_TRY(op_record_next(popt, &o->args, &option));
		if (option < 0)
			break;
		if (option == OPT_APPEND)
			o->args.settings.rotate = false;
		if (option == OPT_DURATION)
			OP_TRY(read_duration(popt, &o->duration_ms));
		o->done = op_print_info(popt, option, &help);
	}
	o->command = poptGetArgs(popt);
	return NULL;
}

/* Arguments can hold secrets. This one holds none, and the reports' advice on Java depends on it. */
static void describe_command(struct op_buffer *text, const char **command, bool with_arguments)
{
	static const char java_flag[] = "-XX:+PreserveFramePointer";

	for (const char **word = command; word && *word && text->size < COMMAND_TEXT_MAX; word++) {
		if (with_arguments || word == command)
			op_put_format(text, "%s%.*s", text->size ? " " : "", COMMAND_TEXT_MAX,
				      *word);
		else if (strstr(*word, java_flag))
			op_put_format(text, " %s", java_flag);
	}
}

static op_must_check struct op_error *complete_settings(struct operf *o)
{
	struct op_settings *s = &o->args.settings;
	op_auto_buffer struct op_buffer text = { 0 };
	int targets = !!s->pids.n + !!s->cgroup + !!s->unit + o->args.system_wide;

	if (targets > 1 || (!targets && !o->command))
		return op_usage_error(
			"operf",
			"give a command, or exactly one of --pid, --cgroup, --unit and --system-wide");
	o->profiles_command = !targets;
	if (!s->session_dir)
		OP_TRY(op_key_set(s, OP_KEY_SESSION_DIR, OP_OPERF_SESSION_DIR));
	describe_command(&text, o->command, s->command_lines);
	OP_TRY(op_buffer_error(&text));
	if (o->profiles_command && text.size)
		OP_TRY(op_key_set(s, OP_KEY_COMMAND, text.data));
	return op_settings_validate(s, &op_cli_notices);
}

static void put_next_step(struct op_buffer *to, const struct operf *o, bool sampled)
{
	const struct op_settings *s = &o->args.settings;
	uint64_t sudo_uid;

	/* The session is root's, so the user who ran sudo needs it again to read the session. */
	if (!geteuid() && op_parse_u64(getenv("SUDO_UID") ?: "", 10, &sudo_uid) && sudo_uid)
		op_put_text(to, "sudo ");
	op_put_text(to, s->probes.n ? "opreport --probes" :
			sampled	    ? "opreport -l" :
				      "opreport -l event:OFF_CPU");
	/* The columns of a table can differ in only one way. */
	if (!s->probes.n && s->events.n > 1 && s->separate & (OP_SEPARATE_THREAD | OP_SEPARATE_CPU))
		op_put_text(to, " --merge=tgid,cpu");
	else if (!s->probes.n && s->separate & OP_SEPARATE_THREAD && s->separate & OP_SEPARATE_CPU)
		op_put_text(to, " --merge=cpu");
	if (s->session) {
		op_auto_buffer struct op_buffer name = { 0 };

		for (const char *c = s->session; *c; c++)
			op_put_format(&name, *c == ',' ? "\\%c" : "%c", *c);
		op_put_text(to, " session:");
		op_put_shell_word(to, op_buffer_text(&name));
	}
	if (o->args.given[OP_KEY_SESSION_DIR]) {
		op_auto_buffer struct op_buffer dir = { 0 };

		op_put_printable(&dir, s->session_dir, NULL);
		op_put_text(to, " --session-dir=");
		op_put_shell_word(to, op_buffer_text(&dir));
	}
}

static const char *no_samples_cure(const struct op_settings *settings, uint64_t lost)
{
	struct op_event events[OP_EVENTS_MAX];
	uint32_t n;

	if (lost || op_failed(op_events_resolve(settings, events, &n, NULL)))
		return "'opreport --stats' says why";
	if (settings->images.n)
		return "check that --image names code that ran";
	return op_few_samples_cure(events, n, false);
}

static void summarise(const struct operf *o, const struct op_buffer *reply)
{
	uint64_t samples = op_reply_number(reply, "samples"), lost = op_reply_number(reply, "lost");
	uint64_t complete = op_reply_number(reply, "stacks_complete");
	uint64_t stacks = complete + op_reply_number(reply, "stacks_truncated");
	const char *unsampled = op_reply_value(reply, "unsampled");
	op_auto_buffer struct op_buffer line = { 0 };

	op_put_format(&line, "%" PRIu64 " sample%s", samples, samples == 1 ? "" : "s");
	if (stacks && o->args.settings.depth) {
		/* Round down, so that 100% is printed only if every stack is complete. */
		uint64_t tenths = 1000 * complete / stacks;

		op_put_format(&line, ", %.1f%% with complete stacks", (double)tenths / 10);
	}
	op_put_format(&line, ", %" PRIu64 " lost; ", lost);
	op_put_format(&line, "%.*s", (int)strcspn(unsampled, "\n"), unsampled);
	if (samples || o->args.settings.probes.n || o->args.settings.off_cpu) {
		op_put_text(&line, *unsampled ? "; next: " : "next: ");
		put_next_step(&line, o, samples);
	} else if (!*unsampled) {
		op_put_text(&line, no_samples_cure(&o->args.settings, lost));
		if (!o->profiles_command && !lost)
			op_put_text(&line,
				    "; if the target is idle, --off-cpu shows where it waits");
	}
	fprintf(stderr, "Profiling done.\noperf: %s\n", op_buffer_text(&line));
}

static op_must_check struct op_error *wait_for_end(const struct operf *o, struct op_target *target,
						   int control_fd)
{
	/* A profiled command runs to its end even if the daemon has gone. */
	const struct pollfd hangup = { .fd = o->profiles_command ? -1 : control_fd,
				       .events = POLLRDHUP };
	uint64_t deadline = op_clock_ns(CLOCK_MONOTONIC) + o->duration_ms * OP_NS_PER_MS;

	if (!o->profiles_command)
		OP_TRY(op_target_watch(target, &o->args.settings.pids));
	if (!o->command && !o->duration_ms)
		fprintf(stderr, "operf: Press Ctrl-C or 'kill -SIGINT %d' to stop profiling\n",
			getpid());
	fputs("operf: Profiler started\n", stderr);
	OP_TRY(op_target_release(target));
	OP_TRY(op_target_wait(target, &hangup, 1, o->duration_ms ? deadline : 0));
	if (!target->running)
		return NULL;
	if (target->ended || !o->duration_ms || op_clock_ns(CLOCK_MONOTONIC) < deadline)
		op_warnf(&op_cli_notices, ESRCH, NULL, "the %s has ended, so %s gets SIGTERM",
			 target->ended ? "target" : "daemon", target->argv[0]);
	/* The daemon stays, since a runtime may write its perf map as it exits. */
	op_ignore_error(op_request(control_fd, OP_REQUEST_STOP, NULL, NULL));
	op_target_terminate(target);
	return NULL;
}

/* Removes a session directory that holds nothing but the log of a daemon that did not start. */
static op_must_check struct op_error *remove_unused_dir(const char *path)
{
	op_cleanup(op_session_close) struct op_session session = OP_SESSION_INIT;

	OP_TRY(op_session_open(&session, path, false));
	/* Another operf may have started there meanwhile. */
	OP_TRY(op_session_lock(&session, NULL));
	unlinkat(session.samples, OP_OPERF_LOG_NAME, 0);
	unlinkat(session.dir, OP_SAMPLES_NAME, AT_REMOVEDIR);
	op_session_unlock(&session);
	rmdir(path);
	return NULL;
}

/* Gives the refusal of another user's directory a cure that suits a user of sudo. */
static op_must_check struct op_error *check_foreign_dir(const char *path)
{
	op_cleanup(op_session_close) struct op_session session = OP_SESSION_INIT;

	return op_error_with_cure(
		op_session_open(&session, path, false),
		"each user, root too, needs a directory of their own: give --session-dir=DIR, or remove this one");
}

/*
 * A user who is denied is told to run as root, and root refuses another user's directory. So a run
 * that the daemon refuses leaves no new ./oprofile_data behind.
 */
static op_must_check struct op_error *start_daemon(const struct operf *o, int *control_fd,
						   pid_t *daemon)
{
	const struct op_settings *s = &o->args.settings;
	bool is_default = !o->args.given[OP_KEY_SESSION_DIR];
	struct stat dir;
	bool existed = !lstat(s->session_dir, &dir);

	if (is_default && existed && S_ISDIR(dir.st_mode) && dir.st_uid != geteuid())
		OP_TRY(check_foreign_dir(s->session_dir));

	struct op_error *err = op_daemon_launch(s, &op_cli_notices, control_fd, daemon);

	if (err && err->code == EREMOTE && is_default && !existed)
		op_ignore_error(remove_unused_dir(s->session_dir));
	return err;
}

static op_must_check struct op_error *record(struct operf *o, struct op_target *target)
{
	struct op_settings *s = &o->args.settings;
	op_auto_buffer struct op_buffer reply = { 0 };
	op_auto_close int control_fd = -1;
	pid_t daemon;

	OP_TRY(op_target_init(target, o->command));
	if (o->profiles_command)
		OP_TRY(op_target_fork(target) ?: op_record_command(s, target));
	OP_TRY(start_daemon(o, &control_fd, &daemon));

	struct op_error *err = wait_for_end(o, target, control_fd);
	struct op_error *shutdown_err =
		op_request(control_fd, OP_REQUEST_SHUTDOWN, &op_cli_notices, &reply);

	op_closep(&control_fd);
	op_daemon_reap(daemon);
	OP_TRY(op_error_first(err,
			      op_error_wrap(shutdown_err, "the profile in %s may be incomplete",
					    s->session_dir)));
	summarise(o, &reply);
	return NULL;
}

static struct poptOption renamed(struct poptOption option, const char *name, unsigned int kind)
{
	option.longName = name;
	option.argInfo = kind;
	return option;
}

int main(int argc, const char **argv)
{
	const struct poptOption table[] = {
		op_record_option(OP_KEY_PID, 'p'),
		OP_RECORD_SYSTEM_WIDE('s'),
		renamed(op_record_option(OP_KEY_EVENTS, 'e'), "events", POPT_ARG_STRING),
		renamed(op_record_option(OP_KEY_EVENTS, 0), "event",
			POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN),
		OP_SWITCH("callgraph", 'g', OPT_IGNORED,
			  "record stacks (the default); with =N, at most N frames of each (1024)"),
		op_record_option(OP_KEY_SEPARATE_THREAD, 't'),
		op_record_option(OP_KEY_SEPARATE_CPU, 'c'),
		OP_RECORD_SEPARATE(0),
		op_record_option(OP_KEY_IMAGES, 0),
		op_record_option(OP_KEY_VMLINUX, 'k'),
		op_record_option(OP_KEY_SESSION_DIR, 'd'),
		op_record_option(OP_KEY_SESSION, 0),
		OP_ARGUMENT("duration", 0, OPT_DURATION, "TIME",
			    "record for this long, such as 10s; a command then gets SIGTERM"),
		OP_SWITCH("append", 'a', OPT_APPEND,
			  "add to the last profile, instead of renaming it 'previous'"),
		OP_SWITCH("lazy-conversion", 'l', OPT_IGNORED,
			  "no effect: stacks are unwound at once"),
		op_record_option(OP_KEY_VERBOSE, 'V'),
		OP_SWITCH("version", 'v', OP_OPTION_VERSION, "show the version"),
		OP_SWITCH("help", 'h', OP_OPTION_HELP, "show this help"),
		OP_SWITCH("usage", 'u', OP_OPTION_USAGE, "show a brief usage message"),
		op_record_options(),
		POPT_TABLEEND,
	};
	op_auto_vec op_argument_vec words = { 0 };
	op_auto_popt poptContext popt = NULL;
	struct op_target target = OP_TARGET_INIT;
	struct operf o = { 0 };

	op_settings_init(&o.args.settings);
	o.args.settings.separate = OP_SEPARATE_LIB | OP_SEPARATE_KERNEL;
	o.args.settings.transient = o.args.settings.rotate = true;

	struct op_error *err = op_pid_words_parse(argc, argv, table, &words, &popt) ?:
				       read_options(popt, table, &o);

	if (!err && !o.done)
		err = complete_settings(&o);
	if (!err && !o.done)
		err = record(&o, &target);
	op_settings_deinit(&o.args.settings);
	return op_target_finish(&target, err);
}
