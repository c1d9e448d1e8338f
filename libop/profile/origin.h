/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Where and how a profile was recorded. No string is NULL; an unknown one is empty. */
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
};

struct op_origin {
	const char *host;
	const char *source; /* "perf", "module", or "oprofile" for an old session */
	const char *cpu_name; /* for people: "Core 2" */
	const char *cpu_type; /* for programs: "i386/core_2", "timer" */
	const char *kernel_release;
	const char *vmlinux; /* the file named by --vmlinux */
	const char *command; /* what operf ran */
	uint64_t cpu_khz;
	uint32_t n_cpus;
	uint32_t depth; /* the most frames that a stack may have; 0 if stacks were off */
	uint32_t flags;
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
