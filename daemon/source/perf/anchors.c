// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf/anchors.h"

#include "daemon/source/perf/ring.h"

void op_perf_anchors_note(struct op_perf_anchors *anchors, const struct op_perf_plan *plan,
			  const struct op_record *note)
{
	if (!plan->needs_anchors || note->tid != note->tgid)
		return;
	for (size_t i = anchors->open.n; i--;) {
		if (anchors->open.v[i].tgid == note->tgid) {
			close(anchors->open.v[i].fd);
			anchors->open.v[i] = anchors->open.v[--anchors->open.n];
		}
	}
	op_vec_each(stream, &plan->streams) {
		struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
						.config = stream->attr.config,
						.disabled = 1 };

		if (note->type != OP_RECORD_FORK || !stream->is_uprobe)
			continue;

		int fd = -1;

		if (anchors->most && anchors->open.n >= *anchors->most)
			errno = EMFILE;
		else if (op_vec_reserve(&anchors->open, 1))
			fd = op_perf_event_open(&attr, (int)note->tgid, note->cpu, 0);
		if (fd >= 0)
			anchors->open.v[anchors->open.n++] =
				(struct op_perf_anchor){ note->tgid, fd };
		else if (errno != ESRCH)
			op_warn(op_take(anchors->notices),
				op_error_os(errno, "raise 'ulimit -n', or use --system-wide",
					    "probes may miss calls in process %u and later ones",
					    note->tgid));
	}
}

void op_perf_anchors_close(struct op_perf_anchors *anchors)
{
	op_vec_each(anchor, &anchors->open)
		close(anchor->fd);
	op_vec_deinit(&anchors->open);
}
