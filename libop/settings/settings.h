/* SPDX-License-Identifier: GPL-2.0-or-later */
/* All the settings of a recording. opcontrol and operf fill them in, and pass them to oprofiled. */
#ifndef OP_SETTINGS_SETTINGS_H
#define OP_SETTINGS_SETTINGS_H

#include "libop/base/ids.h"
#include "libop/event/event.h"
#include "libop/profile/origin.h"

enum op_source_choice {
	OP_SOURCE_AUTO,
	OP_SOURCE_MODULE,
	OP_SOURCE_PERF,
	OP_SOURCE_BPF
};

static inline bool op_source_may_be_driver(enum op_source_choice choice)
{
	return choice == OP_SOURCE_AUTO || choice == OP_SOURCE_MODULE;
}

enum {
	OP_DEPTH_DEFAULT = 1024,
	OP_DEPTH_MAX = 8192
};

/* The resolution of stored times. */
enum op_tick {
	OP_TICK_AUTO,
	OP_TICK_1MS,
	OP_TICK_10MS,
	OP_TICK_100MS,
	OP_TICK_1S
};

static inline uint64_t op_tick_ns(enum op_tick tick)
{
	static const uint32_t ms[] = { 0, 1, 10, 100, 1000 };

	return ms[tick] * OP_NS_PER_MS;
}

enum op_verbose {
	OP_VERBOSE_SFILE = 1 << 0,
	OP_VERBOSE_ARCS = 1 << 1,
	OP_VERBOSE_SAMPLES = 1 << 2,
	OP_VERBOSE_MODULE = 1 << 3,
	OP_VERBOSE_MISC = 1 << 4,
	OP_VERBOSE_EXT = 1 << 5,
};

/* Strings are owned, and NULL when unset. A size of 0 means the default. */
struct op_settings {
	char *session_dir;
	enum op_source_choice source;
	OP_VEC(char *) events; /* specifications; none means the default event */
	uint32_t frequency;
	uint32_t depth; /* 0 turns stacks off */
	uint32_t separate; /* OP_SEPARATE_* */
	struct op_ids pids; /* sorted; with their descendants, the processes to profile */
	char *cgroup; /* a directory of the cgroup2 file system */
	char *unit; /* a systemd unit, which the daemon turns into @cgroup */
	OP_VEC(char *) images; /* canonical paths; none means all */
	char *vmlinux;
	char *kernel_range;
	uint64_t buffer_size, buffer_watershed, cpu_buffer_size, note_size; /* in entries */
	uint32_t stack_size; /* bytes of user stack that a sample may copy */
	bool go_stacks; /* have the kernel follow frame pointers as well */
	bool runtimes; /* read the frames of language runtimes from their processes */

	uint64_t retain_s, max_bytes; /* 0 for no limit */
	uint32_t max_overhead_ppm; /* of the whole machine's CPU time; 0 for no limit */
	uint32_t commit_ms, segment_s;
	uint32_t tick; /* enum op_tick */

	OP_VEC(char *) probes;
	char *probe_app;
	bool probe_count_only, probe_stacks;
	bool off_cpu;
	bool command_lines; /* keep them, although they can hold secrets */

	/* For one run only: never in daemonrc. */
	uint32_t verbose; /* enum op_verbose */
	bool paused; /* start with sampling off */
	bool on_exec; /* @pids is waiting to exec: sampling starts when it does */
	bool transient; /* operf's daemon: it ends with its launcher, and never syncs the disk */
	bool rotate; /* once sampling is sure to work, rename "current" to "previous" */
	char *session; /* written in place of "current"; with @rotate it must not exist yet */
	char *command; /* the command line that operf runs, to be stored in the session */
	char *program; /* the executable that this command starts with */
};

void op_settings_init(struct op_settings *settings);
void op_settings_deinit(struct op_settings *settings);

#endif
