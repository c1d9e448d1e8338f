/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where and how a profile was recorded. An unknown string is empty. */
#ifndef OP_PROFILE_ORIGIN_H
#define OP_PROFILE_ORIGIN_H

#include <stdint.h>

/* The numbers are stored in sessions. */
enum op_origin_flag {
	OP_SEPARATE_LIB = 1 << 0, /* reports list libraries under their application */
	OP_SEPARATE_KERNEL = 1 << 1, /* reports list kernel code under its application */
	OP_SEPARATE_THREAD = 1 << 2, /* contexts have a tgid and a tid */
	OP_SEPARATE_CPU = 1 << 3,
	OP_SYSTEM_WIDE = 1 << 4,
	OP_KERNEL_DENIED = 1 << 5, /* the user may not sample the kernel: its time is missing */
	OP_NO_GO_STACKS = 1 << 6, /* it was recorded with --no-go-stacks */
	OP_HAS_PROCESSES = 1 << 7, /* the processes that took a noticeable share were kept */
	OP_HAS_COMMAND_LINES = 1 << 8, /* it was recorded with --command-lines */
	OP_HAS_CPU_TIME = 1 << 9, /* its samples of cycles have their measured CPU time */
};

/* The largest --stack-size of each source. A record of perf_event has other fields in it too. */
enum {
	OP_PERF_STACK_SIZE = 64 << 10,
	OP_PERF_STACK_COPIED = 64000,
	OP_MODULE_STACK_SIZE = 2 << 20, /* and of the BPF source */
};

/* The sources of sessions that opimport made. */
#define OP_SOURCE_PERF_DATA "perf.data"
#define OP_SOURCE_PPROF "pprof"
#define OP_SOURCE_FOLDED "folded"
/* The application, thread or image of an imported sample, where its file names none. */
#define OP_IMPORTED_NAME "[imported]"
/* The host of an origin that a fleet's reader has put the samples of other origins under. */
#define OP_SEVERAL_HOSTS "[several hosts]"
/* The problem of an imported image whose file cannot be checked. */
#define OP_NO_BUILD_ID "perf recorded no build ID"

struct op_origin {
	const char *host;
	const char *source; /* "perf", "bpf", "module", one of the above, or "oprofile" */
	const char *cpu_name; /* for people: "Core 2" */
	const char *cpu_type; /* for programs: "i386/core_2", "timer" */
	const char *kernel_release;
	const char *vmlinux; /* the file named by --vmlinux */
	const char *command; /* what operf ran */
	/* Only a fleet has these two; elsewhere they are NULL. */
	const char *session; /* its name on the host */
	const char *labels; /* see host_labels.h */
	uint64_t cpu_khz;
	uint32_t n_cpus;
	uint32_t depth; /* the most frames that a stack may have; 0 if stacks were off */
	uint32_t flags;
	uint32_t stack_size; /* the bytes of user stack that a sample could copy; 0 if unknown */
};

#define OP_ORIGIN_UNKNOWN       \
	{ .host = "",           \
	  .source = "",         \
	  .cpu_name = "",       \
	  .cpu_type = "",       \
	  .kernel_release = "", \
	  .vmlinux = "",        \
	  .command = "" }

#endif
