// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/target.h"

#include "libop/base/process_tree.h"

struct op_error *op_target_list(const struct op_settings *settings, struct op_ids *out)
{
	uint32_t self = (uint32_t)getpid(),
		 launcher = settings->transient ? (uint32_t)getppid() : 0;

	/* A command that waits to exec has no children, and /proc may be long to read. */
	if (settings->on_exec) {
		out->n = 0;
		op_vec_each(pid, &settings->pids)
			OP_TRY(op_vec_push(out, *pid));
		return NULL;
	}
	OP_TRY(op_process_tree(&settings->pids, out));
	op_vec_keep(tgid, out, *tgid != self && *tgid != launcher);
	return NULL;
}

struct op_error *op_target_missing(const struct op_settings *settings)
{
	if (settings->transient && op_ids_has(&settings->pids, (uint32_t)getppid()))
		return op_error_new(ESRCH, "give --pid another process",
				    "process %d is the profiler itself", getppid());
	return op_error_new(ESRCH, "give --pid a running process; 'ps' lists them",
			    "there is no process %u%s", settings->pids.v[0],
			    settings->pids.n > 1 ? ", nor any of the others" : "");
}
