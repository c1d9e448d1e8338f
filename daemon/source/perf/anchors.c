// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/source/perf/anchors.h"

#include "daemon/source/perf/ring.h"

/* Every fork searches the parents' anchors, so they are bounded even if descriptors are plenty. */
#define PARENTS_MAX 1024

static struct op_perf_anchor take_anchor(op_perf_anchor_vec *vec, size_t i)
{
	struct op_perf_anchor taken = vec->v[i];

	memmove(vec->v + i, vec->v + i + 1, (--vec->n - i) * sizeof(taken));
	return taken;
}

static void close_anchors_of(op_perf_anchor_vec *vec, uint32_t tid)
{
	for (size_t i = vec->n; i--;)
		if (vec->v[i].tid == tid)
			close(take_anchor(vec, i).fd);
}

/*
 * Opens an anchor, at the expense of the parent that has gone longest without a fork if there is no
 * other room. That one gets its anchor back with its next fork. Returns false with errno set.
 */
static bool add_anchor(struct op_perf_anchors *anchors, op_perf_anchor_vec *vec,
		       struct perf_event_attr *attr, uint32_t tid, uint32_t cpu)
{
	size_t most = anchors->most ? *anchors->most : SIZE_MAX;

	if (anchors->parents.n &&
	    (anchors->open.n + anchors->parents.n >= most || anchors->parents.n >= PARENTS_MAX))
		close(take_anchor(&anchors->parents, 0).fd);
	if (anchors->open.n >= most) {
		errno = EMFILE;
		return false;
	}

	int fd = op_vec_reserve(vec, 1) ? op_perf_event_open(attr, (int)tid, cpu, 0) : -1;

	if (fd >= 0)
		vec->v[vec->n++] = (struct op_perf_anchor){ .tid = tid, .fd = fd };
	return fd >= 0;
}

static void anchor_uprobes(struct op_perf_anchors *anchors, const struct op_perf_plan *plan,
			   const struct op_record *note)
{
	op_vec_each(stream, &plan->streams) {
		struct perf_event_attr attr = { .type = PERF_TYPE_TRACEPOINT,
						.config = stream->attr.config,
						.disabled = 1 };

		if (stream->is_uprobe &&
		    !add_anchor(anchors, &anchors->open, &attr, note->tgid, note->cpu) &&
		    errno != ESRCH)
			op_warn(op_take(anchors->notices),
				op_error_os(errno, "raise 'ulimit -n', or use --system-wide",
					    "probes may miss calls in process %u and later ones",
					    note->tgid));
	}
}

/* Moves the anchors of @tid to the end, and returns whether it has any. */
static bool renew_parent(op_perf_anchor_vec *parents, uint32_t tid)
{
	bool found = false;

	for (size_t i = parents->n; i--;) {
		if (parents->v[i].tid != tid)
			continue;

		struct op_perf_anchor anchor = take_anchor(parents, i);

		parents->v[parents->n++] = anchor;
		found = true;
	}
	return found;
}

/*
 * Before Linux 6.2, hardware and software events are swapped apart, so each sampled event has an
 * anchor of its own type. What a failure costs shows as CPU time without samples.
 */
static void anchor_parent(struct op_perf_anchors *anchors, const struct op_perf_plan *plan,
			  const struct op_record *note)
{
	if (!note->parent.tid || renew_parent(&anchors->parents, note->parent.tid))
		return;
	op_vec_each(stream, &plan->streams) {
		struct perf_event_attr attr = { .type = stream->attr.type,
						.config = stream->attr.config,
						.config1 = stream->attr.config1,
						.config2 = stream->attr.config2,
						.disabled = 1,
						.exclude_kernel = stream->attr.exclude_kernel,
						.exclude_hv = 1 };

		if (stream->kind == OP_PERF_SAMPLES)
			add_anchor(anchors, &anchors->parents, &attr, note->parent.tid, note->cpu);
	}
}

void op_perf_anchors_note(struct op_perf_anchors *anchors, const struct op_perf_plan *plan,
			  const struct op_record *note)
{
	bool is_fork = note->type == OP_RECORD_FORK;

	/* A fork closes anchors too, since the exit of the ID's last owner may have been lost. */
	close_anchors_of(&anchors->parents, note->tid);
	if (note->tid == note->tgid)
		close_anchors_of(&anchors->open, note->tid);
	if (is_fork && plan->needs_anchors && note->tid == note->tgid)
		anchor_uprobes(anchors, plan, note);
	if (is_fork && plan->anchors_parents)
		anchor_parent(anchors, plan, note);
}

void op_perf_anchors_close(struct op_perf_anchors *anchors)
{
	op_vec_each(anchor, &anchors->open)
		close(anchor->fd);
	op_vec_each(anchor, &anchors->parents)
		close(anchor->fd);
	op_vec_deinit(&anchors->open);
	op_vec_deinit(&anchors->parents);
}
