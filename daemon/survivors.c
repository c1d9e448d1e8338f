// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/survivors.h"

#include "libop/control/packet.h"

enum {
	NAMED_MAX = 3,
	IDS_MAX = 32
};

/* The notes of forks find the orphans, whose ancestry /proc no longer shows. */
static void list_survivors(const struct op_daemon *d, struct op_ids *tgids)
{
	op_map_each(slot, &d->collector.tasks.processes) {
		const struct op_process *process = slot->value;

		if (process->in_target && op_tgid_of(process->tgid) == process->tgid)
			op_ignore_error(op_vec_push(tgids, process->tgid));
	}
	op_ids_sort_unique(tgids);
}

void op_survivors_put(struct op_buffer *to, struct op_daemon *d)
{
	op_auto_vec struct op_ids orphans = { 0 };

	if (!d->settings->pids.n)
		return;
	op_process_set_prune(&d->named);
	if (!d->named.n)
		list_survivors(d, &orphans);
	op_put_format(to, "named %zu\nliving %zu\norphans %zu\n", d->settings->pids.n, d->named.n,
		      orphans.n);
}

/* Those of @tgids that the others descend from. */
static void list_roots(const struct op_ids *tgids, struct op_ids *roots)
{
	struct op_task_stat stat;

	op_vec_each(tgid, tgids)
		if (!op_task_stat_read(*tgid, &stat) || !op_ids_has(tgids, stat.parent))
			op_ignore_error(op_vec_push(roots, *tgid));
}

void op_survivors_warn(struct op_daemon *d, int client)
{
	op_auto_buffer struct op_buffer text = { 0 }, cure = { 0 };
	op_auto_vec struct op_ids tgids = { 0 }, roots = { 0 };

	op_process_set_prune(&d->named);
	if (!d->named.n)
		list_survivors(d, &tgids);
	if (!tgids.n)
		return;
	op_put_format(&text, "the %s has ended, but %zu process%s that it started %s still running",
		      d->settings->on_exec ? "command" : "target", tgids.n, tgids.n > 1 ? "es" : "",
		      tgids.n > 1 ? "are" : "is");
	list_roots(&tgids, &roots);
	op_put_text(&cure, "record the rest with --append --pid=");
	for (size_t i = 0; i < op_min(roots.n, (size_t)IDS_MAX); i++) {
		struct op_thread_status status;

		op_put_format(&cure, "%s%u", i ? "," : "", roots.v[i]);
		if (i < NAMED_MAX && op_read_thread_status(roots.v[i], roots.v[i], &status))
			op_put_format(&text, "%s%s", i ? ", " : ": ", status.comm);
	}
	op_put_text(&text, tgids.n > op_min(roots.n, (size_t)NAMED_MAX) ? " and others" : "");
	op_put_text(&cure, roots.n > IDS_MAX ? " and the others" : "");
	op_reply_send(client, OP_REPLY_WARNING, op_buffer_text(&text), op_buffer_text(&cure));
}
