/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * Parses a thread's files in /proc. Each text ends at its first NUL, and is read in linear time
 * without allocation. A number that is missing counts as 0, and one that is too large wraps or
 * saturates.
 */
#ifndef OP_DAEMON_SOURCE_SLEEPERS_PROC_TEXT_H
#define OP_DAEMON_SOURCE_SLEEPERS_PROC_TEXT_H

#include <stdbool.h>

#include "libop/arch/syscall.h"

struct op_proc_status {
	uint32_t tgid;
	uint64_t switches;
	char state;
};

struct op_proc_stat {
	uint32_t cpu;
	uint8_t word_size; /* 0 for a kernel thread, or without the permission to trace it */
};

/* These two return false if the thread is exiting or gone. */
bool op_proc_parse_status(const char *text, struct op_proc_status *out);
bool op_proc_parse_stat(const char *text, struct op_proc_stat *out);
/* Returns false if the thread runs, or has no user registers. */
bool op_proc_parse_syscall(const char *text, unsigned int word_size, struct op_regs *out);
/*
 * Returns the path from the root of cgroup2, which is a piece of @text, or NULL if the cgroup is
 * not below that root.
 */
const char *op_proc_parse_cgroup(char *text);

#endif
