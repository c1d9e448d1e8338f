/* SPDX-License-Identifier: GPL-2.0-or-later */
/*
 * The target of operf, ocount or optop: a command that they run, or processes that already exist.
 * This forks the command, forwards signals to it, and waits for the end of the run.
 */
#ifndef OP_UTILS_COMMON_TARGET_H
#define OP_UTILS_COMMON_TARGET_H

#include <poll.h>
#include <signal.h>
#include <stdint.h>
#include <sys/types.h>

#include "libop/base/process_tree.h"

struct op_target {
	const char **argv; /* NULL unless a command is run */
	char *program; /* the path of the command's executable; the caller may take ownership */
	pid_t pid; /* of the command */
	int start_socket; /* a socket on which the child waits before exec; -1 once it is released */
	int signal_fd; /* a signalfd */
	sigset_t saved_mask; /* our original signal mask, which the command inherits */
	struct sigaction saved_sigchld; /* our original action for SIGCHLD, likewise */
	struct op_process_set watched; /* the run ends when the last of these has */
	int pidfd; /* of the last of @watched, or -1 */
	bool keyboard_interrupt; /* SIGINT came from the terminal */
	bool running; /* the command has been forked, and not yet reaped */
	bool ended;
	int status; /* our exit status: the command's, 128 plus its signal, or 126 or 127 */
};

#define OP_TARGET_INIT ((struct op_target){ .start_socket = -1, .signal_fd = -1, .pidfd = -1 })

/**
 * op_target_init() - take over the signals that end a run, and find the command
 * @argv: the command, or NULL if none is to be run
 *
 * Call op_target_finish() even if this fails.
 */
op_must_check struct op_error *op_target_init(struct op_target *target, const char **argv);
/*
 * Forks a command that is to be profiled. The child does not exec until op_target_release(), so
 * that profiling can be set up first.
 */
op_must_check struct op_error *op_target_fork(struct op_target *target);
/* Runs the command, forking it if need be, and fails if the exec does. There need not be one. */
op_must_check struct op_error *op_target_release(struct op_target *target);
/* Has the run end when all of these processes have, other than the caller. */
op_must_check struct op_error *op_target_watch(struct op_target *target,
					       const struct op_ids *tgids);

/**
 * op_target_wait() - wait for the end of the run, a descriptor or a deadline
 * @others: @n more descriptors to poll; an event on any of them ends the wait
 * @deadline: on CLOCK_MONOTONIC, in nanoseconds; 0 for none
 *
 * With a command, signals are forwarded to it, and the run ends when it exits. Without one, the
 * run ends on SIGINT, SIGTERM, SIGHUP or SIGQUIT.
 */
op_must_check struct op_error *op_target_wait(struct op_target *target, const struct pollfd *others,
					      size_t n, uint64_t deadline);
/*
 * If the command still runs, sends SIGTERM to it and its descendants, and gives them a few seconds
 * to end. How it ends is then no failure of the run.
 */
void op_target_terminate(struct op_target *target);
/*
 * Prints and frees @err, releases @target, and returns the exit status. If Ctrl-C killed the
 * command, this process kills itself with SIGINT instead.
 */
int op_target_finish(struct op_target *target, struct op_error *err);

#endif
