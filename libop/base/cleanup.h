/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Release at scope exit, and the few macros that every file needs. */
#ifndef OP_BASE_CLEANUP_H
#define OP_BASE_CLEANUP_H

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define OP_ARRAY_SIZE(a) (sizeof(a) / sizeof((a)[0]))
/* Each expansion has variable names of its own, so op_min() and op_max() can be nested. */
#define OP_PICK_NAMED(a, op, b, n)                            \
	({                                                    \
		__auto_type left_##n = (a);                   \
		__auto_type right_##n = (b);                  \
		left_##n op right_##n ? left_##n : right_##n; \
	})
#define OP_PICK(a, op, b, n) OP_PICK_NAMED(a, op, b, n)
#define op_min(a, b) OP_PICK(a, <, b, __COUNTER__)
#define op_max(a, b) OP_PICK(a, >, b, __COUNTER__)
/* -1, 0 or 1, for comparison functions. */
#define op_cmp(a, b) (((a) > (b)) - ((a) < (b)))

#define OP_NS_PER_US 1000ULL
#define OP_NS_PER_MS 1000000ULL
#define OP_NS_PER_S 1000000000ULL

#define op_cleanup(fn) __attribute__((cleanup(fn)))

/* Defines fn##p() for "op_cleanup(fnp) type x = NULL;". */
#define OP_DEFINE_CLEANUP(type, fn)                                                   \
	static inline void fn##p(type *held) /* NOLINT(bugprone-macro-parentheses) */ \
	{                                                                             \
		if (*held)                                                            \
			fn(*held);                                                    \
	}

static inline void op_freep(void *held)
{
	free(*(void **)held);
}

/* Leaves errno alone, and *@fd at -1. */
static inline void op_closep(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

OP_DEFINE_CLEANUP(FILE *, fclose)
OP_DEFINE_CLEANUP(DIR *, closedir)

#define op_auto_free op_cleanup(op_freep)
#define op_auto_close op_cleanup(op_closep)
#define op_auto_fclose op_cleanup(fclosep)
#define op_auto_closedir op_cleanup(closedirp)

/* Hands ownership out of a variable that would otherwise be released. */
#define op_take(ptr)                       \
	({                                 \
		__auto_type taken = (ptr); \
		(ptr) = NULL;              \
		taken;                     \
	})
#define op_take_fd(fd)            \
	({                        \
		int taken = (fd); \
		(fd) = -1;        \
		taken;            \
	})

#endif
