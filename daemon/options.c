// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/options.h"

#include <fcntl.h>
#include <limits.h>

#include "libop/base/command_line.h"
#include "libop/base/pid_words.h"
#include "libop/base/proc_mem.h"
#include "libop/base/text.h"
#include "libop/settings/validate.h"

#define SOURCE_VARIABLE "OPROF_SOURCE"

/* popt returns key + 1 for an option from op_keys[], and these values for the others. */
enum {
	OPT_EVENTS = OP_KEY_COUNT + 1,
	OPT_DEFAULT_EVENT,
	OPT_NO_VMLINUX,
	OPT_NO_RUNTIMES,
	OPT_READY_FD,
	OPT_MEMORY_FD,
	OPT_UNSUPPORTED,
	OPT_VERSION,
	OPT_HELP
};

#define UNSUPPORTED(name, letter) \
	{ name, letter, POPT_ARG_STRING | POPT_ARGFLAG_DOC_HIDDEN, NULL, OPT_UNSUPPORTED, 0, 0 }

static const struct poptOption own_options[] = {
	OP_ARGUMENT("events", 'e', OPT_EVENTS, "LIST",
		    "events as NAME:CODE:COUNTER:COUNT:MASK:KERNEL:USER or as for --event"),
	OP_ARGUMENT("default-event", 0, OPT_DEFAULT_EVENT, "SPEC",
		    "sample on this event if no other is given"),
	OP_SWITCH("no-vmlinux", 0, OPT_NO_VMLINUX, "use no kernel file (the default)"),
	OP_SWITCH("no-runtimes", 0, OPT_NO_RUNTIMES, "the same as --runtimes=0"),
	OP_ARGUMENT("ready-fd", 0, OPT_READY_FD, "FD",
		    "stay in the foreground, and report on this socket"),
	OP_ARGUMENT("memory-fd", 0, OPT_MEMORY_FD, "FD",
		    "ask on this socket for the memory of processes that it may not open"),
	UNSUPPORTED("xen-image", 0),
	UNSUPPORTED("xen-range", 0),
	UNSUPPORTED("ext-feature", 'x'),
	OP_SWITCH("version", 'v', OPT_VERSION, "show the version"),
	OP_SWITCH("help", '?', OPT_HELP, "show this help"),
	POPT_TABLEEND,
};

static void fill_table(struct poptOption *table)
{
	static const char letters[OP_KEY_COUNT] = {
		[OP_KEY_VMLINUX] = 'k',
		[OP_KEY_KERNEL_RANGE] = 'r',
		[OP_KEY_VERBOSE] = 'V',
	};

	for (int key = 0; key < OP_KEY_COUNT; key++) {
		const struct op_key_info *k = &op_keys[key];
		bool optional = !k->argument || key == OP_KEY_VERBOSE;

		table[key] = (struct poptOption){
			.longName = k->option,
			.shortName = letters[key],
			.argInfo = POPT_ARG_STRING | (optional ? POPT_ARGFLAG_OPTIONAL : 0),
			.val = key + 1,
			.descrip = k->help,
			.argDescrip = k->argument ? k->argument : "0|1",
		};
	}
	memcpy(table + OP_KEY_COUNT, own_options, sizeof(own_options));
}

/*
 * OProfile's seven-field form has an event code and a counter number after the name. The name
 * determines both, so those two fields are cut out.
 */
static op_must_check struct op_error *add_events(struct op_settings *settings, char *list)
{
	for (char *item; (item = strsep(&list, ","));) {
		char *colons[6];
		size_t n = 0;

		for (char *at = item; n < OP_ARRAY_SIZE(colons) && (at = strchr(at, ':')); at++)
			colons[n++] = at;
		if (n == OP_ARRAY_SIZE(colons))
			memmove(colons[0], colons[2], strlen(colons[2]) + 1);
		if (*item)
			OP_TRY(op_key_set(settings, OP_KEY_EVENTS, item));
	}
	return NULL;
}

static op_must_check struct op_error *parse_fd(const char *option, const char *text, int *fd)
{
	uint64_t number;

	if (!op_parse_u64(text, 10, &number) || number > INT_MAX || fcntl((int)number, F_GETFD) < 0)
		return op_error_new(EBADF, "leave the option out",
				    "%s: '%s' is not an open descriptor", option, text);
	*fd = (int)number;
	return NULL;
}

static op_must_check struct op_error *set_key(struct op_settings *settings, enum op_key key,
					      const char *value)
{
	const char *implied = key == OP_KEY_VERBOSE ? "all" : "1";

	if (key == OP_KEY_IMAGES && value && !*value)
		return NULL;
	return op_error_wrap(op_key_set(settings, key, value ?: implied), "--%s",
			     op_keys[key].option);
}

static op_must_check struct op_error *
handle_option(poptContext popt, int option, struct op_settings *settings, int *ready_fd, bool *done)
{
	op_auto_free char *value = poptGetOptArg(popt);
	int fd = -1;

	*done = option == OPT_VERSION || option == OPT_HELP;
	switch (option) {
	case OPT_EVENTS:
		return add_events(settings, value);
	case OPT_NO_VMLINUX:
		op_key_reset(settings, OP_KEY_VMLINUX);
		return NULL;
	case OPT_NO_RUNTIMES:
		settings->runtimes = false;
		return NULL;
	case OPT_READY_FD:
		return parse_fd("--ready-fd", value, ready_fd);
	case OPT_MEMORY_FD:
		OP_TRY(parse_fd("--memory-fd", value, &fd));
		op_proc_mem_ask_on(fd);
		return NULL;
	case OPT_UNSUPPORTED:
		return op_error_new(ENOTSUP, "leave the option out",
				    "Xen and extended features are not supported");
	case OPT_VERSION:
		printf(OP_VERSION_LINE);
		return NULL;
	case OPT_HELP:
		poptPrintHelp(popt, stdout, 0);
		return NULL;
	default:
		return set_key(settings, option - 1, value);
	}
}

struct op_error *op_daemon_options(int argc, const char **argv, struct op_settings *settings,
				   int *ready_fd, bool *done)
{
	struct poptOption table[OP_KEY_COUNT + OP_ARRAY_SIZE(own_options)];
	const char *source = getenv(SOURCE_VARIABLE);
	int option;

	*ready_fd = -1;
	*done = false;
	fill_table(table);

	op_auto_vec op_argument_vec words = { 0 };
	op_auto_popt poptContext popt = NULL;
	op_auto_free char *default_event = NULL;

	OP_TRY(op_pid_words_parse(argc, argv, table, &words, &popt));
	while ((option = poptGetNextOpt(popt)) > 0) {
		if (option == OPT_DEFAULT_EVENT) {
			free(default_event);
			default_event = poptGetOptArg(popt);
			continue;
		}
		OP_TRY(handle_option(popt, option, settings, ready_fd, done));
		if (*done)
			return NULL;
	}
	if (option < -1)
		return op_cli_bad_option(popt, option);
	if (poptPeekArg(popt))
		return op_usage_error("oprofiled", "unexpected argument '%s'", poptPeekArg(popt));
	if ((settings->on_exec && !settings->pids.n) || (settings->transient && *ready_fd < 0))
		return op_usage_error("oprofiled",
				      "--on-exec needs --pid, and --transient needs --ready-fd");
	if (default_event && !settings->events.n)
		OP_TRY(op_error_wrap(op_key_set(settings, OP_KEY_EVENTS, default_event),
				     "--default-event"));
	if (settings->source == OP_SOURCE_AUTO && source && *source)
		OP_TRY(op_error_wrap(op_key_set(settings, OP_KEY_SOURCE, source), SOURCE_VARIABLE));
	return op_settings_validate(settings, NULL);
}
