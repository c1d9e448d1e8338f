/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Threads that leave the handling of signals to the main one. */
#ifndef OP_BASE_THREAD_H
#define OP_BASE_THREAD_H

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* Starts a thread with all signals blocked. Returns false, with errno set, on failure. */
static inline bool op_thread_start(pthread_t *thread, void *(*run)(void *), void *data)
{
	sigset_t all, before;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	int code = pthread_create(thread, NULL, run, data);

	pthread_sigmask(SIG_SETMASK, &before, NULL);
	errno = code;
	return !code;
}

#endif
