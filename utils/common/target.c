// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/common/target.h"

#include <fcntl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "libop/base/clock.h"
#include "libop/base/program.h"
#include "libop/base/vec.h"
#include "utils/common/cli.h"

#define GRACE_S 5
/* How often a process is looked at, if the kernel gives no pidfd for it. */
#define LOOK_EVERY_NS (100 * OP_NS_PER_MS)

enum {
	/* The exit statuses that a shell uses. */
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

/* Runs in the child. A failed exec sends its errno back; a successful one closes the socket. */
static _Noreturn void exec_when_released(const struct op_target *t, int start_socket)
{
	char go;

	if (TEMP_FAILURE_RETRY(read(start_socket, &go, 1)) == 1) {
		sigaction(SIGCHLD, &t->saved_sigchld, NULL);
		sigprocmask(SIG_SETMASK, &t->saved_mask, NULL);
		execvp(t->argv[0], (char **)t->argv);

		int code = errno;

		send(start_socket, &code, sizeof(code), MSG_NOSIGNAL);
	}
	_exit(NOT_FOUND);
}

/* At exec, the kernel detaches a user's perf events from a process they may no longer ptrace. */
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
		op_warnf(&op_cli_notices, EPERM, "run this command itself as root",
			 "the kernel hides %s from you, since %s", program, why);
}

static op_must_check struct op_error *fork_command(struct op_target *t)
{
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return op_error_os(errno, NULL, "cannot make a socket");

	op_auto_close int child_end = pair[1];

	t->start_socket = pair[0];
	t->pid = fork();
	if (t->pid < 0)
		return op_error_os(errno, NULL, "cannot fork");
	if (!t->pid) {
		close(t->start_socket);
		exec_when_released(t, child_end);
	}
	t->running = true;
	return NULL;
}

struct op_error *op_target_fork(struct op_target *t)
{
	warn_if_privileged(t->program);
	return fork_command(t);
}

static void choose_signals(const struct op_target *t, sigset_t *set)
{
	static const int terminating[] = { SIGINT, SIGTERM, SIGQUIT };
	static const int forwarded[] = { SIGCHLD, SIGUSR1, SIGUSR2, SIGALRM, SIGWINCH };
	struct sigaction hangup;

	sigemptyset(set);
	for (size_t i = 0; i < OP_ARRAY_SIZE(terminating); i++)
		sigaddset(set, terminating[i]);
	for (size_t i = 0; t->argv && i < OP_ARRAY_SIZE(forwarded); i++)
		sigaddset(set, forwarded[i]);
	if (!sigaction(SIGHUP, NULL, &hangup) && hangup.sa_handler != SIG_IGN) /* respect nohup */
		sigaddset(set, SIGHUP);
}

struct op_error *op_target_init(struct op_target *t, const char **argv)
{
	sigset_t set;

	*t = OP_TARGET_INIT;
	t->argv = argv;
	/*
	 * Fill any closed standard descriptor, so that none of our sockets becomes stderr. These
	 * are close-on-exec, so the command still finds them closed.
	 */
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		if (fcntl(fd, F_GETFD) < 0 && open("/dev/null", O_RDWR | O_CLOEXEC) < 0)
			return op_error_os(errno, NULL, "cannot open /dev/null");
	choose_signals(t, &set);
	t->signal_fd = signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
	if (t->signal_fd < 0)
		return op_error_os(errno, NULL, "cannot watch for signals");
	/* The profile must not be lost just because the reader of stderr has exited. */
	sigaddset(&set, SIGPIPE);
	sigprocmask(SIG_BLOCK, &set, &t->saved_mask);
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &t->saved_sigchld);
	/* Find the program first, so that a mistyped name does not displace the last session. */
	t->program = argv ? op_find_program(argv[0]) : NULL;
	return argv && !t->program ? cannot_run(t, errno) : NULL;
}

struct op_error *op_target_release(struct op_target *t)
{
	if (!t->argv)
		return NULL;
	if (!t->pid)
		OP_TRY(fork_command(t));

	op_auto_close int start_socket = op_take_fd(t->start_socket);
	int code;

	if (send(start_socket, "", 1, MSG_NOSIGNAL) == 1 &&
	    TEMP_FAILURE_RETRY(read(start_socket, &code, sizeof(code))) == sizeof(code))
		return cannot_run(t, code);
	return NULL;
}

/*
 * Whether forwarding the signal would deliver it twice. Signals from the terminal go to the whole
 * process group, and we assume the same of signals from the command itself. The kernel sends
 * SIGALRM to us alone, and also SIGHUP if we are the session leader.
 */
static bool command_also_received(const struct op_target *t, const struct signalfd_siginfo *info)
{
	if (info->ssi_code != SI_KERNEL)
		return (pid_t)info->ssi_pid == t->pid;
	if (info->ssi_signo == SIGALRM || (info->ssi_signo == SIGHUP && getsid(0) == getpid()))
		return false;
	return getpgid(t->pid) == getpgrp();
}

static void handle_signals(struct op_target *t)
{
	struct signalfd_siginfo info;
	int status;

	while (read(t->signal_fd, &info, sizeof(info)) == sizeof(info)) {
		t->keyboard_interrupt |= info.ssi_signo == SIGINT && info.ssi_code == SI_KERNEL;
		if (!t->argv)
			t->ended = true;
		else if (t->running && info.ssi_signo != SIGCHLD &&
			 !command_also_received(t, &info))
			kill(t->pid, (int)info.ssi_signo);
	}
	if (t->running && waitpid(t->pid, &status, WNOHANG) == t->pid) {
		t->running = false;
		t->ended = true;
		t->status =
			WIFSIGNALED(status) ? SIGNALLED + WTERMSIG(status) : WEXITSTATUS(status);
	}
}

/* One descriptor is enough for any number of processes, since all of them must end. */
static void watch_next(struct op_target *t)
{
	op_closep(&t->pidfd);
	t->pidfd = op_process_set_pidfd(&t->watched);
	t->ended |= !t->watched.n;
}

struct op_error *op_target_watch(struct op_target *t, const struct op_ids *tgids)
{
	OP_TRY(op_process_set_add(&t->watched, tgids));
	/* "sh -c 'operf --pid=$$'" names the caller alone, which cannot wait for its own end. */
	if (tgids->n > 1 || (tgids->n && tgids->v[0] != (uint32_t)getpid()))
		watch_next(t);
	return NULL;
}

struct op_error *op_target_wait(struct op_target *t, const struct pollfd *others, size_t n,
				uint64_t deadline)
{
	op_auto_vec OP_VEC(struct pollfd) fds = { 0 };

	OP_TRY(op_vec_push(&fds, (struct pollfd){ .fd = t->signal_fd, .events = POLLIN }));
	OP_TRY(op_vec_push(&fds, (struct pollfd){ .events = POLLIN }));
	for (size_t i = 0; i < n; i++)
		OP_TRY(op_vec_push(&fds, others[i]));
	while (!t->ended) {
		bool must_look = t->watched.n && t->pidfd < 0;
		uint64_t left = deadline ?
					deadline - op_min(deadline, op_clock_ns(CLOCK_MONOTONIC)) :
					UINT64_MAX;
		uint64_t wait = must_look ? op_min(left, (uint64_t)LOOK_EVERY_NS) : left;
		struct timespec timeout = { (time_t)(wait / OP_NS_PER_S),
					    (long)(wait % OP_NS_PER_S) };

		fds.v[1].fd = t->pidfd;

		int ready = TEMP_FAILURE_RETRY(
			ppoll(fds.v, fds.n, wait < UINT64_MAX ? &timeout : NULL, NULL));

		if (ready < 0)
			return op_error_os(errno, NULL, "cannot wait");
		if (fds.v[0].revents)
			handle_signals(t);
		if (fds.v[1].revents || must_look)
			watch_next(t);
		if (ready > !!fds.v[0].revents + !!fds.v[1].revents || !left)
			break;
	}
	return NULL;
}

void op_target_terminate(struct op_target *t)
{
	/* A stopped process acts on SIGTERM only once it is continued. */
	static const int signals[] = { SIGTERM, SIGCONT };
	uint64_t deadline = op_clock_ns(CLOCK_MONOTONIC) + GRACE_S * OP_NS_PER_S;

	if (!t->running)
		return;
	/* A shell passes the signal on to nobody. */
	t->watched.n = 0;
	op_warn(&op_cli_notices, op_process_set_add_descendants(&t->watched, (uint32_t)t->pid));
	for (size_t i = 0; i < OP_ARRAY_SIZE(signals); i++) {
		kill(t->pid, signals[i]);
		op_process_set_signal(&t->watched, signals[i]);
	}
	watch_next(t);
	while ((t->running || t->watched.n) && op_clock_ns(CLOCK_MONOTONIC) < deadline) {
		t->ended = false;
		if (op_failed(op_target_wait(t, NULL, 0, deadline)))
			break;
	}
	if (t->running)
		op_warnf(&op_cli_notices, ETIMEDOUT, "end it yourself",
			 "%s (pid %d) is still running, %d seconds after SIGTERM", t->argv[0],
			 t->pid, GRACE_S);
	t->ended = true;
	t->status = 0;
}

int op_target_finish(struct op_target *t, struct op_error *err)
{
	int failure = op_cli_status(err);

	if (t->start_socket >= 0) {
		op_closep(&t->start_socket);
		if (t->pid > 0)
			waitpid(t->pid, NULL, 0);
	}
	op_closep(&t->signal_fd);
	op_closep(&t->pidfd);
	op_vec_deinit(&t->watched);
	free(op_take(t->program));
	/* A shell breaks out of a loop only if its child died of SIGINT, so die of it too. */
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
