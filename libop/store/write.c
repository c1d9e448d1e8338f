// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/write.h"

#include <ctype.h>

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/store/commit.h"
#include "libop/store/fields.h"
#include "libop/store/processes.h"
#include "libop/store/samples.h"
#include "libop/store/summary.h"
#include "libop/store/tree.h"

enum {
	FULL_BYTES = 8 << 20,
	FULL_IMAGES = 2048,
	FULL_SAMPLES = 100000,
	NAME_PART_MAX = 64
};

struct segment_file {
	const char *name; /* within the segment; NULL until it is needed */
	uint64_t length; /* committed */
	size_t n_functions; /* committed; the tables keep them, in case the segment is deleted */
};

struct op_store {
	const struct op_origin *origin;
	const struct op_event *events;
	uint32_t n_events;
	uint64_t tick;
	struct op_store_totals totals;

	struct op_profile tables;
	struct op_disk disk;
	OP_VEC(struct segment_file) files; /* by number */
	struct op_strings file_names;
	uint32_t n_contexts, n_processes; /* committed */
	struct op_tree_writer tree;
	struct op_summary_writer summary;
	/* The segment that was rolled over, until it is closed, and the end of its last commit. */
	struct op_disk previous;
	uint64_t previous_end;
	struct op_summary_writer previous_summary;

	/* These describe the commit that is in progress. */
	struct op_commit commit;
	struct op_block_writer blocks;
};

struct op_error *op_store_create(const struct op_store_location *place,
				 const struct op_origin *origin, const struct op_event *events,
				 uint32_t n_events, uint64_t tick, struct op_store **out)
{
	struct op_store *store = malloc(sizeof(*store));

	OP_TRY_ALLOC(store);
	*store = (struct op_store){
		.origin = origin, .events = events, .n_events = n_events, .tick = tick
	};
	op_profile_init(&store->tables);
	op_disk_init(&store->disk, place);
	op_disk_init(&store->previous, place);
	op_summary_writer_init(&store->summary, tick);
	op_summary_writer_init(&store->previous_summary, tick);
	*out = store;
	return NULL;
}

static void forget_summary(const struct op_store *store, struct op_summary_writer *summary)
{
	op_summary_writer_deinit(summary);
	op_summary_writer_init(summary, store->tick);
}

/*
 * Closes the segment's files. The next commit starts a new segment with all that is in the tables.
 */
static void forget_segment(struct op_store *store)
{
	op_disk_close(&store->disk);
	op_vec_deinit(&store->files);
	op_strings_deinit(&store->file_names);
	op_vec_deinit(&store->tree.site_numbers);
	store->tree = (struct op_tree_writer){ 0 };
	store->n_contexts = store->n_processes = 0;
	forget_summary(store, &store->summary);
}

void op_store_destroy(struct op_store *store)
{
	if (!store)
		return;
	forget_segment(store);
	op_disk_close(&store->previous);
	op_summary_writer_deinit(&store->previous_summary);
	op_profile_deinit(&store->tables);
	op_vec_deinit(&store->commit.files);
	op_block_writer_deinit(&store->blocks);
	free(store);
}

struct op_profile *op_store_tables(struct op_store *store)
{
	return &store->tables;
}

static op_must_check struct op_error *put_segment(struct op_store *store)
{
	op_put_description(&store->blocks.head, store->origin, store->events, store->n_events);
	return op_block_finish(&store->blocks, OP_BLOCK_SEGMENT, 0);
}

/* The name only helps people who list the directory. Readers go by the file's contents. */
static op_must_check struct op_error *name_image_file(struct op_store *store, uint32_t image)
{
	const struct op_ident *ident = &store->tables.images.v[image].ident;
	char base[NAME_PART_MAX], id[2 * OP_ID_MAX + 1], name[sizeof(base) + sizeof(id) + 32];
	struct segment_file *file = &store->files.v[OP_FILE_IMAGES + image];
	size_t known = store->file_names.by_hash.n;

	snprintf(base, sizeof(base), "%s", op_basename(ident->path));
	for (char *c = base; *c; c++)
		if (!(isascii(*c) && isalnum(*c)) && (c == base || !strchr("+-.", *c)))
			*c = '_';

	int length = snprintf(name, sizeof(name), OP_STORE_IMAGES "/%s-%s", *base ? base : "_",
			      ident->id_size ? op_hex(id, ident->id, ident->id_size) : "0");

	file->name = op_strings_add(&store->file_names, name);
	if (file->name && store->file_names.by_hash.n == known) {
		snprintf(name + length, sizeof(name) - (size_t)length, ".%u", image);
		file->name = op_strings_add(&store->file_names, name);
	}
	return file->name ? NULL : op_error_nomem();
}

/* Writes the blocks made since op_block_begin_file(), if any, and notes them in the commit. */
static op_must_check struct op_error *write_file(struct op_store *store, uint32_t number,
						 uint64_t samples)
{
	const struct op_block_writer *w = &store->blocks;

	if (!w->out.size)
		return NULL;
	OP_TRY(op_vec_push(&store->commit.files,
			   (struct op_commit_file){ .number = number,
						    .length = w->at + w->out.size,
						    .samples = samples }));
	return op_disk_write(&store->disk, store->files.v[number].name, w);
}

static op_must_check struct op_error *write_contexts(struct op_store *store)
{
	struct op_block_writer *w = &store->blocks;

	op_block_begin_file(w, store->files.v[OP_FILE_CONTEXTS].length);
	if (!w->at)
		OP_TRY(put_segment(store)); /* a spare copy, as the segment is useless without it */
	OP_TRY(op_contexts_put(w, &store->tables, store->n_contexts));
	OP_TRY(op_processes_put(w, &store->tables, store->n_processes));
	return write_file(store, OP_FILE_CONTEXTS, 0);
}

static op_must_check struct op_error *write_command_lines(struct op_store *store)
{
	uint64_t length = store->files.v[OP_FILE_COMMAND_LINES].length;

	op_block_begin_file(&store->blocks, length);
	OP_TRY(op_command_lines_put(&store->blocks, &store->tables, store->n_processes));
	return write_file(store, OP_FILE_COMMAND_LINES, 0);
}

static op_must_check struct op_error *write_stacks(struct op_store *store)
{
	op_block_begin_file(&store->blocks, store->files.v[OP_FILE_STACKS].length);
	OP_TRY(op_tree_put(&store->tree, &store->tables, &store->blocks));
	return write_file(store, OP_FILE_STACKS, 0);
}

static op_must_check struct op_error *write_image(struct op_store *store, uint32_t number,
						  const struct op_count_row *rows, size_t n_rows)
{
	struct op_profile_image *image = &store->tables.images.v[number];
	const struct segment_file *file = &store->files.v[OP_FILE_IMAGES + number];
	struct op_block_writer *w = &store->blocks;
	uint64_t samples = 0;

	if (!file->name)
		OP_TRY(name_image_file(store, number));
	op_block_begin_file(w, file->length);
	if (!w->at) {
		op_put_varint(&w->head, number);
		op_put_ident(&w->head, &image->ident);
		OP_TRY(op_block_finish(w, OP_BLOCK_IMAGE, 0));
	}
	if (image->functions.n > file->n_functions)
		OP_TRY(op_functions_put(w, number, image->functions.v + file->n_functions,
					image->functions.n - file->n_functions));
	if (image->code.n)
		OP_TRY(op_code_put(w, number, image->code.v, image->code.n));
	for (size_t first = 0, end = 0; first < n_rows; first = end) {
		while (end < n_rows && rows[end].event == rows[first].event)
			samples += rows[end++].count;
		OP_TRY(op_counts_put(w, rows + first, end - first, store->tick));
	}
	return write_file(store, OP_FILE_IMAGES + number, samples);
}

/* Adds up the sorted rows that are alike, and returns how many are left. */
static size_t merge_rows(struct op_count_row *rows, size_t n)
{
	size_t kept = 0;

	for (const struct op_count_row *row = rows; row < rows + n; row++) {
		if (!kept || op_count_row_compare(&rows[kept - 1], row)) {
			rows[kept++] = *row;
			continue;
		}
		rows[kept - 1].count += row->count;
		rows[kept - 1].weight += row->weight;
		rows[kept - 1].cpu_ns += row->cpu_ns;
		rows[kept - 1].peak = op_max(rows[kept - 1].peak, row->peak);
	}
	return kept;
}

static op_must_check struct op_error *write_images(struct op_store *store)
{
	const struct op_profile *tables = &store->tables;
	op_auto_free struct op_count_row *rows =
		reallocarray(NULL, tables->samples.n + 1, sizeof(*rows));
	size_t first = 0, end = 0;

	OP_TRY_ALLOC(rows);
	for (uint32_t i = 0; i < tables->samples.n; i++) {
		const struct op_sample *s = op_sample_at(tables, i);
		const struct op_site *site = op_site_at(tables, s->site);

		rows[i] = (struct op_count_row){
			.time = s->time,
			.offset = site->offset,
			.count = s->count,
			.weight = s->weight,
			.peak = s->peak,
			.cpu_ns = s->cpu_ns,
			.image = site->image,
			.event = op_context_at(tables, s->context)->event,
			.context = s->context,
			.caller = s->caller + 1,
			.process = s->process,
		};
	}
	qsort(rows, tables->samples.n, sizeof(*rows), op_count_row_compare);

	size_t n_rows = merge_rows(rows, tables->samples.n);

	for (uint32_t image = 0; image < tables->images.n; image++, first = end) {
		while (end < n_rows && rows[end].image == image)
			end++;
		OP_TRY(write_image(store, image, rows + first, end - first));
	}
	return NULL;
}

static op_must_check struct op_error *write_commit(struct op_store *store)
{
	op_auto_buffer struct op_buffer unsampled = { 0 };

	op_vec_each(row, &store->tables.unsampled) {
		op_put_string(&unsampled, row->app);
		op_put_varint(&unsampled, row->ns);
		op_put_varint(&unsampled, row->runs);
	}
	OP_TRY(op_buffer_error(&unsampled));
	store->commit.unsampled = op_reader_of(unsampled.data, unsampled.size);
	store->commit.stats = store->tables.stats;
	op_block_begin_file(&store->blocks, store->disk.commit_length);
	if (!store->blocks.at)
		OP_TRY(put_segment(store));
	OP_TRY(op_commit_put(&store->blocks, &store->commit));
	OP_TRY(op_disk_commit(&store->disk, &store->blocks));
	op_summary_add_commit(&store->summary, &store->commit);
	store->totals.lost += op_stats_lost(&store->tables.stats);
	store->tables.stats = (struct op_stats){ 0 };
	store->tables.unsampled.n = 0;
	return NULL;
}

static op_must_check struct op_error *write_all(struct op_store *store)
{
	if (op_disk_is_gone(&store->disk))
		forget_segment(store);
	if (store->disk.commit < 0)
		OP_TRY(op_disk_open(&store->disk, store->commit.start / OP_NS_PER_S));
	OP_TRY(op_vec_resize(&store->files, OP_FILE_IMAGES + store->tables.images.n));
	store->files.v[OP_FILE_CONTEXTS].name = OP_STORE_CONTEXTS;
	store->files.v[OP_FILE_STACKS].name = OP_STORE_STACKS;
	store->files.v[OP_FILE_COMMAND_LINES].name = OP_STORE_COMMAND_LINES;
	OP_TRY(write_contexts(store));
	OP_TRY(write_command_lines(store));
	OP_TRY(write_stacks(store));
	OP_TRY(write_images(store));
	return write_commit(store);
}

static void finish_commit(struct op_store *store)
{
	op_vec_each(file, &store->commit.files)
		store->files.v[file->number].length = file->length;
	op_vec_each(image, &store->tables.images) {
		op_vec_each(code, &image->code)
			free(code->bytes);
		op_vec_deinit(&image->code);
		store->files.v[OP_FILE_IMAGES + (image - store->tables.images.v)].n_functions =
			image->functions.n;
	}
	store->n_contexts = store->tables.contexts.n;
	store->n_processes = store->tables.processes.n;
	op_tree_committed(&store->tree);
	op_summary_add_samples(&store->summary, &store->tables);
	store->totals.samples += store->commit.samples;
	store->totals.complete += store->commit.complete;
	store->totals.truncated += store->commit.truncated;
}

static void roll_back(struct op_store *store, uint64_t counted)
{
	struct op_commit *commit = &store->commit;

	op_vec_each(file, &commit->files)
		op_disk_undo(&store->disk, store->files.v[file->number].name,
			     store->files.v[file->number].length);
	op_block_writer_deinit(&store->blocks);
	store->tables.stats.n[OP_STAT_LOST_DISK] += counted;
	commit->files.n = 0;
	commit->samples = commit->complete = commit->truncated = 0;
	/* A record of the loss alone may still fit. If not, the next commit reports it. */
	if (store->disk.commit >= 0 && op_failed(write_commit(store)) && !store->disk.published)
		forget_segment(store);
}

/* Starts the commit record, and returns the number of samples of all events. */
static uint64_t begin_commit(struct op_store *store, uint64_t start, uint64_t end, bool close)
{
	struct op_commit *commit = &store->commit;
	uint64_t all = 0;

	*commit = (struct op_commit){
		.start = start, .end = op_max(start, end), .closes = close, .files = commit->files
	};
	commit->files.n = 0;
	op_table_each(const struct op_sample, sample, &store->tables.samples) {
		const struct op_context *context = op_context_at(&store->tables, sample->context);

		all += sample->count;
		commit->start = op_min(commit->start, sample->time + store->tick - 1);
		commit->end = op_max(commit->end, sample->time);
		if (!op_event_is_sampled(&store->events[context->event]))
			continue;
		commit->samples += sample->count;
		if (context->end == OP_END_COMPLETE)
			commit->complete += sample->count;
		else if (op_stack_is_truncated(context->end))
			commit->truncated += sample->count;
	}
	return all;
}

/* A summary only saves its readers time, so a failure to write one is no error. */
static void write_summary(struct op_store *store, struct op_disk *disk,
			  struct op_summary_writer *summary)
{
	op_auto_buffer struct op_buffer description = { 0 };

	op_put_description(&description, store->origin, store->events, store->n_events);
	if (op_failed(op_summary_put(summary, &description, &store->blocks)))
		op_block_writer_deinit(&store->blocks);
	else if (op_failed(op_disk_write(disk, OP_STORE_SUMMARY, &store->blocks)))
		op_disk_undo(disk, OP_STORE_SUMMARY, 0);
}

void op_store_close_previous(struct op_store *store)
{
	struct op_commit last = { .start = store->previous_end,
				  .end = store->previous_end,
				  .closes = true };

	op_block_begin_file(&store->blocks, store->previous.commit_length);
	/* If this fails, no sample is lost: readers only warn that some may be. */
	if (store->previous.published && !op_failed(op_commit_put(&store->blocks, &last)) &&
	    !op_failed(op_disk_commit(&store->previous, &store->blocks)))
		write_summary(store, &store->previous, &store->previous_summary);
	op_disk_close(&store->previous);
	forget_summary(store, &store->previous_summary);
}

/* Empties the tables for the next segment. Statistics that could not be written go into that one. */
static void end_segment(struct op_store *store)
{
	struct op_stats unwritten = store->tables.stats;

	forget_segment(store);
	op_block_writer_deinit(&store->blocks);
	op_profile_deinit(&store->tables);
	op_profile_init(&store->tables);
	store->tables.stats = unwritten;
}

struct op_error *op_store_commit(struct op_store *store, uint64_t start, uint64_t end, bool close)
{
	uint64_t counted = begin_commit(store, start, end, close);
	struct op_error *err = write_all(store);

	if (err)
		roll_back(store, counted);
	else
		finish_commit(store);
	op_table_clear(&store->tables.samples);
	if (store->disk.published)
		op_store_close_previous(store);
	if (close && !err)
		write_summary(store, &store->disk, &store->summary);
	if (close)
		end_segment(store);
	return err;
}

struct op_error *op_store_roll_over(struct op_store *store, uint64_t start, uint64_t end)
{
	struct op_error *err = op_store_commit(store, start, end, false);

	if (store->disk.published) {
		op_disk_free_reserve(&store->disk);
		store->previous = store->disk;
		store->previous_end = store->commit.end;
		store->previous_summary = store->summary;
		op_disk_init(&store->disk, store->previous.place);
		op_summary_writer_init(&store->summary, store->tick);
	}
	end_segment(store);
	return err;
}

bool op_store_has_news(const struct op_store *store)
{
	const struct op_profile *tables = &store->tables;

	for (int stat = 0; stat < OP_STAT_COUNT; stat++)
		if (tables->stats.n[stat])
			return true;
	for (size_t i = 0, file = OP_FILE_IMAGES; i < tables->images.n; i++, file++)
		if (file >= store->files.n ||
		    tables->images.v[i].functions.n > store->files.v[file].n_functions)
			return true;
	return tables->samples.n || tables->unsampled.n;
}

bool op_store_is_full(const struct op_store *store)
{
	const struct op_profile *t = &store->tables;
	size_t bytes = op_table_bytes(&t->nodes) + op_table_bytes(&t->sites) +
		       op_table_bytes(&t->contexts) + op_table_bytes(&t->processes) +
		       t->strings.bytes;

	return t->images.n >= FULL_IMAGES || bytes > FULL_BYTES;
}

bool op_store_needs_commit(const struct op_store *store)
{
	return store->tables.samples.n > FULL_SAMPLES;
}

const char *op_store_segment(const struct op_store *store)
{
	return store->disk.published ? store->disk.segment.name : NULL;
}

bool op_store_was_moved(const struct op_store *store)
{
	const struct op_disk *disk = &store->disk;

	return disk->published && !op_disk_is_gone(disk) &&
	       op_name_is_lost(disk->place->samples, disk->place->session, disk->session);
}

struct op_store_totals op_store_totals(const struct op_store *store)
{
	struct op_store_totals totals = store->totals;

	totals.lost += op_stats_lost(&store->tables.stats);
	return totals;
}
