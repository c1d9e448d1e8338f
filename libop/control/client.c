// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/control/client.h"

#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>

#include "libop/base/clock.h"
#include "libop/base/text.h"
#include "libop/control/packet.h"
#include "libop/control/protocol.h"

enum {
	PATIENCE_S = 15,
	RETRY_MS = 5
};

static bool readable_within(int fd, int ms)
{
	struct pollfd wait = { .fd = fd, .events = POLLIN };

	return TEMP_FAILURE_RETRY(poll(&wait, 1, ms)) > 0;
}

static uint64_t cpu_time_of(pid_t pid)
{
	clockid_t clock;

	return clock_getcpuclockid(pid, &clock) ? 0 : op_clock_ns(clock);
}

/* A daemon that is working off a backlog gets as long as it needs. */
static bool readable_unless_hung(int fd, pid_t pid)
{
	for (uint64_t used = cpu_time_of(pid), before; !readable_within(fd, 1000 * PATIENCE_S);) {
		before = used;
		used = cpu_time_of(pid);
		if (used == before)
			return false;
	}
	return true;
}

static op_must_check struct op_error *shut_down(struct op_client *steer, int link)
{
	struct ucred peer = { 0 };
	socklen_t size = sizeof(peer);

	getsockopt(link, SOL_SOCKET, SO_PEERCRED, &peer, &size);

	op_auto_close int process = pidfd_open(peer.pid, 0);

	OP_TRY(op_request_send(link, OP_REQUEST_SHUTDOWN));
	/* A daemon in another pid namespace has no pid here. */
	if (process < 0)
		return op_reply_await(link, steer->notices, &steer->reply);
	if (readable_unless_hung(link, peer.pid)) {
		OP_TRY(op_reply_await(link, steer->notices, &steer->reply));
		if (readable_unless_hung(process, peer.pid))
			return NULL;
	}
	if (pidfd_send_signal(process, SIGKILL, NULL, 0) < 0)
		return op_error_os(errno, "run this as the user who started it",
				   "cannot kill the hung daemon (pid %d)", peer.pid);
	op_warn(steer->notices,
		op_error_new(ETIME, "what it had committed is kept",
			     "killed the daemon (pid %d), which did nothing for %d seconds",
			     peer.pid, PATIENCE_S));
	readable_within(process, 1000 * PATIENCE_S);
	return NULL;
}

static op_must_check struct op_error *ask(struct op_client *steer, const char *request)
{
	op_auto_close int link = -1;

	OP_TRY(op_connect(steer->session_dir, &link));
	if (!strcmp(request, OP_REQUEST_SHUTDOWN))
		return shut_down(steer, link);
	return op_request(link, request, steer->notices, &steer->reply);
}

/* A request that changes no files needs the session only if there is a lock to look into. */
static op_must_check struct op_error *hold_idle(struct op_client *steer, const char *request)
{
	bool changes =
		!strcmp(request, OP_REQUEST_RESET) || op_starts_with(request, OP_REQUEST_SAVE);
	op_auto_free char *sign =
		op_format("%s/%s", steer->session_dir, changes ? OP_SAMPLES_NAME : OP_LOCK_NAME);

	if (!sign)
		return op_error_nomem();
	if (steer->idle.dir < 0) {
		if (access(sign, F_OK) < 0)
			return NULL;
		OP_TRY(op_session_open(&steer->idle, steer->session_dir, false));
	}
	return op_session_lock(&steer->idle, steer->notices);
}

struct op_error *op_client(struct op_client *steer, const char *request, bool *answered)
{
	uint64_t deadline = op_clock_ns(CLOCK_MONOTONIC) + PATIENCE_S * OP_NS_PER_S;

	op_session_close(&steer->idle);
	for (;;) {
		struct op_error *err = ask(steer, request);

		*answered = !err;
		if (!err || err->code != ESRCH)
			return err;
		op_error_destroy(err);
		err = hold_idle(steer, request);
		if (!err || err->code != EBUSY)
			return err;
		if (op_clock_ns(CLOCK_MONOTONIC) > deadline) {
			struct op_error *deaf = op_error_new(
				EBUSY, "end it with kill", "%s, but does not answer", err->message);

			op_error_destroy(err);
			return deaf;
		}
		/* Locked but deaf: the daemon is on its way in or out, and neither sets off an event. */
		op_error_destroy(err);
		poll(NULL, 0, RETRY_MS);
	}
}

void op_client_deinit(struct op_client *steer)
{
	op_session_close(&steer->idle);
	op_buffer_deinit(&steer->reply);
}
