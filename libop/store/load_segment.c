// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/store/load_segment.h"

#include "libop/base/file.h"
#include "libop/base/text.h"
#include "libop/store/fields.h"
#include "libop/store/loader.h"
#include "libop/store/samples.h"
#include "libop/store/summary.h"

struct op_error *op_segment_loader_create(const struct op_load_request *request,
					  struct op_profile *profile,
					  struct op_segment_loader **out)
{
	uint32_t all_images = OP_NONE;

	if (request->detail > OP_DETAIL_IMAGES)
		OP_TRY(op_profile_image(profile, &(struct op_ident){ .path = OP_ALL_IMAGES }, "",
					&all_images));
	*out = malloc(sizeof(**out));
	OP_TRY_ALLOC(*out);
	**out = (struct op_segment_loader){ .request = request,
					    .profile = profile,
					    .all_images = all_images };
	return NULL;
}

void op_segment_loader_destroy(struct op_segment_loader *l)
{
	op_block_reader_deinit(&l->blocks);
	op_commit_log_deinit(&l->log);
	op_vec_deinit(&l->events);
	op_vec_deinit(&l->images);
	op_vec_deinit(&l->contexts);
	op_vec_deinit(&l->processes);
	op_tree_reader_deinit(&l->tree);
	op_vec_deinit(&l->deferred);
	op_vec_deinit(&l->definitions);
	op_buffer_deinit(&l->counts);
	op_strings_deinit(&l->file_names);
	free(l);
}

static void warn_damaged(struct op_segment_loader *l, const char *name)
{
	l->profile->partial = l->warned = true;
	op_warnf(l->request->notices, EBADMSG, "restore it from a copy if you have one",
		 "%s/%s is damaged; the report leaves out what could not be read", l->path, name);
}

/*
 * Consumes an error from opening a file. One that means a missing or damaged file is dropped,
 * because the caller will find blocks missing and warn. Any other is returned with the path.
 */
static op_must_check struct op_error *ignore_if_damage(struct op_segment_loader *l,
						       const char *name, struct op_error *err)
{
	if (!err || err->code == ENOENT || err->code == EIO || err->code == EINVAL ||
	    err->code == EISDIR || err->code == EFBIG) {
		op_error_destroy(err);
		return NULL;
	}
	OP_TRY(op_error_wrap(op_error_except(err, EACCES), "cannot read %s/%s", l->path, name));
	return op_error_os(EACCES, OP_READ_CURE, "cannot read %s/%s", l->path, name);
}

static struct op_committed_file committed(const struct op_segment_loader *l, uint64_t number)
{
	return number < l->log.files.n ? l->log.files.v[number] : (struct op_committed_file){ 0 };
}

/* Steps through the blocks in the first @length bytes. */
static bool next_committed(struct op_segment_loader *l, uint64_t length)
{
	return l->blocks.off < length && op_block_next(&l->blocks) && l->blocks.off <= length;
}

static void check_file_end(struct op_segment_loader *l, const char *name, uint64_t length)
{
	if (l->blocks.damaged || l->blocks.torn || l->blocks.off != length)
		warn_damaged(l, name);
}

static op_must_check struct op_error *load_contexts(struct op_segment_loader *l,
						    struct op_reader *r)
{
	uint64_t number = op_read_varint(r);
	struct op_reader column = op_read_column(r);

	for (; op_reader_left(&column); number++) {
		struct op_context context;

		op_read_context(&column, &context);
		if (column.failed || number >= OP_SEGMENT_CONTEXTS_MAX) {
			op_reader_fail(r);
			break;
		}
		if (l->request->detail == OP_DETAIL_TOTALS)
			context.tgid = context.tid = context.cpu = OP_NONE;
		context.app = op_strings_add(&l->profile->strings, context.app ?: "");
		context.started_as = op_strings_add(&l->profile->strings, context.started_as ?: "");
		context.comm = op_strings_add(&l->profile->strings, context.comm ?: "");
		context.cgroup = op_strings_add(&l->profile->strings, context.cgroup ?: "");
		context.probe = op_strings_add(&l->profile->strings, context.probe ?: "");
		OP_TRY_ALLOC(context.app && context.started_as && context.comm && context.cgroup &&
			     context.probe);
		OP_TRY(op_vec_resize(&l->contexts, op_max(l->contexts.n, number + 1)));
		l->contexts.v[number] = (struct stored_context){ .context = context,
								 .present = true,
								 .event = OP_NONE };
	}
	return NULL;
}

/* Reads a file that is not an image's. */
static op_must_check struct op_error *read_shared(struct op_segment_loader *l, const char *name,
						  uint32_t number)
{
	uint64_t length = committed(l, number).length;

	if (!length)
		return NULL;
	OP_TRY(ignore_if_damage(l, name, op_block_open(&l->blocks, l->dir, name)));
	while (next_committed(l, length)) {
		struct op_reader r = op_block_payload(&l->blocks);

		if (l->blocks.kind == OP_BLOCK_CONTEXTS)
			OP_TRY(load_contexts(l, &r));
		else if (l->blocks.kind == OP_BLOCK_PROCESSES && l->request->processes)
			OP_TRY(op_processes_read(&r, l->profile, &l->processes));
		else if (l->blocks.kind == OP_BLOCK_COMMAND_LINES)
			OP_TRY(op_command_lines_read(&r, l->profile, &l->processes));
		else if (l->blocks.kind == OP_BLOCK_STACKS)
			OP_TRY(op_tree_read(&l->tree, &r));
		else if (l->blocks.kind == OP_BLOCK_SEGMENT && !l->log.description.size)
			op_put_bytes(&l->log.description, r.data, r.size);
		l->blocks.damaged |= r.failed;
	}
	check_file_end(l, name, length);
	return NULL;
}

/* A user who may read the session, but not its command lines, gets all the rest. */
static op_must_check struct op_error *read_command_lines(struct op_segment_loader *l)
{
	bool hidden = committed(l, OP_FILE_COMMAND_LINES).length &&
		      faccessat(l->dir, OP_STORE_COMMAND_LINES, R_OK, AT_EACCESS) < 0 &&
		      (errno == EACCES || errno == ENOENT);

	l->profile->command_lines_denied |= hidden;
	return hidden ? NULL : read_shared(l, OP_STORE_COMMAND_LINES, OP_FILE_COMMAND_LINES);
}

/* Loads the segment's origin and events. l->events stays empty if it is unwanted or damaged. */
static op_must_check struct op_error *load_description(struct op_segment_loader *l, bool *wanted)
{
	struct op_reader r = op_reader_of(l->log.description.data, l->log.description.size);
	struct op_origin origin;

	op_read_origin(&r, &origin);

	uint64_t n_events = op_read_varint(&r);

	*wanted = r.failed || !l->request->want_origin ||
		  l->request->want_origin(l->request->data, &origin);
	if (r.failed || !*wanted || n_events > OP_SEGMENT_EVENTS_MAX)
		return NULL;
	OP_TRY(op_profile_origin(l->profile, &origin, &l->origin));
	while (l->events.n < n_events) {
		struct op_event event;
		uint32_t index;

		op_read_event(&r, &event);
		if (r.failed)
			break;
		OP_TRY(op_profile_event(l->profile, &event, &index));
		OP_TRY(op_vec_push(&l->events, index));
	}
	return NULL;
}

/* Reads the image's number from the first valid block, and leaves that block current. */
static bool find_image_number(struct op_segment_loader *l, struct op_reader *r, uint64_t *number)
{
	while (op_block_next(&l->blocks)) {
		*r = op_block_payload(&l->blocks);
		*number = op_read_varint(r);
		if (!r->failed && *number < OP_SEGMENT_IMAGES_MAX)
			return true;
		l->blocks.damaged = true;
	}
	return false;
}

static op_must_check struct op_error *load_ident(struct op_segment_loader *l, const char *name,
						 struct op_reader r, uint32_t *index)
{
	struct op_ident ident;

	op_read_ident(&r, &ident);
	if (l->blocks.kind != OP_BLOCK_IMAGE || r.failed) {
		ident = (struct op_ident){ .kind = OP_IMAGE_FILE,
					   .path = op_basename(name),
					   .problem = "its description in the session is damaged" };
		l->blocks.damaged = true;
	}
	*index = l->all_images;
	return *index == OP_NONE ? op_profile_image(l->profile, &ident, l->request->root, index) :
				   NULL;
}

static op_must_check struct op_error *load_functions(struct op_segment_loader *l,
						     struct op_reader *r, uint32_t number)
{
	const struct op_profile_image *image = &l->profile->images.v[l->images.v[number]];
	size_t i = image->functions.n;

	OP_TRY(op_functions_read(r, l->profile, l->images.v[number]));
	if (!l->lists_definitions || image->ident.kind != OP_IMAGE_RUNTIME)
		return NULL;
	for (; i < image->functions.n; i++)
		OP_TRY(op_vec_push(&l->definitions, (struct loaded_definition){
							    .number = number,
							    .end = l->blocks.off,
							    .function = image->functions.v[i] }));
	return NULL;
}

static op_must_check struct op_error *load_image_block(struct op_segment_loader *l,
						       const char *name, uint32_t number)
{
	struct op_committed_file file = committed(l, OP_FILE_IMAGES + number);
	struct op_block_reader *b = &l->blocks;

	if (b->kind == OP_BLOCK_COUNTS && b->off > file.first && b->off <= file.last) {
		OP_TRY(op_vec_push(&l->deferred,
				   (struct deferred_counts){ .number = number,
							     .file = name,
							     .end = b->off,
							     .at = l->counts.size,
							     .size = b->stored.size,
							     .compressed = b->compressed }));
		op_put_bytes(&l->counts, b->stored.data, b->stored.size);
		return op_buffer_error(&l->counts);
	}
	if ((b->kind != OP_BLOCK_FUNCTIONS && b->kind != OP_BLOCK_CODE) ||
	    l->request->detail != OP_DETAIL_SITES)
		return NULL;

	struct op_reader r = op_block_payload(b);

	op_read_varint(&r);
	if (b->kind == OP_BLOCK_FUNCTIONS)
		OP_TRY(load_functions(l, &r, number));
	else
		OP_TRY(op_code_block_read(&r, l->profile, l->images.v[number]));
	b->damaged |= r.failed;
	return NULL;
}

/* Loads one image's file. Sets *@unknown to @name if it is too damaged to say which image. */
static op_must_check struct op_error *read_image(struct op_segment_loader *l, const char *name,
						 const char **unknown)
{
	struct op_reader first;
	uint64_t number;

	OP_TRY(ignore_if_damage(l, name, op_block_open(&l->blocks, l->dir, name)));
	if (!find_image_number(l, &first, &number)) {
		*unknown = name;
		return NULL;
	}

	uint64_t length = committed(l, OP_FILE_IMAGES + number).length;

	/* Skip a file that is not committed yet, or that is a copy of one already read. */
	if (!length || l->images.v[number] != OP_NONE)
		return NULL;
	OP_TRY(load_ident(l, name, first, &l->images.v[number]));
	for (bool more = l->blocks.off <= length; more; more = next_committed(l, length))
		OP_TRY(load_image_block(l, name, (uint32_t)number));
	check_file_end(l, name, length);
	return NULL;
}

static op_must_check struct op_error *read_images(struct op_segment_loader *l)
{
	op_auto_closedir DIR *dir = op_open_dir(l->dir, OP_STORE_IMAGES, 0);
	const char *unknown = OP_STORE_IMAGES;

	if (!dir)
		OP_TRY(ignore_if_damage(
			l, unknown,
			op_error_os(errno == ENOTDIR ? ENOENT : errno, NULL, "cannot list it")));
	while (OP_FILE_IMAGES + l->images.n < l->log.files.n)
		OP_TRY(op_vec_push(&l->images, OP_NONE));
	for (const struct dirent *entry; dir && (entry = op_next_entry(dir));) {
		const char *path = op_short_path(OP_STORE_IMAGES "/%s", entry->d_name);
		const char *name = op_strings_add(&l->file_names, path);

		OP_TRY(name ? read_image(l, name, &unknown) : op_error_nomem());
	}
	for (size_t i = 0; i < l->images.n; i++) {
		if (l->images.v[i] == OP_NONE && committed(l, OP_FILE_IMAGES + i).length) {
			warn_damaged(l, unknown);
			break;
		}
	}
	return NULL;
}

static bool wants_series(const struct op_segment_loader *l, const struct op_context *context,
			 uint32_t event)
{
	return l->request->want_series &&
	       l->request->want_series(l->request->data, context, &l->profile->events.v[event]);
}

/* Gives @sample the row's context, and says whether its time is wanted in the series. */
static op_must_check struct op_error *find_context(struct op_segment_loader *l,
						   const struct op_count_row *row, bool broken,
						   struct op_sample *sample, bool *in_series)
{
	struct stored_context missing;
	struct stored_context *stored = &missing;

	if (row->context < l->contexts.n && l->contexts.v[row->context].present)
		stored = &l->contexts.v[row->context];
	else
		missing = (struct stored_context){ .context = { .app = "[unknown]",
								.comm = "[unknown]",
								.tgid = OP_NONE,
								.tid = OP_NONE,
								.cpu = OP_NONE,
								.end = OP_END_DAMAGED },
						   .event = OP_NONE };

	uint32_t end = broken ? OP_END_DAMAGED : stored->context.end;

	if (stored->event != row->event || stored->end != end) {
		struct op_context context = stored->context;

		context.origin = l->origin;
		context.event = l->events.v[row->event];
		context.end = stored->end = end;
		stored->event = row->event;
		OP_TRY(op_profile_context(l->profile, &context, &stored->index));
		stored->in_series =
			wants_series(l, op_context_at(l->profile, stored->index), context.event);
	}
	sample->context = stored->index;
	*in_series = stored->in_series;
	return NULL;
}

static bool may_be_folded(const struct op_segment_loader *l, uint32_t image, uint32_t caller)
{
	return caller && caller <= l->tree.nodes.n && l->tree.nodes.v[caller - 1].has_runtime &&
	       !op_image_kind_is_kernel(l->profile->images.v[image].ident.kind);
}

static op_must_check struct op_error *load_row(struct op_segment_loader *l, uint32_t image,
					       const struct op_count_row *row)
{
	const struct op_load_request *request = l->request;
	struct op_sample sample = { .caller = OP_NONE,
				    .time = row->time,
				    .count = row->count,
				    .weight = row->weight,
				    .peak = row->peak,
				    .cpu_ns = row->cpu_ns };
	bool broken = false, in_series;

	if (request->stacks || may_be_folded(l, image, row->caller))
		OP_TRY(op_tree_resolve(&l->tree, l->profile, l->images.v, l->images.n, row->caller,
				       &sample.caller, &broken));
	OP_TRY(find_context(l, row, broken, &sample, &in_series));
	OP_TRY(op_processes_resolve(&l->processes, l->profile, row->process, &sample.process));
	OP_TRY(op_profile_site(l->profile, image,
			       request->detail == OP_DETAIL_SITES ? row->offset : 0, &sample.site));
	if (in_series)
		return op_profile_add_to_series(l->profile, &sample);
	sample.time = request->times ? row->time : 0;
	return op_profile_add_sample(l->profile, &sample);
}

/* Starts to decode the current block, which holds counts. */
static void begin_counts(struct op_segment_loader *l, struct op_counts_reader *counts)
{
	struct op_reader r = op_block_payload(&l->blocks);

	op_read_varint(&r);
	op_counts_begin(counts, &r);
	counts->failed |= counts->row.event >= l->events.n;
}

struct op_error *op_loader_add_counts(struct op_segment_loader *l,
				      const struct deferred_counts *block)
{
	const struct op_load_request *request = l->request;
	struct op_counts_reader counts;

	l->blocks.stored = op_reader_of(op_buffer_text(&l->counts) + block->at, block->size);
	l->blocks.compressed = block->compressed;
	begin_counts(l, &counts);
	while (op_counts_next(&counts)) {
		l->samples_read += counts.row.count;
		if (counts.row.time >= request->since &&
		    (!request->until || counts.row.time < request->until))
			OP_TRY(load_row(l, l->images.v[block->number], &counts.row));
	}
	if (!counts.failed)
		l->profile->tick = op_max(l->profile->tick, counts.tick);
	else if (!l->warned)
		warn_damaged(l, block->file);
	return NULL;
}

struct op_error *op_loader_add_unsampled(struct op_segment_loader *l)
{
	struct op_reader r = op_reader_of(l->log.unsampled.data, l->log.unsampled.size);

	while (op_reader_left(&r)) {
		const char *app = op_read_string(&r);
		uint64_t ns = op_read_varint(&r), runs = op_read_varint(&r);

		if (r.failed)
			warn_damaged(l, OP_STORE_COMMIT);
		else
			OP_TRY(op_profile_add_unsampled(l->profile, app, ns, runs));
	}
	return op_buffer_error(&l->log.unsampled);
}

static void add_totals(struct op_segment_loader *l)
{
	struct op_profile *profile = l->profile;
	uint64_t start = op_max(l->log.sum.start, l->request->since);
	uint64_t end = op_min(l->log.sum.end, l->request->until ?: UINT64_MAX);
	uint64_t committed_samples = 0;

	op_vec_each(file, &l->log.files)
		committed_samples += file->samples;
	if (committed_samples > l->samples_read)
		profile->stats.n[OP_STAT_LOST_DAMAGED] += committed_samples - l->samples_read;
	op_stats_add(&profile->stats, &l->log.sum.stats);
	for (size_t i = 0; i < op_min(l->events.n, (size_t)OP_EVENTS_MAX); i++)
		op_counter_times_add(&profile->events.v[l->events.v[i]].times,
				     &l->log.sum.stats.times[i]);
	profile->start = profile->start ? op_min(profile->start, start) : start;
	profile->end = op_max(profile->end, end);
}

static void begin_segment(struct op_segment_loader *l, int dir, const char *path)
{
	l->dir = dir;
	l->path = path;
	l->events.n = l->images.n = l->contexts.n = l->processes.n = l->deferred.n = 0;
	l->tree.sites.n = l->tree.nodes.n = l->definitions.n = 0;
	op_buffer_cut(&l->counts, 0);
	op_strings_deinit(&l->file_names);
	l->samples_read = 0;
	l->warned = false;
}

/* Whether the segment has a sampled event whose period the kernel varies. */
static bool has_varying_period(const struct op_segment_loader *l)
{
	op_vec_each(index, &l->events)
		if (l->profile->events.v[*index].frequency && !l->profile->events.v[*index].period)
			return true;
	return false;
}

static bool has_runtime_image(const struct op_segment_loader *l)
{
	op_vec_each(index, &l->images)
		if (*index != OP_NONE &&
		    l->profile->images.v[*index].ident.kind == OP_IMAGE_RUNTIME)
			return true;
	return false;
}

/* Whether a summary's minutes are as good as ticks, for the contexts that have been read from it. */
static bool minutes_will_do(const struct op_segment_loader *l)
{
	if (op_grid_is_made_of(l->profile->series.grid, OP_SUMMARY_STEP))
		return true;
	op_vec_each(stored, &l->contexts)
		op_vec_each(event, &l->events)
			if (stored->present && wants_series(l, &stored->context, *event))
				return false;
	return true;
}

/* Reads a summary up to its first counts, and leaves that block current. */
static op_must_check struct op_error *read_summary_head(struct op_segment_loader *l)
{
	op_commit_log_clear(&l->log);
	while (op_block_next(&l->blocks) && l->blocks.kind != OP_BLOCK_COUNTS &&
	       l->blocks.kind != OP_BLOCK_SUMMARY) {
		if (l->blocks.kind != OP_BLOCK_CONTEXTS) {
			OP_TRY(op_commit_log_add(&l->log, &l->blocks, 0, 0));
			continue;
		}

		struct op_reader r = op_block_payload(&l->blocks);

		OP_TRY(load_contexts(l, &r));
		l->log.damaged |= r.failed;
	}
	return NULL;
}

/* Sets *@done if the segment's summary has all that is wanted of it. */
static op_must_check struct op_error *load_summary(struct op_segment_loader *l, bool *done)
{
	const struct op_load_request *request = l->request;
	struct op_counts_reader counts = { 0 };
	struct op_summary_head head;
	bool wanted;

	if (request->times || request->processes || !op_summary_open(&l->blocks, l->dir, &head) ||
	    head.earliest < request->since || (request->until && head.latest >= request->until))
		return NULL;
	OP_TRY(read_summary_head(l));
	if (l->log.damaged || !l->log.sum.end)
		return NULL;
	OP_TRY(load_description(l, &wanted));
	*done = !wanted || minutes_will_do(l);
	if (!wanted || !*done)
		return NULL;
	do {
		if (l->blocks.kind != OP_BLOCK_COUNTS)
			continue;
		l->profile->tick = op_max(l->profile->tick, head.tick);
		for (begin_counts(l, &counts); op_counts_next(&counts);)
			OP_TRY(load_row(l, l->all_images, &counts.row));
	} while (!counts.failed && op_block_next(&l->blocks));
	if (counts.failed)
		warn_damaged(l, OP_STORE_SUMMARY);
	add_totals(l);
	return op_loader_add_unsampled(l);
}

struct op_error *op_loader_read_tables(struct op_segment_loader *l, int dir, const char *path,
				       bool *abandoned, bool *wanted)
{
	const struct op_load_request *request = l->request;

	*wanted = false;
	begin_segment(l, dir, path);
	OP_TRY(ignore_if_damage(
		l, OP_STORE_COMMIT,
		op_commit_log_read(&l->log, &l->blocks, dir, request->since, request->until)));
	if (l->log.damaged || l->blocks.damaged)
		warn_damaged(l, OP_STORE_COMMIT);
	/*
	 * An abandoned segment lacks only the samples after its last commit. If none of its commits
	 * is in the selected time range, that is not worth a warning.
	 */
	*abandoned = !l->log.closed && !l->log.live && !l->warned &&
		     (l->log.sum.end || !(request->since || request->until));
	if (!l->log.sum.end)
		return NULL;
	OP_TRY(read_shared(l, OP_STORE_CONTEXTS, OP_FILE_CONTEXTS));
	OP_TRY(load_description(l, wanted));
	*abandoned &= *wanted;
	*wanted &= !request->survey_segments || has_varying_period(l);
	if (!*wanted)
		return NULL;
	if (request->processes)
		OP_TRY(read_command_lines(l));
	OP_TRY(read_images(l));
	if (request->stacks || (request->runtime_stacks && has_runtime_image(l)))
		OP_TRY(read_shared(l, OP_STORE_STACKS, OP_FILE_STACKS));
	if (!request->stacks)
		op_tree_find_runtimes(&l->tree, l->profile, l->images.v, l->images.n);
	return NULL;
}

struct op_error *op_load_segment(struct op_segment_loader *l, int dir, const char *path,
				 bool *abandoned)
{
	bool wanted, done = false;

	begin_segment(l, dir, path);
	if (l->request->detail == OP_DETAIL_TOTALS)
		OP_TRY(load_summary(l, &done));
	if (done)
		return NULL;
	OP_TRY(op_loader_read_tables(l, dir, path, abandoned, &wanted));
	if (!wanted)
		return NULL;
	op_vec_each(block, &l->deferred)
		OP_TRY(op_loader_add_counts(l, block));
	add_totals(l);
	return op_loader_add_unsampled(l);
}
