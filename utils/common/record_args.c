// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/common/record_args.h"

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/base/units.h"
#include "libop/settings/daemonrc.h"

enum {
	PROBE_FILE = OP_OPTION_SEPARATE + 1,
	SET, /* SET + key is the option that sets the key */
	CLEAR = SET + OP_KEY_COUNT /* CLEAR + key is its --no- form */
};

struct poptOption op_record_option(enum op_key key, char letter)
{
	const struct op_key_info *k = &op_keys[key];
	unsigned int kind = k->argument ? POPT_ARG_STRING : POPT_ARG_NONE;

	return (struct poptOption){ .longName = k->option,
				    .shortName = letter,
				    .argInfo = kind,
				    .val = SET + key,
				    .descrip = k->help,
				    .argDescrip = k->argument };
}

struct poptOption op_record_options(void)
{
	static const enum op_key keys[] = {
		OP_KEY_CGROUP,		OP_KEY_UNIT,	     OP_KEY_FREQUENCY,
		OP_KEY_SOURCE,		OP_KEY_STACK_SIZE,   OP_KEY_GO_STACKS,
		OP_KEY_OFF_CPU,		OP_KEY_PROBES,	     OP_KEY_PROBE_APP,
		OP_KEY_PROBE_COUNT,	OP_KEY_PROBE_STACKS, OP_KEY_RETAIN,
		OP_KEY_MAX_SIZE,	OP_KEY_MAX_OVERHEAD, OP_KEY_SEGMENT_TIME,
		OP_KEY_COMMIT_INTERVAL, OP_KEY_BUFFER_SIZE,  OP_KEY_CPU_BUFFER_SIZE,
		OP_KEY_WATERSHED,	OP_KEY_NOTE_SIZE,    OP_KEY_KERNEL_RANGE,
		OP_KEY_COMMAND_LINES,	OP_KEY_RUNTIMES,     OP_KEY_TICK,
	};
	static const struct poptOption others[] = {
		OP_ARGUMENT("probe-file", 0, PROBE_FILE, "FILE",
			    "as --probe for each line of this file"),
		OP_SWITCH("no-callgraph", 0, CLEAR + OP_KEY_DEPTH, "record no stacks"),
		OP_SWITCH("no-vmlinux", 0, CLEAR + OP_KEY_VMLINUX,
			  "use no kernel file; kernel functions are named all the same"),
		OP_SWITCH("no-go-stacks", 0, CLEAR + OP_KEY_GO_STACKS,
			  "do not have the kernel follow frame pointers"),
		OP_SWITCH("no-runtimes", 0, CLEAR + OP_KEY_RUNTIMES,
			  "record native frames only, and read no language runtime"),
		OP_SWITCH("no-off-cpu", 0, CLEAR + OP_KEY_OFF_CPU, "undo --off-cpu"),
		OP_SWITCH("no-command-lines", 0, CLEAR + OP_KEY_COMMAND_LINES,
			  "undo --command-lines"),
		OP_SWITCH("no-probe-count", 0, CLEAR + OP_KEY_PROBE_COUNT, "undo --probe-count"),
		OP_SWITCH("no-probe-stacks", 0, CLEAR + OP_KEY_PROBE_STACKS, "undo --probe-stacks"),
		POPT_TABLEEND,
	};
	static struct poptOption table[OP_ARRAY_SIZE(keys) + OP_ARRAY_SIZE(others)];

	for (size_t i = 0; i < OP_ARRAY_SIZE(keys); i++)
		table[i] = op_record_option(keys[i], 0);
	memcpy(table + OP_ARRAY_SIZE(keys), others, sizeof(others));
	return (struct poptOption)OP_INCLUDE(table, "Recording:");
}

static op_must_check struct op_error *set_key(struct op_record_args *args, enum op_key key,
					      const char *value)
{
	args->given[key] = true;
	return op_error_wrap(op_key_set(&args->settings, key, value), "--%s", op_keys[key].option);
}

static op_must_check struct op_error *parse_separate(struct op_record_args *args, char *list)
{
	static const struct op_unit words[] = {
		{ "lib|library", OP_SEPARATE_LIB },
		{ "kernel", OP_SEPARATE_LIB | OP_SEPARATE_KERNEL },
		{ "thread", OP_SEPARATE_THREAD },
		{ "cpu", OP_SEPARATE_CPU },
		{ "all",
		  OP_SEPARATE_LIB | OP_SEPARATE_KERNEL | OP_SEPARATE_THREAD | OP_SEPARATE_CPU },
		{ "none", 0 },
	};

	args->settings.separate = 0;
	for (int key = OP_KEY_SEPARATE_LIB; key <= OP_KEY_SEPARATE_CPU; key++)
		args->given[key] = true;
	do {
		const char *word = strsep(&list, ",");
		size_t i = 0;

		while (i < OP_ARRAY_SIZE(words) && !op_is_spelling(words[i].spellings, word))
			i++;
		if (i == OP_ARRAY_SIZE(words))
			return op_error_new(EINVAL,
					    "choose from none, library, kernel, thread, cpu, all",
					    "--separate: bad value '%s'", word);
		args->settings.separate |= words[i].size;
	} while (list && *list);
	return NULL;
}

static op_must_check struct op_error *read_probe_file(struct op_record_args *args, const char *path)
{
	op_auto_close int fd = open(path, O_RDONLY | O_CLOEXEC);
	op_auto_buffer struct op_buffer text = { 0 };
	size_t before = args->settings.probes.n;

	if (fd < 0)
		return op_error_os(errno, "give a file with a probe on each line", "cannot open %s",
				   path);
	OP_TRY(op_read_fd(fd, path, OP_DAEMONRC_MAX, &text));
	if (strlen(op_buffer_text(&text)) != text.size)
		return op_error_new(EILSEQ, "save it as UTF-8", "%s is not a text file", path);
	for (char *rest = text.data; rest;) {
		char *line = strsep(&rest, "\r\n");

		/* Skip a UTF-8 byte order mark. */
		line = op_trim(op_skip_byte_order_mark(line));
		if (*line && *line != '#')
			OP_TRY(set_key(args, OP_KEY_PROBES, line));
	}
	if (args->settings.probes.n == before)
		return op_error_new(EINVAL, "write one on each line", "%s names no probe", path);
	return NULL;
}

static op_must_check struct op_error *apply_option(struct op_record_args *args, int option,
						   char *value)
{
	if (option == OP_OPTION_SEPARATE)
		return parse_separate(args, value);
	if (option == PROBE_FILE)
		return read_probe_file(args, value);
	if (option == OP_OPTION_SYSTEM_WIDE) {
		args->system_wide = true;
		return NULL;
	}
	if (option >= CLEAR)
		return set_key(args, option - CLEAR,
			       option - CLEAR == OP_KEY_VMLINUX ? "none" : "0");
	if (value)
		return set_key(args, option - SET, value);
	return set_key(args, option - SET, option - SET == OP_KEY_VERBOSE ? "all" : "1");
}

/*
 * Handles a value given to a switch, as in operf's --callgraph=16, which popt reports as an error.
 * popt's optional values do not help: they would consume the next word, which is the command.
 */
static op_must_check struct op_error *parse_switch_value(poptContext popt,
							 struct op_record_args *args)
{
	const char *text = poptBadOption(popt, POPT_BADOPTION_NOALIAS);
	size_t length = strcspn(text, "=");

	for (int key = 0; key < OP_KEY_COUNT && op_keys[key].rc; key++)
		if (length == strlen(op_keys[key].option) + 2 &&
		    op_starts_with(text + 2, op_keys[key].option))
			return set_key(args, key, text + length + 1);
	return op_cli_bad_option(popt, POPT_ERROR_UNWANTEDARG);
}

struct op_error *op_record_next(poptContext popt, struct op_record_args *args, int *option)
{
	for (;;) {
		*option = poptGetNextOpt(popt);
		if (*option == POPT_ERROR_UNWANTEDARG) {
			OP_TRY(parse_switch_value(popt, args));
			continue;
		}
		if (*option < OP_RECORD_OPTION)
			return *option < -1 ? op_cli_bad_option(popt, *option) : NULL;

		op_auto_free char *value = poptGetOptArg(popt);

		OP_TRY(apply_option(args, *option, value));
	}
}

struct op_error *op_record_command(struct op_settings *settings, struct op_target *target)
{
	settings->on_exec = true;
	settings->program = op_take(target->program);
	return op_vec_push(&settings->pids, (uint32_t)target->pid);
}
