// SPDX-License-Identifier: GPL-2.0-or-later
#include "utils/opreport/serve/worker.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "libop/base/file.h"
#include "utils/opreport/serve/answer.h"

/* The server's sockets must close when the server closes them, and not when a child ends. */
static void close_others(int one, int other)
{
	int high = op_max(one, other);

	for (int fd = STDERR_FILENO + 1; fd < high; fd++)
		if (fd != one && fd != other)
			close(fd);
	closefrom(high + 1);
}

__attribute__((noreturn)) static void work(const struct op_query *asked,
					   const struct op_page_request *request, int answer,
					   int done, pid_t server)
{
	struct op_buffer b = { 0 };
	sigset_t none;

	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != server)
		_exit(EXIT_FAILURE);
	close_others(answer, done);
	op_answer(&b, asked, request);
	_exit(!b.failed && op_write_all(answer, b.data, b.size) ? EXIT_SUCCESS : EXIT_FAILURE);
}

struct op_error *op_query_worker_start(struct op_query_worker *worker, const struct op_query *asked,
				       const struct op_page_request *request)
{
	pid_t server = getpid();
	int ends[2];

	worker->answer = memfd_create("answer", MFD_CLOEXEC);
	if (worker->answer < 0 || pipe2(ends, O_CLOEXEC) < 0)
		return op_error_os(errno, "try again", "cannot start a query");

	op_auto_close int childs_end = ends[1];
	pid_t pid = fork();

	worker->done = ends[0];
	if (!pid)
		work(asked, request, worker->answer, childs_end, server);
	if (pid < 0)
		return op_error_os(errno, "try again", "cannot start a query");
	worker->pid = pid;
	return NULL;
}

struct op_error *op_query_worker_finish(struct op_query_worker *worker)
{
	static const char cure[] = "select a shorter time, in case it ran out of memory";
	int status = 0;

	TEMP_FAILURE_RETRY(waitpid(worker->pid, &status, 0));
	worker->pid = 0;
	if (WIFSIGNALED(status))
		return op_error_new(EINTR, cure, "the query was ended: %s",
				    strsignal(WTERMSIG(status)));
	return status ? op_error_new(EIO, cure, "the query could not give its answer") : NULL;
}

void op_query_worker_deinit(struct op_query_worker *worker)
{
	if (worker->pid) {
		kill(worker->pid, SIGKILL);
		op_ignore_error(op_query_worker_finish(worker));
	}
	op_closep(&worker->done);
	op_closep(&worker->answer);
}
