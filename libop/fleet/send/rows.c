// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/fleet/send/rows.h"

#include "libop/base/search.h"
#include "libop/store/dropped.h"
#include "libop/store/fields.h"

/*
 * In the table of commits, the head of a row is followed by six numbers and then by the members of
 * each Nested column, as schema.c lists them. An empty array is one zero byte.
 */
#define FIXED_BYTES (1 + 4 * 8 + 4)
#define N_ARRAYS (2 + 3 + 2 + 4 + 6 + 6 + 6 + 8 + 12)

/* An element of by_address. Those of the other arrays of samples are sums of these. */
struct sent_entry {
	uint64_t context, image, function, fold, offset, stack, process;
	uint64_t count, weight, peak, cpu_ns;
	uint32_t tick, minute;
};

struct sent_definition {
	uint64_t run, language, image;
	uint32_t line;
};

struct sent_stat {
	uint16_t key;
	uint64_t value;
};

/* Appends an array with one @member of each element of @vec. */
#define PUT_COLUMN(row, vec, member)                            \
	put_column(row, (vec)->v, (vec)->n, op_vec_stride(vec), \
		   offsetof(typeof(*(vec)->v), member), sizeof((vec)->v->member))

static void put_column(struct op_buffer *row, const void *elements, size_t n, size_t stride,
		       size_t offset, size_t size)
{
	op_put_varint(row, n);

	char *to = op_buffer_extend(row, n * size);

	for (size_t i = 0; to && i < n; i++)
		memcpy(to + i * size, (const char *)elements + i * stride + offset, size);
}

/* Appends an array for which @put writes a value of each element @it of @vec. */
#define PUT_EACH(row, it, vec, put)           \
	({                                    \
		op_put_varint(row, (vec)->n); \
		op_vec_each(it, vec)          \
			(put);                \
	})

uint64_t op_fleet_segment_key(const struct op_fleet_batch *batch, const char *name, uint64_t began)
{
	return op_key_number(op_key_text(batch->host_id, name), began);
}

static uint64_t add_source(struct op_fleet_batch *batch, const struct op_fleet_identity *identity,
			   const struct op_buffer *description, uint64_t first)
{
	uint64_t key = op_key_text(batch->host_id, identity->session);

	key = XXH3_64bits_withSeed(op_buffer_text(description), description->size, key);
	for (size_t i = 0; i < identity->n_labels; i++)
		key = op_key_text(key, identity->labels[i]);

	struct op_buffer *row = op_fleet_batch_new_row(batch, OP_FLEET_SOURCES, key);

	if (!row)
		return key;
	op_put_uint(row, key, 8);
	op_put_sized_text(row, identity->host);
	op_put_sized_text(row, identity->session);
	op_put_varint(row, identity->n_labels);
	for (size_t i = 0; i < identity->n_labels; i++)
		op_put_sized(row, identity->labels[i], strcspn(identity->labels[i], "="));
	op_put_varint(row, identity->n_labels);
	for (size_t i = 0; i < identity->n_labels; i++)
		op_put_sized_text(row, strchr(identity->labels[i], '=') + 1);
	op_put_sized(row, op_buffer_text(description), description->size);
	op_put_uint(row, first, 8);
	return key;
}

static struct op_buffer *put_head(struct op_fleet_batch *batch,
				  const struct op_fleet_identity *identity,
				  const struct op_fleet_head *head, uint64_t source)
{
	struct op_buffer *row = op_fleet_batch_row(batch, OP_FLEET_COMMITS);

	op_put_uint(row, op_fleet_minute(head->end), 4);
	op_put_uint(row, op_key_number(head->id, head->kind), 8);
	op_put_uint(row, batch->precedence, 8);
	op_put_uint(row, head->segment, 8);
	op_put_uint(row, source, 8);
	op_put_sized_text(row, identity->host);
	op_put_uint(row, head->kind, 1);
	op_put_uint(row, head->start, 8);
	op_put_uint(row, head->end, 8);
	op_put_uint(row, head->recorded, 8);
	return row;
}

void op_fleet_add_news(struct op_fleet_batch *batch, const struct op_fleet_identity *identity,
		       const struct op_fleet_head *head)
{
	static const char zeros[FIXED_BYTES + N_ARRAYS];
	uint64_t source = add_source(batch, identity, &(struct op_buffer){ 0 }, head->start);

	op_put_bytes(put_head(batch, identity, head, source), zeros, sizeof(zeros));
}

static op_must_check struct op_error *add_context(struct op_segment_encoder *e,
						  const struct op_context *context)
{
	const struct op_event *event = &e->walk->profile.events.v[context->event];
	const char *const texts[] = { context->app, context->started_as, context->comm,
				      context->cgroup, context->probe };
	uint64_t key = op_fleet_context_key(context, event);
	struct op_buffer *row = op_fleet_batch_new_row(e->keys.batch, OP_FLEET_CONTEXTS, key);

	if (row) {
		op_put_uint(row, key, 8);
		op_put_sized_text(row, event->name);
		op_put_uint(row, event->kind, 1);
		op_put_uint(row, event->count, 8);
		op_put_uint(row, event->unit_mask, 8);
		for (size_t i = 0; i < OP_ARRAY_SIZE(texts); i++)
			op_put_sized_text(row, texts[i]);
		op_put_uint(row, context->tgid, 4);
		op_put_uint(row, context->tid, 4);
		op_put_uint(row, context->cpu, 4);
		op_put_uint(row, context->end, 1);
		op_put_uint(row, context->tag, 4);
	}
	return op_vec_push(&e->contexts, key);
}

static struct op_profile_process process_at(const struct op_segment_encoder *e, uint64_t index)
{
	struct op_profile_process process = *(const struct op_profile_process *)op_table_at(
		&e->walk->profile.processes, (uint32_t)index);

	process.command_line = e->identity->command_lines ? process.command_line : "";
	return process;
}

/* Gives keys to what the walk has added to its tables. */
static op_must_check struct op_error *update_keys(struct op_segment_encoder *e)
{
	const struct op_profile *profile = &e->walk->profile;

	if (!e->source) {
		e->source = add_source(e->keys.batch, e->identity, &e->walk->log.description,
				       e->walk->commit->start);
		OP_TRY(op_frame_keys_begin(&e->keys));
	}
	while (e->contexts.n < profile->contexts.n)
		OP_TRY(add_context(e, op_context_at(profile, (uint32_t)e->contexts.n)));
	while (e->processes.n < profile->processes.n) {
		struct op_profile_process process = process_at(e, e->processes.n);
		uint64_t key =
			op_key_number(op_key_number(process.pid, process.uid), process.started);

		OP_TRY(op_vec_push(&e->processes, op_key_text(op_key_text(key, process.comm),
							      process.command_line)));
	}
	return op_frame_keys_update(&e->keys);
}

static int compare_functions(const struct sent_entry *a, const struct sent_entry *b)
{
	int order = op_cmp(a->context, b->context) ?: op_cmp(a->image, b->image);

	return order ?: op_cmp(a->function, b->function) ?: op_cmp(a->fold, b->fold);
}

static int compare_ticks(const struct sent_entry *a, const struct sent_entry *b)
{
	return op_cmp(a->context, b->context) ?: op_cmp(a->tick, b->tick);
}

static int compare_minutes(const struct sent_entry *a, const struct sent_entry *b)
{
	return op_cmp(a->context, b->context) ?: op_cmp(a->minute, b->minute);
}

OP_DEFINE_ORDER(by_address, struct sent_entry,
		compare_functions(a, b) ?: op_cmp(a->offset, b->offset))
OP_DEFINE_ORDER(by_tick, struct sent_entry, compare_ticks(a, b))

static op_must_check struct op_error *list_entries(struct op_segment_encoder *e, uint64_t first)
{
	const struct op_profile *profile = &e->walk->profile;

	e->entries.n = 0;
	op_table_each(const struct op_sample, sample, &profile->samples) {
		const struct op_keyed_site *site = &e->keys.sites.v[sample->site];
		struct sent_entry entry = {
			.context = e->contexts.v[sample->context],
			.image = site->frame.image,
			.function = site->function,
			.offset = site->frame.offset,
			.process = sample->process ? e->processes.v[sample->process - 1] : 0,
			.count = sample->count,
			.weight = sample->weight,
			.peak = sample->peak,
			.cpu_ns = sample->cpu_ns,
			.tick = (uint32_t)((sample->time - first) / (profile->tick ?: 1)),
			.minute = (uint32_t)(sample->time / OP_FLEET_MINUTE_NS),
		};

		OP_TRY(op_frame_keys_add_stacks(&e->keys, sample, &entry.stack, &entry.fold));
		OP_TRY(op_vec_push(&e->entries, entry));
	}
	return NULL;
}

/* Sets e->sums to the sums of the runs of entries that @compare takes for equal. */
static op_must_check struct op_error *sum_runs(struct op_segment_encoder *e,
					       int (*compare)(const struct sent_entry *,
							      const struct sent_entry *))
{
	e->sums.n = 0;
	op_vec_each(entry, &e->entries) {
		if (entry == e->entries.v || compare(entry - 1, entry)) {
			OP_TRY(op_vec_push(&e->sums, *entry));
			continue;
		}

		struct sent_entry *sum = &e->sums.v[e->sums.n - 1];

		sum->count += entry->count;
		sum->weight += entry->weight;
		sum->cpu_ns += entry->cpu_ns;
		sum->peak = op_max(sum->peak, entry->peak);
	}
	return NULL;
}

#define PUT_LEAVES(row, vec)                                         \
	(PUT_COLUMN(row, vec, context), PUT_COLUMN(row, vec, image), \
	 PUT_COLUMN(row, vec, function), PUT_COLUMN(row, vec, fold))
#define PUT_SUMS(row, vec)                                                                      \
	(PUT_COLUMN(row, vec, count), PUT_COLUMN(row, vec, weight), PUT_COLUMN(row, vec, peak), \
	 PUT_COLUMN(row, vec, cpu_ns))

static op_must_check struct op_error *put_entries(struct op_segment_encoder *e,
						  struct op_buffer *row)
{
	op_vec_sort(&e->entries, by_tick);
	/* These are by_minute, and then by_tick. */
	for (int fine = 0; fine < 2; fine++) {
		OP_TRY(sum_runs(e, fine ? compare_ticks : compare_minutes));
		PUT_COLUMN(row, &e->sums, context);
		PUT_COLUMN(row, &e->sums, tick);
		PUT_SUMS(row, &e->sums);
	}

	op_vec_sort(&e->entries, by_address);
	OP_TRY(sum_runs(e, compare_functions));
	PUT_LEAVES(row, &e->sums);
	PUT_SUMS(row, &e->sums);

	PUT_LEAVES(row, &e->entries);
	PUT_COLUMN(row, &e->entries, offset);
	PUT_COLUMN(row, &e->entries, stack);
	PUT_COLUMN(row, &e->entries, process);
	PUT_COLUMN(row, &e->entries, tick);
	PUT_SUMS(row, &e->entries);
	return NULL;
}

static op_must_check struct op_error *put_stats(const struct op_stats *stats, struct op_buffer *row)
{
	op_auto_vec OP_VEC(struct sent_stat) pairs = { 0 };

	for (unsigned int stat = 0; stat < OP_STAT_COUNT; stat++)
		OP_TRY(op_vec_push(&pairs, (struct sent_stat){ .key = (uint16_t)stat,
							       .value = stats->n[stat] }));
	for (unsigned int i = 0; i < OP_EVENTS_MAX * OP_FLEET_KEYS_PER_COUNTER; i++) {
		const struct op_counter_times *times = &stats->times[i / OP_FLEET_KEYS_PER_COUNTER];
		const uint64_t values[] = { times->enabled_ns, times->running_ns,
					    times->absent_ns };

		OP_TRY(op_vec_push(
			&pairs,
			(struct sent_stat){ .key = (uint16_t)(OP_FLEET_COUNTER_KEYS + i),
					    .value = values[i % OP_FLEET_KEYS_PER_COUNTER] }));
	}
	op_vec_keep(pair, &pairs, pair->value);
	PUT_COLUMN(row, &pairs, key);
	PUT_COLUMN(row, &pairs, value);
	return NULL;
}

static void put_ident(struct op_buffer *row, const struct op_ident *ident)
{
	op_auto_buffer struct op_buffer stored = { 0 };

	op_put_ident(&stored, ident);
	op_put_sized(row, stored.data, stored.size);
	row->failed |= stored.failed;
}

static op_must_check struct op_error *put_images(struct op_segment_encoder *e,
						 struct op_buffer *row)
{
	const struct op_commit_walk *walk = e->walk;
	const struct op_profile_image *images = walk->profile.images.v;
	op_auto_vec OP_VEC(struct sent_definition) definitions = { 0 };

	PUT_EACH(row, index, &walk->new_images, op_put_uint(row, e->keys.images.v[*index], 8));
	PUT_EACH(row, index, &walk->new_images, put_ident(row, &images[*index].ident));
	op_vec_each(added, &walk->new_definitions) {
		const struct op_ident *ident = &images[added->image].ident;
		uint64_t language = e->keys.images.v[added->image];

		if (op_is_definition(&added->function))
			OP_TRY(op_vec_push(&definitions,
					   (struct sent_definition){
						   .run = XXH3_64bits_withSeed(
							   ident->id, ident->id_size, language),
						   .language = language,
						   .image = op_fleet_definition_key(
							   language, &added->function),
						   .line = added->function.line }));
	}
	PUT_COLUMN(row, &definitions, run);
	PUT_COLUMN(row, &definitions, language);
	PUT_COLUMN(row, &definitions, image);
	PUT_COLUMN(row, &definitions, line);
	return NULL;
}

static op_must_check struct op_error *put_processes(struct op_segment_encoder *e,
						    struct op_buffer *row)
{
	op_auto_vec op_number_vec used = { 0 };

	op_table_each(const struct op_sample, sample, &e->walk->profile.samples)
		if (sample->process && (!used.n || used.v[used.n - 1] != sample->process - 1))
			OP_TRY(op_vec_push(&used, sample->process - 1));
	op_numbers_sort(&used);
	PUT_EACH(row, index, &used, op_put_uint(row, e->processes.v[*index], 8));
	PUT_EACH(row, index, &used, op_put_uint(row, process_at(e, *index).pid, 4));
	PUT_EACH(row, index, &used, op_put_uint(row, process_at(e, *index).uid, 4));
	PUT_EACH(row, index, &used, op_put_uint(row, process_at(e, *index).started, 8));
	PUT_EACH(row, index, &used, op_put_sized_text(row, process_at(e, *index).comm));
	PUT_EACH(row, index, &used, op_put_sized_text(row, process_at(e, *index).command_line));
	return NULL;
}

static uint32_t flags_of(const struct op_segment_encoder *e)
{
	const struct op_commit_walk *walk = e->walk;
	bool has_lines = walk->log.files.n > OP_FILE_COMMAND_LINES &&
			 walk->log.files.v[OP_FILE_COMMAND_LINES].length;
	bool withheld =
		has_lines && (walk->profile.command_lines_denied || !e->identity->command_lines);

	return (walk->profile.partial ? OP_FLEET_DAMAGED : 0) |
	       (withheld ? OP_FLEET_NO_COMMAND_LINES : 0);
}

struct op_error *op_encode_commit(struct op_segment_encoder *e)
{
	const struct op_commit_walk *walk = e->walk;
	const struct op_profile *profile = &walk->profile;
	struct op_fleet_batch *batch = e->keys.batch;
	uint64_t first = walk->commit->end, damaged = profile->stats.n[OP_STAT_LOST_DAMAGED];

	/* A commit's ID rests on nothing but its own record, so it is the same whenever it is sent. */
	const struct op_fleet_head head = {
		.kind = OP_FLEET_COMMIT,
		.id = op_key_number(op_key_text(walk->mark.checksum, e->name), walk->mark.offset),
		.segment = op_fleet_segment_key(batch, e->name, walk->log.began),
		.start = walk->commit->start,
		.end = walk->commit->end,
		.recorded = op_commit_recorded(walk->commit),
	};

	op_table_each(const struct op_sample, sample, &profile->samples)
		first = op_min(first, sample->time);
	OP_TRY(update_keys(e));
	OP_TRY(list_entries(e, first));

	struct op_buffer *row = put_head(batch, e->identity, &head, e->source);

	op_put_uint(row, flags_of(e), 1);
	op_put_uint(row, walk->commit->samples - op_min(walk->commit->samples, damaged), 8);
	op_put_uint(row, op_stats_lost(&profile->stats), 8);
	op_put_uint(row, first, 8);
	op_put_uint(row, profile->tick, 8);
	op_put_uint(row, e->entries.n, 4);
	OP_TRY(put_stats(&profile->stats, row));
	PUT_EACH(row, app, &profile->unsampled, op_put_sized_text(row, app->app));
	PUT_COLUMN(row, &profile->unsampled, ns);
	PUT_COLUMN(row, &profile->unsampled, runs);
	OP_TRY(put_images(e, row));
	OP_TRY(put_processes(e, row));
	return put_entries(e, row);
}

void op_segment_encoder_deinit(struct op_segment_encoder *e)
{
	op_frame_keys_deinit(&e->keys);
	op_vec_deinit(&e->contexts);
	op_vec_deinit(&e->processes);
	op_vec_deinit(&e->entries);
	op_vec_deinit(&e->sums);
}
