// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/control/launch.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "libop/base/file.h"
#include "libop/base/proc_mem.h"
#include "libop/base/text.h"
#include "libop/control/packet.h"
#include "libop/settings/keys.h"

#define DAEMON "oprofiled"

#define READY_FD 3
#define MEMORY_FD 4

char *op_sibling_command(const char *name)
{
	op_auto_free char *self = realpath("/proc/self/exe", NULL);
	op_auto_free char *path =
		self ? op_format("%.*s%s", (int)(op_basename(self) - self), self, name) : NULL;

	return path && !access(path, X_OK) ? op_take(path) : strdup(name);
}

/* Appends the daemon's arguments, each followed by a NUL. */
static void put_arguments(struct op_buffer *to, const struct op_settings *settings)
{
	op_put_format(to, DAEMON "%c--ready-fd=%d%c", 0, READY_FD, 0);
	for (int key = 0; key < OP_KEY_COUNT; key++) {
		for (size_t i = 0; i < op_key_length(settings, key); i++) {
			op_put_format(to, "--%s=", op_keys[key].option);
			op_key_put(to, settings, key, i);
			op_put_string(to, "");
		}
	}
}

/* Returns 0, or an errno. */
static int spawn(const char *program, char **argv, char **env, int connection, int memory,
		 int errors, pid_t *pid)
{
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t none, all;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setsigdefault(&attributes, &all);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
						      POSIX_SPAWN_SETSIGDEF);
	posix_spawn_file_actions_init(&files);

	int code = posix_spawn_file_actions_adddup2(&files, errors, STDERR_FILENO);

	if (!code)
		code = posix_spawn_file_actions_adddup2(&files, connection, READY_FD);
	if (!code && memory >= 0)
		code = posix_spawn_file_actions_adddup2(&files, memory, MEMORY_FD);
	for (int fd = 0; fd < STDERR_FILENO && !code; fd++)
		code = posix_spawn_file_actions_addopen(&files, fd, "/dev/null", O_RDWR, 0);
	if (!code)
		code = posix_spawn_file_actions_addclosefrom_np(
			&files, (memory >= 0 ? MEMORY_FD : READY_FD) + 1);
	if (!code)
		code = posix_spawnp(pid, program, &files, &attributes, argv, env);
	posix_spawn_file_actions_destroy(&files);
	posix_spawnattr_destroy(&attributes);
	return code;
}

static const char *start_cure(int code)
{
	switch (code) {
	case E2BIG:
		return "give fewer probes or images; a glob covers many";
	case EMFILE:
		return op_write_cure(code);
	/* Older kernels refuse a process that has made a time namespace and not entered it. */
	case EINVAL:
		return "if this runs under 'unshare --time', add --fork";
	case EAGAIN:
		return "raise 'ulimit -u'";
	case ENOMEM:
		return "free some memory, or raise 'ulimit -v'";
	default:
		return "check the installation";
	}
}

/* Returns a socket that the moves in spawn() do not overwrite, or -1. */
static int serve_memory(const struct op_settings *settings)
{
	bool is_needed = settings->on_exec && settings->runtimes && settings->depth &&
			 op_proc_mem_needs_ancestor();
	op_auto_close int socket = is_needed ? op_proc_mem_serve() : -1;

	return socket < 0 ? -1 : fcntl(socket, F_DUPFD_CLOEXEC, MEMORY_FD);
}

static op_must_check struct op_error *start(const struct op_settings *settings, int *connection,
					    int *errors, pid_t *pid)
{
	op_auto_free char *program = op_sibling_command(DAEMON);
	op_auto_buffer struct op_buffer text = { 0 };
	op_auto_vec OP_VEC(char *) argv = { 0 }, env = { 0 };
	op_auto_close int memory = serve_memory(settings);
	int pair[2], ends[2];

	put_arguments(&text, settings);
	if (memory >= 0)
		op_put_format(&text, "--memory-fd=%d%c", MEMORY_FD, 0);
	OP_TRY_ALLOC(program && !text.failed);
	for (size_t at = 0; at < text.size; at += strlen(text.data + at) + 1)
		OP_TRY(op_vec_push(&argv, text.data + at));
	OP_TRY(op_vec_push(&argv, NULL));
	/* A service manager expects its notifications from the caller, not from this daemon. */
	for (char **variable = environ; *variable; variable++)
		if (!op_starts_with(*variable, "NOTIFY_SOCKET="))
			OP_TRY(op_vec_push(&env, *variable));
	OP_TRY(op_vec_push(&env, NULL));
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, pair) < 0)
		return op_error_os(errno, start_cure(errno), "cannot make a socket for " DAEMON);

	op_auto_close int theirs = pair[1];

	*connection = pair[0];
	if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) < 0)
		return op_error_os(errno, start_cure(errno), "cannot make a pipe for " DAEMON);

	op_auto_close int their_errors = ends[1];
	/* If the caller has no stderr, the socket may have taken its number. */
	op_auto_close int above = fcntl(theirs, F_DUPFD_CLOEXEC, READY_FD);
	int code =
		above < 0 ? errno : spawn(program, argv.v, env.v, above, memory, their_errors, pid);

	*errors = ends[0];
	return code ? op_error_os(code, start_cure(code), "cannot run %s", program) : NULL;
}

struct op_error *op_daemon_await(int connection, pid_t pid, int errors,
				 const struct op_notices *notices)
{
	struct op_error *err = op_reply_await(connection, notices, NULL);
	char said[512] = "";
	int status = 0;

	if (!err)
		return NULL;
	TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
	OP_TRY(op_error_except(err, ESRCH));
	if (errors >= 0 && read(errors, said, sizeof(said) - 1) > 0)
		*strchrnul(said, '\n') = '\0';
	return op_error_new(ESRCH, "run '" DAEMON " --version' to see whether it runs at all",
			    DAEMON " ended while starting, with %s %d%s%s",
			    WIFSIGNALED(status) ? "signal" : "status",
			    WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status),
			    *said ? ": " : "", said);
}

struct op_error *op_daemon_launch(const struct op_settings *settings,
				  const struct op_notices *notices, int *connection, pid_t *pid)
{
	op_auto_close int ours = -1, errors = -1;

	OP_TRY(start(settings, &ours, &errors, pid));
	OP_TRY(op_daemon_await(ours, *pid, errors, notices));
	*connection = op_take_fd(ours);
	return NULL;
}
