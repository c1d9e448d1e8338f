// SPDX-License-Identifier: GPL-2.0-or-later
/*
 * stuck [COMMAND...]: has threads that block in several ways, and aborts if one is interrupted. The
 * first thread waits under before_signal(), and after SIGUSR1 runs COMMAND, if there is one, and
 * waits under after_signal().
 */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#define APART __attribute__((noipa))

static pthread_mutex_t taken = PTHREAD_MUTEX_INITIALIZER;
static sigset_t awaited;

/* Even a stop by ptrace makes this call fail. */
static APART void *in_epoll(void *unused)
{
	epoll_wait(epoll_create1(0), &(struct epoll_event){ 0 }, 1, -1);
	abort();
}

static APART void *in_mutex(void *unused)
{
	pthread_mutex_lock(&taken);
	abort();
}

/* Only the frame pointer leads out of this frame, and most of its pages are never touched. */
static APART void in_big_frame(size_t size)
{
	char *room = alloca(size);

	__asm__ volatile("" : : "r"(room) : "memory");
	pause();
	abort();
}

static APART void *above_big_frame(void *unused)
{
	in_big_frame(200000);
	abort();
}

static APART void before_signal(void)
{
	if (sigwaitinfo(&awaited, NULL) != SIGUSR1)
		abort();
}

static APART void after_signal(void)
{
	pause();
	abort();
}

int main(int argc, char **argv)
{
	pthread_t thread;

	sigemptyset(&awaited);
	sigaddset(&awaited, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &awaited, NULL);
	pthread_mutex_lock(&taken);
	if (pthread_create(&thread, NULL, in_epoll, NULL) ||
	    pthread_create(&thread, NULL, in_mutex, NULL) ||
	    pthread_create(&thread, NULL, above_big_frame, NULL))
		return 1;
	before_signal();
	if (argc > 1 && !fork()) {
		execvp(argv[1], argv + 1);
		_exit(1);
	}
	after_signal();
}
