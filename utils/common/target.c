// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/common/target.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "libop/base/clock.h"
#include "libop/base/program.h"
#include "libop/base/text.h"
#include "libop/base/vec.h"
#include "utils/common/cli.h"

enum {
	NOT_RUNNABLE = 126,
	NOT_FOUND = 127,
	SIGNALLED = 128
};

static op_must_check struct op_error *cannot_run(struct op_target *t, int code)
{
	t->status = code == ENOENT ? NOT_FOUND : NOT_RUNNABLE;
	return op_error_os(code,
			   code == ENOENT ? "check its name, and PATH" : "give an executable file",
			   "cannot run %s", t->argv[0]);
}

static _Noreturn void be_command(const struct op_target *t, int gate)
{
	char go;

	if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
		sigaction(SIGCHLD, &t->on_child, NULL);
		sigprocmask(SIG_SETMASK, &t->mask, NULL);
		execvp(t->argv[0], (char **)t->argv);

		int code = errno;

		send(gate, &code, sizeof(code), MSG_NOSIGNAL);
	}
	_exit(NOT_FOUND);
}

/* The kernel takes a user's perf events away from a process that the user may no longer inspect. */
static void warn_if_privileged(const char *program)
{
	struct stat st;
	const char *why = NULL;

	if (!geteuid() || stat(program, &st) < 0)
		return;
	if ((st.st_mode & S_ISUID && st.st_uid != geteuid()) ||
	    (st.st_mode & S_ISGID && st.st_gid != getegid()) ||
	    getxattr(program, "security.capability", NULL, 0) > 0)
		why = "it gains privileges";
	else if (eaccess(program, R_OK) < 0)
		why = "you may not read it";
	if (why)
		op_warn(&op_cli_notices,
			op_error_new(EPERM, "run this command itself as root",
				     "the kernel hides %s from you, since %s", program, why));
}

static op_must_check struct op_error *fork_command(struct op_target *t)
{
	int pair[2];

	/* Learnt now, before a mistyped name costs the previous session. */
	t->program = op_find_program(t->argv[0]);
	if (!t->program)
		return cannot_run(t, errno);
	warn_if_privileged(t->program);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return op_error_os(errno, NULL, "cannot make a socket");

	op_auto_close int theirs = pair[1];

	t->gate = pair[0];
	t->pid = fork();
	if (t->pid < 0)
		return op_error_os(errno, NULL, "cannot fork");
	if (!t->pid) {
		close(t->gate);
		be_command(t, theirs);
	}
	return NULL;
}

static void choose_signals(const struct op_target *t, sigset_t *set)
{
	static const int ending[] = { SIGINT, SIGTERM, SIGQUIT };
	static const int passed[] = { SIGCHLD, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH };
	struct sigaction hangup;

	sigemptyset(set);
	for (size_t i = 0; i < OP_ARRAY_SIZE(ending); i++)
		sigaddset(set, ending[i]);
	for (size_t i = 0; t->argv && i < OP_ARRAY_SIZE(passed); i++)
		sigaddset(set, passed[i]);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN) /* nohup */
		sigaddset(set, SIGHUP);
}

struct op_error *op_target_init(struct op_target *t, const char **argv)
{
	sigset_t set;

	*t = OP_TARGET_INIT;
	t->argv = argv;
	/* So that no socket of ours becomes stderr. The command finds them closed again. */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
			return op_error_os(errno, NULL, "cannot open /dev/null");
	choose_signals(t, &set);
	t->signals = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (t->signals < 0)
		return op_error_os(errno, NULL, "cannot watch for signals");
	/* A reader of stderr that has gone must not cost the profile. */
	sigaddset(&set, SIGPIPE);
	sigprocmask(SIG_BLOCK, &set, &t->mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &t->on_child);
	return argv ? fork_command(t) : NULL;
}

struct op_error *op_target_release(struct op_target *t)
{
	op_auto_close int gate = op_take_fd(t->gate);
	int code;

	if (gate >= 0 && send(gate, "", 1, MSG_NOSIGNAL) == 1 &&
	    TEMP_FAILURE_RETRY(read(gate, &code, sizeof(code))) == sizeof(code))
		return cannot_run(t, code);
	return NULL;
}

/* What the terminal or the command sends goes to the whole process group already. */
static bool came_to_both(const struct op_target *t, const struct signalfd_siginfo *info)
{
	if (info->ssi_code != SI_KERNEL)
		return (pid_t)info->ssi_pid == t->pid;
	if (info->ssi_signo == SIGALRM || (info->ssi_signo == SIGHUP && getsid(0) == getpid()))
		return false;
	return getpgid(t->pid) == getpgrp();
}

static void take_signals(struct op_target *t)
{
	struct signalfd_siginfo info;
	int status;

	while (read(t->signals, &info, sizeof(info)) == sizeof(info)) {
		t->keyboard_interrupt |= info.ssi_signo == SIGINT && info.ssi_code == SI_KERNEL;
		if (!t->argv)
			t->ended = true;
		else if (info.ssi_signo != SIGCHLD && !came_to_both(t, &info))
			kill(t->pid, (int)info.ssi_signo);
	}
	if (t->argv && waitpid(t->pid, &status, WNOHANG) == t->pid) {
		t->ended = true;
		t->status =
			WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
	}
}

struct op_error *op_target_wait(struct op_target *t, const struct pollfd *others, size_t n,
				uint64_t deadline)
{
	op_auto_vec OP_VEC(struct pollfd) fds = { 0 };

	OP_TRY(op_vec_push(&fds, (struct pollfd){ .fd = t->signals, .events = POLLIN }));
	for (size_t i = 0; i < n; i++)
		OP_TRY(op_vec_push(&fds, others[i]));
	while (!t->ended) {
		uint64_t left = deadline - op_min(deadline, op_clock_ns(CLOCK_MONOTONIC));
		struct timespec timeout = { (time_t)(left / OP_NS_PER_S),
					    (long)(left % OP_NS_PER_S) };
		int ready =
			TEMP_FAILURE_RETRY(ppoll(fds.v, fds.n, deadline ? &timeout : NULL, NULL));

		if (ready < 0)
			return op_error_os(errno, NULL, "cannot wait");
		if (fds.v[0].revents)
			take_signals(t);
		if (ready != 1 || !fds.v[0].revents)
			break;
	}
	return NULL;
}

int op_target_finish(struct op_target *t, struct op_error *err)
{
	int failure = op_cli_status(err);

	if (t->gate >= 0) {
		op_closep(&t->gate);
		if (t->pid > 0)
			waitpid(t->pid, NULL, 0);
	}
	op_closep(&t->signals);
	free(op_take(t->program));
	/* A shell ends its loop only for a child that Ctrl-C killed. */
	if (t->keyboard_interrupt && t->status == SIGNALLED + SIGINT) {
		sigset_t set;

		fflush(NULL);
		sigemptyset(&set);
		sigaddset(&set, SIGINT);
		raise(SIGINT);
		sigprocmask(SIG_UNBLOCK, &set, NULL);
	}
	return t->status ? t->status : failure;
}
