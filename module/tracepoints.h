/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Attaches to tracepoints by name, since the scheduler's are not exported to modules. */
#ifndef OP_MODULE_TRACEPOINTS_H
#define OP_MODULE_TRACEPOINTS_H

#include <linux/tracepoint.h>

struct op_tracepoint {
	const char *name;
	void *handler;
	struct tracepoint *found;
};

/* Attaches to all of @points, or on failure to none. */
int op_tracepoints_attach(struct op_tracepoint *points, size_t n);
/* On return no handler is running. */
void op_tracepoints_detach(struct op_tracepoint *points, size_t n);

#endif
