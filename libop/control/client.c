// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/control/client.h"

#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/pidfd.h>
#include <sys/wait.h>

#include "libop/base/clock.h"
#include "libop/base/process_tree.h"
#include "libop/base/text.h"
#include "libop/control/packet.h"
#include "libop/control/protocol.h"

enum {
	TIMEOUT_S = 15,
	LINGER_MS = 1000,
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

/* Waits for as long as the daemon uses CPU time, since it may be working off a backlog. */
static bool readable_unless_hung(int fd, pid_t pid)
{
	for (uint64_t used = cpu_time_of(pid), before; !readable_within(fd, 1000 * TIMEOUT_S);) {
		before = used;
		used = cpu_time_of(pid);
		if (used == before)
			return false;
	}
	return true;
}

/*
 * A thread that waits for a dead mount cannot be killed, and keeps a daemon that has finished from
 * ending. Returns true for such a one, and false once it has ended or @limit_ms has passed.
 */
static bool lingers(int pidfd, pid_t pid, int limit_ms)
{
	for (; limit_ms > 0 && !readable_within(pidfd, LINGER_MS); limit_ms -= LINGER_MS)
		if (op_task_state((uint32_t)pid) == 'Z')
			return true;
	return false;
}

void op_daemon_reap(pid_t pid)
{
	op_auto_close int process = pidfd_open(pid, 0);

	if (process < 0 || !lingers(process, pid, INT_MAX))
		waitpid(pid, NULL, 0);
}

static op_must_check struct op_error *shut_down(struct op_client *client, int connection)
{
	struct ucred peer = { 0 };
	socklen_t size = sizeof(peer);

	getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size);

	op_auto_close int process = pidfd_open(peer.pid, 0);

	OP_TRY(op_request_send(connection, OP_REQUEST_SHUTDOWN));
	/* A daemon in another pid namespace has no pid here. */
	if (process < 0)
		return op_reply_await(connection, client->notices, &client->reply);
	if (readable_unless_hung(connection, peer.pid)) {
		OP_TRY(op_reply_await(connection, client->notices, &client->reply));
		if (lingers(process, peer.pid, 5 * LINGER_MS) ||
		    readable_unless_hung(process, peer.pid))
			return NULL;
	}
	if (pidfd_send_signal(process, SIGKILL, NULL, 0) < 0)
		return op_error_os(errno, "run this as the user who started it",
				   "cannot kill the hung daemon (pid %d)", peer.pid);
	op_warnf(client->notices, ETIME, "what it had committed is kept",
		 "killed the daemon (pid %d), which did nothing for %d seconds", peer.pid,
		 TIMEOUT_S);
	readable_within(process, 1000 * TIMEOUT_S);
	return NULL;
}

static op_must_check struct op_error *send_request(struct op_client *client, const char *request)
{
	op_auto_close int connection = -1;

	OP_TRY(op_connect(client->session_dir, &connection));
	if (!strcmp(request, OP_REQUEST_SHUTDOWN))
		return shut_down(client, connection);
	return op_request(connection, request, client->notices, &client->reply);
}

/*
 * Locks a session that has no daemon. "reset" and "save" need that if there are samples. Other
 * requests need it only if there is a lock file, which may be stale.
 */
static op_must_check struct op_error *lock_idle_session(struct op_client *client,
							const char *request)
{
	bool changes =
		!strcmp(request, OP_REQUEST_RESET) || op_starts_with(request, OP_REQUEST_SAVE);
	op_auto_free char *marker =
		op_format("%s/%s", client->session_dir, changes ? OP_SAMPLES_NAME : OP_LOCK_NAME);

	OP_TRY_ALLOC(marker);
	if (client->idle.dir < 0) {
		if (access(marker, F_OK) < 0)
			return NULL;
		OP_TRY(op_session_open(&client->idle, client->session_dir, false));
	}
	return op_session_lock(&client->idle, client->notices);
}

struct op_error *op_client_request(struct op_client *client, const char *request, bool *answered)
{
	uint64_t deadline = op_clock_ns(CLOCK_MONOTONIC) + TIMEOUT_S * OP_NS_PER_S;

	op_session_close(&client->idle);
	for (;;) {
		struct op_error *err = send_request(client, request);

		*answered = !err;
		if (!err || err->code != ESRCH)
			return err;
		op_error_destroy(err);
		err = lock_idle_session(client, request);
		if (!err || err->code != EBUSY)
			return err;
		if (op_clock_ns(CLOCK_MONOTONIC) > deadline)
			return op_error_first(op_error_new(EBUSY, "end it with kill",
							   "%s, but does not answer", err->message),
					      err);
		/*
		 * The session is locked but nobody listens, so the daemon is starting or exiting.
		 * There is no event to wait for, so poll.
		 */
		op_error_destroy(err);
		poll(NULL, 0, RETRY_MS);
	}
}

void op_client_deinit(struct op_client *client)
{
	op_session_close(&client->idle);
	op_buffer_deinit(&client->reply);
}
