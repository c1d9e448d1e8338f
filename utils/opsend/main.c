// SPDX-License-Identifier: GPL-2.0-or-later
/* opsend: sends a session to a fleet's server, and makes and trims that server's tables. */
#include <inttypes.h>

#include "libop/base/clock.h"
#include "libop/base/search.h"
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/control/protocol.h"
#include "libop/legacy/session.h"
#include "libop/query/sessions.h"
#include "libop/settings/paths.h"
#include "utils/common/cli.h"
#include "utils/opsend/follow.h"

#define DEFAULT_INTERVAL_MS 30000

struct opsend {
	char *to, *session_dir, *session, *host, *state_dir, *interval, *cluster, *expire;
	char **labels;
	int once, init, command_lines, verbose;
	bool done; /* the help or the version was printed */
	struct op_fleet_access access;
	const char *url;
};

static const struct op_help command_help = {
	.usage = "--to=URL [OPTION...]",
	.summary =
		"Send this host's profiles to ClickHouse, where 'opreport --fleet' reads them.\n",
	.examples = "  opsend --to=http://localhost:8123 --init        # make the tables, once\n"
		    "  opsend --to=http://localhost:8123 --label=v=42  # send until stopped\n",
	.common = (const char *const[]){ "to", "password-file", "init", "once", "label", "host",
					 "session-dir", NULL },
};

static void opsend_deinit(struct opsend *c)
{
	char *const strings[] = { c->to,	c->session_dir, c->session, c->host,
				  c->state_dir, c->interval,	c->cluster, c->expire };

	for (size_t i = 0; i < OP_ARRAY_SIZE(strings); i++)
		free(strings[i]);
	for (char **label = c->labels; label && *label; label++)
		free(*label);
	free(c->labels);
	op_fleet_access_deinit(&c->access);
}

static op_must_check struct op_error *parse(struct opsend *c, int argc, const char **argv)
{
	struct poptOption sending[] = {
		OP_VALUE("session-dir", 0, c->session_dir, "DIR", "where the session is"),
		OP_VALUE("session", 0, c->session, "NAME",
			 "send this saved session instead of 'current'"),
		OP_FLAG("once", 0, c->once, "send what is there, and exit"),
		OP_VALUE("host", 0, c->host, "NAME", "the host's name in the fleet"),
		OP_LIST("label", 0, c->labels, "KEY=VALUE", "add a label, such as version=42"),
		OP_FLAG("command-lines", 0, c->command_lines,
			"send the recorded command lines too"),
		OP_VALUE("interval", 0, c->interval, "DURATION", "how often to send (30s)"),
		OP_VALUE("state-dir", 0, c->state_dir, "DIR", "where to note what was sent"),
		OP_FLAG("verbose", 'V', c->verbose, "say what was sent"),
		POPT_TABLEEND
	};
	struct poptOption managing[] = { OP_FLAG("init", 0, c->init, "make the tables"),
					 OP_VALUE("cluster", 0, c->cluster, "NAME",
						  "with --init, on every server of this cluster"),
					 OP_VALUE("expire", 0, c->expire, "AGE",
						  "drop the days older than this, such as 30d"),
					 POPT_TABLEEND };
	const struct poptOption options[] = {
		OP_VALUE("to", 0, c->to, "URL", "ClickHouse, as https://USER@HOST:8443"),
		OP_VALUE("password-file", 0, c->access.password_file, "FILE",
			 "read that user's password from FILE"),
		OP_VALUE("ca-file", 0, c->access.ca_file, "FILE", "the certificates to trust"),
		OP_SWITCH("version", 'v', OP_OPTION_VERSION, "show the version"),
		OP_HELP_OPTIONS,
		OP_INCLUDE(sending, "To send a session:"),
		OP_INCLUDE(managing, "To look after the tables:"),
		POPT_TABLEEND
	};
	op_auto_popt poptContext popt = poptGetContext(NULL, argc, argv, options, 0);
	struct op_help help = command_help;

	OP_TRY_ALLOC(popt);
	help.options = options;

	int result = poptGetNextOpt(popt);

	c->done = op_print_info(popt, result, &help);
	if (c->done)
		return NULL;
	/* Unlike other commands, this one does not repeat a word that may hold a password. */
	if (result != -1)
		return op_usage_error("opsend", "%.*s: %s",
				      (int)strcspn(poptBadOption(popt, 0), "="),
				      poptBadOption(popt, 0), poptStrerror(result));
	if (poptPeekArg(popt))
		return op_usage_error("opsend", "it takes only options, and the URL goes in --to");
	return NULL;
}

static op_must_check struct op_error *check_options(const struct opsend *c)
{
	const char *const values[] = { c->session_dir, c->session, c->host, c->state_dir,
				       c->cluster };
	bool sends = c->session_dir || c->session || c->once || c->host || c->labels ||
		     c->command_lines || c->interval || c->state_dir || c->verbose;

	if (!c->url || !*c->url)
		return op_usage_error("opsend", "--to=URL or " OP_FLEET_VARIABLE " is needed");
	for (size_t i = 0; i < OP_ARRAY_SIZE(values); i++)
		if (values[i] && !*values[i])
			return op_usage_error("opsend", "a name or a directory is empty");
	if (sends + c->init + !!c->expire > 1)
		return op_usage_error("opsend",
				      "--init, --expire and the options that send do not mix");
	if (c->cluster && !c->init)
		return op_usage_error("opsend", "--cluster goes only with --init");
	if (c->once && c->interval)
		return op_usage_error("opsend", "--interval cannot go with --once");
	if (c->session && strchr(c->session, '/'))
		return op_usage_error("opsend", "--session takes a name, and --session-dir a path");
	return op_fleet_check_url(c->url);
}

static op_must_check struct op_error *parse_duration(const char *option, const char *text,
						     uint64_t *ms)
{
	if (op_parse_duration(text, 0, ms) && *ms && *ms < INT64_MAX / OP_NS_PER_MS)
		return NULL;
	return op_error_new(EINVAL, "give a duration with its unit, such as 30s or 30d",
			    "%s: bad value '%s'", option, text);
}

static op_must_check struct op_error *manage(const struct opsend *c)
{
	op_cleanup(op_fleet_close) struct op_fleet_client client = { 0 };
	uint64_t now = op_clock_ns(CLOCK_REALTIME), ms = 0;
	size_t n_days;

	if (c->expire)
		OP_TRY(parse_duration("--expire", c->expire, &ms));
	OP_TRY(op_fleet_open(&client, c->url, &c->access));
	if (c->init) {
		OP_TRY(op_fleet_init(&client, c->cluster));
		printf("The tables of the database %s are ready, in version %d.\n", client.database,
		       OP_FLEET_VERSION);
		return NULL;
	}
	OP_TRY(op_fleet_expire(&client, now - op_min(now, ms * OP_NS_PER_MS), &n_days));
	printf("Dropped %zu day%s.\n", n_days, n_days == 1 ? "" : "s");
	return NULL;
}

OP_DEFINE_ORDER(compare_labels, char *, strcmp(*a, *b))

/* Sorts the labels, so that their order makes no difference to the fleet. */
static op_must_check struct op_error *check_labels(char **labels, size_t *n)
{
	while (labels && labels[*n])
		++*n;
	if (*n)
		qsort(labels, *n, sizeof(*labels), compare_labels);
	for (size_t i = 0; i < *n; i++) {
		size_t size = strcspn(labels[i], "=");

		if (!size || !labels[i][size])
			return op_error_new(EINVAL, "write it as KEY=VALUE",
					    "--label: bad value '%s'", labels[i]);
		if (i && !strncmp(labels[i - 1], labels[i], size + 1))
			return op_error_new(EINVAL, "give each key one value",
					    "--label: '%.*s' is given twice", (int)size, labels[i]);
	}
	return NULL;
}

static op_must_check struct op_error *send_session(struct opsend *c)
{
	op_auto_free char *dir = NULL, *samples = NULL;
	op_cleanup(op_sender_destroyp) struct op_sender *sender = NULL;
	uint64_t interval_ms = DEFAULT_INTERVAL_MS;
	size_t n_labels = 0;

	if (c->interval)
		OP_TRY(parse_duration("--interval", c->interval, &interval_ms));
	OP_TRY(check_labels(c->labels, &n_labels));
	if (!c->state_dir)
		OP_TRY(op_state_path("oprof-send", &c->state_dir));
	OP_TRY_ALLOC(c->session_dir = c->session_dir ?: op_session_dir_to_read());
	OP_TRY(op_absolute_path(c->session_dir, &dir));
	OP_TRY_ALLOC(samples = op_format("%s/" OP_SAMPLES_NAME, dir));

	const struct op_sender_options options = {
		.url = c->url,
		.access = &c->access,
		.samples = samples,
		.state_dir = c->state_dir,
		.identity = { .host = c->host,
			      .session = c->session ?: OP_CURRENT_NAME,
			      .labels = (const char *const *)c->labels,
			      .n_labels = n_labels,
			      .command_lines = c->command_lines },
		.notices = &op_cli_notices,
	};
	op_auto_free char *session = op_format("%s/%s", samples, options.identity.session);

	if (session && op_legacy_reader.recognise(session))
		op_warnf(&op_cli_notices, ENOTSUP, "record again with operf or opcontrol",
			 "the samples that OProfile recorded in %s have no times, and are not sent",
			 session);
	OP_TRY(op_sender_create(&options, &sender));
	return c->once ? op_send_once(sender, c->verbose) :
			 op_follow(sender, interval_ms, c->verbose);
}

static op_must_check struct op_error *run(int argc, const char **argv)
{
	op_cleanup(opsend_deinit) struct opsend c = { 0 };

	OP_TRY(parse(&c, argc, argv));
	if (c.done)
		return NULL;
	c.url = c.to ?: getenv(OP_FLEET_VARIABLE);
	OP_TRY(check_options(&c));
	OP_TRY(op_fleet_access_complete(&c.access));
	return c.init || c.expire ? manage(&c) : send_session(&c);
}

int main(int argc, const char **argv)
{
	return op_cli_status(run(argc, argv));
}
