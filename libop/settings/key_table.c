// SPDX-License-Identifier: GPL-2.0-or-later
/* The table of all settings: their options, daemonrc keys, help texts, types and limits. */
#include <limits.h>

#include "libop/base/text.h"
#include "libop/event/spec.h"
#include "libop/settings/keys.h"

static op_must_check struct op_error *check_event(const char *text)
{
	struct op_spec spec;

	return op_spec_parse(text, true, &spec);
}

static op_must_check struct op_error *check_range(const char *text)
{
	op_auto_free char *copy = strdup(text);
	char *rest = copy;
	uint64_t start, end;

	OP_TRY_ALLOC(copy);
	if (op_parse_u64(strsep(&rest, ","), 16, &start) && rest && op_parse_u64(rest, 16, &end) &&
	    start < end)
		return NULL;
	return op_error_new(EINVAL, "give START,END in hexadecimal, the lower first",
			    "'%s' is not a range of addresses", text);
}

static const char *const sources[] = { "auto", "module", "perf", "bpf", NULL };
static const char *const ticks[] = { "auto", "1ms", "10ms", "100ms", "1s", NULL };
/* In the order of the bits of enum op_verbose. The later spellings are operf's. */
static const char *const topics[] = {
	"sfile", "arcs", "samples|record", "module", "misc|debug|convert", "ext", NULL,
};

#define AT(field)                                      \
	.offset = offsetof(struct op_settings, field), \
	.size = sizeof(((struct op_settings *)NULL)->field)
#define TEXT(field) .type = OP_TYPE_TEXT, AT(field)
#define LIST(field) .type = OP_TYPE_LIST, AT(field)
#define SWITCH(field) .type = OP_TYPE_SWITCH, AT(field), .max = 1
#define SEPARATE(bit) SWITCH(separate), .unit = (bit), .always = true
#define ENTRIES(field) .type = OP_TYPE_NUMBER, AT(field), .unset = "0|default", .max = INT_MAX

/* clang-format off */
const struct op_key_info op_keys[OP_KEY_COUNT] = {
	[OP_KEY_SESSION_DIR] = { "session-dir", "SESSION_DIR", "DIR",
		"keep the samples in this directory",
		TEXT(session_dir), .always = true },
	[OP_KEY_EVENTS] = { "event", "CHOSEN_EVENTS", "SPEC",
		"sample on NAME[:COUNT[:MASK[:KERNEL[:USER]]]][:MODIFIERS] or 'default'; may be repeated",
		LIST(events), .commas = true, .check = check_event },
	[OP_KEY_SEPARATE_LIB] = { "separate-lib", "SEPARATE_LIB", NULL,
		"report libraries under the application that used them",
		SEPARATE(OP_SEPARATE_LIB) },
	[OP_KEY_SEPARATE_KERNEL] = { "separate-kernel", "SEPARATE_KERNEL", NULL,
		"report kernel code under the application that it ran for",
		SEPARATE(OP_SEPARATE_KERNEL) },
	[OP_KEY_SEPARATE_THREAD] = { "separate-thread", "SEPARATE_THREAD", NULL,
		"keep processes and threads apart",
		SEPARATE(OP_SEPARATE_THREAD) },
	[OP_KEY_SEPARATE_CPU] = { "separate-cpu", "SEPARATE_CPU", NULL,
		"keep CPUs apart",
		SEPARATE(OP_SEPARATE_CPU) },
	[OP_KEY_VMLINUX] = { "vmlinux", "VMLINUX", "FILE",
		"the running kernel's ELF file, for source lines and disassembly",
		TEXT(vmlinux), .unset = "none", .always = true },
	[OP_KEY_IMAGES] = { "image", "IMAGE_FILTER", "PATHS",
		"keep only samples of these programs and libraries, or 'all'",
		LIST(images), .unset = "all", .commas = true, .always = true },
	[OP_KEY_BUFFER_SIZE] = { "buffer-size", "BUF_SIZE", "N",
		"entries in a sample buffer; 0 for the default",
		ENTRIES(buffer_size) },
	[OP_KEY_WATERSHED] = { "buffer-watershed", "BUF_WATERSHED", "N",
		"free entries left when the daemon is woken; 0 for the default",
		ENTRIES(buffer_watershed) },
	[OP_KEY_CPU_BUFFER_SIZE] = { "cpu-buffer-size", "CPU_BUF_SIZE", "N",
		"entries in each CPU's buffer; 0 for the default",
		ENTRIES(cpu_buffer_size), .always = true },
	[OP_KEY_NOTE_SIZE] = { "note-table-size", "NOTE_SIZE", "N",
		"entries in the driver's note buffer; 0 for the default",
		ENTRIES(note_size) },
	[OP_KEY_DEPTH] = { "callgraph", "CALLGRAPH", "DEPTH",
		"the most frames in a stack (1024); 0 turns stacks off",
		.type = OP_TYPE_NUMBER, AT(depth), .max = OP_DEPTH_MAX, .always = true },
	[OP_KEY_KERNEL_RANGE] = { "kernel-range", "KERNEL_RANGE", "START,END",
		"the kernel's text addresses, in hexadecimal; never needed",
		TEXT(kernel_range), .unset = "none", .check = check_range },
	[OP_KEY_SOURCE] = { "source", "SOURCE", "auto|module|bpf|perf",
		"where samples come from",
		.type = OP_TYPE_CHOICE, AT(source), .words = sources },
	[OP_KEY_FREQUENCY] = { "frequency", "FREQUENCY", "HZ",
		"samples a second on each CPU, for the default event (997)",
		.type = OP_TYPE_NUMBER, AT(frequency), .unset = "default", .min = 1, .max = 100000 },
	[OP_KEY_PID] = { "pid", "PID", "PIDS",
		"profile these processes and their descendants; may be repeated",
		.type = OP_TYPE_IDS, AT(pids), .unset = "0|all|none", .min = 1, .max = INT_MAX },
	[OP_KEY_CGROUP] = { "cgroup", "CGROUP", "PATH",
		"profile this control group and those below it",
		TEXT(cgroup), .unset = "all|none" },
	[OP_KEY_UNIT] = { "unit", "UNIT", "NAME",
		"profile this systemd unit, also after it restarts",
		TEXT(unit), .unset = "all|none" },
	[OP_KEY_STACK_SIZE] = { "stack-size", "STACK_SIZE", "BYTES",
		"how much user stack a sample may copy; 0 for the default",
		.type = OP_TYPE_BYTES, AT(stack_size), .unset = "0|default", .min = 64, .max = 1 << 30 },
	[OP_KEY_RETAIN] = { "retain", "RETAIN", "TIME",
		"drop history older than this, such as 7d; 0 keeps it",
		.type = OP_TYPE_TIME, AT(retain_s), .unset = "0|none|forever", .unit = 1000, .min = 1,
		.max = 36500ULL * 86400 },
	[OP_KEY_MAX_SIZE] = { "max-size", "MAX_SIZE", "BYTES",
		"drop the oldest history past this size, such as 1G; 0 for no limit",
		.type = OP_TYPE_BYTES, AT(max_bytes), .unset = "0|none", .min = 1024, .max = 1ULL << 50 },
	[OP_KEY_MAX_OVERHEAD] = { "max-overhead", "MAX_OVERHEAD", "PERCENT",
		"sample less often when the cost passes this share of the machine",
		.type = OP_TYPE_PERCENT, AT(max_overhead_ppm), .unset = "0|0%|none", .min = 1,
		.max = 1000000 },
	[OP_KEY_COMMIT_INTERVAL] = { "commit-interval", "COMMIT_INTERVAL", "TIME",
		"how often samples are written out (10s)",
		.type = OP_TYPE_TIME, AT(commit_ms), .unit = 1, .min = 10, .max = 3600000 },
	[OP_KEY_SEGMENT_TIME] = { "segment-time", "SEGMENT_TIME", "TIME",
		"how much history is dropped at a time (10m)",
		.type = OP_TYPE_TIME, AT(segment_s), .unit = 1000, .min = 1, .max = 7 * 86400 },
	[OP_KEY_TICK] = { "tick", "TICK", "auto|1ms|10ms|100ms|1s",
		"how finely the samples' times are kept",
		.type = OP_TYPE_CHOICE, AT(tick), .words = ticks },
	[OP_KEY_GO_STACKS] = { "go-stacks", "GO_STACKS", NULL,
		"follow Go across its changes of stack (the default)",
		SWITCH(go_stacks) },
	[OP_KEY_RUNTIMES] = { "runtimes", "RUNTIMES", NULL,
		"show the functions of Python, Java, JavaScript, Ruby and PHP (the default)",
		SWITCH(runtimes) },
	[OP_KEY_OFF_CPU] = { "off-cpu", "OFF_CPU", NULL,
		"also record where threads wait, and for how long",
		SWITCH(off_cpu) },
	[OP_KEY_COMMAND_LINES] = { "command-lines", "COMMAND_LINES", NULL,
		"keep the command lines of busy processes, which may hold secrets",
		SWITCH(command_lines) },
	[OP_KEY_PROBES] = { "probe", "PROBE", "SPEC",
		"count and time the calls of these functions, or 'none'; may be repeated",
		LIST(probes), .unset = "none" },
	[OP_KEY_PROBE_APP] = { "probe-app", "PROBE_APP", "PROGRAM",
		"count probe hits only in this program, or 'all'",
		TEXT(probe_app), .unset = "all|none" },
	[OP_KEY_PROBE_COUNT] = { "probe-count", "PROBE_COUNT", NULL,
		"count probed calls without timing them",
		SWITCH(probe_count_only) },
	[OP_KEY_PROBE_STACKS] = { "probe-stacks", "PROBE_STACKS", NULL,
		"record the stack of each probed call",
		SWITCH(probe_stacks) },
	[OP_KEY_VERBOSE] = { "verbose", NULL, "TOPICS",
		"log more about: all, sfile, arcs, samples, module, misc, ext",
		.type = OP_TYPE_WORDS, AT(verbose), .words = topics },
	[OP_KEY_PAUSED] = { "paused", NULL, NULL,
		"start with sampling off",
		SWITCH(paused) },
	[OP_KEY_ON_EXEC] = { "on-exec", NULL, NULL,
		"start sampling when the process given by --pid calls exec",
		SWITCH(on_exec) },
	[OP_KEY_TRANSIENT] = { "transient", NULL, NULL,
		"end when the other end of --ready-fd is closed",
		SWITCH(transient) },
	[OP_KEY_ROTATE] = { "rotate", NULL, NULL,
		"first rename the session 'current' to 'previous'",
		SWITCH(rotate) },
	[OP_KEY_SESSION] = { "session", NULL, "NAME",
		"record as session:NAME, and leave the current and previous ones alone",
		TEXT(session) },
	[OP_KEY_COMMAND] = { "command", NULL, "TEXT",
		"the profiled command line, for the record",
		TEXT(command) },
	[OP_KEY_PROGRAM] = { "program", NULL, "FILE",
		"the file that the command runs, whose libraries the probes mean",
		TEXT(program) },
};
/* clang-format on */
