// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/write/count.h"

#include <stddef.h>
#include <xxhash.h>

enum {
	CACHE_LINE = 64,
	PREFETCH_BYTES = 2048,
};

/*
 * Maps a hit's labels to its context. The image is keyed by its serial number, and the thread and
 * CPU are left out unless --separate asks for them.
 */
struct context_entry {
	const char *probe;
	uint64_t cgroup;
	uint64_t started_as; /* a hash */
	char comm[OP_COMM_SIZE];
	uint32_t exe, tgid, tid, cpu, tag;
	uint16_t event;
	uint8_t end, kind;
	uint32_t context;
};

static void init_tables(struct op_aggregator *c, const struct op_settings *settings,
			struct op_profile *tables, uint64_t tick)
{
	*c = (struct op_aggregator){
		.settings = settings,
		.tables = tables,
		.tick = tick,
		.contexts = OP_TABLE_INIT(struct context_entry,
					  offsetof(struct context_entry, context)),
	};
	op_sites_init(&c->sites, tables);
	op_cpu_shares_init(&c->cpu_shares, tables);
}

struct op_error *op_aggregator_init_recorded(struct op_aggregator *c,
					     const struct op_settings *settings,
					     struct op_profile *tables, uint64_t tick)
{
	init_tables(c, settings, tables, tick);
	return op_kernel_create_recorded(&c->kernel);
}

struct op_error *op_aggregator_init(struct op_aggregator *c, const struct op_settings *settings,
				    struct op_profile *tables, uint64_t tick,
				    const struct op_notices *notices)
{
	init_tables(c, settings, tables, tick);
	OP_TRY(op_cgroups_create(&c->cgroups));
	return op_kernel_create(notices, &c->kernel);
}

void op_aggregator_restart(struct op_aggregator *c)
{
	op_sites_deinit(&c->sites);
	op_cpu_shares_deinit(&c->cpu_shares);
	op_noticeable_restart(&c->processes);
	op_table_deinit(&c->contexts);
	for (size_t i = 0; i < OP_CACHED_STACKS; i++)
		op_vec_deinit(&c->last_stacks[i]);
}

void op_aggregator_deinit(struct op_aggregator *c)
{
	op_aggregator_restart(c);
	op_vec_deinit(&c->kernel_sites);
	op_cgroups_destroy(c->cgroups);
	op_kernel_destroy(c->kernel);
}

size_t op_aggregator_bytes(const struct op_aggregator *c)
{
	return op_sites_bytes(&c->sites) + op_table_bytes(&c->contexts);
}

static const char *application(const struct op_hit_labels *labels)
{
	if (labels->end == OP_END_OUTSIDE)
		return "[other pid namespace]";
	if (labels->exe)
		return op_image_path(labels->exe);
	return labels->kind == OP_TASK_IDLE   ? "[idle]" :
	       labels->kind == OP_TASK_KERNEL ? "[kernel]" :
						"[unknown]";
}

static op_must_check struct op_error *find_context(struct op_aggregator *c,
						   const struct op_hit_labels *labels,
						   enum op_stack_end end, uint32_t *index)
{
	bool threads = c->settings->separate & OP_SEPARATE_THREAD;
	const char *started_as = op_process_started_as(labels->process, labels->exe);
	struct context_entry key = {
		.probe = labels->probe,
		.cgroup = labels->cgroup,
		.started_as = XXH3_64bits(started_as, strlen(started_as)),
		.exe = labels->exe ? op_image_serial(labels->exe) : 0,
		.tgid = threads ? labels->tgid : OP_NONE,
		.tid = threads ? labels->tid : OP_NONE,
		.cpu = c->settings->separate & OP_SEPARATE_CPU ? labels->cpu : OP_NONE,
		.tag = labels->tag,
		.event = labels->event,
		.end = (uint8_t)end,
		.kind = (uint8_t)labels->kind,
	};

	memcpy(key.comm, labels->comm, sizeof(key.comm));

	uint32_t known = op_table_find(&c->contexts, &key);

	if (known != OP_NONE) {
		*index = ((struct context_entry *)op_table_at(&c->contexts, known))->context;
		return NULL;
	}

	char cgroup[PATH_MAX];
	struct op_context context = {
		.app = application(labels),
		.started_as = started_as,
		.comm = labels->comm,
		.probe = labels->probe,
		.cgroup = c->cgroups ?
				  op_cgroup_path(c->cgroups, labels->cgroup, labels->tid, cgroup) :
				  "",
		.event = labels->event,
		.tgid = key.tgid,
		.tid = key.tid,
		.cpu = key.cpu,
		.end = end,
		.tag = labels->tag,
	};

	OP_TRY(op_profile_context(c->tables, &context, index));

	struct context_entry *entry = op_table_put(&c->contexts, &key, NULL);

	OP_TRY_ALLOC(entry);
	entry->context = *index;
	return NULL;
}

/*
 * A precise counter's address replaces the leaf's if both are in one function. Otherwise the callers
 * would not be its own.
 */
static uint64_t exact_offset(struct op_image *image, uint64_t leaf, uint64_t exact)
{
	struct op_function function;

	if (!image || op_image_kind(image) == OP_IMAGE_JIT ||
	    !op_image_function(image, leaf - op_image_base(image), &function))
		return leaf;
	return exact - op_image_base(image) - function.start < function.size ? exact : leaf;
}

/*
 * Fills c->kernel_sites, leaf first. Adjacent frames in a kernel whose addresses are hidden cannot
 * be told apart, and are merged.
 */
static op_must_check struct op_error *find_kernel_sites(struct op_aggregator *c,
							const struct op_hit *hit)
{
	bool exact = true;

	c->kernel_sites.n = 0;
	if (hit->in_guest) {
		OP_TRY(op_vec_resize(&c->kernel_sites, 1));
		return op_sites_find_guest(&c->sites, c->kernel_sites.v);
	}
	for (uint32_t i = 0; i < hit->n_kernel; i++) {
		uint64_t offset;
		uint32_t site;
		uint64_t address =
			op_kernel_frame(c->kernel, op_hit_kernel(hit), hit->n_kernel, i, hit->time);

		if (i && !address)
			continue;

		struct op_image *image =
			op_kernel_find(c->kernel, address - !exact, hit->time, &offset);

		if (!i && hit->has_exact_leaf)
			offset = exact_offset(image, offset,
					      offset + hit->exact_leaf - *op_hit_kernel(hit));
		OP_TRY(op_sites_find(&c->sites, image, offset, &site));
		exact = c->sites.roles.v[site] == OP_SITE_INTERRUPT;
		if (!i || site != c->kernel_sites.v[c->kernel_sites.n - 1] ||
		    op_image_kind(image) != OP_IMAGE_KERNEL_HIDDEN)
			OP_TRY(op_vec_push(&c->kernel_sites, site));
	}
	return NULL;
}

/*
 * perf_event does not report that the kernel's unwinder gave up, as it does in a thunk. A complete
 * kernel stack under user frames ends in the entry code.
 */
static bool kernel_stack_is_truncated(const struct op_aggregator *c, const struct op_hit *hit)
{
	return hit->n_kernel && !hit->in_guest &&
	       (hit->n_user || hit->labels.end == OP_END_COMPLETE) &&
	       hit->labels.kind != OP_TASK_IDLE &&
	       !op_kernel_is_entry(c->kernel, op_hit_kernel(hit)[hit->n_kernel - 1]);
}

/* Returns OP_END_NOT_YET, unless the kernel's frames show that the user frames must be dropped. */
static enum op_stack_end end_before_user(const struct op_aggregator *c, const struct op_hit *hit)
{
	bool intact = false;

	if (kernel_stack_is_truncated(c, hit))
		return OP_END_KERNEL;
	op_vec_each(site, &c->kernel_sites) {
		enum op_site_role role = c->sites.roles.v[*site];

		intact |= role == OP_SITE_BEFORE_REWRITE;
		if (role == OP_SITE_REWRITE && !intact && hit->n_user)
			return OP_END_REWRITTEN;
		if (role == OP_SITE_NO_USER && hit->may_lack_user_stack)
			return OP_END_COMPLETE;
	}
	return OP_END_NOT_YET;
}

static uint64_t counted_offset(const struct op_user_frame *frame, uint64_t time)
{
	if (frame->image && op_image_kind(frame->image) == OP_IMAGE_JIT)
		return op_image_jit_offset(frame->image, frame->offset, time);
	return frame->offset;
}

/* Finds the call tree's node for the user frames from index @first to the outermost. */
static op_must_check struct op_error *
find_user_path(struct op_aggregator *c, const struct op_hit *hit, uint32_t first, uint32_t *node)
{
	__auto_type last = &c->last_stacks[hit->labels.tid % OP_CACHED_STACKS];
	const struct op_image *image = NULL;
	uint32_t serial = 0, site;
	bool jit = false;

	OP_TRY_ALLOC(op_vec_reserve(last, hit->n_user));
	for (size_t depth = 0; depth + first < hit->n_user; depth++) {
		const struct op_user_frame *frame = &op_hit_user(hit)[hit->n_user - 1 - depth];
		struct op_cached_frame *cached = &last->v[depth];

		if (frame->image != image) {
			image = frame->image;
			serial = image ? op_image_serial(image) : 0;
			jit = image && op_image_kind(image) == OP_IMAGE_JIT;
		}

		uint64_t offset = jit ? counted_offset(frame, hit->time) : frame->offset;

		if (depth >= last->n || cached->offset != offset || cached->serial != serial) {
			last->n = depth;
			OP_TRY(op_sites_find(&c->sites, frame->image, offset, &site));
			OP_TRY(op_profile_node(c->tables, *node, site, node));
			last->v[last->n++] = (struct op_cached_frame){ .offset = offset,
								       .serial = serial,
								       .node = *node };
		}
		*node = cached->node;
	}
	return NULL;
}

static bool passes_image_filter(const struct op_aggregator *c, const struct op_sample *sample)
{
	uint32_t image = op_site_at(c->tables, sample->site)->image;
	const struct op_ident *ident = &c->tables->images.v[image].ident;
	const char *vmlinux = ident->kind == OP_IMAGE_KERNEL ? c->settings->vmlinux : NULL;

	op_vec_each(path, &c->settings->images)
		if (!strcmp(*path, ident->path) || !strcmp(*path, vmlinux ?: "") ||
		    !strcmp(*path, op_context_at(c->tables, sample->context)->app))
			return true;
	return !c->settings->images.n;
}

/* Gives each tick of the hit's span its share of the weight. The last has the count and the peak. */
static op_must_check struct op_error *add_rows(struct op_aggregator *c, const struct op_hit *hit,
					       struct op_sample row)
{
	uint64_t end = hit->time + c->wall_offset, start = end - hit->span, given = 0;

	for (row.time = start - start % c->tick; row.time + c->tick < end; row.time += c->tick) {
		uint64_t due = op_share_of(hit->weight, row.time + c->tick - start, hit->span);

		row.weight = due - given;
		given = due;
		if (row.weight)
			OP_TRY(op_profile_add_sample(c->tables, &row));
	}
	row.count = hit->count;
	row.weight = hit->weight - given;
	row.peak = hit->has_exact_leaf ? 0 : hit->peak;
	OP_TRY(op_profile_add_sample(c->tables, &row));
	/* The sample is kept even if there is no memory to give it a time. */
	if (hit->awaits_cpu_time)
		op_ignore_error(op_cpu_shares_await(&c->cpu_shares, hit,
						    op_table_find(&c->tables->samples, &row)));
	return NULL;
}

/* Seen from inside a pid namespace, kernel threads have the ID of the idle task. */
static bool is_hidden_kernel_thread(const struct op_aggregator *c, const struct op_hit *hit)
{
	return hit->labels.kind == OP_TASK_IDLE && c->kernel_sites.n &&
	       c->sites.roles.v[c->kernel_sites.v[c->kernel_sites.n - 1]] == OP_SITE_THREAD_START;
}

struct op_error *op_count_hit(struct op_aggregator *c, const struct op_hit *hit)
{
	struct op_sample sample = { .caller = OP_NONE };
	struct op_hit_labels labels = hit->labels;

	OP_TRY(find_kernel_sites(c, hit));

	enum op_stack_end end = end_before_user(c, hit);
	bool no_user = end != OP_END_NOT_YET;

	if (!no_user)
		end = hit->labels.end;
	OP_TRY(op_noticeable_add(&c->processes, hit->labels.process, &sample.process));
	if (is_hidden_kernel_thread(c, hit)) {
		labels.kind = OP_TASK_KERNEL;
		strncpy(labels.comm, "[unknown]", sizeof(labels.comm));
	}
	OP_TRY(find_context(c, &labels, end, &sample.context));
	if (hit->n_kernel) {
		sample.site = c->kernel_sites.v[0];
	} else {
		const struct op_user_frame *leaf = op_hit_user(hit);
		uint64_t offset = counted_offset(leaf, hit->time);

		if (hit->has_exact_leaf)
			offset = exact_offset(leaf->image, offset, hit->exact_leaf);
		OP_TRY(op_sites_find(&c->sites, leaf->image, offset, &sample.site));
	}
	if (!passes_image_filter(c, &sample)) {
		c->tables->stats.n[OP_STAT_FILTERED] += hit->count;
		return NULL;
	}
	if (!no_user)
		OP_TRY(find_user_path(c, hit, !hit->n_kernel, &sample.caller));
	for (size_t i = c->kernel_sites.n; i > 1; i--)
		OP_TRY(op_profile_node(c->tables, sample.caller, c->kernel_sites.v[i - 1],
				       &sample.caller));
	return add_rows(c, hit, sample);
}

void op_count_batch(struct op_aggregator *c, const struct op_batch *batch)
{
	struct op_stats *stats = &c->tables->stats;
	size_t note = 0, fetched = 0;

	op_stats_add(stats, &batch->stats);
	for (size_t at = 0;;) {
		const struct op_hit *hit = (const void *)((const char *)batch->hits + at);

		for (; note < batch->notes.n && batch->notes.v[note].at <= at; note++)
			if (op_failed(op_kernel_note(c->kernel, &batch->notes.v[note].code)))
				stats->n[OP_STAT_NOTES_LOST]++;
		if (at == batch->size)
			return;
		/* Another CPU wrote the hits, and their frames are read backwards. */
		for (; fetched < op_min(at + PREFETCH_BYTES, batch->size); fetched += CACHE_LINE)
			__builtin_prefetch((const char *)batch->hits + fetched);
		if (hit->is_cpu_time)
			op_cpu_shares_take(&c->cpu_shares, hit);
		else if (hit->is_unsampled)
			op_ignore_error(op_profile_add_unsampled(
				c->tables, application(&hit->labels), hit->weight, hit->count));
		else if (op_failed(op_count_hit(c, hit)))
			stats->n[OP_STAT_LOST_BACKLOG] += hit->count;
		at += op_hit_size(hit);
	}
}
