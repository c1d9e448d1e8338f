// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * A request is a thread's ID and a socket of its own, so any thread may ask. The reply on that
 * socket is an errno, or 0 and the descriptor.
 */
#include "libop/base/proc_mem.h"

#include <string.h>
#include <sys/socket.h>

#include "libop/base/file.h"
#include "libop/base/thread.h"

#define YAMA_SCOPE "/proc/sys/kernel/yama/ptrace_scope"

static int ancestor = -1;

union one_descriptor {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

/* @fd may be -1 for none. */
static bool send_with(int socket, uint32_t number, int fd)
{
	union one_descriptor control = { .header = { .cmsg_len = CMSG_LEN(sizeof(fd)),
						     .cmsg_level = SOL_SOCKET,
						     .cmsg_type = SCM_RIGHTS } };
	const struct msghdr message = { .msg_iov = &(struct iovec){ &number, sizeof(number) },
					.msg_iovlen = 1,
					.msg_control = &control,
					.msg_controllen = fd < 0 ? 0 : CMSG_LEN(sizeof(fd)) };

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	return TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL)) == sizeof(number);
}

/* Returns false at the end of the stream. *@fd is -1 if none came. */
static bool receive_with(int socket, uint32_t *number, int *fd)
{
	union one_descriptor control = { 0 };
	uint32_t got = 0;
	struct msghdr message = { .msg_iov = &(struct iovec){ &got, sizeof(got) },
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = CMSG_LEN(sizeof(*fd)) };
	ssize_t size = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC));

	*number = got;
	*fd = -1;
	if (size > 0 && control.header.cmsg_len == CMSG_LEN(sizeof(*fd)))
		memcpy(fd, CMSG_DATA(&control.header), sizeof(*fd));
	return size > 0;
}

static int open_directly(uint32_t tid)
{
	int fd = open(op_short_path("/proc/%u/mem", tid), O_RDONLY | O_CLOEXEC);

	/* The files of a process that has given up its memory belong to root. */
	if (fd < 0 && errno == EACCES)
		errno = op_read_number(op_short_path("/proc/%u/statm", tid), 0) ? EACCES : ESRCH;
	return fd;
}

/* Returns an errno, or 0. */
static int ask(uint32_t tid, int *fd)
{
	uint32_t code;
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return errno;

	op_auto_close int ours = pair[0];
	bool is_sent = send_with(ancestor, tid, pair[1]);

	close(pair[1]);
	if (!is_sent || !receive_with(ours, &code, fd))
		return EAGAIN;
	return code || *fd >= 0 ? (int)code : EMFILE;
}

int op_proc_mem_open(uint32_t tid)
{
	/* Yama logs each refusal, so once the ancestor has helped it is asked first. */
	static _Atomic bool needs_ancestor;
	int fd = needs_ancestor ? -1 : open_directly(tid);

	if (!needs_ancestor && (fd >= 0 || ancestor < 0 || (errno != EACCES && errno != EPERM)))
		return fd;
	errno = ask(tid, &fd);
	if (fd >= 0)
		needs_ancestor = true;
	return fd;
}

struct op_error *op_proc_mem_denied(uint32_t tgid, int code)
{
	int64_t scope = op_read_number(YAMA_SCOPE, 0);
	const char *cure = geteuid() ? "run as root" : "give the daemon CAP_SYS_PTRACE";

	if (scope > 2)
		cure = "kernel.yama.ptrace_scope=3 forbids that until the next boot; pass --no-runtimes";
	else if (scope == 1 && geteuid() && ancestor < 0)
		cure = "start the program under operf, run as root, or 'sysctl kernel.yama.ptrace_scope=0'";
	return op_error_os(code, cure, "cannot read the functions of process %u from its memory",
			   tgid);
}

bool op_proc_mem_needs_ancestor(void)
{
	return op_read_number(YAMA_SCOPE, 0) == 1;
}

void op_proc_mem_ask_on(int socket)
{
	ancestor = socket;
}

static void *serve(void *data)
{
	op_auto_close int requests = (int)(intptr_t)data;
	uint32_t tid;

	for (int reply; receive_with(requests, &tid, &reply); op_closep(&reply)) {
		op_auto_close int fd = open_directly(tid);

		send_with(reply, fd < 0 ? (uint32_t)errno : 0, fd);
	}
	return NULL;
}

int op_proc_mem_serve(void)
{
	pthread_t thread;
	int pair[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return -1;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the thread's argument is a descriptor. */
	if (!op_thread_start(&thread, serve, (void *)(intptr_t)pair[0])) {
		close(pair[0]);
		close(pair[1]);
		return -1;
	}
	pthread_detach(thread);
	return pair[1];
}
