/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What operf and ocount watch: a command that they run, or processes that were there. */
#ifndef OP_UTILS_COMMON_TARGET_H
#define OP_UTILS_COMMON_TARGET_H

#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <sys/types.h>

#include "libop/base/error.h"

struct op_target {
	const char **argv; /* NULL unless a command is run */
	char *program; /* the command's file; the caller may take it */
	pid_t pid; /* the command's */
	int gate; /* to the command, until it has been let go */
	int signals;
	sigset_t mask; /* the caller's, which the command gets */
	struct sigaction on_child;
	bool keyboard_interrupt;
	bool ended;
	int status; /* to exit with: the command's, 128 plus its signal, or 126 or 127 */
};

#define OP_TARGET_INIT ((struct op_target){ .gate = -1, .signals = -1 })

/**
 * op_target_init() - take over the signals that end a run, and fork the command
 * @argv: NULL if there is none
 *
 * The command waits for op_target_release(). Call op_target_finish() whatever happens.
 */
op_must_check struct op_error *op_target_init(struct op_target *target, const char **argv);
op_must_check struct op_error *op_target_release(struct op_target *target);

/**
 * op_target_wait() - wait until the run has ended, or for something else
 * @others: descriptors, of which any one ends the wait by what its events ask for
 * @deadline: of CLOCK_MONOTONIC, in nanoseconds; 0 for none
 *
 * A run with a command ends when that does, and signals are passed on. One without ends at
 * SIGINT, SIGTERM, SIGHUP or SIGQUIT.
 */
op_must_check struct op_error *op_target_wait(struct op_target *target, const struct pollfd *others,
					      size_t n, uint64_t deadline);
/* Prints and consumes @err, and gives the exit status; or dies of Ctrl-C as the command did. */
int op_target_finish(struct op_target *target, struct op_error *err);

#endif
