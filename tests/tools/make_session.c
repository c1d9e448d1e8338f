// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * make_session DIR/samples/NAME < SCRIPT: stores a made-up session, so that tests of the reports
 * know every figure. Each line is a word, a blank and a value, in which \xHH stands for a byte.
 *
 *   host NAME, flags NUMBER                                 before the first sample
 *   event KIND NAME COUNT PERIOD [FREQUENCY]                likewise
 *   release NAME                                            likewise; it is the kernel's
 *   app, comm, cgroup, tgid, tid, cpu, end, tag, use        the context; "use" picks an event
 *   started_as                                              likewise
 *   pid, uid, started SECONDS, name, command_line           the process; a pid of 0 means none
 *   unsampled NANOSECONDS                                   one more run of the application
 *   time SECONDS, weight NUMBER                             of each sample; 0 means the period
 *   peak NUMBER                                             the longest wait of each line
 *   cpu_ns NUMBER                                           of each sample of cycles
 *   times ENABLED RUNNING ABSENT                            the nanoseconds of the event in use
 *   machine NUMBER                                          the ELF machine of the images that follow
 *   within NUMBER                                           each frame's offset in its function
 *   COUNT IMAGE[#BUILD[%COPY]]!FUNCTION[%TWIN];...          samples, outermost frame first
 *   STATISTIC NUMBER                                        by its name in "opreport --stats"
 *   commit, close                                           store them, and end the segment
 *
 * The IMAGE vmlinux is the kernel, and module:NAME is one of its modules. [jit] is generated code.
 * COPY numbers the kernel's boots, or the processes with generated code. TWIN numbers functions of
 * the same name. In a language's image, such as [python], COPY numbers the daemon's runs, and a
 * FUNCTION is NAME[@FILE[@FIRST_LINE[@LINE]]]. [unknown] is the unknown image, and [guest] that of
 * virtual machines. A COUNT of 0 is the rest of a wait that was counted in another second.
 */
#include <xxhash.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/profile/language.h"
#include "libop/store/write.h"
#include "utils/common/cli.h"

struct maker {
	struct op_store_location place;
	struct op_origin origin;
	struct op_event events[OP_EVENTS_MAX];
	uint32_t n_events;
	struct op_store *store;
	struct op_strings strings;
	struct op_context context;
	struct op_profile_process process;
	uint32_t started, time, weight, peak, cpu_ns, within, machine, first_time;
};

static const char *unescape(struct maker *m, char *text)
{
	char *to = text;

	for (const char *from = text; *from; from++) {
		bool escape = op_starts_with(from, "\\x") && strlen(from) >= 4;

		*to++ = escape ? (char)strtoul((char[]){ from[2], from[3], 0 }, NULL, 16) : *from;
		from += escape ? 3 : 0;
	}
	return op_strings_add_n(&m->strings, text, (size_t)(to - text));
}

static struct op_error *add_event(struct maker *m, char *text)
{
	struct op_event *event = &m->events[m->n_events++];

	*event = (struct op_event){ .kernel = true, .user = true };
	event->kind = (enum op_event_kind)strtoul(strsep(&text, " "), NULL, 0);
	snprintf(event->name, sizeof(event->name), "%s", strsep(&text, " ") ?: "");
	event->count = strtoull(strsep(&text, " ") ?: "", NULL, 0);
	event->period = strtoull(strsep(&text, " ") ?: "", NULL, 0);
	event->frequency = (uint32_t)strtoul(text ?: "", NULL, 0);
	return m->n_events < OP_EVENTS_MAX ? NULL : op_error_corrupt("too many events");
}

static struct op_error *start(struct maker *m)
{
	if (m->store)
		return NULL;
	if (!m->n_events)
		OP_TRY(add_event(m, (char[]){ "0 TIMER 0 1000000" }));
	return op_store_create(&m->place, &m->origin, m->events, m->n_events, OP_NS_PER_S,
			       &m->store);
}

static void set_id(struct maker *m, struct op_ident *ident, char *build)
{
	char *copy = build;
	int byte = (int)strtoul(strsep(&copy, "%") ?: "1", NULL, 16);

	ident->id_kind = OP_ID_BUILD;
	if (copy && ident->kind == OP_IMAGE_KERNEL)
		ident->instance = unescape(m, copy);
	if (!strcmp(ident->path, "[jit]") || ident->kind == OP_IMAGE_RUNTIME) {
		ident->kind = ident->kind == OP_IMAGE_RUNTIME ? OP_IMAGE_RUNTIME : OP_IMAGE_JIT;
		ident->id_kind = OP_ID_INSTANCE;
		byte = (int)strtoul(copy ?: "", NULL, 0);
	}
	memset(ident->id, byte, ident->id_size);
}

/* The function's number is a hash, which differs from run to run. */
static struct op_error *add_runtime_site(struct maker *m, const struct op_ident *ident, char *text,
					 uint32_t *site)
{
	struct op_profile *tables = op_store_tables(m->store);
	struct op_function function = { .size = 1U << OP_LINE_BITS };
	uint32_t image;

	function.name = unescape(m, strsep(&text, "@"));
	function.file = text ? unescape(m, strsep(&text, "@")) : "";
	function.line = (uint32_t)strtoul(strsep(&text, "@") ?: "", NULL, 10);
	function.start = XXH3_64bits_withSeed(function.name, strlen(function.name),
					      XXH3_64bits(function.file, strlen(function.file)) +
						      function.line * 256ULL + ident->id[0]);
	function.start = (function.start & UINT32_MAX) << OP_LINE_BITS;
	if (!strcmp(function.name, "[unknown]"))
		function.start = 0;
	OP_TRY(op_profile_image(tables, ident, NULL, &image));
	OP_TRY(op_profile_add_function(tables, image, &function));
	return op_profile_site(tables, image,
			       function.start + (text ? strtoul(text, NULL, 10) : function.line),
			       site);
}

/*
 * A function's offset is a hash of its name, with any TWIN in bits 28 and up. One with no name is at
 * 0x1a2b0.
 */
static struct op_error *add_site(struct maker *m, char *frame, uint32_t *site)
{
	struct op_profile *tables = op_store_tables(m->store);
	char *build = strsep(&frame, "!"), *name = strsep(&frame, "%"), *twin = frame;
	struct op_ident ident = { .path = unescape(m, strsep(&build, "#")), .id_size = 8 };
	struct op_function function = { .start = 0x1a2b0, .size = 16 };
	uint32_t image;

	ident.problem = strcmp(ident.path, "no-vmlinux") != 0 ? NULL : "it is hidden";
	ident.kind = !strcmp(ident.path, "vmlinux")		      ? OP_IMAGE_KERNEL :
		     ident.problem || !strcmp(ident.path, "unlisted") ? OP_IMAGE_KERNEL_HIDDEN :
									OP_IMAGE_FILE;
	if (op_starts_with(ident.path, "module:")) {
		ident.kind = OP_IMAGE_MODULE;
		ident.path += strlen("module:");
	}
	if (op_language_of_image(ident.path) != OP_LANGUAGE_COUNT)
		ident.kind = OP_IMAGE_RUNTIME;
	set_id(m, &ident, build);
	if (ident.kind == OP_IMAGE_RUNTIME && name)
		return add_runtime_site(m, &ident, name, site);
	if (!strcmp(ident.path, "[unknown]"))
		ident = (struct op_ident){ .kind = OP_IMAGE_UNKNOWN, .path = ident.path };
	ident.machine = (uint16_t)m->machine;
	if (!strcmp(ident.path, OP_GUEST_NAME))
		ident = (struct op_ident){ .kind = OP_IMAGE_GUEST, .path = ident.path };
	function.name = name && *name ? unescape(m, name) : NULL;
	if (function.name)
		function.start = XXH3_64bits(function.name, strlen(function.name)) & 0xfffffff0;
	if (twin)
		function.start = (function.start & 0xffffff0) | strtoull(twin, NULL, 0) << 28;
	OP_TRY(op_profile_image(tables, &ident, NULL, &image));
	if (ident.kind == OP_IMAGE_KERNEL_HIDDEN || ident.kind == OP_IMAGE_UNKNOWN)
		return op_profile_site(tables, image, 0, site);
	if (ident.kind == OP_IMAGE_GUEST)
		return op_profile_add_function(tables, image, &(struct op_function){ .size = 1, .name = ident.path }) ?:
			       op_profile_site(tables, image, 0, site);
	OP_TRY(op_profile_add_function(tables, image, &function));
	return op_profile_site(tables, image, function.start + m->within, site);
}

static struct op_error *add_sample(struct maker *m, uint64_t count, char *stack)
{
	struct op_profile *tables = op_store_tables(m->store);
	struct op_sample sample = {
		.caller = OP_NONE,
		.time = m->time * OP_NS_PER_S,
		.count = count,
		.weight = (count ?: 1) * (m->weight ?: m->events[m->context.event].period),
		.peak = m->peak,
		.cpu_ns = count * m->cpu_ns,
	};

	m->first_time = m->first_time ?: m->time;
	OP_TRY(op_profile_context(tables, &m->context, &sample.context));
	m->process.started = m->started * OP_NS_PER_S;
	if (m->process.pid)
		OP_TRY(op_profile_add_process(tables, &m->process, &sample.process));
	while (stack) {
		OP_TRY(add_site(m, strsep(&stack, ";"), &sample.site));
		if (stack)
			OP_TRY(op_profile_node(tables, sample.caller, sample.site, &sample.caller));
	}
	return op_profile_add_sample(tables, &sample);
}

static struct op_error *commit(struct maker *m, bool close)
{
	uint64_t first = m->first_time ?: m->time;

	m->first_time = 0;
	OP_TRY(start(m));
	return op_store_commit(m->store, first * OP_NS_PER_S, (m->time + 1ULL) * OP_NS_PER_S,
			       close);
}

static bool set(struct maker *m, const char *word, char *value)
{
	struct op_context *c = &m->context;
	const struct {
		const char *word;
		const char **text;
		uint32_t *number;
	} settings[] = {
		{ "host", &m->origin.host, NULL },
		{ "flags", NULL, &m->origin.flags },
		{ "app", &c->app, NULL },
		{ "comm", &c->comm, NULL },
		{ "cgroup", &c->cgroup, NULL },
		{ "tgid", NULL, &c->tgid },
		{ "tid", NULL, &c->tid },
		{ "cpu", NULL, &c->cpu },
		{ "end", NULL, &c->end },
		{ "tag", NULL, &c->tag },
		{ "use", NULL, &c->event },
		{ "time", NULL, &m->time },
		{ "weight", NULL, &m->weight },
		{ "peak", NULL, &m->peak },
		{ "cpu_ns", NULL, &m->cpu_ns },
		{ "release", &m->origin.kernel_release, NULL },
		{ "within", NULL, &m->within },
		{ "machine", NULL, &m->machine },
		{ "started_as", &c->started_as, NULL },
		{ "pid", NULL, &m->process.pid },
		{ "uid", NULL, &m->process.uid },
		{ "started", NULL, &m->started },
		{ "name", &m->process.comm, NULL },
		{ "command_line", &m->process.command_line, NULL },
	};

	for (size_t i = 0; i < OP_ARRAY_SIZE(settings); i++) {
		if (strcmp(word, settings[i].word) != 0)
			continue;
		if (settings[i].text)
			*settings[i].text = unescape(m, value);
		else
			*settings[i].number = (uint32_t)strtoul(value, NULL, 0);
		return true;
	}
	return false;
}

static struct op_error *run_line(struct maker *m, char *line)
{
	const char *word = strsep(&line, " ");
	uint64_t count;

	if (!strcmp(word, "commit") || !strcmp(word, "close"))
		return commit(m, !strcmp(word, "close"));
	if (!line)
		return op_error_corrupt("'%s' has no value", word);
	if (!strcmp(word, "event"))
		return add_event(m, line);
	if (set(m, word, line))
		return NULL;
	OP_TRY(start(m));
	if (op_parse_u64(word, 10, &count))
		return add_sample(m, count, line);
	if (!strcmp(word, "unsampled"))
		return op_profile_add_unsampled(op_store_tables(m->store), m->context.app,
						strtoull(line, NULL, 0), 1);
	if (!strcmp(word, "times")) {
		struct op_counter_times *times =
			&op_store_tables(m->store)->stats.times[m->context.event];

		times->enabled_ns = strtoull(line, &line, 0);
		times->running_ns = strtoull(line, &line, 0);
		times->absent_ns = strtoull(line, NULL, 0);
		return NULL;
	}
	for (enum op_stat stat = 0; stat < OP_STAT_COUNT; stat++) {
		if (!strcmp(word, op_stat_name(stat))) {
			op_store_tables(m->store)->stats.n[stat] += strtoull(line, NULL, 0);
			return NULL;
		}
	}
	return op_error_corrupt("unknown word '%s'", word);
}

static struct op_error *make(struct maker *m, const char *path)
{
	op_auto_free char *samples = op_format("%s/..", path), *line = NULL;
	bool closed = false;

	OP_TRY(op_make_dirs(path, 0755));
	m->place = (struct op_store_location){
		.samples = open(samples ?: "", O_RDONLY | O_DIRECTORY | O_CLOEXEC),
		.session = op_basename(path),
		.shown = path,
		.dir_mode = 0755,
		.file_mode = 0644,
		.group = (gid_t)-1,
	};
	for (size_t room = 0; getline(&line, &room, stdin) > 0;) {
		line[strcspn(line, "\n")] = '\0';
		closed = !strcmp(line, "close");
		OP_TRY(run_line(m, line));
	}
	return closed ? NULL : commit(m, true);
}

int main(int argc, char **argv)
{
	static struct maker m = {
		.origin = { .host = "here",
			    .source = "perf",
			    .cpu_name = "Model 1",
			    .cpu_type = "timer",
			    .kernel_release = "6.1",
			    .cpu_khz = 2000000,
			    .n_cpus = 2,
			    .depth = 1024,
			    .flags = OP_SEPARATE_LIB | OP_SEPARATE_KERNEL },
		.context = { .app = "/app",
			     .comm = "app",
			     .cgroup = "/",
			     .tgid = OP_NONE,
			     .tid = OP_NONE,
			     .cpu = OP_NONE,
			     .end = OP_END_COMPLETE },
		.process = { .uid = OP_NONE },
		.within = 4,
		.time = 1767225600, /* 2026-01-01T00:00Z */
	};

	return op_cli_status(argc == 2 ? make(&m, argv[1]) : op_error_corrupt("name one session"));
}
