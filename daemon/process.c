// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/process.h"

#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stddef.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <syslog.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/control/launch.h"

OP_DEFINE_CLEANUP(cap_t, cap_free)

void op_raise_limits(void)
{
	static const int resources[] = { RLIMIT_NOFILE, RLIMIT_MEMLOCK };
	struct rlimit limit;

	for (size_t i = 0; i < OP_ARRAY_SIZE(resources); i++) {
		if (getrlimit(resources[i], &limit) == 0) {
			limit.rlim_cur = limit.rlim_max;
			setrlimit(resources[i], &limit);
		}
	}
}

void op_tune_malloc(void)
{
	/* By default this grows, and a table that has doubled then leaves its old memory in use. */
	mallopt(M_MMAP_THRESHOLD, 1 << 20);
	/* Nothing is allocated for each sample, so the threads do not contend. */
	mallopt(M_ARENA_MAX, 1);
}

static bool is_needed(cap_value_t cap)
{
	switch (cap) {
	case CAP_PERFMON: /* to open events on a CPU that comes online */
	case CAP_SYS_PTRACE: /* /proc/PID/maps and root */
	case CAP_CHECKPOINT_RESTORE: /* /proc/PID/map_files */
	case CAP_DAC_READ_SEARCH: /* to read any user's binaries */
	case CAP_SYSLOG: /* the addresses in /proc/kallsyms */
	case CAP_SYS_NICE:
		return true;
	/*
	 * Old kernels lack CAP_PERFMON and CAP_CHECKPOINT_RESTORE, and Debian's
	 * perf_event_paranoid=3 asks for this one instead.
	 */
	case CAP_SYS_ADMIN:
		return cap_max_bits() <= CAP_CHECKPOINT_RESTORE ||
		       op_read_number("/proc/sys/kernel/perf_event_paranoid", 2) > 2;
	default:
		return false;
	}
}

struct op_error *op_drop_privileges(bool foreign_session)
{
	op_cleanup(cap_freep) cap_t caps = cap_get_proc();

	if (!caps)
		return op_error_os(errno, NULL, "cannot read the daemon's capabilities");
	for (cap_value_t cap = 0; cap < cap_max_bits(); cap++) {
		if (is_needed(cap) || (cap == CAP_DAC_OVERRIDE && foreign_session))
			continue;
		cap_drop_bound(cap);
		cap_set_flag(caps, CAP_PERMITTED, 1, &cap, CAP_CLEAR);
		cap_set_flag(caps, CAP_EFFECTIVE, 1, &cap, CAP_CLEAR);
	}
	cap_clear_flag(caps, CAP_INHERITABLE);
	/* A core file would hold the ring buffers, and so other users' stacks. */
	if (cap_set_proc(caps) < 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }) < 0)
		return op_error_os(errno, NULL, "cannot give up the daemon's privileges");
	return NULL;
}

void op_raise_priority(void)
{
	setpriority(PRIO_PROCESS, (id_t)gettid(), -10);
}

struct op_error *op_catch_signals(bool transient, int *fd)
{
	static const int ignored[] = { SIGUSR1, SIGUSR2, SIGPIPE, SIGXFSZ, SIGTTOU, SIGTTIN };
	sigset_t set;

	for (size_t i = 0; i < OP_ARRAY_SIZE(ignored); i++)
		signal(ignored[i], SIG_IGN);
	sigemptyset(&set);
	sigaddset(&set, SIGTERM);
	sigaddset(&set, SIGHUP);
	sigaddset(&set, SIGALRM);
	/* A transient daemon leaves an interrupt from the terminal to its launcher. */
	if (transient)
		signal(SIGINT, SIG_IGN);
	else
		sigaddset(&set, SIGINT);
	*fd = sigprocmask(SIG_SETMASK, &set, NULL) ? -1 :
						     signalfd(-1, &set, SFD_NONBLOCK | SFD_CLOEXEC);
	return *fd < 0 ? op_error_os(errno, NULL, "cannot catch signals") : NULL;
}

struct op_error *op_detach(const struct op_notices *notices, int *ready, bool *is_parent)
{
	op_auto_close int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	int ends[2];

	if (null < 0 || socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) < 0)
		return op_error_os(errno, NULL, "cannot detach");

	op_auto_close int parent_end = ends[0], child_end = ends[1];
	pid_t child = fork();

	if (child < 0)
		return op_error_os(errno, NULL, "cannot detach");
	*is_parent = child > 0;
	if (*is_parent) {
		op_closep(&child_end);
		return op_daemon_await(parent_end, child, -1, notices);
	}
	setsid();
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		dup2(null, fd);
	*ready = op_take_fd(child_end);
	return NULL;
}

void op_tell_system_log(const struct op_error *err)
{
	op_auto_buffer struct op_buffer line = { 0 };

	op_put_printable(&line, err->message, NULL);
	openlog("oprofiled", LOG_PID, LOG_DAEMON);
	syslog(LOG_ERR, "%s", op_buffer_text(&line));
	closelog();
}

bool op_is_service(void)
{
	return getenv("NOTIFY_SOCKET");
}

/* Sends one datagram, as sd_notify(3) describes. libsystemd would bring in five more libraries. */
void op_notify_service_manager(const char *state)
{
	const char *path = getenv("NOTIFY_SOCKET");
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t length = path ? strlen(path) : 0;

	if (!length || length > sizeof(address.sun_path))
		return;

	op_auto_close int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	memcpy(address.sun_path, path, length);
	if (*path == '@')
		address.sun_path[0] = '\0';
	if (fd >= 0)
		sendto(fd, state, strlen(state), MSG_NOSIGNAL, (struct sockaddr *)&address,
		       (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length));
}
