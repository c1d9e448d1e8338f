// SPDX-License-Identifier: GPL-2.0-or-later
#include "daemon/write/count.h"

#include <stddef.h>

/* struct op_who, with its image by serial number, and without what is not separated. */
struct context_entry {
	const char *probe;
	uint64_t cgroup;
	char comm[OP_COMM_SIZE];
	uint32_t exe, tgid, tid, cpu, tag;
	uint16_t event;
	uint8_t end, kind;
	uint32_t context;
};

struct op_error *op_counter_init(struct op_counter *c, const struct op_settings *settings,
				 struct op_profile *tables, uint64_t tick,
				 const struct op_notices *notices)
{
	*c = (struct op_counter){
		.settings = settings,
		.tables = tables,
		.tick = tick,
		.contexts = OP_TABLE_INIT(struct context_entry,
					  offsetof(struct context_entry, context)),
	};
	op_sites_init(&c->sites, tables);
	return op_kernel_create(notices, &c->kernel);
}

void op_counter_restart(struct op_counter *c)
{
	op_sites_deinit(&c->sites);
	op_cgroups_deinit(&c->cgroups);
	op_table_deinit(&c->contexts);
	for (size_t i = 0; i < OP_TRAILS; i++)
		op_vec_deinit(&c->trails[i]);
}

void op_counter_deinit(struct op_counter *c)
{
	op_counter_restart(c);
	op_vec_deinit(&c->kernel_sites);
	if (c->kernel)
		op_kernel_destroy(c->kernel);
}

size_t op_counter_bytes(const struct op_counter *c)
{
	return op_sites_bytes(&c->sites) + op_table_bytes(&c->contexts) + c->cgroups.strings.bytes;
}

static const char *application(const struct op_who *who)
{
	if (who->exe)
		return op_image_path(who->exe);
	return who->kind == OP_TASK_IDLE   ? "[idle]" :
	       who->kind == OP_TASK_KERNEL ? "[kernel]" :
					     "[unknown]";
}

static op_must_check struct op_error *find_context(struct op_counter *c, const struct op_who *who,
						   enum op_stack_end end, uint32_t *index)
{
	bool threads = c->settings->separate & OP_SEPARATE_THREAD;
	struct context_entry key = {
		.probe = who->probe,
		.cgroup = who->cgroup,
		.exe = who->exe ? op_image_serial(who->exe) : 0,
		.tgid = threads ? who->tgid : OP_NONE,
		.tid = threads ? who->tid : OP_NONE,
		.cpu = c->settings->separate & OP_SEPARATE_CPU ? who->cpu : OP_NONE,
		.tag = who->tag,
		.event = who->event,
		.end = (uint8_t)end,
		.kind = (uint8_t)who->kind,
	};

	memcpy(key.comm, who->comm, sizeof(key.comm));

	uint32_t known = op_table_find(&c->contexts, &key);

	if (known != OP_NONE) {
		*index = ((struct context_entry *)op_table_at(&c->contexts, known))->context;
		return NULL;
	}

	struct op_context context = {
		.app = application(who),
		.comm = who->comm,
		.probe = who->probe,
		.cgroup = op_cgroup_path(&c->cgroups, who->cgroup, who->tid),
		.event = who->event,
		.tgid = key.tgid,
		.tid = key.tid,
		.cpu = key.cpu,
		.end = end,
		.tag = who->tag,
	};

	OP_TRY(op_profile_context(c->tables, &context, index));

	struct context_entry *entry = op_table_put(&c->contexts, &key, NULL);

	if (!entry)
		return op_error_nomem();
	entry->context = *index;
	return NULL;
}

/* Leaf first. Frames that cannot be told apart become one. */
static op_must_check struct op_error *find_kernel_sites(struct op_counter *c,
							const struct op_hit *hit, bool *no_user)
{
	bool exact = true;

	c->kernel_sites.n = 0;
	for (uint32_t i = 0; i < hit->n_kernel; i++) {
		uint64_t offset;
		uint32_t site;
		struct op_image *image = op_kernel_find(c->kernel, op_hit_kernel(hit)[i] - !exact,
							hit->time, &offset);

		OP_TRY(op_sites_find(&c->sites, image, offset, &site));
		exact = op_site_role(&c->sites, site) == OP_SITE_INTERRUPT;
		*no_user |= hit->doubtful && op_site_role(&c->sites, site) == OP_SITE_NO_USER;
		if (!i || site != c->kernel_sites.v[c->kernel_sites.n - 1] ||
		    op_image_kind(image) != OP_IMAGE_KERNEL_HIDDEN)
			OP_TRY(op_vec_push(&c->kernel_sites, site));
	}
	return NULL;
}

/* perf_event does not say so when the kernel gives up walking its stack, as it does in a thunk. */
static bool kernel_part_is_cut(const struct op_counter *c, const struct op_hit *hit)
{
	return hit->n_kernel && (hit->n_user || hit->who.end == OP_END_COMPLETE) &&
	       hit->who.kind != OP_TASK_IDLE &&
	       !op_kernel_is_entry(c->kernel, op_hit_kernel(hit)[hit->n_kernel - 1]);
}

static uint64_t counted_offset(const struct op_user_frame *frame, uint64_t time)
{
	if (frame->image && op_image_kind(frame->image) == OP_IMAGE_JIT)
		return op_image_jit_offset(frame->image, frame->offset, time);
	return frame->offset;
}

/* The node for the user frames from @first outwards. */
static op_must_check struct op_error *find_user_path(struct op_counter *c, const struct op_hit *hit,
						     uint32_t first, uint32_t *node)
{
	__auto_type trail = &c->trails[hit->who.tid % OP_TRAILS];
	const struct op_image *image = NULL;
	uint32_t serial = 0, site;
	bool jit = false;

	if (!op_vec_reserve(trail, hit->n_user))
		return op_error_nomem();
	for (size_t depth = 0; depth + first < hit->n_user; depth++) {
		const struct op_user_frame *frame = &op_hit_user(hit)[hit->n_user - 1 - depth];
		struct op_trail_step *step = &trail->v[depth];

		if (frame->image != image) {
			image = frame->image;
			serial = image ? op_image_serial(image) : 0;
			jit = image && op_image_kind(image) == OP_IMAGE_JIT;
		}

		uint64_t offset = jit ? counted_offset(frame, hit->time) : frame->offset;

		if (depth >= trail->n || step->offset != offset || step->serial != serial) {
			trail->n = depth;
			OP_TRY(op_sites_find(&c->sites, frame->image, offset, &site));
			OP_TRY(op_profile_node(c->tables, *node, site, node));
			trail->v[trail->n++] = (struct op_trail_step){ offset, serial, *node };
		}
		*node = step->node;
	}
	return NULL;
}

static bool is_listed(const struct op_counter *c, const struct op_sample *sample)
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

static op_must_check struct op_error *count_hit(struct op_counter *c, const struct op_hit *hit)
{
	uint64_t time = hit->time + c->wall_offset;
	struct op_sample sample = { .caller = OP_NONE,
				    .time = time - time % c->tick,
				    .count = hit->count,
				    .weight = hit->weight,
				    .peak = hit->peak };
	bool no_user = false;

	OP_TRY(find_kernel_sites(c, hit, &no_user));

	enum op_stack_end end = no_user ? OP_END_COMPLETE : hit->who.end;

	if (kernel_part_is_cut(c, hit)) {
		end = OP_END_KERNEL;
		no_user = true;
	}
	OP_TRY(find_context(c, &hit->who, end, &sample.context));
	if (hit->n_kernel) {
		sample.site = c->kernel_sites.v[0];
	} else {
		const struct op_user_frame *leaf = op_hit_user(hit);

		OP_TRY(op_sites_find(&c->sites, leaf->image, counted_offset(leaf, hit->time),
				     &sample.site));
	}
	if (!is_listed(c, &sample)) {
		c->tables->stats.n[OP_STAT_FILTERED] += hit->count;
		return NULL;
	}
	if (!no_user)
		OP_TRY(find_user_path(c, hit, !hit->n_kernel, &sample.caller));
	for (size_t i = c->kernel_sites.n; i > 1; i--)
		OP_TRY(op_profile_node(c->tables, sample.caller, c->kernel_sites.v[i - 1],
				       &sample.caller));
	return op_profile_add_sample(c->tables, &sample);
}

void op_count_batch(struct op_counter *c, const struct op_batch *batch)
{
	struct op_stats *stats = &c->tables->stats;
	size_t note = 0;

	op_stats_add(stats, &batch->stats);
	for (size_t at = 0;;) {
		const struct op_hit *hit = (const void *)((const char *)batch->hits + at);

		for (; note < batch->notes.n && batch->notes.v[note].at <= at; note++)
			if (op_failed(op_kernel_note(c->kernel, &batch->notes.v[note].code)))
				stats->n[OP_STAT_NOTES_LOST]++;
		if (at == batch->size)
			return;
		if (op_failed(count_hit(c, hit)))
			stats->n[OP_STAT_LOST_BACKLOG] += hit->count;
		at += op_hit_size(hit);
	}
}
