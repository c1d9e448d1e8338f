/* SPDX-License-Identifier: GPL-2.0-or-later */
#ifndef OP_BASE_THREAD_H
#define OP_BASE_THREAD_H

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>

/* Starts a thread that takes none of the program's signals. False with errno set on failure. */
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
