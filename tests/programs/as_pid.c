// SPDX-License-Identifier: GPL-2.0-or-later
/* as_pid PID COMMAND...: runs the command under that process ID. */
#include <linux/sched.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	pid_t wanted = atoi(argv[1]);
	struct clone_args args = { .exit_signal = SIGCHLD,
				   .set_tid = (long)&wanted,
				   .set_tid_size = 1 };
	int status = 1;

	if (!syscall(SYS_clone3, &args, sizeof(args)))
		return execv(argv[2], argv + 2);
	return wait(&status) != wanted || status;
}
