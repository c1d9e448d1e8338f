// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/profile/profile.h"

#include "libop/base/search.h"

struct image_key {
	const char *path, *root, *instance;
	const struct op_naming *naming;
	uint64_t mtime;
	uint16_t kind, machine;
	uint32_t id_size;
	uint8_t id[OP_ID_MAX];
};

void op_profile_init(struct op_profile *profile)
{
	*profile = (struct op_profile){
		.contexts = OP_TABLE_INIT(struct op_context, sizeof(struct op_context)),
		.processes =
			OP_TABLE_INIT(struct op_profile_process, sizeof(struct op_profile_process)),
		.sites = OP_TABLE_INIT(struct op_site, sizeof(struct op_site)),
		.nodes = OP_TABLE_INIT(struct op_node, sizeof(struct op_node)),
		.samples = OP_TABLE_INIT(struct op_sample, offsetof(struct op_sample, count)),
		.image_keys = OP_TABLE_INIT(struct image_key, sizeof(struct image_key)),
	};
	op_series_init(&profile->series);
}

void op_profile_deinit(struct op_profile *profile)
{
	op_vec_each(image, &profile->images) {
		op_vec_each(code, &image->code)
			free(code->bytes);
		op_vec_deinit(&image->code);
		op_vec_deinit(&image->functions);
	}
	op_vec_deinit(&profile->origins);
	op_vec_deinit(&profile->events);
	op_vec_deinit(&profile->images);
	op_vec_deinit(&profile->arcs);
	op_vec_deinit(&profile->unsampled);
	op_table_deinit(&profile->contexts);
	op_table_deinit(&profile->processes);
	op_table_deinit(&profile->sites);
	op_table_deinit(&profile->nodes);
	op_table_deinit(&profile->samples);
	op_series_deinit(&profile->series);
	op_table_deinit(&profile->image_keys);
	op_strings_deinit(&profile->strings);
}

/* Replaces each string by the pool's copy. NULL is replaced by @absent. */
static op_must_check struct op_error *intern_strings(struct op_profile *profile,
						     const char **const *strings, size_t n,
						     const char *absent)
{
	for (size_t i = 0; i < n; i++) {
		const char *text = *strings[i] ? *strings[i] : absent;

		*strings[i] = text ? op_strings_add(&profile->strings, text) : NULL;
		OP_TRY_ALLOC(*strings[i] || !text);
	}
	return NULL;
}

#define INTERN_STRINGS(profile, absent, ...)                                \
	({                                                                  \
		const char **const list[] = { __VA_ARGS__ };                \
		intern_strings(profile, list, OP_ARRAY_SIZE(list), absent); \
	})

struct op_error *op_profile_origin(struct op_profile *profile, const struct op_origin *origin,
				   uint32_t *index)
{
	struct op_origin o = *origin;

	OP_TRY(INTERN_STRINGS(profile, "", &o.host, &o.source, &o.cpu_name, &o.cpu_type,
			      &o.kernel_release, &o.vmlinux, &o.command));
	OP_TRY(INTERN_STRINGS(profile, NULL, &o.session, &o.labels));
	for (*index = 0; *index < profile->origins.n; ++*index) {
		const struct op_origin *known = &profile->origins.v[*index];

		/* The clock speed is an estimate that differs from run to run. */
		if (known->host == o.host && known->source == o.source &&
		    known->cpu_name == o.cpu_name && known->cpu_type == o.cpu_type &&
		    known->kernel_release == o.kernel_release && known->vmlinux == o.vmlinux &&
		    known->command == o.command && known->session == o.session &&
		    known->labels == o.labels && known->n_cpus == o.n_cpus &&
		    known->depth == o.depth && known->flags == o.flags &&
		    known->stack_size == o.stack_size)
			return NULL;
	}
	return op_vec_push(&profile->origins, o);
}

struct op_error *op_profile_hosts(const struct op_profile *profile, op_origin_vec *hosts)
{
	op_cleanup(op_table_deinit) struct op_table seen =
		OP_TABLE_INIT(const char *, sizeof(const char *));
	bool added;

	op_vec_each(origin, &profile->origins) {
		OP_TRY_ALLOC(op_table_put(&seen, &origin->host, &added));
		if (added)
			OP_TRY(op_vec_push(hosts, origin));
	}
	return NULL;
}

struct op_error *op_profile_event(struct op_profile *profile, const struct op_event *event,
				  uint32_t *index)
{
	for (*index = 0; *index < profile->events.n; ++*index) {
		struct op_event *known = &profile->events.v[*index];

		if (known->kind != event->kind || strcmp(known->name, event->name) != 0 ||
		    known->count != event->count || known->unit_mask != event->unit_mask)
			continue;
		/* A timer at two rates is one event, since each sample carries its own weight. */
		if (event->period && event->period < known->period)
			known->period = event->period;
		return NULL;
	}
	return op_vec_push(&profile->events, *event);
}

struct op_error *op_profile_image_like(struct op_profile *profile,
				       const struct op_profile_image *model, uint32_t *index)
{
	struct op_profile_image image = *model;
	struct op_ident *id = &image.ident;

	OP_TRY(INTERN_STRINGS(profile, "", &id->path, &image.root));
	OP_TRY(INTERN_STRINGS(profile, NULL, &id->instance, &id->problem));

	struct image_key key = { .path = id->path,
				 .root = image.root,
				 .instance = id->instance,
				 .naming = image.naming,
				 .mtime = id->id_size ? 0 : id->mtime,
				 .kind = id->kind,
				 .machine = id->machine,
				 .id_size = id->id_size };

	memcpy(key.id, id->id, id->id_size);
	OP_TRY_ALLOC(op_vec_reserve(&profile->images, 1));
	OP_TRY(op_table_intern(&profile->image_keys, &key, index));
	return *index < profile->images.n ? NULL : op_vec_push(&profile->images, image);
}

struct op_error *op_profile_context(struct op_profile *profile, const struct op_context *context,
				    uint32_t *index)
{
	struct op_context key = *context;

	OP_TRY(INTERN_STRINGS(profile, "", &key.app, &key.started_as, &key.comm, &key.cgroup,
			      &key.probe));
	return op_table_intern(&profile->contexts, &key, index);
}

struct op_error *op_profile_add_process(struct op_profile *profile,
					const struct op_profile_process *process, uint32_t *number)
{
	struct op_profile_process key = *process;
	uint32_t index;

	OP_TRY(INTERN_STRINGS(profile, "", &key.comm, &key.command_line));
	OP_TRY(op_table_intern(&profile->processes, &key, &index));
	*number = index + 1;
	return NULL;
}

struct op_error *op_profile_site(struct op_profile *profile, uint32_t image, uint64_t offset,
				 uint32_t *index)
{
	return op_table_intern(&profile->sites,
			       &(struct op_site){ .offset = offset, .image = image }, index);
}

struct op_error *op_profile_node(struct op_profile *profile, uint32_t parent, uint32_t site,
				 uint32_t *index)
{
	return op_table_intern(&profile->nodes, &(struct op_node){ .parent = parent, .site = site },
			       index);
}

struct op_error *op_profile_add_function(struct op_profile *profile, uint32_t image,
					 const struct op_function *function)
{
	struct op_function copy = *function;

	OP_TRY(INTERN_STRINGS(profile, NULL, &copy.name));
	if (profile->images.v[image].ident.kind == OP_IMAGE_RUNTIME)
		OP_TRY(INTERN_STRINGS(profile, "", &copy.file));
	else
		copy.file = NULL;
	return op_vec_push(&profile->images.v[image].functions, copy);
}

struct op_error *op_profile_add_code(struct op_profile *profile, uint32_t image, uint64_t start,
				     const void *bytes, size_t size)
{
	op_auto_free uint8_t *copy = malloc(size + 1);

	OP_TRY_ALLOC(copy);
	memcpy(copy, bytes, size);
	return op_vec_push(
		&profile->images.v[image].code,
		(struct op_saved_code){ .start = start, .size = size, .bytes = op_take(copy) });
}

struct op_error *op_profile_add_unsampled(struct op_profile *profile, const char *app, uint64_t ns,
					  uint64_t runs)
{
	struct op_unsampled_app more = { .app = app, .ns = ns, .runs = runs };
	struct op_unsampled_app *least = profile->unsampled.v;

	OP_TRY(INTERN_STRINGS(profile, "", &more.app));
	op_vec_each(row, &profile->unsampled) {
		if (row->app == more.app) {
			row->ns += ns;
			row->runs += runs;
			return NULL;
		}
		if ((op_cmp(row->ns, least->ns) ?: op_cmp(row->runs, least->runs)) < 0)
			least = row;
	}
	if (profile->unsampled.n < OP_UNSAMPLED_APPS_MAX)
		return op_vec_push(&profile->unsampled, more);
	if (ns > least->ns)
		*least = more;
	return NULL;
}

/* Returns NULL if there is no memory. */
static const struct op_sample *add_to_sum(struct op_profile *profile,
					  const struct op_sample *sample)
{
	struct op_sample *sum = op_table_put(&profile->samples, sample, NULL);

	if (!sum)
		return NULL;
	sum->count += sample->count;
	sum->weight += sample->weight;
	sum->cpu_ns += sample->cpu_ns;
	sum->peak = op_max(sum->peak, sample->peak);
	return sum;
}

struct op_error *op_profile_add_sample(struct op_profile *profile, const struct op_sample *sample)
{
	return add_to_sum(profile, sample) ? NULL : op_error_nomem();
}

struct op_error *op_profile_add_to_series(struct op_profile *profile,
					  const struct op_sample *sample)
{
	struct op_sample timeless = *sample;

	timeless.time = 0;

	const struct op_sample *sum = add_to_sum(profile, &timeless);

	OP_TRY_ALLOC(sum);
	return op_series_add(
		&profile->series,
		(struct op_series_row){ .sample = op_table_index(&profile->samples, sum),
					.time = sample->time,
					.count = sample->count,
					.weight = sample->weight,
					.peak = sample->peak,
					.cpu_ns = sample->cpu_ns });
}

/* Sorts by start. Among functions with the same start, a named one wins, and then the largest. */
OP_DEFINE_ORDER(compare_functions, struct op_function,
		op_cmp(a->start, b->start)	   ?:
			op_cmp(!a->name, !b->name) ?:
						     op_cmp(b->size, a->size))

void op_profile_sort_functions(struct op_profile *profile)
{
	op_vec_each(image, &profile->images) {
		op_vec_sort(&image->functions, compare_functions);
		op_vec_keep(f, &image->functions,
			    f == image->functions.v || f[-1].start != f->start);
	}
}

const struct op_function *op_profile_function(const struct op_profile_image *image, uint64_t offset)
{
	enum {
		NESTING_MAX = 8
	};
	const struct op_function *v = image->functions.v;
	size_t low = op_partition_point(i, image->functions.n, v[i].start <= offset);

	/* In assembly code one symbol can lie inside another, so look a few symbols back. */
	for (size_t back = 1; back <= low && back <= NESTING_MAX; back++)
		if (offset - v[low - back].start < v[low - back].size)
			return &v[low - back];
	return NULL;
}
