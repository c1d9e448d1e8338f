// SPDX-License-Identifier: GPL-2.0-or-later
/* ophelp: lists the events of this machine, and answers questions about them. */
#include "utils/ophelp/ophelp.h"

#include <inttypes.h>
#include <linux/perf_event.h>

#include "libop/arch/native.h"
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/event/cpu.h"
#include "libop/event/model.h"
#include "libop/settings/events.h"
#include "libop/settings/keys.h"
#include "module/uapi.h"
#include "utils/common/cli.h"

enum {
	OPT_CALLGRAPH = 1,
	OPT_PROBES,
	OPT_PROBE_APP
};

static const struct poptOption options[] = {
	OP_ARGUMENT("cpu-type", 'c', 'c', "NAME",
		    "answer for this processor: 'timer', or a model of libpfm4 such as skl"),
	OP_SWITCH("get-cpu-type", 'r', 'r', "show the processor's name"),
	OP_SWITCH("get-default-event", 'd', 'd',
		  "show the default event; nothing if that is the timer"),
	OP_SWITCH("check-events", 'e', 'e', "check the events given, and show their counters"),
	OP_ARGUMENT("callgraph", 0, OPT_CALLGRAPH, "DEPTH",
		    "the depth of stacks, for --check-events"),
	OP_SWITCH("ignore-count", 'i', 'i', "the events given have no COUNT field"),
	OP_SWITCH("unit-mask", 'u', 'u', "show the unit mask of the event given"),
	OP_SWITCH("extra-mask", 'E', 'E', "show the other bits of its encoding"),
	OP_ARGUMENT("probes", 0, OPT_PROBES, "SPEC", "list the functions that a probe would match"),
	OP_ARGUMENT("probe-app", 0, OPT_PROBE_APP, "PROGRAM",
		    "the program whose libraries SPEC means"),
	OP_SWITCH("xml", 'X', 'X', "list the events as XML"),
	OP_SWITCH("version", 'v', OP_OPTION_VERSION, "show the version"),
	OP_SWITCH("help", '?', OP_OPTION_HELP, "show this help"),
	POPT_TABLEEND,
};

static const struct op_help command_help = {
	.usage = "[OPTION...] [EVENT...]",
	.summary = "List the events that operf and ocount can use, or the functions to probe.\n",
	.examples = "  ophelp                               # the events of this machine\n"
		    "  ophelp --probes='./server:handle_*'  # what that --probe would match\n",
	.options = options,
};

struct ophelp {
	struct op_settings settings;
	int mode; /* the letter of the option that says what to print, or 0 */
	bool with_count;
	const char **events;
};

static const char *cpu_name(void)
{
	static struct op_cpu cpu;

	if (!op_cpu_has_pmu())
		return "CPU with timer interrupt";
	op_cpu_describe(&cpu);
	return op_model_name() ? op_model_name() : cpu.name;
}

static op_must_check struct op_error *force_cpu(const char *name)
{
	static const char *const models[][2] = OP_OPROFILE_CPU_NAMES;

	name = op_basename(name);
	for (size_t i = 0; i < OP_ARRAY_SIZE(models); i++)
		if (op_is_spelling(models[i][0], name))
			return op_model_force(models[i][1]);
	return op_model_force(name);
}

static op_must_check struct op_error *list_events(bool xml)
{
	op_cleanup(op_catalog_deinit) struct op_catalog catalog = { 0 };

	OP_TRY(op_catalog_load(&catalog));
	(xml ? op_help_print_xml : op_help_print_text)(&catalog, cpu_name());
	return NULL;
}

static op_must_check struct op_error *check_events(struct ophelp *o)
{
	struct op_event events[OP_EVENTS_MAX];
	uint32_t n;

	for (const char **text = o->events; *text; text++) {
		op_auto_buffer struct op_buffer full = { 0 };
		struct op_spec spec;

		OP_TRY(op_spec_parse(*text, o->with_count, &spec));
		op_spec_put(&full, &spec);
		OP_TRY(op_buffer_error(&full));
		OP_TRY(op_key_set(&o->settings, OP_KEY_EVENTS, full.data));
	}
	OP_TRY(op_events_resolve(&o->settings, events, &n, &op_cli_notices));
	for (uint32_t i = 0; i < n; i++)
		printf("%u ", i);
	putchar('\n');
	return NULL;
}

/* Uses the catalog, because op_event_lookup() refuses an event that lacks a required unit mask. */
static op_must_check struct op_error *print_listed_code(const char *name, bool *found)
{
	op_cleanup(op_catalog_deinit) struct op_catalog catalog = { 0 };

	OP_TRY(op_catalog_load(&catalog));
	op_vec_each(event, &catalog.events) {
		*found = op_is_spelling(event->name, name);
		if (*found) {
			printf("%u\n", event->code);
			break;
		}
	}
	return NULL;
}

static op_must_check struct op_error *describe_event(const struct ophelp *o, const char *text)
{
	struct op_event_limits limits;
	struct op_event event;
	struct op_spec spec;
	bool fell_back, found = false;

	if (!o->mode)
		OP_TRY(print_listed_code(text, &found));
	if (found)
		return NULL;
	OP_TRY(op_spec_parse(text, o->with_count, &spec));
	OP_TRY(op_event_lookup(&spec, &event, &limits, &fell_back));
	if (o->mode == 'u')
		printf("%" PRIu64 "\n", event.unit_mask);
	else if (o->mode == 'E')
		printf("%" PRIu64 "\n",
		       event.perf_type == PERF_TYPE_RAW ? event.perf_config & OP_EXTRA_BITS : 0);
	else
		printf("%u\n", event.code);
	return NULL;
}

static op_must_check struct op_error *run_mode(struct ophelp *o)
{
	bool needs_event = o->mode && strchr("euE", o->mode);

	if (o->events ? o->mode && !needs_event : needs_event)
		return op_usage_error("ophelp", "-%c %s", o->mode,
				      needs_event ? "needs an event" : "takes no event");
	if (o->mode == 'e')
		return check_events(o);
	for (const char **text = o->events; text && *text; text++)
		OP_TRY(describe_event(o, *text));
	if (o->mode == 'r')
		puts(cpu_name());
	else if (o->mode == 'd' && op_cpu_has_pmu())
		puts(op_default_event());
	else if (o->mode != 'd' && !o->events)
		return list_events(o->mode == 'X');
	return NULL;
}

static op_must_check struct op_error *run(poptContext popt, struct ophelp *o)
{
	int option;

	while ((option = poptGetNextOpt(popt)) > 0) {
		op_auto_free char *value = poptGetOptArg(popt);

		if (op_print_info(popt, option, &command_help))
			return NULL;
		if (option == 'c')
			OP_TRY(force_cpu(value));
		else if (option == OPT_CALLGRAPH)
			OP_TRY(op_key_set(&o->settings, OP_KEY_DEPTH, value));
		else if (option == OPT_PROBES || option == OPT_PROBE_APP)
			OP_TRY(op_key_set(&o->settings,
					  option == OPT_PROBES ? OP_KEY_PROBES : OP_KEY_PROBE_APP,
					  value));
		else if (option == 'i')
			o->with_count = false;
		else if (o->mode)
			return op_error_new(EINVAL, "ask one thing at a time",
					    "-%c and -%c do not go together", o->mode, option);
		else
			o->mode = option;
	}
	if (option < -1)
		return op_cli_bad_option(popt, option);
	o->events = poptGetArgs(popt);
	if (o->settings.probes.n && (o->mode || o->events))
		return op_error_new(EINVAL, "ask one thing at a time",
				    "--probes is not about events");
	return o->settings.probes.n ? op_help_print_probes(&o->settings) : run_mode(o);
}

int main(int argc, const char **argv)
{
	op_auto_popt poptContext popt = poptGetContext(NULL, argc, argv, options, 0);
	struct ophelp o = { .with_count = true };

	op_settings_init(&o.settings);

	struct op_error *err = run(popt, &o);

	if (!err && (fflush(stdout) || ferror(stdout)))
		err = op_error_os(errno, NULL, "cannot write the answer");
	op_settings_deinit(&o.settings);
	return op_cli_status(err);
}
