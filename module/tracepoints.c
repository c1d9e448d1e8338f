// SPDX-License-Identifier: GPL-2.0-or-later
#include "tracepoints.h"

static void match(struct tracepoint *candidate, void *data)
{
	struct op_tracepoint *point = data;

	if (!strcmp(candidate->name, point->name))
		point->found = candidate;
}

int op_tracepoints_attach(struct op_tracepoint *points, size_t n)
{
	for (size_t i = 0; i < n; i++) {
		int err = -ENOSYS;

		if (!points[i].found)
			for_each_kernel_tracepoint(match, &points[i]);
		if (points[i].found)
			err = tracepoint_probe_register(points[i].found, points[i].handler, NULL);
		if (err) {
			pr_err("cannot attach to tracepoint %s: error %d\n", points[i].name, err);
			op_tracepoints_detach(points, i);
			return err;
		}
	}
	return 0;
}

void op_tracepoints_detach(struct op_tracepoint *points, size_t n)
{
	while (n--)
		tracepoint_probe_unregister(points[n].found, points[n].handler, NULL);
	tracepoint_synchronize_unregister();
}
