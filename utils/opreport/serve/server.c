// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * opreport --serve. One thread runs libmicrohttpd's loop. A connection that asks a query is
 * suspended until a worker has the answer, and is watched meanwhile for its reader to leave.
 */
#include <arpa/inet.h>
#include <poll.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/stat.h>

#include "utils/opreport/page/html.h"
#include "utils/opreport/report.h"
#include "utils/opreport/serve/access.h"
#include "utils/opreport/serve/answer.h"
#include "utils/opreport/serve/http.h"
#include "utils/opreport/serve/worker.h"

enum {
	CONNECTIONS_MAX = 64,
	CONNECTION_BYTES = 128 << 10, /* for a request's line and headers */
	IDLE_S = 60,
	WORKERS_MAX = 4
};

#define JSON "application/json"

enum job_state {
	JOB_FREE,
	JOB_WAITING, /* for a worker */
	JOB_RUNNING,
	JOB_DONE, /* from here on its connection is no longer suspended */
	JOB_DROPPED
};

struct query_job {
	enum job_state state;
	uint64_t serial; /* waiting jobs start in this order */
	struct MHD_Connection *connection;
	int socket;
	struct op_page_request request;
	struct op_query_worker worker;
	struct op_error *err;
};

struct server {
	struct op_http http;
	struct MHD_Daemon *daemon;
	const struct op_query *asked;
	struct op_token token;
	struct op_buffer page;
	int signals;
	uint64_t serial;
	struct query_job jobs[CONNECTIONS_MAX];
};

/* Consumes @response, which may be NULL. */
static enum MHD_Result respond(struct server *s, struct MHD_Connection *connection,
			       unsigned int status, const char *type, struct MHD_Response *response)
{
	const char *const headers[][2] = {
		{ "Content-Type", type },
		{ "Cache-Control", "no-store" },
		{ "Referrer-Policy", "no-referrer" },
		{ "X-Content-Type-Options", "nosniff" },
		{ "Content-Security-Policy", "frame-ancestors 'none'" },
		{ "Allow", "GET, HEAD" },
	};

	if (!response)
		return MHD_NO;
	for (size_t i = 0; i < OP_ARRAY_SIZE(headers); i++)
		s->http.add_response_header(response, headers[i][0], headers[i][1]);

	enum MHD_Result result = s->http.queue_response(connection, status, response);

	s->http.destroy_response(response);
	return result;
}

static enum MHD_Result respond_text(struct server *s, struct MHD_Connection *connection,
				    unsigned int status, const char *type, const char *text)
{
	return respond(s, connection, status, type,
		       s->http.create_response_from_buffer(strlen(text), (void *)text,
							   MHD_RESPMEM_MUST_COPY));
}

static enum MHD_Result refuse(struct server *s, struct MHD_Connection *connection,
			      unsigned int status, const char *why)
{
	return respond_text(s, connection, status, "text/plain", why);
}

static enum MHD_Result respond_failure(struct server *s, struct MHD_Connection *connection,
				       unsigned int status, struct op_error *err)
{
	op_auto_buffer struct op_buffer b = { 0 };

	op_put_failure(&b, err);
	return respond_text(s, connection, status, JSON, op_buffer_text(&b));
}

static enum MHD_Result respond_job(struct server *s, struct query_job *job)
{
	struct stat st;

	if (job->state != JOB_DONE)
		return MHD_NO;
	if (job->err)
		return respond_failure(s, job->connection, MHD_HTTP_INTERNAL_SERVER_ERROR,
				       op_take(job->err));
	if (fstat(job->worker.answer, &st) < 0)
		return MHD_NO;

	struct MHD_Response *response =
		s->http.create_response_from_fd64((uint64_t)st.st_size, job->worker.answer);

	if (response)
		job->worker.answer = -1;
	return respond(s, job->connection, MHD_HTTP_OK, JSON, response);
}

static enum MHD_Result take_parameter(void *data, enum MHD_ValueKind kind, const char *key,
				      const char *value)
{
	struct query_job *job = data;

	job->err = op_page_request_set(&job->request, key, value);
	return job->err ? MHD_NO : MHD_YES;
}

static enum MHD_Result take_query(struct server *s, struct MHD_Connection *connection,
				  const char *path, void **held)
{
	struct query_job model = { .state = JOB_WAITING,
				   .serial = s->serial++,
				   .connection = connection,
				   .worker = OP_QUERY_WORKER_INIT };
	struct query_job *job = s->jobs;

	if (!op_page_request_path(&model.request, path))
		return refuse(s, connection, MHD_HTTP_NOT_FOUND, "There is no such page.\n");
	s->http.get_connection_values(connection, MHD_GET_ARGUMENT_KIND, take_parameter, &model);
	if (model.err)
		return respond_failure(s, connection, MHD_HTTP_BAD_REQUEST, model.err);
	while (job->state != JOB_FREE)
		if (++job == s->jobs + CONNECTIONS_MAX)
			return MHD_NO;
	model.socket = s->http.get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)
			       ->connect_fd;
	*job = model;
	*held = job;
	s->http.suspend_connection(connection);
	return MHD_YES;
}

/*
 * libmicrohttpd calls this when a request's headers have come, when it is complete, and when it is
 * resumed. *@held is NULL at the first call, then the server, and then the job.
 */
static enum MHD_Result handle(void *data, struct MHD_Connection *connection, const char *url,
			      const char *method, const char *version, const char *body,
			      size_t *body_size, void **held)
{
	struct server *s = data;
	const char *path = op_after_token(&s->token, url);

	if (*held && *held != s)
		return respond_job(s, *held);
	if (!op_is_own_host(s->http.lookup_connection_value(connection, MHD_HEADER_KIND, "Host")))
		return refuse(s, connection, MHD_HTTP_FORBIDDEN,
			      "This server answers only as 127.0.0.1 or localhost.\n");
	if (!path)
		return refuse(s, connection, MHD_HTTP_FORBIDDEN,
			      "Open the whole address that opreport printed.\n");
	if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
		return refuse(s, connection, MHD_HTTP_METHOD_NOT_ALLOWED,
			      "Nothing can be changed.\n");
	if (*body_size)
		return MHD_NO;
	/* An answer at the first call would close the connection. */
	if (!*held) {
		*held = s;
		return MHD_YES;
	}
	if (!*path || !path[1])
		return respond_text(s, connection, MHD_HTTP_OK, "text/html; charset=utf-8",
				    op_buffer_text(&s->page));
	return take_query(s, connection, path + 1, held);
}

static void forget_request(void *server, struct MHD_Connection *connection, void **held,
			   enum MHD_RequestTerminationCode why)
{
	struct query_job *job = *held;

	if (!job || *held == server)
		return;
	op_query_worker_deinit(&job->worker);
	op_error_destroy(job->err);
	*job = (struct query_job){ .state = JOB_FREE };
	*held = NULL;
}

static bool is_suspended(const struct query_job *job)
{
	return job->state == JOB_WAITING || job->state == JOB_RUNNING;
}

static void resume(struct server *s, struct query_job *job, enum job_state state)
{
	if (state == JOB_DROPPED)
		op_query_worker_deinit(&job->worker);
	job->state = state;
	s->http.resume_connection(job->connection);
}

/* Returns whether it started one, or tried to. */
static bool start_next_job(struct server *s)
{
	struct query_job *next = NULL;
	unsigned int running = 0;

	for (struct query_job *job = s->jobs; job < s->jobs + CONNECTIONS_MAX; job++) {
		running += job->state == JOB_RUNNING;
		if (job->state == JOB_WAITING && (!next || job->serial < next->serial))
			next = job;
	}
	if (!next || running >= WORKERS_MAX)
		return false;
	next->state = JOB_RUNNING;
	next->err = op_query_worker_start(&next->worker, s->asked, &next->request);
	if (next->err)
		resume(s, next, JOB_DONE);
	return true;
}

/* Waits for something to do. Sets *@stop if that is to end. */
static op_must_check struct op_error *await_events(struct server *s, bool *stop)
{
	struct {
		struct pollfd signals, http, jobs[CONNECTIONS_MAX][2];
	} fds = {
		.signals = { .fd = s->signals, .events = POLLIN },
		.http = { .fd = s->http.get_daemon_info(s->daemon, MHD_DAEMON_INFO_EPOLL_FD)
					->epoll_fd,
			  .events = POLLIN },
	};
	MHD_UNSIGNED_LONG_LONG ms = (MHD_UNSIGNED_LONG_LONG)IDLE_S * 1000;

	for (size_t i = 0; i < CONNECTIONS_MAX; i++) {
		const struct query_job *job = &s->jobs[i];

		fds.jobs[i][0] = (struct pollfd){ .fd = is_suspended(job) ? job->socket : -1,
						  .events = POLLRDHUP };
		fds.jobs[i][1].fd = job->state == JOB_RUNNING ? job->worker.done : -1;
	}
	s->http.get_timeout(s->daemon, &ms);
	if (poll((struct pollfd *)&fds, sizeof(fds) / sizeof(struct pollfd), (int)ms) < 0)
		return errno == EINTR ? NULL : op_error_os(errno, NULL, "cannot wait for requests");
	for (size_t i = 0; i < CONNECTIONS_MAX; i++) {
		struct query_job *job = &s->jobs[i];

		if (fds.jobs[i][1].revents) {
			job->err = op_query_worker_finish(&job->worker);
			resume(s, job, JOB_DONE);
		} else if (fds.jobs[i][0].revents) {
			resume(s, job, JOB_DROPPED);
		}
	}
	*stop = fds.signals.revents;
	return NULL;
}

static op_must_check struct op_error *listen_on_loopback(uint16_t *port, int *out)
{
	op_auto_close int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(*port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	socklen_t size = sizeof(address);

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) < 0 ||
	    bind(fd, (struct sockaddr *)&address, size) < 0 || listen(fd, SOMAXCONN) < 0 ||
	    getsockname(fd, (struct sockaddr *)&address, &size) < 0)
		return op_error_os(errno, "give another port, or plain --serve to have one chosen",
				   "cannot listen on 127.0.0.1:%u", *port);
	*port = ntohs(address.sin_port);
	*out = op_take_fd(fd);
	return NULL;
}

static op_must_check struct op_error *catch_signals(struct server *s)
{
	sigset_t ending;

	sigemptyset(&ending);
	sigaddset(&ending, SIGINT);
	sigaddset(&ending, SIGTERM);
	sigprocmask(SIG_BLOCK, &ending, NULL);
	signal(SIGPIPE, SIG_IGN);
	s->signals = signalfd(-1, &ending, SFD_CLOEXEC);
	return s->signals < 0 ? op_error_os(errno, NULL, "cannot catch signals") : NULL;
}

static op_must_check struct op_error *start(struct server *s, uint16_t port)
{
	int listener = -1;

	OP_TRY(op_http_load(&s->http));
	OP_TRY(op_token_make(&s->token));
	OP_TRY(op_page_put_served(&s->page, s->asked));
	OP_TRY(catch_signals(s));
	OP_TRY(listen_on_loopback(&port, &listener));
	s->daemon = s->http.start_daemon(
		MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, handle, s,
		MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_NOTIFY_COMPLETED, forget_request, s,
		MHD_OPTION_CONNECTION_LIMIT, (unsigned int)CONNECTIONS_MAX,
		MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
		MHD_OPTION_CONNECTION_TIMEOUT, (unsigned int)IDLE_S, MHD_OPTION_END);
	if (!s->daemon)
		return op_error_os(errno, NULL, "cannot start the server");
	if (printf("http://127.0.0.1:%u/%s/\n", port, s->token.text) < 0 || fflush(stdout))
		return op_error_os(errno, NULL, "cannot print the server's address");
	if (isatty(STDERR_FILENO))
		fprintf(stderr,
			"opreport: open that address; from another machine, after "
			"'ssh -L %u:127.0.0.1:%u HOST'. Ctrl-C ends the server.\n",
			port, port);
	return NULL;
}

static void server_deinit(struct server *s)
{
	for (struct query_job *job = s->jobs; job < s->jobs + CONNECTIONS_MAX; job++)
		if (is_suspended(job))
			resume(s, job, JOB_DROPPED);
	if (s->daemon) {
		s->http.run(s->daemon);
		s->http.stop_daemon(s->daemon);
	}
	op_closep(&s->signals);
	op_buffer_deinit(&s->page);
}

struct op_error *op_report_serve(const struct op_report *report)
{
	op_cleanup(server_deinit) struct server s = { .asked = &report->args.query, .signals = -1 };
	bool stop = false;

	op_ask_for_dump(s.asked);
	OP_TRY(op_query_check(s.asked));
	OP_TRY(start(&s, report->port));
	while (!stop) {
		if (s.http.run(s.daemon) != MHD_YES)
			return op_error_os(errno, NULL, "the server has failed");
		while (start_next_job(&s))
			;
		OP_TRY(await_events(&s, &stop));
	}
	return NULL;
}
