// SPDX-License-Identifier: GPL-2.0-or-later
/* Parses ocount's command line. */
#include "utils/ocount/ocount.h"

#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/event/catalog.h"
#include "libop/settings/validate.h"

const struct poptOption op_count_options[] = {
	OP_SWITCH("system-wide", 's', 's', "count on every CPU; needs root"),
	OP_ARGUMENT("cpu-list", 'C', 'C', "CPUS", "count on these CPUs, such as 0,2-5; needs root"),
	OP_ARGUMENT("process-list", 'p', 'p', "PIDS",
		    "count in these processes and their descendants; may be repeated"),
	OP_ARGUMENT("pid", 0, 'p', "PIDS", "the same as --process-list"),
	OP_ARGUMENT("thread-list", 'r', 'r', "TIDS", "count in these threads alone"),
	OP_ARGUMENT("events", 'e', 'e', "SPECS",
		    "count NAME[:MASK[:KERNEL[:USER]]][:MODIFIERS],..."),
	OP_SWITCH("separate-cpu", 'c', 'c', "a line for each CPU"),
	OP_SWITCH("separate-thread", 't', 't', "a line for each thread"),
	OP_ARGUMENT("time-interval", 'i', 'i', "MS[:N]",
		    "print every MS milliseconds, N times at most"),
	OP_SWITCH("brief-format", 'b', 'b', "print comma-separated values"),
	OP_ARGUMENT("output-file", 'f', 'f', "FILE", "print to this file"),
	OP_SWITCH("verbose", 'V', 'V', "show how each event is encoded"),
	OP_SWITCH("version", 'v', OP_OPTION_VERSION, "show the version"),
	OP_SWITCH("help", 'h', OP_OPTION_HELP, "show this help"),
	OP_SWITCH("usage", 'u', OP_OPTION_USAGE, "show a brief usage message"),
	POPT_TABLEEND,
};

static const struct op_help command_help = {
	.usage = "[OPTION...] [-s | -C CPUS | -p PIDS | -r TIDS] [COMMAND...]",
	.summary = "Count events exactly, in a command, in running processes or on CPUs.\n",
	.examples = "  ocount -e default,PAGE_FAULTS make   # 'ophelp' lists the events\n"
		    "  ocount -p $(pidof nginx) -i 1000:10  # each second, ten times\n",
	.options = op_count_options,
};

static op_must_check struct op_error *add_event(struct op_count_args *args, const char *text)
{
	struct op_event *event = &args->events[args->n_events];
	struct op_event_limits limits;
	struct op_spec spec;
	bool fell_back;

	if (args->n_events == OP_EVENTS_MAX)
		return op_error_new(E2BIG, "choose fewer", "more than %d events", OP_EVENTS_MAX);
	OP_TRY(op_spec_parse(text, false, &spec));
	if (spec.precise || spec.most_precise)
		return op_error_new(
			EINVAL, "leave out p and P",
			"event %s: only samples have a precision, and ocount takes none", text);
	OP_TRY(op_event_lookup(&spec, event, &limits, &fell_back));
	args->n_events++;
	if (fell_back)
		op_warnf(&op_cli_notices, ENODEV, NULL,
			 "no hardware counters here: counting nanoseconds in place of cycles");
	if (event->kind == OP_EVENT_TIMER) {
		if (!event->kernel || !event->user)
			op_warnf(&op_cli_notices, ENOTSUP, NULL,
				 "the timer counts kernel and user time together");
		/* The timer counts both modes anyway, and needs no privilege for user mode. */
		event->kernel = false;
		event->user = true;
		return NULL;
	}

	/* Keep the mask and the modes in the name, to tell two uses of one event apart. */
	size_t used = strlen(event->name);

	snprintf(event->name + used, sizeof(event->name) - used, "%s", strchrnul(text, ':'));
	return NULL;
}

static op_must_check struct op_error *parse_interval(struct op_count_args *args, char *value)
{
	const char *length = strsep(&value, ":");
	uint64_t ms;

	if (!op_parse_duration(length, 1, &ms) || ms < 100 || ms > INT32_MAX ||
	    (value && (!op_parse_u64(value, 10, &args->n_intervals) || !args->n_intervals)))
		return op_error_new(
			EINVAL, "give MS or MS:N, with MS from 100 up to 24 days, and N at least 1",
			"bad --time-interval");
	args->interval_ms = (uint32_t)(ms + 50) / 100 * 100;
	return NULL;
}

/* pidof prints blanks between its numbers, and pgrep line breaks. */
static void blanks_to_commas(char *list)
{
	char *to = list, *rest = list;

	for (const char *item; (item = strsep(&rest, OP_ID_SEPARATORS));) {
		size_t length = strlen(item);

		if (length && to > list)
			*to++ = ',';
		to = (char *)memmove(to, item, length) + length;
	}
	*to = '\0';
}

static op_must_check struct op_error *
set_scope(struct op_count_args *args, enum op_count_scope scope, const char *noun, char *list)
{
	bool again = list && args->n_scopes && args->scope == scope;

	args->n_scopes += !again;
	args->scope = scope;
	if (list && scope >= OP_COUNT_PROCESSES)
		blanks_to_commas(list);
	op_put_between(&args->subject, again ? "," : noun, list ?: "", "");
	return list ? op_ids_parse(list, &args->ids) : op_ids_of_cpus("online", &args->ids);
}

static op_must_check struct op_error *apply_option(struct op_count_args *args, poptContext popt,
						   int option)
{
	op_auto_free char *value = poptGetOptArg(popt);

	args->by_cpu |= option == 'c';
	args->by_thread |= option == 't';
	args->brief |= option == 'b';
	args->verbose |= option == 'V';
	args->done = op_print_info(popt, option, &command_help);
	switch (option) {
	case 's':
		return set_scope(args, OP_COUNT_SYSTEM, "the whole system", NULL);
	case 'C':
		return set_scope(args, OP_COUNT_CPUS, "CPUs ", value);
	case 'p':
		return set_scope(args, OP_COUNT_PROCESSES, "processes ", value);
	case 'r':
		return set_scope(args, OP_COUNT_THREADS, "threads ", value);
	case 'e':
		for (char *rest = value; rest;)
			OP_TRY(add_event(args, op_trim(strsep(&rest, ","))));
		return NULL;
	case 'i':
		return parse_interval(args, value);
	case 'f':
		free(args->output);
		args->output = op_take(value);
		return NULL;
	default:
		return NULL;
	}
}

static op_must_check struct op_error *check_online(const struct op_ids *cpus)
{
	op_auto_vec struct op_ids online = { 0 };
	size_t i = 0;

	OP_TRY(op_ids_of_cpus("online", &online));
	op_vec_each(cpu, cpus) {
		while (i < online.n && online.v[i] < *cpu)
			i++;
		if (i == online.n || online.v[i] != *cpu)
			return op_error_new(ENODEV, "see /sys/devices/system/cpu/online",
					    "there is no CPU %u, or it is offline", *cpu);
	}
	return NULL;
}

struct op_error *op_count_args_parse(struct op_count_args *args, poptContext popt)
{
	int option;

	while ((option = poptGetNextOpt(popt)) > 0) {
		OP_TRY(apply_option(args, popt, option));
		if (args->done)
			return NULL;
	}
	if (option < -1)
		return op_cli_bad_option(popt, option);
	args->command = poptGetArgs(popt);
	if (args->n_scopes > 1 || (!args->n_scopes && !args->command))
		return op_usage_error(
			"ocount", "give a command, or exactly one of --system-wide, --cpu-list, "
				  "--process-list and --thread-list");
	if (args->by_cpu && args->scope != OP_COUNT_SYSTEM && args->scope != OP_COUNT_CPUS)
		return op_usage_error("ocount",
				      "--separate-cpu goes with --system-wide or --cpu-list");
	if (args->by_thread && args->scope < OP_COUNT_PROCESSES)
		return op_usage_error(
			"ocount", "--separate-thread goes with --process-list or --thread-list");
	if (args->scope == OP_COUNT_PROCESSES)
		OP_TRY(op_validate_pids(&args->ids, &op_cli_notices));
	if (args->scope == OP_COUNT_COMMAND)
		op_put_printable(&args->subject, args->command[0], NULL);
	if (args->scope == OP_COUNT_CPUS)
		OP_TRY(check_online(&args->ids));
	OP_TRY(op_buffer_error(&args->subject));
	return args->n_events ? NULL : add_event(args, OP_SPEC_DEFAULT);
}

void op_count_args_deinit(struct op_count_args *args)
{
	op_vec_deinit(&args->ids);
	op_buffer_deinit(&args->subject);
	free(args->output);
}
